"""The four essential measures: discrimination, calibration, net benefit and the risks' spread."""

from dataclasses import dataclass
from functools import partial
from typing import final

from posterisk.report import numbers
from posterisk.report.charts import calibration, curves
from posterisk.report.charts.scales import is_rare
from posterisk.report.document import Chart
from posterisk.report.lineup import Lineup
from posterisk.stats.metrics import METRICS
from posterisk.study.evidence.estimate import Estimate
from posterisk.study.evidence.records import Performance
from posterisk.study.results import Results

_PANEL = 1.55  # inches


@final
@dataclass(frozen=True)
class Measure:
    chart: Chart
    name: str
    value: str
    interval: str  # or why there is no value


def event_rate(results: Results) -> float:
    return results.assessed.events / results.assessed.rows


def _measure(chart: Chart, name: str, value: Estimate, style: numbers.Style) -> Measure:
    if value.estimate is None:
        return Measure(chart, name, "–", value.reason or "")
    return Measure(chart, name, style(value.estimate), numbers.limits(value, style))


def _headline(chart: Chart, model: Performance, metric: str, name: str) -> Measure:
    return _measure(chart, name, model.headline(metric), numbers.style_of(metric))


def essentials(results: Results, lineup: Lineup) -> list[Measure]:
    focus = entry, model = lineup.focus
    alone, rate = {"": [focus]}, event_rate(results)
    root = is_rare(rate)
    ranking = Chart(
        "essential-roc",
        "Discrimination",
        "How often a case ranks above a non-case; 0.5 is chance.",
        partial(curves.roc, alone, entry.key, width=_PANEL, named=False),
    )
    agreement = Chart(
        "essential-calibration",
        "Calibration",
        "Right risks lie on the diagonal, with slope 1." + " Square-root scales." * root,
        partial(calibration.smooth, alone, root=root, width=_PANEL),
    )
    benefit = Chart(
        "essential-decision-curve",
        "Clinical usefulness",
        "Useful where above zero and the dashed line of treating all.",
        partial(curves.decision_curves, alone, focus, rate, width=_PANEL, named=False),
    )
    spread = Chart(
        "essential-risks",
        "Risks by outcome",
        f"Right of the dotted threshold is positive. Specificity "
        f"{numbers.quoted(Estimate(estimate=model.specificity.estimate), numbers.percent)}."
        if model.specificity.estimate is not None
        else "Right of the dotted threshold is positive.",
        partial(calibration.distributions, [focus], width=_PANEL, named=False),
    )
    return [
        _headline(ranking, model, "auc", METRICS["auc"].label),
        _headline(agreement, model, "calibration_slope", "Slope"),
        _measure(benefit, "Net benefit", model.net_benefit, numbers.fixed),
        _headline(spread, model, "sensitivity", "Sensitivity"),
    ]
