"""Axes for shares and risks, which must stay legible when the outcome is rare."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil, floor, log10
from typing import Literal, final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from posterisk.core.numbers import level, significant
from posterisk.core.records import Floats
from posterisk.report.charts.lettering import SIZE, width_of

Side = Literal["x", "y"]
_RARE = 0.1
_STEPS = (1, 2, 5, 10)
_BETWEEN_LABELS, _OVERHANG = 0.1, 0.17  # inches
_TICK_TYPE = (SIZE - 1) / SIZE
_ROOT_TICKS = {
    0.01: (0.001, 0.004),
    0.02: (0.002, 0.01),
    0.05: (0.005, 0.02),
    0.1: (0.01, 0.05),
    0.2: (0.02, 0.1),
    0.5: (0.05, 0.2),
    1.0: (0.05, 0.2, 0.5),
}


def _axis(axes: Axes, side: Side) -> Axis:
    return axes.xaxis if side == "x" else axes.yaxis


def as_percent(axes: Axes, *sides: Side) -> None:
    for side in sides:
        _axis(axes, side).set_major_formatter(lambda share, _: level(share))


def as_number(axes: Axes, *sides: Side) -> None:
    """Label ticks in full, without the offset or power of ten that Matplotlib puts in a corner."""
    for side in sides:
        _axis(axes, side).set_major_formatter(
            lambda value, _: significant(float(f"{value:.14f}"), 8)
        )


@final
class _SpacedLocator(MaxNLocator):
    """As many round ticks along an x axis as their labels have room for."""

    def __init__(self, axes: Axes) -> None:
        super().__init__(steps=_STEPS, min_n_ticks=1)
        self._axes = axes

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        inches, label = inches_across(self._axes), self._axes.xaxis.get_major_formatter()
        scale = (vmax - vmin) / inches

        def half(x: float) -> float:
            return scale * _TICK_TYPE * width_of(label(x, 0)) / 2

        def has_room(ticks: list[float]) -> bool:
            gaps = (b - a - half(a) - half(b) for a, b in pairwise(ticks))
            return len(ticks) > 1 and min(gaps) > scale * _BETWEEN_LABELS

        sets = []
        for bins in range(min(8, 3 + int(inches / 0.45)), 0, -1):
            self.set_params(nbins=bins)
            sets.append(
                [
                    x
                    for x in MaxNLocator.tick_values(self, vmin, vmax)
                    if min(x - vmin, vmax - x) >= max(half(x) - scale * _OVERHANG, -1e-9 * scale)
                ]
            )
        # A single label gives no scale, so prefer the two ends of a crowded set.
        choices = (*sets, *(ticks[:1] + ticks[-1:] for ticks in sets))
        return next(filter(has_room, choices), sets[0][:1])


def inches_across(axes: Axes) -> float:
    return axes.bbox.width / axes.figure.dpi


def round_ticks(axes: Axes, height: float) -> None:
    axes.xaxis.set_major_locator(_SpacedLocator(axes))
    axes.yaxis.set_major_locator(MaxNLocator(min(6, max(3, int(height / 0.3))), steps=_STEPS))
    as_number(axes, "x", "y")


def is_rare(event_rate: float) -> bool:
    return event_rate < _RARE


def _root(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))


def risk_scale(axes: Axes, side: Side, highest: float, *, root: bool) -> None:
    """From 0 to a round risk. A square-root scale spreads out the low risks of a rare outcome."""
    top = next((top for top in _ROOT_TICKS if top >= highest), 1.0)
    if root:
        scale = axes.set_xscale if side == "x" else axes.set_yscale
        scale("function", functions=(_root, lambda values: values * np.abs(values)))
    _axis(axes, side).set_ticks((0, *(_ROOT_TICKS[top] if root else [top / 2]), top))
    axes.set(**{f"{side}lim": (0, top)})
    as_percent(axes, side)


def log_odds(risks: Sequence[float]) -> Floats:
    places = np.asarray(risks, dtype=float).clip(1e-5, 1 - 1e-5)
    return np.asarray(np.log(places / (1 - places)))


def _spaced_ticks(axes: Axes, candidates: Mapping[float, str], low: float, high: float) -> None:
    """Label the x axis with each candidate, in order of preference, that still has room."""
    inches = inches_across(axes)
    ticks: dict[float, str] = {}
    for place, label in candidates.items():
        gaps = (
            abs(place - other) * inches / (high - low)
            - _TICK_TYPE * (width_of(label) + width_of(text)) / 2
            for other, text in ticks.items()
        )
        inside = min(place - low, high - place) * inches / (high - low)
        fits = inside >= max(0, _TICK_TYPE * width_of(label) / 2 - _OVERHANG)
        if fits and all(gap > _BETWEEN_LABELS for gap in gaps):
            ticks[place] = label
    axes.set_xticks(sorted(ticks), [ticks[place] for place in sorted(ticks)])
    axes.set_xlim(low, high)


def log_odds_scale(axes: Axes, low: float, high: float) -> None:
    """An x axis that is drawn in log-odds and labelled in risks."""
    risks = (0.5, 0.01, 0.99, 0.1, 0.9, 0.001, 0.999, 0.03, 0.97, 0.25, 0.75, 0.0002, 0.003)
    _spaced_ticks(axes, dict(zip(log_odds(risks), map(level, risks), strict=True)), low, high)


def log_scale(axes: Axes, low: float, high: float) -> None:
    """An x axis that is drawn in powers of ten and labelled in ratios."""
    decades = sorted(range(max(-300, floor(low)), min(300, ceil(high)) + 1), key=abs)
    mantissas = ((1,), (2, 5), (3,), (1.5, 7), (1.2, 8), (1.1, 9), (1.05, 9.5))
    ratios = [m * 10.0**decade for group in mantissas for decade in decades for m in group]
    _spaced_ticks(axes, {log10(ratio): significant(ratio) for ratio in ratios}, low, high)
