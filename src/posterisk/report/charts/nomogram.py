"""A nomogram: rulers that turn values into points, and their total into a risk."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, final

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from posterisk.core.numbers import significant
from posterisk.report.charts.canvas import INK, MUTED, WIDTH, Canvas
from posterisk.report.charts.lettering import SIZE, fit_text, width_of

_NAMES, _MARGIN = 1.75, 0.4  # inches, as are the rest
_LENGTH = WIDTH - _NAMES - 2 * _MARGIN
_ROW, _TICK, _BETWEEN, _LONGEST_LABEL = 0.36, 0.035, 0.06, 1.1
_TYPE = SIZE - 1.5


@final
class Ruler(NamedTuple):
    """Marks are a label and its place, in order of preference."""

    title: str
    marks: Sequence[tuple[str, float]]
    names: Collection[str] = ()  # labels that go under the line if there is no room above


def nomogram(
    predictors: Sequence[Ruler], longest: float, totals: Sequence[float], risks: Sequence[Ruler]
) -> Figure:
    upper = [_counting("Points", [longest * tenth / 10 for tenth in range(11)]), *predictors]
    lower = [_counting("Total points", totals), *risks]
    height = _ROW * (len(upper) + len(lower) + 0.6)
    canvas = Canvas(WIDTH, height)
    axes = canvas.axes(0, 0, WIDTH, height)
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    for first, rulers in ((0.6, upper), (len(upper) + 1, lower)):
        (_, low), *_, (_, high) = rulers[0].marks
        for row, ruler in enumerate(rulers):
            y, scale = _ROW * (first + row), _LENGTH / (high - low)
            weight = "normal" if row else "bold"
            canvas.text(0.04, y, fit_text(ruler.title, _NAMES, 2), va="center", weight=weight)
            marks = [(text, _NAMES + _MARGIN + (at - low) * scale) for text, at in ruler.marks]
            _draw(axes, y, ruler._replace(marks=marks))
    return canvas.figure


def _counting(title: str, points: Sequence[float]) -> Ruler:
    return Ruler(title, [(significant(at, 6), at) for at in points])


def _draw(axes: Axes, y: float, ruler: Ruler) -> None:
    """A label without room is left out; the equation's table has them all."""
    places = [x for _, x in ruler.marks] or [_NAMES + _MARGIN]
    xs, ys = [min(places), max(places), float("nan")], [y, y, y]
    taken: dict[int, list[tuple[float, float]]] = {-1: [], 1: []}
    for text, x in ruler.marks:
        label = fit_text(text, min(_LONGEST_LABEL, 2 * (WIDTH - x)))
        half = width_of(label) * _TYPE / SIZE / 2
        # Two short ends that crowd each other are both worth showing.
        for side in (
            (-1, 1) if text in ruler.names or len(taken[-1]) + len(taken[1]) == 1 else (-1,)
        ):
            if all(abs(x - other) > half + reach + _BETWEEN for other, reach in taken[side]):
                taken[side].append((x, half))
                xs, ys = [*xs, x, x, float("nan")], [*ys, y, y + side * _TICK, y]
                align = "bottom" if side < 0 else "top"
                axes.text(x, y + side * _TICK, label, ha="center", va=align, size=_TYPE, color=INK)
                break
    axes.plot(xs, ys, color=MUTED, lw=0.7)
