"""Where a figure's panels, labels and legend go. Lengths are in inches, from the top left.

Matplotlib's layout engines draw each figure twice more, and their output varies between runs.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, final

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from posterisk.report.charts.lettering import LINE, SIZE, fit_text, width_of
from posterisk.report.charts.scales import round_ticks

WIDTH = 7.2  # two columns of a journal
INK, MUTED, FAINT = "#1f2933", "#5f6b76", "#c3cad1"
FULL = 3.9  # a lone panel, with which the figure can still be read on a phone
TICKS = 0.22  # the height of an axis's tick labels
_GUTTER = 0.5  # the width of its tick labels
_EDGE = 0.2  # for the half of a tick label that overhangs its panel
_LEGEND_ROW, _LEGEND_HANDLE, _LONGEST_IN_LEGEND = 0.18, 0.5, 2.9


def swatch(label: str, colour: str, **style: Any) -> Line2D:
    """A legend entry: a line, or a marker if one is given."""
    style.setdefault("ls", "" if "marker" in style else "-")
    return Line2D([], [], label=label, color=colour, **style)


@final
class Canvas:
    """A figure of a given height, with more above it for its legend."""

    def __init__(self, width: float, height: float, legend: Sequence[Artist] = ()) -> None:
        room = min(_LONGEST_IN_LEGEND, width - _LEGEND_HANDLE - 0.1)
        labels = [fit_text(str(item.get_label()), room) for item in legend]
        columns = _legend_columns(labels, width - 0.1)
        self._width, self._height = width, height
        self._whole = height + (ceil(len(labels) / columns) * _LEGEND_ROW + 0.1) * bool(labels)
        self.figure = Figure(figsize=(width, self._whole))
        if legend:
            self.figure.legend(legend, labels, loc="upper center", ncols=columns)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        x, y = self._place(left, top + height)
        axes = self.figure.add_axes((x, y, width / self._width, height / self._whole))
        # With fixed positions, Matplotlib need not measure every tick label on each draw.
        axes.xaxis.set_label_coords(0.5, 0)
        axes.yaxis.set_label_coords(0, 0.5)
        round_ticks(axes, height)
        return axes

    def text(self, left: float, top: float, text: str, **style: Any) -> None:
        self.figure.text(*self._place(left, top), text, **style)

    def upright(self, left: float, middle: float, text: str) -> None:
        self.text(left, middle, text, ha="center", rotation=90, rotation_mode="anchor")

    def _place(self, left: float, top: float) -> tuple[float, float]:
        return left / self._width, (self._height - top) / self._whole


def _legend_columns(labels: list[str], room: float) -> int:
    widths = [width_of(label) + _LEGEND_HANDLE for label in labels]
    if sum(widths) <= room:
        return max(1, len(labels))
    return max(1, int(room / max(widths)))


def panels(
    titles: Sequence[str],
    x: str,
    y: str,
    *,
    columns: int = 4,
    aspect: float = 0.85,
    widest: float = 4.2,
    shared: bool = True,
    legend: Sequence[Artist] = (),
) -> tuple[Figure, list[Axes]]:
    """A grid of titled panels. With `shared`, the caller gives them all the same scales."""
    columns = min(columns, len(titles))
    gap = 0.3 if shared else _GUTTER + 0.1
    left = _GUTTER + LINE + 0.06
    wide = min(widest, (WIDTH - left - _EDGE + gap) / columns - gap)
    high = wide * aspect
    titles = [fit_text(title, wide + _EDGE - 0.05, lines=3) for title in titles]
    heading = 0.1 + LINE * max(title.count("\n") + 1 if title else 0 for title in titles)
    pitch = heading + high + (0.08 if shared else TICKS + 0.04)
    bottom = (ceil(len(titles) / columns) - 1) * pitch + heading + high
    right = left + columns * (wide + gap) - gap
    canvas = Canvas(right + _EDGE, bottom + TICKS + LINE + 0.08, legend)
    canvas.text((left + right) / 2, bottom + TICKS + 0.02, x, ha="center", va="top")
    canvas.upright(LINE, (heading + bottom) / 2, y)
    made = []
    for index, title in enumerate(titles):
        row, column = divmod(index, columns)
        start, top = left + column * (wide + gap), row * pitch + heading
        axes = canvas.axes(start, top, wide, high)
        canvas.text(start, top - 0.05, title, va="bottom")
        if len(titles) == 1 and wide >= FULL:
            axes.tick_params(labelsize=SIZE)
        if shared:
            axes.tick_params(labelleft=column == 0, labelbottom=index + columns >= len(titles))
        made.append(axes)
    return canvas.figure, made


def panel(
    x: str, y: str, *, width: float = 4.6, aspect: float = 0.62, legend: Sequence[Artist] = ()
) -> tuple[Figure, Axes]:
    figure, (axes,) = panels([""], x, y, aspect=aspect, widest=width, legend=legend)
    return figure, axes


def with_strip(x: str, y: str, legend: Sequence[Artist]) -> tuple[Figure, Axes, Axes]:
    """A full-size square panel above a low strip, with the x axis labelled under the strip."""
    left, top, low = _GUTTER + LINE + 0.06, 0.1, 0.6
    bottom = top + FULL + 0.14 + low
    canvas = Canvas(left + FULL + _EDGE, bottom + TICKS + LINE + 0.08, legend)
    main, under = canvas.axes(left, top, FULL, FULL), canvas.axes(left, bottom - low, FULL, low)
    canvas.text(left + FULL / 2, bottom + TICKS + 0.02, x, ha="center", va="top")
    canvas.upright(LINE, top + FULL / 2, y)
    main.tick_params(labelbottom=False, labelsize=SIZE)
    under.tick_params(labelsize=SIZE)
    return canvas.figure, main, under


def mosaic(
    labels: Sequence[tuple[str, str, str]],
    *,
    columns: int,
    aspect: float = 0.75,
    legend: Sequence[Artist] = (),
) -> tuple[Figure, list[Axes]]:
    """Panels that show different things, each with its own (title, x label, y label)."""
    pitch, left = WIDTH / columns, _GUTTER + LINE + 0.1
    wide = pitch - left - _EDGE
    high, heading = wide * aspect, LINE + 0.14
    drop = heading + high + TICKS + LINE + 0.12
    canvas = Canvas(WIDTH, ceil(len(labels) / columns) * drop, legend)
    made = []
    for index, (title, x, y) in enumerate(labels):
        row, column = divmod(index, columns)
        start, top = column * pitch + left, row * drop + heading
        canvas.text(start, top - 0.06, title, va="bottom")
        canvas.text(start + wide / 2, top + high + TICKS + 0.02, x, ha="center", va="top")
        canvas.upright(start - left + LINE, top + high / 2, y)
        made.append(canvas.axes(start, top, wide, high))
    return canvas.figure, made


def show_message(axes: Axes, text: str) -> None:
    """Write a message in a panel that has nothing to draw."""
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=MUTED)
