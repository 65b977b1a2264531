"""A saved model in each period of calendar time."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.core.wording import when
from posterisk.evidence.validation.monitoring import Period
from posterisk.report import cells
from posterisk.report.charts.periods import by_period
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.report.subject import label_of, messages_for
from posterisk.stats.metrics import METRICS
from posterisk.study.parts import Validation
from posterisk.study.results import Results

_MEASURES = ("oe_ratio", "calibration_slope", "auc")
_TOO_FEW = "There are too few rows to summarise."
_MOST_UNFOLDED = 12


def parts(validation: Validation, results: Results, lineup: Lineup) -> Iterator[Part]:
    if (series := validation.monitoring) is None:
        return
    yield from messages_for(results, "drift")
    yield Chart(
        "by-period-plot",
        f"Performance and case mix by {series.unit}",
        "The 95% intervals are for one period alone, so one in twenty misses by chance; the search "
        "for drift allows for that. The case mix includes patients whose outcome is not known yet. "
        "The last panel follows the predictors that differ most from development."
        + when(series.drift, " Shading starts where drift began, and a line marks the alarm."),
        partial(by_period, series, lineup.focus[0].colour, partial(label_of, results)),
    )
    yield ReportTable(
        "by-period",
        f"Each {series.unit}",
        f"By {label_of(results, series.column)}. The last column names the predictor that differs "
        "most from development, in pooled standard deviations.",
        [_row(period, results) for period in series.periods],
        folded=len(series.periods) > _MOST_UNFOLDED,
    )
    yield Listing(
        "case-mix-by-period",
        "Each predictor's standardised difference from development",
        [
            {"period": period.name, "predictor": name, "difference": difference}
            for period in series.periods
            for name, difference in period.differences.items()
        ],
    )


def _row(period: Period, results: Results) -> Row:
    labels = ("With an outcome", "Events", *(METRICS[name].label for name in _MEASURES))
    outcomes = dict.fromkeys(labels, cells.absent(period.reason))
    if group := period.outcomes:
        outcomes = {labels[0]: cells.count(group.rows), labels[1]: cells.count(group.events)}
        outcomes |= cells.metrics(group, _MEASURES)
    moved = cells.absent(_TOO_FEW)
    if period.differences:
        name, gap = max(period.differences.items(), key=lambda pair: abs(pair[1]))
        moved = Cell(label_of(results, name), {"": name, "difference": gap}, aside=numbers.two(gap))
    return {
        "Period": period.name,
        "No outcome yet": cells.count(period.pending),
        **outcomes,
        "Mean risk": cells.number(period.mean_risk, numbers.percent, _TOO_FEW),
        "Blank cells": cells.number(period.blanks, numbers.percent, _TOO_FEW),
        "Differs most": moved,
    }
