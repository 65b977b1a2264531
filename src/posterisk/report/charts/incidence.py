"""Incidence over time by risk group, above the numbers at risk."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from posterisk.core.numbers import level, significant
from posterisk.evidence.risk_groups import RiskGroup
from posterisk.report.charts.canvas import INK, MUTED, TICKS, Canvas, swatch
from posterisk.report.charts.lettering import LINE
from posterisk.report.charts.scales import as_percent

# From low risk to high, darkening, so that the order survives in grey.
_COLOURS = ("#e0a030", "#d1603d", "#9c2f6e", "#33246b")
_WIDTH, _LEFT, _WIDE, _HIGH, _TOP, _ROW = 6.4, 1.3, 4.7, 2.6, 0.08, LINE + 0.03


def risk_range(group: RiskGroup) -> str:
    if group.start == 0:
        return "All" if group.stop == 1 else f"Under {level(group.stop)}"
    return level(group.start) + (" or more" if group.stop == 1 else f" to {level(group.stop)}")


def incidence(groups: Sequence[RiskGroup], horizon: float, time: str, *, steps: bool) -> Figure:
    """Without `steps`, the curves have only a few points, which are joined by lines."""
    table = _TOP + _HIGH + TICKS + 2 * LINE + 0.1
    predicted = swatch("Mean predicted risk", INK, marker="D", ms=4, mfc="white")
    coloured = list(zip(groups, _COLOURS[-len(groups) :], strict=True))[::-1]
    legend = [swatch(risk_range(group), colour, lw=1.6) for group, colour in coloured]
    canvas = Canvas(_WIDTH, table + _ROW * len(groups) + 0.12, [*legend[::-1], predicted])
    axes = canvas.axes(_LEFT, _TOP, _WIDE, _HIGH)
    canvas.upright(_LEFT - 0.5, _TOP + _HIGH / 2, "Observed risk")
    canvas.text(_LEFT + _WIDE / 2, _TOP + _HIGH + TICKS + 0.02, time, ha="center", va="top")
    canvas.text(0.05, table, "Number at risk", color=MUTED)
    for row, (group, colour) in enumerate(coloured, start=1):
        style = "steps-post" if steps else "default"
        axes.plot(group.times, group.incidence, color=colour, lw=1.5, drawstyle=style)
        axes.plot(horizon, group.mean_risk, "D", ms=4, color=colour, mfc="white", clip_on=False)
        canvas.text(0.05, table + row * _ROW, risk_range(group), color=colour)
        for each in group.at_risk:
            left = _LEFT + _WIDE * each.time / horizon
            canvas.text(left, table + row * _ROW, f"{each.rows:,}", ha="center")
    marks = sorted({0, horizon, *(each.time for group in groups for each in group.at_risk)})
    axes.set_xticks(marks, [significant(mark, 6) for mark in marks])
    highest = max(max((group.mean_risk, *group.incidence, 0.005)) for group in groups)
    axes.set(xlim=(0, horizon), ylim=(0, min(1.02, 1.1 * highest)))
    as_percent(axes, "y")
    return canvas.figure
