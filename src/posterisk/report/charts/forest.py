"""Forest plots: a row for each thing, and a panel for each measure of it."""

from collections.abc import Collection, Sequence
from math import log10
from typing import NamedTuple, final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from posterisk.core.estimates import Interval
from posterisk.report.charts.canvas import FAINT, INK, MUTED, TICKS, WIDTH, Canvas, panel
from posterisk.report.charts.lettering import LINE, SIZE, fit_text, width_of
from posterisk.report.charts.scales import as_percent, log_scale

MOST_ROWS = 36  # what a page holds
_GAP, _TALLEST = 0.36, 8.8  # inches
_ROOMY_STRIP = 14  # rows
_NAME_HEIGHT = 0.14  # inches, with its dot
_BOLD = 1.2  # how much wider a heading's letters are


@final
class Line(NamedTuple):
    label: str
    values: Sequence[Interval | None] = ()  # one for each panel; a heading has none
    colour: str = INK
    summary: bool = False


@final
class Scale(NamedTuple):
    title: str
    reference: float | None = None
    log: bool = False
    percent: bool = False

    def place(self, value: float | None) -> float:
        if value is None or (self.log and value <= 0):
            return np.nan
        return log10(value) if self.log else value


def _intervals(
    axes: Axes,
    scale: Scale,
    lines: Sequence[Line],
    column: int,
    y: Sequence[float],
    size: float = 1,
) -> None:
    drawn = []
    for at, line in zip(y, lines, strict=True):
        value = line.values[column] if line.values else None
        if value is None:
            continue
        middle, start, stop = map(scale.place, (value.estimate, value.low, value.high))
        if np.isnan(middle):
            across = axes.get_yaxis_transform()
            axes.text(
                0.02, at, "see table", transform=across, color=MUTED, size=SIZE - 1, va="center"
            )
        else:
            drawn.append((at, line, middle, start, stop))
    reference = [] if scale.reference is None else [scale.place(scale.reference)]
    low, high = _window([row[2:] for row in drawn], reference)
    for at, line, middle, start, stop in drawn:
        weight, marker, diameter = (1.8, "D", 4) if line.summary else (1.1 * size, "o", 4 * size)
        axes.plot([max(start, low), min(stop, high)], [at, at], color=line.colour, lw=weight)
        axes.plot(middle, at, marker, color=line.colour, ms=diameter)
        for end, beyond, arrow in ((low, start < low, "<"), (high, stop > high, ">")):
            if beyond:
                axes.plot(end, at, arrow, color=line.colour, ms=diameter, clip_on=False)
    for x in reference:
        axes.axvline(x, color=FAINT, lw=0.9, zorder=0)
    axes.set(xlim=(low, high), yticks=[])
    axes.spines["left"].set_visible(False)
    if scale.log:
        log_scale(axes, low, high)
    if scale.percent:
        as_percent(axes, "x")


def _window(rows: Sequence[Sequence[float]], reference: list[float]) -> tuple[float, float]:
    """Axis limits that hold every estimate, but cut off a very wide interval."""
    table = np.array(rows, dtype=float).reshape(-1, 3)
    anchors = [*table[:, 0], *reference] or [0.0]
    widths = np.sort((table[:, 2] - table[:, 1])[~np.isnan(table).any(axis=1)])
    reach = 2 * max([np.ptp(anchors), *widths[(len(widths) - 1) // 2 :][:1]])
    everything = [*table[~np.isnan(table)], *anchors]
    low = max(min(everything), min(anchors) - reach)
    high = min(max(everything), max(anchors) + reach)
    margin = 0.07 * (high - low) if high - low > 1e-9 else 0.1
    return low - margin, high + margin


def forest(lines: Sequence[Line], scales: Sequence[Scale]) -> Figure:
    room = 2.9 if len(scales) < 3 else 1.7
    for wrapped in (2, 1):
        labels = [
            fit_text(each.label, room / (1 if each.values else _BOLD), wrapped) for each in lines
        ]
        heights = [LINE * (label.count("\n") + 1) + 0.06 for label in labels]
        if sum(heights) <= _TALLEST:
            break
    y = (np.cumsum(heights) - np.divide(heights, 2)).tolist()
    left = 0.25 + max(
        width_of(label) * (1 if line.values else _BOLD)
        for label, line in zip(labels, lines, strict=True)
    )
    wide = min(4.0, (WIDTH - left) / len(scales) - _GAP)
    titles = [fit_text(scale.title, wide + 0.2, lines=3) for scale in scales]
    top, high = 0.12 + LINE * max(title.count("\n") + 1 for title in titles), sum(heights) + 0.04
    canvas = Canvas(left + len(scales) * (wide + _GAP), top + high + TICKS + 0.04)
    for label, line, at in zip(labels, lines, y, strict=True):
        weight = "normal" if line.values else "bold"
        canvas.text(0.04, top + at, label, va="center", weight=weight)
    for column, (scale, title) in enumerate(zip(scales, titles, strict=True)):
        start = left + column * (wide + _GAP)
        canvas.text(start + wide / 2, top - 0.06, title, ha="center", va="bottom")
        axes = canvas.axes(start, top, wide, high)
        _intervals(axes, scale, lines, column, y)
        axes.set_ylim(high, 0)
    return canvas.figure


def strip(
    lines: Sequence[Line], scale: Scale, label: str, width: float, notable: Collection[str] = ()
) -> Figure:
    """One small panel. Where there is no room to name every row, the `notable` ones are named."""
    figure, axes = panel(scale.title, label, width=width, aspect=0.8)
    apart = len(lines) / _ROOMY_STRIP  # sets a summary off from a crowd
    y = [row + apart * line.summary for row, line in enumerate(lines)]
    _intervals(axes, scale, lines, 0, y, size=min(1, (_ROOMY_STRIP / max(1, len(lines))) ** 0.6))
    rows = len(lines) + 2 * apart + 1
    axes.set_ylim(rows - 1, -1)
    needed, last = rows * _NAME_HEIGHT / (0.8 * width), -np.inf  # in rows
    for at, line in zip(y, lines, strict=True):
        if (needed <= 1 or line.label in notable) and at - last >= needed:
            last, name = at, fit_text(line.label, width)
            across = axes.get_yaxis_transform()
            axes.annotate(
                name, (0.01, at), (0, 3), across, "offset points", size=SIZE - 1.5, color=MUTED
            )
    return figure
