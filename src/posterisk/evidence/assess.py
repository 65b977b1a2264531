"""Assess every model's out-of-sample predictions, and compare the models."""

from collections.abc import Callable, Collection, Mapping, Sequence
from hashlib import sha256
from typing import Self, final

import numpy as np

from posterisk.core.counts import Shown, is_small
from posterisk.core.findings import Finding
from posterisk.core.records import Message, Record
from posterisk.evidence.comparisons import Comparison, compare, pairs_of
from posterisk.evidence.complete_rows import CompleteRows, complete_rows
from posterisk.evidence.contrasts import Contrast, Question, planned_contrasts
from posterisk.evidence.horizons import AtHorizon, other_horizons
from posterisk.evidence.marker_association import MarkerAssociation
from posterisk.evidence.performance import Assessment, Performance, assess_model
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.evidence.rebalancing import Rebalancing, rebalancing
from posterisk.evidence.referral import ReferralEvidence, referral_evidence
from posterisk.evidence.scores import ranks_only
from posterisk.evidence.uncertainty import Uncertainty, uncertainty_evidence
from posterisk.evidence.verdicts.answer import Answer
from posterisk.stats.forecast import Forecast
from posterisk.stats.resampling import Resamples
from posterisk.stats.sample_size import ValidationSize, validation_criteria_like


@final
class Assessed(Record):
    """The rows that were assessed. Under a hold-out design they are only part of the cohort."""

    rows: Shown
    events: Shown
    event_rate: float  # allowing for censoring
    patients: Shown
    patients_with_event: Shown  # fewer than the events, if one follows several visits
    repeats: Shown
    resamples: Shown
    unusable_resamples: Shown  # those that held one class
    sites_held_out: bool
    counts_censored: bool = False  # as non-events, to hide a small number of them
    needed: ValidationSize | None = None  # to validate the focus; none if there is one outcome


class Evidence(Record):
    """The assessment of all models on one set of rows.

    `verdict` is keyed by finding code, and the other dictionaries by model key.
    """

    focus: str  # the key that summaries lead with
    verdict: dict[str, Answer] = {}  # on the focus, by the code of the finding that says the same
    findings: tuple[Finding, ...] = ()  # concerns first
    assessed: Assessed
    models: dict[str, Performance]
    failed: dict[str, Message] = {}  # why
    comparisons: tuple[Comparison, ...] = ()
    contrasts: tuple[Contrast, ...] = ()
    association: MarkerAssociation | None = None  # of the added columns, in all the cohort's rows
    rebalancing: tuple[Rebalancing, ...] = ()
    referral: dict[str, ReferralEvidence] = {}
    uncertainty: dict[str, Uncertainty] = {}  # a point model has none
    horizons: tuple[AtHorizon, ...] = ()  # after the first
    complete_rows: tuple[CompleteRows, ...] = ()

    @property
    def rivals(self) -> set[str]:
        """The keys of the base models and scores, which appear only in planned contrasts."""
        return {key for each in self.contrasts for key in (each.rival, *each.forms)}

    def comparison(self, contrast: Contrast) -> Comparison:
        pair = contrast.model, contrast.rival
        return next(each for each in self.comparisons if (each.model, each.reference) == pair)

    def suppressed(self) -> Self:
        """Hide the differences from which a model's hidden confusion matrix could be recovered."""
        hidden = {key for key, model in self.models.items() if is_small(*model.cells)}
        comparisons = tuple(
            each.without_decisions() if hidden & {each.model, each.reference} else each
            for each in self.comparisons
        )
        return self.model_copy(update={"comparisons": comparisons})


def assess(
    tested: AssessedRows,
    models: Mapping[str, Sequence[Repeat]],
    *,
    focus: str,
    references: Sequence[str],
    seed: int,
    resamples: int,
    questions: Sequence[Question] = (),
    scores: Collection[str] = (),
    heartbeat: Callable[[], None] = lambda: None,
) -> Evidence:
    """Measure each model, and compare it with the references and with `focus`.

    The rival in a planned question is compared only with that question's model. The keys in
    `scores` hold ranks, not risks. `heartbeat` is called before each model, and may raise to cancel
    the work.
    """
    observed = tested.observed
    main = [key for key in models if all(key not in each.rivals for each in questions)]
    by = Resamples(observed, resamples, np.random.default_rng(seed))
    distinct: dict[tuple[bytes, float], Assessment] = {}
    assessed, referral, uncertainty = {}, {}, {}
    for key, repeats in models.items():
        heartbeat()
        arrays = np.array([(r.forecast.risk, r.forecast.thresholds) for r in repeats])
        content = sha256(arrays.tobytes()).digest(), repeats[0].forecast.threshold
        if content not in distinct:
            distinct[content] = assess_model(repeats, tested, by)
        assessed[key] = ranks_only(distinct[content]) if key in scores else distinct[content]
        if key not in main:
            continue
        draws = min((fit.summary.draws for r in repeats for fit in r.fits), default=0)
        if draws:
            referral[key] = referral_evidence(repeats, tested)
        if draws > 1:
            uncertainty[key] = uncertainty_evidence(repeats, draws)
    contrasts, planned = planned_contrasts(questions, assessed, tested, focus)
    return Evidence(
        focus=focus,
        assessed=Assessed(
            rows=len(observed),
            events=int(observed.event.sum()),
            event_rate=observed.rate,
            patients=observed.units,
            patients_with_event=len(np.unique(observed.unit[observed.event])),
            repeats=len(models[focus]),
            resamples=resamples,
            unusable_resamples=int(np.sum(~by.classes.all(axis=0))),
            sites_held_out=tested.sites_held_out,
            counts_censored=observed.counts_censored,
            needed=_needed(models[focus][0].forecast, assessed[focus].performance),
        ),
        models={key: each.performance for key, each in assessed.items()},
        comparisons=compare(pairs_of(main, references, focus), assessed, tested) + planned,
        contrasts=contrasts,
        rebalancing=rebalancing({key: assessed[key] for key in main}),
        referral=referral,
        uncertainty=uncertainty,
        horizons=other_horizons(tested, {key: models[key] for key in main}),
        complete_rows=tuple(complete_rows(tested, models, focus)),
    )


def _needed(forecast: Forecast, model: Performance) -> ValidationSize | None:
    """The sample size that a validation of this model needs, by Riley's criteria."""
    observed, auc = forecast.observed, model.headline("auc").estimate
    if not observed.minority_class_size or model.ranks_only:
        return None
    usable = auc if auc is not None and 0 < auc < 1 else None
    return validation_criteria_like(observed, forecast.risk, usable)
