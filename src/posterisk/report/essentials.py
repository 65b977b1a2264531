"""The four essential measures: discrimination, calibration, net benefit and the risks' spread."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import final

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.wording import counted, when
from posterisk.evidence.performance import Performance, with_named_groups
from posterisk.report.charts import calibration, curves
from posterisk.report.charts.forest import Line, strip
from posterisk.report.charts.scales import is_rare
from posterisk.report.document import Chart
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.subject import event_rate
from posterisk.report.topics.groups import SCALES, summary_lines
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

_PANEL = 1.55  # inches


@final
@dataclass(frozen=True)
class Measure:
    chart: Chart
    name: str
    value: str
    interval: str  # or why there is no value


def _measure(chart: Chart, name: str, value: Interval, style: numbers.Style) -> Measure:
    if value.estimate is None:
        return Measure(chart, name, "–", value.reason or "")
    return Measure(chart, name, style(value.estimate), numbers.span(value, style))


def _headline(chart: Chart, model: Performance, metric: str, name: str) -> Measure:
    return _measure(chart, name, model.headline(metric), METRICS[metric].style)


def essentials(results: Results, lineup: Lineup) -> list[Measure]:
    focus = entry, model = lineup.focus
    if model.sites_held_out:
        failing = {site for answer in results.verdict.values() for site in answer.sites}
        return _by_site(entry, with_named_groups(model, results.words, results.site), failing)
    alone, rate = {"": [focus]}, event_rate(results)
    root, specificity = is_rare(rate), model["specificity"].estimate
    ranking = Chart(
        "essential-roc",
        "Discrimination",
        "How often a case gets the higher risk of a pair; 0.5 is chance.",
        partial(curves.roc, alone, entry.key, width=_PANEL, named=False),
    )
    if model.ranks_only:
        return [_headline(ranking, model, "auc", METRICS["auc"].label)]
    agreement = Chart(
        "essential-calibration",
        "Calibration",
        "Accurate risks lie on the diagonal, whose slope is 1."
        + when(root, " Square-root scales."),
        partial(calibration.smooth, [("", [focus])], 1, root=root, width=_PANEL),
    )
    benefit = Chart(
        "essential-decision-curve",
        "Clinical usefulness",
        "The gain is in net benefit, over zero or the dashed line of treating all.",
        partial(curves.decision_curves, alone, focus, rate, width=_PANEL, named=False),
    )
    spread = Chart(
        "essential-risks",
        "Risks by outcome",
        "Right of the dotted threshold is positive."
        + ("" if specificity is None else f" Specificity {numbers.percent(specificity)}."),
        partial(calibration.distributions, [focus], 1, width=_PANEL, named=False),
    )
    return [
        _headline(ranking, model, "auc", METRICS["auc"].label),
        _headline(agreement, model, "calibration_slope", "Slope"),
        _measure(benefit, "Gain per 100", model["net_benefit_gain"], numbers.points),
        _headline(spread, model, "sensitivity", "Sensitivity"),
    ]


def _by_site(entry: Entry, model: Performance, failing: Collection[str]) -> list[Measure]:
    """Show each held-out site. Pooling would credit the model with differences between sites."""

    def chart(metric: str, title: str, caption: str) -> Chart:
        known = [site for site in model.sites if site[metric].estimate is not None]
        lines = [Line(site.level, [site[metric]], entry.colour) for site in known]
        if metric in model.across_sites and model.headline(metric).estimate is not None:
            lines += summary_lines(model, [metric])[:1]
        if absent := len(model.sites) - len(known):
            caption += f" Not available at {counted(absent, 'site')}."
        draw = partial(strip, lines, SCALES[metric], "Each site", _PANEL, failing)
        return Chart(f"essential-{metric.replace('_', '-')}-by-site", title, caption, draw)

    ranking = chart("auc", "Discrimination", "A dot for each site, and a diamond for their mean.")
    level = chart("oe_ratio", "Calibration: level", "Observed over expected events; 1 is ideal.")
    spread = chart("calibration_slope", "Calibration: spread", "Under 1, risks are too extreme.")
    benefit = chart(
        "net_benefit_gain", "Clinical usefulness", "Net benefit over treating all or none."
    )
    gains = sorted(
        g for site in model.sites if (g := site["net_benefit_gain"].estimate) is not None
    )
    span = f"{numbers.points(gains[0])} to {numbers.points(gains[-1])}" if gains else "–"
    return [
        _headline(ranking, model, "auc", "Mean AUC"),
        _headline(level, model, "oe_ratio", "Mean O:E"),
        _headline(spread, model, "calibration_slope", "Mean slope"),
        Measure(benefit, "Gain per 100", span, ""),
    ]
