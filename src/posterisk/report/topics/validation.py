"""What `validate` adds: the two cohorts side by side, and the updated model."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.estimates import Interval
from posterisk.core.options.flags import in_flags
from posterisk.evidence.validation.case_mix import CaseMix, PredictorShift, PredictorSummary
from posterisk.evidence.verdicts.update_advice import SUPPORTED, UPDATED_MODEL
from posterisk.report import cells
from posterisk.report.charts.forest import MOST_ROWS, Line, Scale, forest
from posterisk.report.document import Cell, Chart, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import messages_for, outcome_words, predictor_cell
from posterisk.study.assessing.updating import Choice
from posterisk.study.parts import Validation
from posterisk.study.results import Results

_NO_SUMMARY = "There are too few values to summarise, or they do not vary."
_MEANING = (
    "The difference is this cohort's mean less the development cohort's, in pooled standard "
    "deviations; for a category, that of the level that differs most."
)


def summary_cell(summary: PredictorSummary) -> Cell:
    if summary.quartiles is None or summary.mean is None or summary.sd is None:
        return cells.absent(_NO_SUMMARY)
    values = dict(zip(("q1", "median", "q3"), summary.quartiles, strict=True))
    values |= {"mean": summary.mean, "sd": summary.sd}
    q1, median, q3 = numbers.quartiles(*summary.quartiles)
    return Cell(median, values, aside=f"{q1} to {q3}", numeric=True)


def share_cell(share: float | None) -> Cell:
    if share is None:
        return cells.absent(WHY_HIDDEN)
    return Cell(numbers.percent(share), {"share": share}, numeric=True)


def _rows_of(shift: PredictorShift, results: Results) -> Iterator[Row]:
    sides = {"Development": shift.development, "Validation": shift.validation}
    yield (
        {
            "Predictor": predictor_cell(results, shift.name),
            **{
                name: summary_cell(each) if shift.kind == "number" else ""
                for name, each in sides.items()
            },
            "Difference": cells.number(shift.standardised_difference, numbers.two, _NO_SUMMARY),
        }
    )
    for level in shift.development.shares | shift.validation.shares:
        shares = {name: share_cell(each.shares.get(level)) for name, each in sides.items()}
        yield {"Predictor": predictor_cell(results, shift.name, level), **shares}
    if any(each.missing != 0 for each in sides.values()):
        missing = {name: share_cell(each.missing) for name, each in sides.items()}
        yield {"Predictor": cells.predictor(shift.name, shift.label, "(missing)"), **missing}


def case_mix(validation: Validation, results: Results, lineup: Lineup) -> Iterator[Part]:
    mix = validation.case_mix
    known = [each for each in mix.predictors if each.standardised_difference is not None]
    known.sort(key=lambda each: -abs(each.standardised_difference or 0))
    lines = [
        Line(each.label or each.name, [Interval(estimate=each.standardised_difference)])
        for each in known[:MOST_ROWS]
    ]
    if lines:
        yield Chart(
            "case-mix-plot",
            "How this cohort differs from the development cohort",
            f"{_MEANING} Under 0.1 either way is commonly taken as small; a very large one may be "
            "a change of units. The largest come first.",
            partial(forest, lines, [Scale("Standardised difference", 0)]),
        )
    yield case_mix_table(mix, results, "case-mix", "The predictors in the two cohorts")


def case_mix_table(mix: CaseMix, results: Results, name: str, title: str) -> ReportTable:
    return ReportTable(
        name,
        title,
        f"Medians with quartiles, or shares, among {mix.development_rows:,} development and "
        f"{mix.validation_rows:,} validation rows, rounded as in the model file. {_MEANING}",
        [row for shift in mix.predictors for row in _rows_of(shift, results)],
        folded=True,
    )


def updated_model(validation: Validation, results: Results, lineup: Lineup) -> Iterator[Part]:
    for finding in results.findings:
        if finding.code == UPDATED_MODEL:
            yield f"{finding.message} {in_flags(finding.repair or '')}".strip()
    yield from messages_for(results, SUPPORTED)
    if (update := validation.update) is None:
        return
    names = ("oe_ratio", "calibration_slope", "log_loss", "net_benefit")
    words, fitted = outcome_words(results), {"Intercept": update.intercept, "Slope": update.slope}
    line = {name: cells.number(value) for name, value in fitted.items() if value is not None}
    yield ReportTable(
        "update",
        "Before and after updating",
        f"{words.update} The updated model is in updated.posterisk; its figures come from "
        f"{update.folds}-fold cross-validation.",
        [
            {
                "Model": entry.cell,
                **(line if entry.key == update.key else dict.fromkeys(line, "")),
                **cells.metrics(model, names),
            }
            for entry, model in lineup
        ],
    )
    gains: dict[Choice, Interval] = {"none": Interval(0.0)}
    gains.update(update.gains.items())
    yield ReportTable(
        "update-choice",
        "Which update the data support",
        "Each is judged on patients whom it was not fitted to. The supported one is the simplest "
        "within one standard error of the best.",
        [
            {
                "Update": words.updates[choice].capitalize(),
                "Fall in log loss": cells.estimate(gain, numbers.four),
                "Supported": Cell("Yes", tone="good") if choice == update.supported else "",
            }
            for choice, gain in gains.items()
        ],
    )
