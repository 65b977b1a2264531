"""The table of performance: a row for each model in each cohort."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf

from posterisk.core import numbers
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.performance import Performance
from posterisk.models.keys import Key
from posterisk.report import cells
from posterisk.report.document import Cell, ReportTable, Row
from posterisk.report.lineup import Entry, Lineup, Scored
from posterisk.report.settings import StudySetting, study_settings
from posterisk.report.subject import by_horizon
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

_ON_THE_PAGE = ("log_loss", "auc", "c_index", "brier", "oe_ratio", "calibration_slope")
_IN_A_JOURNAL = ("auc", "oe_ratio", "calibration_slope", "brier", "log_loss")
_FAILED = "The model failed."
_CLIPPED = "It rests on predicted risks of exactly 0 or 1 that were wrong, and is unreliable."


def model_table(results: Results, lineup: Lineup) -> ReportTable:
    """The report's table: the best model first, with each one's key and those that failed."""

    def rows_of(evidence: Evidence) -> list[Row]:
        planned = (each for each in evidence.contrasts if each.model == evidence.focus)
        rivals = {key for each in planned for key in (each.rival, *each.forms)}
        keys = (key for key in evidence.models if results.is_main(key) or key in rivals)
        failed = (
            {"Model": _keyed(lineup[key])} | dict.fromkeys(labels, cells.absent(f"{_FAILED} {why}"))
            for key, why in evidence.failed.items()
        )
        return [*ranked_rows([(lineup[key], evidence.models[key]) for key in keys]), *failed]

    labels, order = list(_figures(lineup.focus[1], _ON_THE_PAGE)), "log loss"
    if clipped := [entry.label for entry, model in lineup.main if model.rests_on_clipping]:
        order = (
            f"the Brier score, since the log loss and slope of {listed(clipped)} rest on clipping"
        )
    title = "The models" + when(results.development, ", out of sample")
    title += when(by_horizon(results), f": risks{by_horizon(results)}")
    caption = (
        f"Best first by {order}, with 95% intervals. Whether a gap is real is tested under "
        "Comparisons."
    )
    return _by_cohort("models", title, caption, results, rows_of)


def journal_table(
    name: str, title: str, keys: Sequence[str], results: Results, lineup: Lineup
) -> ReportTable:
    """The manuscript's table, with these models in this order."""

    def rows_of(evidence: Evidence) -> list[Row]:
        return [
            {"Model": lineup[key].cell, **_figures(model, _IN_A_JOURNAL, journal_style)}
            for key in keys
            if (model := evidence.models.get(key))
        ]

    caption = "Values are estimates (95% confidence interval). O:E, observed to expected events."
    if results.development:
        whose = "Development's figures" if results.external else "The figures"
        caption += f" {whose} are out of sample, {results.development.where_tested}."
        is_given = any(Key.parse(key).is_score for key in keys)
        caption += when(
            is_given, " An existing score's are not, if it was made from these patients."
        )
    return _by_cohort(name, title, caption, results, rows_of)


def journal_style(metric: str) -> numbers.Style:
    """A metric's number format, with three decimals in place of four."""
    style = METRICS[metric].style
    return numbers.fixed if style is numbers.four else style


def ranked_rows(models: list[Scored]) -> list[Row]:
    by = "brier" if any(model.rests_on_clipping for _, model in models) else "log_loss"

    def loss(scored: Scored) -> float:
        value = scored[1].headline(by).estimate
        return inf if value is None else value

    return [
        {"Model": _keyed(entry), **_figures(model, _ON_THE_PAGE)}
        for entry, model in sorted(models, key=loss)
    ]


def _by_cohort(
    name: str,
    title: str,
    caption: str,
    results: Results,
    rows_of: Callable[[Evidence], list[Row]],
) -> ReportTable:
    if results.assessed.sites_held_out:
        which = "Each of development's figures" if results.external else "Each figure"
        caption += f" {which} is a random-effects mean over the held-out sites."
    rows: list[Row] = [
        {"Cohort": _heading(setting), **row} if results.external else row
        for setting in study_settings(results)
        for row in rows_of(setting.evidence)
    ]
    return ReportTable(name, title, caption, rows, grouped=bool(results.external))


def _heading(setting: StudySetting) -> str:
    tested = setting.evidence.assessed
    size = f"{counted(tested.patients, 'patient')}, {counted(tested.events, 'event')}"
    return f"{setting.title}: {size}"


def _keyed(entry: Entry) -> Cell:
    return replace(entry.cell, aside=when(entry.key != entry.label, entry.key))


def _figures(
    model: Performance,
    names: Sequence[str],
    style_of: Callable[[str], numbers.Style] = lambda name: METRICS[name].style,
) -> dict[str, Cell]:
    found = {}
    for name in filter(model.metrics.__contains__, names):
        cell = cells.estimate(model.headline(name), style_of(name))
        if model.rests_on_clipping and name in ("log_loss", "calibration_slope"):
            cell = replace(cell, note=cell.note or _CLIPPED)
        found[METRICS[name].label] = cell
    return found
