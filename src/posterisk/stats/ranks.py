"""Ranks, without `scipy.stats`, which takes longer to import than a small study takes to assess."""

import numpy as np

from posterisk.core.records import Floats


def average_ranks(x: Floats) -> Floats:
    """From 1, with ties given their mean, as in R's `rank(x, na.last = "keep")`."""
    known, ranks = ~np.isnan(x), np.full(len(x), np.nan)
    _, place, ties = np.unique(x[known], return_inverse=True, return_counts=True)
    ranks[known] = (np.cumsum(ties) - (ties - 1) / 2)[place]
    return ranks
