"""Linear interpolation of many values in no order.

NumPy searches for each value's place, and the processor mispredicts that search's branches.
Comparing every value with every knot is several times as fast.
"""

from collections.abc import Sequence
from typing import final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.threads import slices

_FEWEST_VALUES, _MOST_KNOTS = 1000, 255  # the count is kept in a byte
_TILE_VALUES = 10_000
FEW_ROWS = 16


def count_below(x: Floats, knots: Floats) -> Ints:
    """How many of the ascending knots are less than each value, which is not NaN."""
    if x.size < _FEWEST_VALUES or len(knots) > _MOST_KNOTS:
        return np.searchsorted(knots, x)
    flat, counts = x.ravel(), np.empty(x.size, np.int64)
    for tile in slices(x.size, _TILE_VALUES):
        is_above = flat[tile] > knots[:, None]
        counts[tile] = np.add.reduce(is_above.view(np.uint8), axis=0, dtype=np.uint8)
    return counts.reshape(x.shape)


def interpolate(x: Floats, knots: Sequence[float], scores: Sequence[float] | Floats) -> Floats:
    """As `numpy.interp`, for values that are not NaN."""
    if x.size < _FEWEST_VALUES or len(knots) > _MOST_KNOTS:
        return np.interp(x, knots, scores)
    at, heights = np.array(knots), np.array(scores)
    # A value at a knot starts the next segment, so that it gets that knot's score exactly.
    segment = count_below(x, np.nextafter(at[1:], -np.inf))
    return _along(x.clip(at[0], at[-1]), segment, at, heights, _slopes(at, heights))


@final
class Curves:
    """An interpolation for each column, all at once. That is quicker for a few rows."""

    def __init__(self, curves: Sequence[tuple[Sequence[float], Sequence[float]]]) -> None:
        most = max((len(knots) for knots, _ in curves), default=1)
        padded = [[[*each, *[each[-1]] * (most - len(each))] for each in pair] for pair in curves]
        self._knots, self._scores = np.reshape(padded, (-1, 2, most)).swapaxes(0, 1).copy()
        self._slopes, self._first = (
            _slopes(self._knots, self._scores),
            np.arange(len(curves)) * most,
        )

    def __call__(self, x: Floats) -> Floats:
        """From values shaped (row, curve). NaN gives NaN."""
        held = x.clip(self._knots[:, 0], self._knots[:, -1])
        segment = self._first + (x[:, :, None] >= self._knots[:, 1:]).sum(axis=2)
        return _along(held, segment, self._knots, self._scores, self._slopes)


def _slopes(knots: Floats, scores: Floats) -> Floats:
    widths, slopes = np.diff(knots), np.zeros(knots.shape)
    np.divide(np.diff(scores), widths, out=slopes[..., :-1], where=widths > 0)
    return slopes


def _along(x: Floats, segment: Ints, knots: Floats, scores: Floats, slopes: Floats) -> Floats:
    """It overwrites `x`."""
    x -= knots.take(segment)
    x *= slopes.take(segment)
    x += scores.take(segment)
    return x
