"""Linear interpolation of many values in no order.

NumPy searches for each value's place, and the processor mispredicts that search's branches.
Comparing every value with every knot is several times as fast.
"""

from collections.abc import Sequence

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.threads import slices

_FEWEST_VALUES, _MOST_KNOTS = 1000, 255  # the count is kept in a byte
_TILE_VALUES = 10_000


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
    widths, slopes = np.diff(at), np.zeros(len(at))
    np.divide(np.diff(heights), widths, out=slopes[:-1], where=widths > 0)
    # A value at a knot starts the next segment, so that it gets that knot's score exactly.
    segment = count_below(x, np.nextafter(at[1:], -np.inf))
    result: Floats = x.clip(at[0], at[-1])
    result -= at.take(segment)
    result *= slopes.take(segment)
    result += heights.take(segment)
    return result
