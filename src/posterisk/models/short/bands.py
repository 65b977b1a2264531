"""Cut-points at round numbers, chosen to approximate a predictor's effect by least squares."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats
from posterisk.core.rounding import roundest
from posterisk.scoring.graph.encoding import Interpolated

# A band may start at the roundest number between any two neighbours among these quantiles.
_QUANTILES = (0.01, 0.03, 0.07, 0.15, 0.27, 0.42, 0.58, 0.73, 0.85, 0.93, 0.97, 0.99)
_MOST_BANDS = 5
# A value this little under a band's start is in the band, as 0.7 + 0.1 should be 0.8.
_TOLERANCE = 1e-11


def band_starts(x: Floats, effect: Floats, mass: Floats, seen: Floats, cost: float) -> list[float]:
    """Where each band but the lowest starts, by least squares with a `cost` for each band.

    `seen` holds the patients' values in order, so that no band holds only a few patients.
    """
    known, starts = ~np.isnan(x), _round_starts(seen)
    cell = np.searchsorted(starts, x[known], "right")
    masses, sums = (
        np.append(0, np.bincount(cell, each[known], len(starts) + 1).cumsum())
        for each in (mass, mass * effect)
    )
    below = np.array([0, *np.searchsorted(seen, starts), len(seen)])

    def explained(cuts: tuple[int, ...]) -> float:
        edges = [0, *cuts, len(starts) + 1]
        if cuts and np.diff(below[edges]).min() < PRIVACY_FLOOR:
            return -np.inf
        between = np.diff(sums[edges]) ** 2 / np.diff(masses[edges]).clip(1e-12)
        return float(between.sum()) - cost * len(cuts)

    places = range(1, len(starts) + 1)
    best = max((c for n in range(_MOST_BANDS) for c in combinations(places, n)), key=explained)
    return [starts[place - 1] for place in best]


def _round_starts(seen: Floats) -> list[float]:
    marks = distinct = np.unique(seen)
    if len(distinct) > len(_QUANTILES):
        marks = np.quantile(seen, _QUANTILES, method="nearest")
        # A point mass, such as of zeros, can be a band of its own.
        point_masses = marks[1:][(marks[1:] == marks[:-1]) & (marks[1:] < distinct[-1])]
        marks = np.union1d(marks, distinct[np.searchsorted(distinct, point_masses, "right")])
    following = distinct[np.searchsorted(distinct, marks[:-1], "right")]
    # A count's band starts at a whole number.
    lows = following if not (distinct % 1).any() else (marks[:-1] + following) / 2
    return sorted(set(map(roundest, lows.tolist(), marks[1:].tolist())))


def step_function(
    predictor: int, fill: float, starts: Sequence[float], heights: Sequence[float]
) -> Interpolated:
    """The first height under the first start, and another from each start on."""
    knots = tuple(
        at - multiple * _TOLERANCE * (abs(at) or 1e-9) for at in starts for multiple in (2, 1)
    )
    scores = tuple(height for pair in pairwise(heights) for height in pair)
    return Interpolated(
        predictor=predictor, fill=fill, knots=knots or (fill,), scores=scores or (heights[0],)
    )
