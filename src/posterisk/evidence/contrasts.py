"""Planned contrasts: a new marker's added value, and the model against an existing score."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from math import nan
from types import MappingProxyType
from typing import Literal, NamedTuple, final

from posterisk.core.estimates import Interval
from posterisk.core.records import Record
from posterisk.evidence.comparisons import Comparison, Verdict, compare
from posterisk.evidence.complete_rows import is_ahead_in
from posterisk.evidence.performance import Assessment
from posterisk.evidence.predictions import AssessedRows
from posterisk.evidence.scores import Form
from posterisk.evidence.tallies import Proportion, Proportions, tally
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS

Topic = Literal["added", "score"]
Measure = Literal["log_loss", "brier", "auc"]
MEASURES = {"log_loss": "log loss", "brier": "Brier score", "auc": "AUC"}


class Question(NamedTuple):
    topic: Topic
    columns: tuple[str, ...]  # those that were added, or the score's
    model: str
    rival: str  # the model without them, or the score
    forms: Mapping[str, Form] = MappingProxyType({})  # of a score, by key
    own_order: Forecast | None = None  # the score's raw ranking, before any recalibration

    @property
    def rivals(self) -> list[str]:
        return list(self.forms) or [self.rival]


@final
class Reclassification(Proportions):
    """The rows that the model and its rival put on opposite sides of the threshold."""

    cases_up: Proportion
    cases_down: Proportion
    controls_up: Proportion
    controls_down: Proportion


@final
class Contrast(Record):
    """The result of a planned question. `Evidence.comparison` gives its paired differences."""

    code: str  # of its answer and its finding
    topic: Topic
    columns: tuple[str, ...]
    model: str
    rival: str  # the model without the added columns, or the key of the score's best form
    forms: dict[str, Form]  # each one of a score that was tried, by key
    best_form: Form | None
    verdict: Verdict
    measure: Measure  # whose paired test gave the verdict
    # If that test favours the model while this measure favours the rival, no win is claimed.
    disputed_by: Measure | None
    rests_on_blanks: bool = False  # nor is one if it fails where `columns` are recorded
    rival_auc: Interval  # the highest of its forms' and, for a score, that of its own values
    p: float | None  # of that test, corrected for the number of scores or of other models
    crossings: Reclassification | None  # none if the score is not a probability


def planned_contrasts(
    questions: Sequence[Question],
    models: Mapping[str, Assessment],
    tested: AssessedRows,
    focus: str,
) -> tuple[tuple[Contrast, ...], tuple[Comparison, ...]]:
    """Test the planned questions, correcting for multiplicity within each family.

    A family is one topic, for either the main model or all the others. Only a score's best form
    gets a verdict, but the differences from its other form are reported too.
    """

    def family(question: Question) -> tuple[str, bool]:
        return question.topic, question.model != focus

    contrasts, comparisons = [], []
    for _, members in groupby(sorted(questions, key=family), family):
        asked = [(each, _best_form(each, models)) for each in members]
        tests = compare([(each.model, best) for each, best in asked], models, tested)
        for (question, best), paired in zip(asked, tests, strict=True):
            contrast = _contrast(question, paired, models, tested)
            contrasts.append(contrast)
            comparisons.append(paired.model_copy(update={"verdict": contrast.verdict}))
            others = [(question.model, key) for key in question.rivals if key != best]
            comparisons += [
                each.model_copy(update={"verdict": Verdict.NOT_ASSESSED})
                for each in compare(others, models, tested)
            ]
    return tuple(contrasts), tuple(comparisons)


def _figure(model: Assessment, measure: str) -> float:
    """The headline estimate, or NaN if there is none, so that any comparison with it is false."""
    value = model.performance.headline(measure).estimate
    return nan if value is None else value


def _best_form(question: Question, models: Mapping[str, Assessment]) -> str:
    clipped = any(models[key].performance.rests_on_clipping for key in question.rivals)
    loss = "brier" if clipped else "log_loss"
    return min(question.rivals, key=lambda key: _figure(models[key], loss))


def _highest_auc(
    question: Question, models: Mapping[str, Assessment], tested: AssessedRows
) -> Interval:
    """The rival's best AUC, over its forms and the score's raw values.

    Pooling folds with different recalibrations can lower a score's AUC. That cannot happen within a
    held-out site, which has a single recalibration.
    """
    aucs = [models[key].performance.headline("auc") for key in question.rivals]
    if question.own_order and not tested.sites_held_out:
        aucs.append(METRICS["auc"].of(question.own_order))
    return max(aucs, key=lambda auc: auc.estimate or 0)


def _contrast(
    question: Question, paired: Comparison, models: Mapping[str, Assessment], tested: AssessedRows
) -> Contrast:
    model, rival = models[paired.model], models[paired.reference]
    measure: Measure = paired.loss
    verdict, test = paired.verdict, paired.loss_test
    # A score that was not recalibrated is beaten only by a higher AUC.
    if question.forms and "recalibrated" not in question.forms.values():
        by_auc = paired.of_ranks().verdict
        if rival.performance.ranks_only or verdict is not Verdict.WORSE or by_auc is Verdict.BETTER:
            measure, verdict, test = "auc", by_auc, paired.delong
    rival_auc = _highest_auc(question, models, tested)
    disputed_by: Measure | None = None
    if verdict is Verdict.BETTER:
        if (rival_auc.estimate or 0) > _figure(model, "auc"):
            disputed_by = "auc"
        elif _figure(rival, paired.loss) < _figure(model, paired.loss):
            disputed_by = paired.loss
    recorded = tested.recorded(question.columns)
    rests_on_blanks = (
        verdict is Verdict.BETTER
        and not disputed_by
        and recorded is not None
        and not is_ahead_in(recorded, model.forecasts, rival.forecasts, by_auc=measure == "auc")
    )
    return Contrast(
        code="added-value" if question.topic == "added" else f"gain-over-{question.rival}",
        topic=question.topic,
        columns=question.columns,
        model=question.model,
        rival=paired.reference,
        forms=dict(question.forms),
        best_form=question.forms.get(paired.reference),
        verdict=Verdict.INDISTINGUISHABLE if disputed_by or rests_on_blanks else verdict,
        measure=measure,
        disputed_by=disputed_by,
        rests_on_blanks=rests_on_blanks,
        rival_auc=rival_auc,
        p=test.adjusted,
        crossings=_reclassification(model, rival, tested),
    )


def _reclassification(
    model: Assessment, rival: Assessment, tested: AssessedRows
) -> Reclassification | None:
    if rival.performance.ranks_only:
        return None
    pairs, y = list(zip(model.forecasts, rival.forecasts, strict=True)), tested.observed.event
    up = [own.positive & ~other.positive for own, other in pairs]
    down = [other.positive & ~own.positive for own, other in pairs]
    return Reclassification(
        **{
            f"{who}_{way}": tally(tested.observed, ((moved, among) for moved in repeats))
            for who, among in (("cases", y), ("controls", ~y))
            for way, repeats in (("up", up), ("down", down))
        }
    )
