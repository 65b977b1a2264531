"""The points score on one card, to be printed."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple, final

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from posterisk.report.charts.canvas import FAINT, MUTED, WIDTH, Canvas
from posterisk.report.charts.lettering import LINE, SIZE, fit_text, width_of

_EDGE, _GAP, _ROW = 0.1, 0.3, LINE + 0.035  # inches
_POINTS, _TOTAL = 0.5, 0.45  # the widths of those columns
_TALLEST = 46  # rows
_BOLD = 1.2  # how much wider its letters are


@final
class Line(NamedTuple):
    text: str
    points: str = ""  # a predictor's heading has none


def card(
    title: str,
    lines: Sequence[Line],
    headings: Sequence[str],
    totals: Sequence[Sequence[str]],
    notes: Sequence[str],
) -> Figure:
    """`totals` has a row for each: the total, then a risk for each of the other `headings`."""
    room = WIDTH - 2 * _EDGE
    widths = [_TOTAL] + [
        0.15 + max(_BOLD * width_of(heading), *(width_of(row[at]) for row in totals))
        for at, heading in enumerate(headings[1:], start=1)
    ]
    right = WIDTH - _EDGE - sum(widths)
    columns = ceil(len(lines) / max(_TALLEST, len(totals)))
    rows, pitch = ceil(len(lines) / columns), (right - _EDGE) / columns
    title, notes = fit_text(title, room / 1.5, 3), [fit_text(note, room, 4) for note in notes]
    top = _EDGE + 1.3 * LINE * (title.count("\n") + 1) + _ROW
    bottom = top + _ROW * (max(rows, len(totals)) + 0.8)
    canvas = Canvas(WIDTH, bottom + sum(LINE * (n.count("\n") + 1.4) for n in notes) + 2 * _EDGE)

    def rule(start: float, end: float, y: float, colour: str = FAINT) -> None:
        height = canvas.figure.get_figheight()
        ends = [start / WIDTH, end / WIDTH], [1 - y / height] * 2
        canvas.figure.add_artist(Line2D(*ends, color=colour, lw=0.6))

    canvas.text(_EDGE, _EDGE, title, va="top", weight="bold", size=SIZE + 2)
    for at, line in enumerate(lines):
        left, y = _EDGE + at // rows * pitch, top + _ROW * (at % rows + 1)
        end = left + pitch - _GAP
        if at % rows == 0:
            canvas.text(end, top, "Points", ha="right", va="center", weight="bold")
        if line.points:
            canvas.text(left + 0.15, y, fit_text(line.text, end - left - _POINTS), va="center")
            canvas.text(end, y, line.points, ha="right", va="center")
        else:
            rule(left, end, y - _ROW / 2)
            heading = fit_text(line.text, (end - left) / _BOLD)
            canvas.text(left, y, heading, va="center", weight="bold")
    for at, row in enumerate([headings, *totals]):
        y, weight = top + _ROW * at, "normal" if at else "bold"
        if at % 5 == 1:
            rule(right, WIDTH - _EDGE, y - _ROW / 2)
        for column, text in enumerate(row):
            end = right + sum(widths[: column + 1])
            canvas.text(end, y, text, ha="right", va="center", weight=weight)
    # The two tables' rows line up, and must not be read across.
    height, between = canvas.figure.get_figheight(), (right - _GAP / 2) / WIDTH
    ends = [1 - y / height for y in (top - _ROW / 2, bottom)]
    canvas.figure.add_artist(Line2D([between] * 2, ends, color=MUTED, lw=1.2))
    rule(_EDGE, WIDTH - _EDGE, bottom, MUTED)
    y = bottom + _EDGE
    for note in notes:
        canvas.text(_EDGE, y, note, va="top", color=MUTED)
        y += LINE * (note.count("\n") + 1.4)
    return canvas.figure
