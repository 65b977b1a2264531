"""Measures against calendar time."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from posterisk.core.estimates import Interval
from posterisk.evidence.validation.monitoring import Monitoring
from posterisk.report.charts.canvas import FAINT, INK, TICKS, WIDTH, Canvas, swatch
from posterisk.report.charts.lettering import LINE
from posterisk.report.charts.scales import as_percent

_MEASURES = {"oe_ratio": ("O:E", 1), "calibration_slope": ("Slope", 1), "auc": ("AUC", None)}
_COLOURS = ("#e0a030", "#9c2f6e", "#33246b")  # for the predictors that moved most
_LEFT, _HIGH, _GAP, _RIGHT = 0.8, 1.0, 0.16, 0.4
_MOST_TICKS = 8


def by_period(series: Monitoring, colour: str, label: Callable[[str], str]) -> Figure:
    periods, names = series.periods, [period.name for period in series.periods]
    x = np.array([period.start for period in periods], "M8[D]").astype(float)
    step = float(np.diff(x).min()) if len(x) > 1 else 1.0
    moved = dict(zip(_most_moved(series), _COLOURS, strict=False))
    titles = [*(title for title, _ in _MEASURES.values()), "Mean risk", "Difference, SD"]
    legend = [swatch(label(name), shade) for name, shade in moved.items()]
    canvas = Canvas(WIDTH, len(titles) * (_HIGH + _GAP) + TICKS + 0.04, legend)
    grid = []
    for row, title in enumerate(titles):
        top = _GAP + row * (_HIGH + _GAP)
        axes = canvas.axes(_LEFT, top, WIDTH - _LEFT - _RIGHT, _HIGH)
        grid.append(axes)
        canvas.upright(LINE, top + _HIGH / 2, title)
        every = -(-len(x) // _MOST_TICKS)
        axes.set_xticks(x[::every], names[::every])
        axes.set_xlim(x[0] - step, x[-1] + step)
        axes.tick_params(labelbottom=row == len(titles) - 1)
        if drift := series.drift:
            began, alarmed = (x[names.index(name)] for name in (drift.began, drift.alarmed))
            axes.axvspan(began - step / 2, x[-1] + step, color=FAINT, alpha=0.3, lw=0)
            axes.axvline(alarmed + step / 2, color=INK, lw=0.7, ls="--")
    for axes, (name, (_, ideal)) in zip(grid, _MEASURES.items(), strict=False):
        values = [period.outcomes[name] if period.outcomes else Interval() for period in periods]
        _intervals(axes, x, values, ideal, colour)
    risks = np.array([period.mean_risk for period in periods], dtype=float)
    grid[-2].plot(x, risks, "o-", ms=2.5, lw=1, color=colour)
    grid[-2].set_ylim(0, 1.15 * np.fmax.reduce([0.01, *risks]))
    as_percent(grid[-2], "y")
    grid[-1].axhline(0, color=FAINT, lw=0.9, zorder=0)
    for name, shade in moved.items():
        gaps = [period.differences.get(name, np.nan) for period in periods]
        grid[-1].plot(x, gaps, "o-", ms=2, lw=1, color=shade)
    return canvas.figure


def _most_moved(series: Monitoring) -> list[str]:
    squares: dict[str, float] = {}
    for period in series.periods:
        for name, gap in period.differences.items():
            squares[name] = squares.get(name, 0) + gap**2
    return sorted(squares, key=lambda name: -squares[name])


def _intervals(
    axes: Axes, x: np.ndarray, values: Sequence[Interval], ideal: float | None, colour: str
) -> None:
    middle, low, high = np.array([(v.estimate, v.low, v.high) for v in values], dtype=float).T
    axes.vlines(x, low, high, color=colour, lw=0.8)
    axes.plot(x, middle, "o", ms=3, color=colour)
    if ideal is not None:
        axes.axhline(ideal, color=FAINT, lw=0.9, zorder=0)
    if np.isfinite(high - low).any():
        # One vast interval runs off the panel, rather than flattening the rest.
        reach, shown = float(np.nanmedian(high - low)), np.append(middle, ideal or np.nan)
        axes.set_ylim(np.nanmin(shown) - 0.6 * reach, np.nanmax(shown) + 0.6 * reach)
