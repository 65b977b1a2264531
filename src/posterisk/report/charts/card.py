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
# A card is no wider than it needs to be, so that a phone shows a line and its points together.
_NARROWEST, _ON_A_PHONE = 2.0, 3.4
_TALLEST = 46  # rows
_BOLD = 1.2  # how much wider its letters are


@final
class Line(NamedTuple):
    text: str
    points: str = ""  # a predictor's heading has none


def _needed(line: Line) -> float:
    return 0.02 + (width_of(line.text) + _POINTS if line.points else _BOLD * width_of(line.text))


def card(
    title: str,
    lines: Sequence[Line],
    headings: Sequence[str],
    totals: Sequence[Sequence[str]],
    notes: Sequence[str],
) -> Figure:
    """`totals` has a row for each: the total, then a risk for each of the other `headings`."""
    widths = [_TOTAL] + [
        0.15 + max(_BOLD * width_of(heading), *(width_of(row[at]) for row in totals))
        for at, heading in enumerate(headings[1:], start=1)
    ]
    columns = ceil(len(lines) / max(_TALLEST, len(totals)))
    rows, widest = ceil(len(lines) / columns), (WIDTH - 2 * _EDGE - sum(widths)) / columns
    pitch = min(widest, max(_NARROWEST, *map(_needed, lines)) + _GAP)
    right = _EDGE + columns * pitch
    width = right + sum(widths) + _EDGE
    room = width - 2 * _EDGE
    title, notes = fit_text(title, room / 1.5, 5), [fit_text(note, room, 7) for note in notes]
    top = _EDGE + 1.3 * LINE * (title.count("\n") + 1) + _ROW
    bottom = top + _ROW * (max(rows, len(totals)) + 0.8)
    canvas = Canvas(width, bottom + sum(LINE * (n.count("\n") + 1.4) for n in notes) + 2 * _EDGE)

    def rule(start: float, end: float, y: float, colour: str = FAINT) -> None:
        height = canvas.figure.get_figheight()
        ends = [start / width, end / width], [1 - y / height] * 2
        canvas.figure.add_artist(Line2D(*ends, color=colour, lw=0.6))

    canvas.text(_EDGE, _EDGE, title, va="top", weight="bold", size=SIZE + 2)
    reach = max(_ON_A_PHONE, *(_needed(line) for line in lines if line.points))
    for at, line in enumerate(lines):
        left, y = _EDGE + at // rows * pitch, top + _ROW * (at % rows + 1)
        end, points = left + pitch - _GAP, left + min(pitch - _GAP, reach)
        if at % rows == 0:
            canvas.text(points, top, "Points", ha="right", va="center", weight="bold")
        if line.points:
            canvas.text(left + 0.15, y, fit_text(line.text, points - left - _POINTS), va="center")
            canvas.text(points, y, line.points, ha="right", va="center")
        else:
            rule(left, end, y - _ROW / 2)
            heading = fit_text(line.text, (end - left) / _BOLD)
            canvas.text(left, y, heading, va="center", weight="bold")
    for at, row in enumerate([headings, *totals]):
        y, weight = top + _ROW * at, "normal" if at else "bold"
        if at % 5 == 1:
            rule(right, width - _EDGE, y - _ROW / 2)
        for column, text in enumerate(row):
            end = right + sum(widths[: column + 1])
            canvas.text(end, y, text, ha="right", va="center", weight=weight)
    # The two tables' rows line up, and must not be read across.
    height, between = canvas.figure.get_figheight(), (right - _GAP / 2) / width
    ends = [1 - y / height for y in (top - _ROW / 2, bottom)]
    canvas.figure.add_artist(Line2D([between] * 2, ends, color=MUTED, lw=1.2))
    rule(_EDGE, width - _EDGE, bottom, MUTED)
    y = bottom + _EDGE
    for note in notes:
        canvas.text(_EDGE, y, note, va="top", color=MUTED)
        y += LINE * (note.count("\n") + 1.4)
    return canvas.figure
