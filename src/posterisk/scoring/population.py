"""Quantiles and samples under sampling weights."""

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.records import Floats, Ints


def unequal(weight: Floats | None) -> Floats | None:
    """The weights, or None if they are all equal."""
    return weight if weight is not None and len(weight) and np.ptp(weight) else None


def sample_levels(x: Floats, levels: ArrayLike, weight: Floats | None) -> Floats:
    """The levels at which the rows' own quantiles are the population's at `levels`.

    >>> sample_levels(np.arange(3.0), [0.375], np.array([3, 0.5, 0.5])).tolist()
    [0.0]
    """
    if (weight := unequal(weight)) is None:
        return np.asarray(levels, np.float64)
    ordered = weight[np.argsort(x, kind="stable")]
    middles = (ordered.cumsum() - ordered / 2) / ordered.sum()
    return np.asarray(np.interp(np.asarray(levels), middles, np.linspace(0, 1, len(x))))


def percentiles(x: Floats, levels: ArrayLike, weight: Floats | None) -> Floats:
    return np.asarray(np.quantile(x, sample_levels(x, np.divide(levels, 100), weight)))


def shares_below(x: Floats, knots: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The share of the weight below each knot, and at or below it."""
    order = np.argsort(x, kind="stable")
    reached = np.append(0, weight[order].cumsum())
    below, through = (reached[np.searchsorted(x[order], knots, s)] for s in ("left", "right"))
    return below / reached[-1], through / reached[-1]


def weighted_sample(weight: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Rows in random order, by systematic sampling with probability proportional to weight."""
    order = rng.permutation(len(weight))
    reached = weight[order].cumsum()
    places = (np.arange(count) + rng.random()) / count * reached[-1]
    return rng.permutation(order[np.searchsorted(reached, places)])
