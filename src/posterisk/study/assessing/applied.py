"""Judging a saved model, or risks, as they are: nothing is fitted."""

from collections.abc import Mapping, Sequence

from posterisk.cohort.cohort import Cohort, Patients
from posterisk.cohort.loading.findings import note
from posterisk.core.findings import Finding
from posterisk.evidence.assess import Evidence, assess
from posterisk.evidence.contrasts import Question
from posterisk.evidence.predictions import AssessedRows, HeldOut, Repeat
from posterisk.evidence.scores import ranked
from posterisk.models.keys import GIVEN, Key
from posterisk.scoring.model import RiskModel
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed
from posterisk.study.jobs.held_out import risks_by
from posterisk.study.jobs.kept_fits import KeptFit
from posterisk.study.jobs.rivals import base_columns
from posterisk.study.planning.plan import Plan


def at_first_horizon(model: RiskModel, cohort: Cohort) -> RiskModel:
    return model.at(next(iter(cohort.target.horizons), None))


def applied(model: RiskModel, cohort: Cohort, observed: Observed) -> Repeat:
    scores = at_first_horizon(model, cohort).assess(Patients(cohort.values, flags=cohort.flags))
    held_out = HeldOut(
        scores.summary,
        scores.unfamiliar,
        scores.referred,
        model.referral,
        other_risks=risks_by(cohort.target.horizons[1:], model.filled, cohort.values),
        reads_not_measured=bool(model.states),
    )
    return Repeat.joined([held_out], None, observed, model.threshold)


def applied_fit(fit: KeptFit, key: Key, cohort: Cohort, observed: Observed, plan: Plan) -> Repeat:
    """A study's fit on all its rows, in a cohort that has all of the study's predictors."""
    values, name = cohort.values, str(key.untagged)
    if key.tag:
        values = values[:, base_columns(cohort.schema.predictors, plan)]
    risk = fit.model.risk(values, fit.maps[name], plan.how_blanks)
    posterior = fit.model.filled(fit.maps[name], plan.how_blanks)
    threshold = fit.choices.at_threshold(plan.threshold).thresholds[name]
    others = risks_by(cohort.target.horizons[1:], posterior, fit.model.inputs(values))
    return Repeat(Forecast(observed, risk, threshold), other_risks=others)


def assess_as_given(
    cohort: Cohort,
    tested: AssessedRows,
    models: Mapping[str, list[Repeat]],
    references: Sequence[str],
    plan: Plan,
) -> tuple[Evidence, list[Finding]]:
    """The first of the models leads, or else the first score. Nothing is fitted to a score."""
    scores, findings, observed = {}, [], tested.observed
    for name, score in cohort.scores.items():
        forecast, is_reversed = ranked(observed, score.values, observed.rate)
        scores[str(Key(GIVEN, tag=name))] = [Repeat(forecast)]
        if is_reversed:
            said = f"Lower values of {name!r} go with the event, so its order was reversed."
            findings.append(note("reversed-score", said, [name]))
    focus = next(iter({**models, **scores}))
    questions = [
        Question("score", (name,), focus, key)
        for name, key in zip(cohort.scores, scores, strict=True)
        if key != focus
    ]
    evidence = assess(
        tested,
        {**models, **scores},
        focus=focus,
        references=references,
        seed=plan.seed,
        resamples=plan.resamples,
        questions=questions,
        scores=scores,
    )
    return evidence, findings
