"""Shapley values: over the cohort, over the uncertainty map, and for one patient."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from posterisk.core import numbers
from posterisk.core.wording import counted, when
from posterisk.evidence.explanations import Explanations, ShapleyImportance
from posterisk.evidence.tallies import Bin, Binned
from posterisk.report.charts.canvas import FAINT, INK, TICKS, WIDTH, Canvas, panel, swatch
from posterisk.report.charts.curves import THRESHOLD
from posterisk.report.charts.dots import centres, dots
from posterisk.report.charts.lettering import LINE, fit_text, width_of
from posterisk.report.charts.scales import as_percent
from posterisk.report.charts.uncertainty import RISK, SD

# Purple to brown, so that no colour here is taken for a model's.
_LOW_TO_HIGH = ("#542788", "#998ec3", "#d6cfc7", "#f1a340", "#9a4a06")
_UNORDERED, _MISSING = "#6b7680", "#111111"
_REASONS = {"#542788": "o", "#e08214": "s", "#1b7837": "^", "#4393c3": "D", "#b2182b": "v"}
_MOST_STEPS, MOST_SWARM_ROWS = 10, 24
_SHAPLEY = "Change in risk, in percentage points"


def _rows(
    labels: Sequence[str], pitch: float, x: str, key: Sequence[Artist]
) -> tuple[Canvas, Axes]:
    """Named rows, one unit apart from the top, in one panel."""
    labels = [fit_text(label, 2.5, lines=2) for label in labels]
    left, high = 0.25 + max(map(width_of, labels)), pitch * len(labels)
    canvas = Canvas(WIDTH, high + TICKS + LINE + 0.16, key)
    axes = canvas.axes(left, 0.06, WIDTH - left - 0.75, high)
    for row, label in enumerate(labels):
        canvas.text(0.04, 0.06 + pitch * (row + 0.5), label, va="center")
    canvas.text((left + WIDTH - 0.75) / 2, high + TICKS + 0.08, x, ha="center", va="top")
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    return canvas, axes


def _colour(predictor: ShapleyImportance, group: str | None) -> str:
    place = predictor.groups.index(group) if group in predictor.groups else len(_LOW_TO_HIGH)
    if not predictor.ordered:
        return _UNORDERED
    return _LOW_TO_HIGH[place] if place < len(_LOW_TO_HIGH) else _MISSING


def swarm_rows(predictor: ShapleyImportance) -> dict[str, list[Bin]]:
    """The beeswarm's rows by label: one for a numeric predictor, or one for each level."""
    cells = predictor.beeswarm.cells
    if predictor.ordered:
        return {predictor.label: list(cells)}
    levels = {level: [each for each in cells if each.group == level] for level in predictor.groups}
    return {f"{predictor.label}: {level}": own for level, own in levels.items() if own}


def _swarm(
    predictor: ShapleyImportance, cells: Sequence[Bin], rng: np.random.Generator
) -> Iterator[tuple[float, float, str]]:
    """Yield each dot's x position, vertical offset and colour."""
    edges = predictor.beeswarm.x_edges
    bins: dict[int, list[str]] = {}
    for cell in cells:
        bins.setdefault(cell.x, []).extend([_colour(predictor, cell.group)] * cell.rows)
    for place, members in bins.items():
        reach = min(0.4, 0.035 * (len(members) - 1) ** 0.6)
        y = rng.permutation(np.linspace(-reach, reach, len(members)))
        x = 100 * rng.uniform(edges[place], edges[place + 1], len(members))
        yield from zip(x, y, members, strict=True)


def beeswarm(predictors: Sequence[ShapleyImportance]) -> Figure:
    rng = np.random.default_rng(0)
    lanes = [(each, *lane) for each in predictors for lane in swarm_rows(each).items()][
        :MOST_SWARM_ROWS
    ]
    swarm = [
        (x, row + y, colour)
        for row, (predictor, _, cells) in enumerate(lanes)
        for x, y, colour in _swarm(predictor, cells, rng)
    ]
    names = ("Lowest fifth", "Low", "Middle", "High", "Highest fifth", "Missing")
    used = {colour for *_, colour in swarm}
    key = [
        swatch(name, colour, marker="o")
        for name, colour in zip(names, (*_LOW_TO_HIGH, _MISSING), strict=True)
        if colour in used
    ]
    canvas, axes = _rows([label for _, label, _ in lanes] or [""], 0.3, _SHAPLEY, key)
    axes.axvline(0, color=FAINT, lw=0.9, zorder=0)
    if swarm:
        xs, ys, shades = zip(*(swarm[index] for index in rng.permutation(len(swarm))), strict=True)
        axes.scatter(xs, ys, s=5, c=shades, lw=0, rasterized=True)
    return canvas.figure


