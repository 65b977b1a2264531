"""Intervals and tests in which the patient, not the row, is the independent unit."""

from dataclasses import dataclass
from math import erfc, sqrt
from typing import final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import binary
from posterisk.stats.observed import Observed

Z = 1.959963984540054  # the normal quantile of a two-sided 95% interval
NO_VARIATION = "No interval: the patients do not vary, which is not the same as certainty."


@final
@dataclass(frozen=True)
class Difference:
    """A paired difference, first minus second, with its two-sided test."""

    estimate: float
    se: float
    statistic: float
    p: float


def wald(
    estimate: float, se: float, within: tuple[float, float] = (-np.inf, np.inf), quantile: float = Z
) -> Estimate:
    """estimate ± quantile × se, cut to the values that the statistic can take."""
    if se <= 1e-12 * abs(estimate):
        return Estimate(estimate, reason=NO_VARIATION)
    low, high = estimate - quantile * se, estimate + quantile * se
    return Estimate(estimate, max(low, within[0]), min(high, within[1]), se)


def normal_p(z: float) -> float:
    return erfc(abs(z) / sqrt(2))


def design_effect(scores: Floats, observed: Observed) -> float:
    """How many times the variance of a sum of centred scores exceeds that of independent rows.

    It is never taken below 1. Without variation to measure, a patient's rows count as copies.
    """
    weight = observed.weight / observed.weight.mean()
    if not (weight * scores).any():
        scores = np.ones(len(scores))
    by_unit = np.bincount(observed.unit, weight * scores)
    return max(1.0, float(by_unit @ by_unit / (weight @ scores**2)))


def mean_se(values: Floats, observed: Observed) -> float:
    """The standard error of a weighted mean, from the spread of the units' totals."""
    totals = np.bincount(observed.unit, observed.weight * (values - observed.mean(values)))
    if len(totals) < 2:
        return 0.0
    return sqrt(totals @ totals * len(totals) / (len(totals) - 1)) / float(observed.weight.sum())


def mean_interval(
    values: Floats, observed: Observed, within: tuple[float, float] = (-np.inf, np.inf)
) -> Estimate:
    """Student's interval for a weighted mean."""
    quantile = float(scipy.special.stdtrit(max(observed.units - 1, 1), 0.975))
    return wald(observed.mean(values), mean_se(values, observed), within, quantile)


def wilson(successes: float, trials: float) -> Estimate:
    """Wilson's score interval without continuity correction, as R's `prop.test(correct=FALSE)`.

    >>> interval = wilson(8, 10)
    >>> round(interval.low, 4), round(interval.high, 4)
    (0.4902, 0.9433)
    """
    if not 0 <= successes <= trials:
        raise ValueError(f"successes must lie between 0 and trials, not {successes} of {trials}.")
    if trials == 0:
        raise NotEstimable("There are no rows to count.")
    share = float(successes / trials)
    variance = share * (1 - share) / trials
    centre = share + Z**2 / (2 * trials)
    reach = Z * sqrt(variance + Z**2 / (4 * trials**2))
    low, high = (float((centre + side * reach) / (1 + Z**2 / trials)) for side in (-1, 1))
    return Estimate(share, low if share > 0 else 0.0, high if share < 1 else 1.0, sqrt(variance))


def proportion(success: ArrayLike, *, patient: ArrayLike | None = None) -> Estimate:
    """The share of rows that are true, with Wilson's interval on the effective number of rows.

    >>> proportion([1, 1, 0, 0], patient=[7, 7, 8, 8]) == wilson(1, 2)
    True
    """
    if np.size(success) == 0:
        return wilson(0, 0)
    observed = Observed.of(binary(success, "success"), patient)
    return weighted_proportion(observed.event, observed)


def weighted_proportion(hit: Bools, observed: Observed) -> Estimate:
    share = observed.mean(hit)
    trials = len(hit) / design_effect(np.subtract(hit, share, dtype=float), observed)
    return wilson(share * trials, trials)
