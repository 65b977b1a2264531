"""Incidence over time by risk group, above the numbers at risk."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from matplotlib.figure import Figure

from posterisk.core.numbers import level, significant
from posterisk.core.wording import when, whole_years
from posterisk.evidence.risk_groups import RiskGroup
from posterisk.report.charts.canvas import INK, MUTED, TICKS, Canvas, swatch
from posterisk.report.charts.lettering import LINE, fit_text
from posterisk.report.charts.scales import as_percent

# From low risk to high, darkening, so that the order survives in grey.
_COLOURS = ("#e0a030", "#d1603d", "#9c2f6e", "#33246b")
_WIDTH, _LEFT, _WIDE, _HIGH, _TOP, _ROW = 6.4, 1.3, 4.7, 2.6, 0.28, LINE + 0.03
_HIGH_AMONG_OTHERS, _TO_TABLE = 1.9, TICKS + 2 * LINE + 0.1


def risk_range(group: RiskGroup) -> str:
    if group.start == 0:
        return "All" if group.stop == 1 else f"Under {level(group.stop)}"
    return level(group.start) + (" or more" if group.stop == 1 else f" to {level(group.stop)}")


def incidence(
    cohorts: Mapping[str, Sequence[RiskGroup]], horizon: float, unit: str | None, *, steps: bool
) -> Figure:
    """A panel under each title. Without `steps`, the few points of a curve are joined by lines."""
    high = _HIGH if len(cohorts) == 1 else _HIGH_AMONG_OTHERS
    pitches = [_TOP + high + _TO_TABLE + _ROW * len(groups) + 0.15 for groups in cohorts.values()]
    predicted = swatch("Mean predicted risk", INK, marker="D", ms=4, mfc="white")
    canvas, top = Canvas(_WIDTH, sum(pitches), [predicted]), _TOP
    years = whole_years(horizon, unit)
    scale, unit = (years / horizon, "years") if years > 1 else (1, unit)
    every = [group for groups in cohorts.values() for group in groups]
    highest = max(max((group.mean_risk, *group.incidence, 0.005)) for group in every)
    marks = sorted({0, horizon, *(each.time for group in every for each in group.at_risk)})
    panels = zip(ascii_uppercase, cohorts.items(), pitches, strict=False)
    for letter, (title, groups), pitch in panels:
        axes, table = canvas.axes(_LEFT, top, _WIDE, high), top + high + _TO_TABLE
        if len(cohorts) > 1:
            canvas.text(0.05, top - 0.08, letter, weight="bold", va="bottom")
            canvas.text(_LEFT, top - 0.08, fit_text(title, _WIDE), va="bottom")
        time = "Time" + when(unit, f" ({unit})")
        canvas.upright(_LEFT - 0.5, top + high / 2, "Observed risk")
        canvas.text(_LEFT + _WIDE / 2, top + high + TICKS + 0.02, time, ha="center", va="top")
        canvas.text(0.05, table, "Number at risk, by predicted risk", color=MUTED)
        coloured = zip(groups[::-1], _COLOURS[::-1], strict=False)
        for row, (group, colour) in enumerate(coloured, start=1):
            style = "steps-post" if steps else "default"
            axes.plot(group.times, group.incidence, color=colour, lw=1.5, drawstyle=style)
            axes.plot(horizon, group.mean_risk, "D", ms=4, color=colour, mfc="white", clip_on=False)
            canvas.text(0.05, table + row * _ROW, risk_range(group), color=colour)
            for each in group.at_risk:
                left = _LEFT + _WIDE * each.time / horizon
                canvas.text(left, table + row * _ROW, f"{each.rows:,}", ha="center")
        axes.set_xticks(marks, [significant(mark * scale, 6) for mark in marks])
        axes.set(xlim=(0, horizon), ylim=(0, min(1.02, 1.1 * highest)))
        as_percent(axes, "y")
        top += pitch
    return canvas.figure