def leading_reasons(grid: Binned, threshold: float) -> Figure:
    totals: Counter[str] = Counter()
    for cell in grid.cells:
        totals[cell.group or ""] += cell.rows
    names = [name for name, _ in totals.most_common(len(_REASONS))]
    styles = dict(zip(names, _REASONS.items(), strict=False))
    key = [swatch(name, colour, marker=marker) for name, (colour, marker) in styles.items()]
    if len(totals) > len(names):
        key.append(swatch("Any other", FAINT, marker="o"))
    figure, axes = panel(RISK, SD, width=6.0, aspect=0.5, legend=key)
    others = [cell for cell in grid.cells if cell.group not in styles]
    dots(axes, grid, ((cell, cell.rows) for cell in others), 8, color=FAINT)
    # Each reason has its own corner of a bin, so that none hides another.
    step_x, step_y = (0.25 * (edges[1] - edges[0]) for edges in (grid.x_edges, grid.y_edges))
    corners = ((-1, -1), (1, 1), (1, -1), (-1, 1), (0, 0))
    for (name, (colour, marker)), (right, up) in zip(styles.items(), corners, strict=False):
        cells = [cell for cell in grid.cells if cell.group == name]
        x = centres(grid.x_edges)[[cell.x for cell in cells]] + right * step_x
        y = centres(grid.y_edges)[[cell.y for cell in cells]] + up * step_y
        sizes = [min(60, 10 * cell.rows**0.5) for cell in cells]
        axes.scatter(x, y, s=sizes, color=colour, marker=marker, lw=0, alpha=0.85, clip_on=False)
    axes.axvline(threshold, **THRESHOLD)
    as_percent(axes, "x")
    return figure


def waterfall(explanations: Explanations, colour: str) -> Figure:
    example, baseline = explanations.example, explanations.baseline
    shown, rest = example.contributions[:_MOST_STEPS], example.contributions[_MOST_STEPS:]
    labels = ["Baseline risk", *(f"{step.label} = {step.value}" for step in shown)]
    risk = example.risk.estimate or 0.0
    stops = (baseline + np.cumsum([0, *(step.shapley.estimate or 0 for step in shown)])).tolist()
    if rest:
        labels.append(counted(len(rest), "other predictor"))
        stops.append(risk)
    labels.append("This patient's risk")
    canvas, axes = _rows(labels, 0.3, RISK, [])
    amounts = [numbers.percent(baseline)]
    for row, (start, stop) in enumerate(pairwise(stops), start=1):
        shade = _LOW_TO_HIGH[3] if stop > start else _LOW_TO_HIGH[1]
        axes.barh(row, stop - start, 0.6, start, color=shade).patches[0].sticky_edges.x.clear()
        axes.plot([start, start], [row - 1, row], color=FAINT, lw=0.6, zorder=0)
        amounts.append(when(stop > start, "+") + numbers.points(stop - start))
    for row, (start, step) in enumerate(zip(stops, shown, strict=False), start=1):
        if step.shapley.low is not None and step.shapley.high is not None:
            ends = [start + step.shapley.low, start + step.shapley.high]
            axes.plot(ends, [row, row], color=INK, lw=0.7)
    last = len(labels) - 1
    axes.plot([risk, risk], [last - 1, last], color=FAINT, lw=0.6, zorder=0)
    if example.risk.low is not None and example.risk.high is not None:
        axes.plot([example.risk.low, example.risk.high], [last, last], color=colour, lw=1.8)
    axes.plot([baseline, risk], [0, last], "D", color=colour, ms=5)
    axes.axvline(example.threshold, **THRESHOLD)
    for row, amount in enumerate([*amounts, numbers.percent(risk)]):
        canvas.text(WIDTH - 0.05, 0.06 + 0.3 * (row + 0.5), amount, ha="right", va="center")
    as_percent(axes, "x")
    return canvas.figure
