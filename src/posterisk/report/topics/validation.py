"""What `validate` adds: the equation or the two cohorts, and the updated model."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.counts import WHY_HIDDEN
from posterisk.core.estimates import Interval
from posterisk.core.options.flags import in_flags
from posterisk.core.wording import capitalised, counted, when
from posterisk.evidence.validation.case_mix import CaseMix, PredictorShift, PredictorSummary
from posterisk.evidence.verdicts.update_advice import SUPPORTED, UPDATED_MODEL
from posterisk.report import cells
from posterisk.report.charts.forest import MOST_ROWS, Line, Scale, forest
from posterisk.report.document import Cell, Chart, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import messages_for, outcome_words, predictor_cell
from posterisk.stats.metrics import METRICS
from posterisk.study.parts import Validation
from posterisk.study.results import Results

_NO_SUMMARY = "There are too few values to summarise, or they do not vary."
_UNCHECKED = "Its file has no worked example, so nothing has checked that it was typed correctly."
_ONLY_AN_EQUATION = (
    "An equation gives no interval for a patient's risk, and holds no description of the patients "
    "that it was developed on."
)
_NOT_THIS_EQUATION = "The model that was tested here is an update of it, and gives other risks."
_FORMS = {
    "log_odds": ("Log-odds, LP", "The risk is 1 / (1 + exp(−LP))."),
    "log_hazard_ratio": (
        "Log hazard ratio, LP",
        "The risk is 1 less the baseline survival raised to the power exp(LP).",
    ),
    "points": ("Total of points", "A patient has the risk of the highest total that they reach."),
}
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
    if (mix := validation.case_mix) is None:
        return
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


def published(validation: Validation, results: Results, lineup: Lineup) -> Iterator[Part]:
    if (found := validation.published) is None:
        return
    checked = f"It reproduces {counted(found.examples, 'worked example')} in its file."
    yield (
        when(found.source, f"Source: {(found.source or '').rstrip('.')}. ")
        + (checked if found.examples else _UNCHECKED)
        + when(validation.was_updated, f" {_NOT_THIS_EQUATION}")
        + when(validation.case_mix is None, f" {_ONLY_AN_EQUATION}")
    )
    words, (name, link) = outcome_words(results), _FORMS[found.form]
    parts = {name: found.equation}
    for at, chance in sorted(found.table.items()):
        if found.form == "points":
            parts[f"Risk from {at:g} points"] = f"{chance:g}"
        else:
            parts[f"Baseline survival at {words.duration(at)}"] = f"{chance:g}"
    heading = "Before its update" if validation.was_updated else "As it was applied"
    rows: list[Row] = [{"Part": part, heading: text} for part, text in parts.items()]
    caption = link + when(validation.was_updated, f" {_NOT_THIS_EQUATION}")
    yield ReportTable("published-equation", "The published equation", caption, rows)


def updated_model(results: Results, lineup: Lineup) -> Iterator[Part]:
    for finding in results.findings:
        if finding.code == UPDATED_MODEL:
            yield f"{finding.message} {in_flags(finding.repair or '')}".strip()
    yield from messages_for(results, SUPPORTED)
    if (update := results.update) is None:
        return
    names = ("oe_ratio", "calibration_slope", "log_loss", "net_benefit")
    words, fitted = outcome_words(results), {"Intercept": update.intercept, "Slope": update.slope}
    line = {name: cells.number(value) for name, value in fitted.items() if value is not None}
    yield ReportTable(
        "update",
        "Before and after updating",
        f"{when(line, words.update + ' ')}The updated model is in updated.posterisk; its figures "
        f"come from {update.folds}-fold cross-validation.",
        [
            {
                "Model": lineup[key].cell,
                **(line if key == update.key else dict.fromkeys(line, "")),
                **cells.metrics(results.models[key], names),
            }
            for key in (results.focus, update.key)
        ],
    )
    yield ReportTable(
        "update-choice",
        "The original model beside each update",
        "Each is judged on patients whom it was not fitted to, and the fall in log loss is from "
        "the original's. The supported one is the simplest within one standard error of the best. "
        "Intervals are 95%.",
        [
            {
                "Update": capitalised(words.updates[choice]),
                **{METRICS[name].label: cells.metric(name, x) for name, x in measures.items()},
                "Fall in log loss": cells.estimate(gain, numbers.four) if gain else "",
                "Supported": Cell("Yes", tone="good") if choice == update.supported else "",
            }
            for choice, measures in update.measures.items()
            for gain in [update.gains.get(choice)]
        ],
    )
