"""The one table of performance: a measure in each row, and a model and cohort in each column."""

from dataclasses import replace

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.evidence.performance import Performance
from posterisk.evidence.scores import NO_RISK
from posterisk.report import cells
from posterisk.report.document import Cell, ReportTable, Row
from posterisk.report.manuscript.draft import Draft, Setting
from posterisk.report.manuscript.estimates import style_of
from posterisk.report.subject import by_horizon, threshold_note
from posterisk.stats.metrics import METRICS

_COLUMNS = 4  # that a page has room for; only further cohorts may exceed it
_SIMPLE = ("logistic", "cox", "short", "points")
_TOPICS = {
    "Discrimination": ("auc", "c_index"),
    "Calibration": ("oe_ratio", "calibration_in_the_large", "calibration_slope"),
    "Overall accuracy": ("brier", "log_loss"),
    "Decisions": ("sensitivity", "specificity", "ppv", "npv", "net_benefit_gain"),
}
_POOLED = "The held-out sites are pooled, which credits a model with the differences between them."
_CLIPPED = "It rests on predicted risks of exactly 0 or 1 that were wrong, and is unreliable."
_TERMS = (
    "AUC, area under the receiver operating characteristic curve; CI, confidence interval; NPV, "
    "negative predictive value; O:E, observed to expected events; PPV, positive predictive value. "
    "Calibration in the large is ideally 0, and the O:E ratio and slope 1. A lower Brier score or "
    "log loss is better."
)


def compared(draft: Draft) -> list[str]:
    """The main model, and then as many others as fit, those that a reader most needs first."""
    results = draft.results
    first = [results.focus, *([results.saved_model] if results.external else [])]
    planned = [each.rival for each in results.contrasts if each.model == results.focus]
    rest = [*planned, *_SIMPLE, *(entry.key for entry, _ in draft.lineup.main)]
    keys = [key for key in dict.fromkeys([*first, *rest]) if key in results.models]
    return [str(key) for key in keys[: max(len(set(first)), _COLUMNS - len(results.external))]]


def left_out(draft: Draft) -> set[str]:
    """The models that only the supplement has."""
    return {entry.key for entry, _ in draft.lineup} - {*compared(draft)}


def performance_table(draft: Draft) -> ReportTable:
    results, (home, *others) = draft.results, draft.settings
    shown = [(home, key) for key in compared(draft)]
    shown += [(there, there.evidence.focus) for there in others]
    columns = {
        when(others, f"{setting.title}:\n") + draft.lineup[key].label: (
            setting,
            setting.evidence.models[key],
        )
        for setting, key in shown
    }
    by_column = {heading: _column(*each, draft) for heading, each in columns.items()}
    rows: list[Row] = [
        {
            "Kind of measure": topic,
            "Measure (95% CI)": Cell(label, indented=True),
            **{heading: column[topic, label] for heading, column in by_column.items()},
        }
        for topic, label in next(iter(by_column.values()))
    ]
    judged = "Figures for development" if others else "Figures"
    caption = (
        when(results.plan, f"{judged} are out of sample, {home.where}. ")
        + when(home.model.sites_held_out, "Unless marked, they are random-effects means. ")
        + _TERMS
        + threshold_note(results)
    )
    title = f"Performance in predicting {draft.target}"
    return ReportTable("performance-table", title, caption, rows, grouped=True)


def _column(setting: Setting, model: Performance, draft: Draft) -> dict[tuple[str, str], Cell]:
    """By topic and label."""
    assessed, horizon = setting.evidence.assessed, by_horizon(draft.results)
    found = {("Sample", "Patients"): cells.count(assessed.patients)}
    if draft.unit != "patient":
        found["Sample", "Records"] = cells.count(assessed.rows)
    found["Sample", f"Events{horizon}"] = cells.count(assessed.events)
    found["Sample", "Observed risk"] = cells.number(assessed.event_rate, numbers.percent)
    for topic, names in _TOPICS.items():
        if topic == "Decisions":
            found[topic, "Threshold"] = _if_a_risk(model, model.threshold, numbers.level)
        for name in (name for name in names if name in model.metrics):
            found[topic, METRICS[name].label] = _measure(model, name)
    return found


def _if_a_risk(model: Performance, value: float, style: numbers.Style) -> Cell:
    return cells.absent(NO_RISK) if model.ranks_only else cells.number(value, style)


def _measure(model: Performance, name: str) -> Cell:
    cell = cells.estimate(model.headline(name), style_of(name))
    if cell.note:
        return cell
    if model.rests_on_clipping and name in ("log_loss", "calibration_slope"):
        return replace(cell, note=_CLIPPED)
    pooled = model.sites_held_out and name not in model.across_sites
    return replace(cell, note=_POOLED) if pooled else cell
