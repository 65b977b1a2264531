"""Intervals and tests in which the patient, not the row, is the independent unit."""

from dataclasses import dataclass, replace
from math import erfc, exp, inf, sqrt
from typing import final

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import binary
from posterisk.stats.outcomes import WeightedOutcomes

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


def critical(df: float) -> float:
    """The 97.5% quantile of Student's t, which is the normal one at infinite df."""
    return Z if df == inf else float(scipy.special.stdtrit(df, 0.975))


def wald(
    estimate: float, se: float, within: tuple[float, float] = (-inf, inf), df: float = inf
) -> Interval:
    """estimate ± critical × se, cut to the values that the statistic can take."""
    if se <= 1e-12 * abs(estimate):
        return Interval(estimate, reason=NO_VARIATION)
    half_width = critical(df) * se
    return Interval(
        estimate, max(estimate - half_width, within[0]), min(estimate + half_width, within[1]), se
    )


def lesser(one: Interval, other: Interval) -> Interval:
    """The smaller of two quantities, with the smaller of their limits.

    It is above 0 only if both are, as in an intersection-union test. The interval of whichever
    happens to be smaller would be too high near a tie.

    >>> lesser(Interval(0.1, 0.05, 0.15), Interval(0.11, -0.01, 0.23)).low
    -0.01
    """
    smaller, larger = sorted((one, other), key=lambda each: each.value)
    if smaller.low is None or smaller.high is None or larger.low is None or larger.high is None:
        return smaller
    return replace(smaller, low=min(smaller.low, larger.low), high=min(smaller.high, larger.high))


def wald_ratio(ratio: float, log_se: float, df: float) -> Interval:
    """Wald's interval on the log scale: ratio × exp(± critical × log_se)."""
    if log_se < 1e-12:
        return wald(ratio, 0.0)
    factor = exp(min(critical(df) * log_se, 700))
    return Interval(ratio, ratio / factor, ratio * factor, ratio * log_se)


def two_sided_p(z: float, df: float = inf) -> float:
    return erfc(abs(z) / sqrt(2)) if df == inf else 2 * float(scipy.special.stdtr(df, -abs(z)))


def joint_p(chi_square: float, terms: int, df: float) -> float:
    """The p of Wald's chi-square on k terms.

    With a survey's finite df it is Hotelling's F = χ² (df - k + 1) / (df k), on k and df - k + 1
    degrees of freedom.
    """
    if df == inf:
        return float(scipy.special.chdtrc(terms, chi_square))
    if terms > df:
        raise NotEstimable("The survey has too few clusters to test so many terms.")
    left = df - terms + 1
    return float(scipy.special.fdtrc(terms, left, chi_square * left / (df * terms)))


def design_effect(scores: Floats, observed: WeightedOutcomes) -> float:
    """The variance of a weighted sum of centred scores, over that for independent rows."""
    return observed.variance.design_effect(scores, observed.weight / observed.weight.mean())


def mean_se(values: Floats, observed: WeightedOutcomes) -> float:
    """The standard error of a weighted mean, whose influences are w (value - mean) / Σ w."""
    influence = observed.weight * (values - observed.mean(values)) / observed.weight.sum()
    return float(np.linalg.norm(observed.variance.deviations(influence, bessel=True)))


def mean_interval(
    values: Floats, observed: WeightedOutcomes, within: tuple[float, float] = (-np.inf, np.inf)
) -> Interval:
    """Student's interval for a weighted mean."""
    return wald(observed.mean(values), mean_se(values, observed), within, student_df(observed))


def student_df(observed: WeightedOutcomes) -> float:
    """One fewer than the patients, or the survey's degrees of freedom if those are fewer."""
    return min(observed.df, max(observed.units - 1, 1))


def wilson(successes: float, trials: float) -> Interval:
    """Wilson's 95% score interval for a proportion, as R's `prop.test(correct = FALSE)`.

    Parameters
    ----------
    successes, trials : float
        Counts, which need not be whole.

    Returns
    -------
    Interval

    Raises
    ------
    NotEstimable
        If there are no trials.

    Notes
    -----
    With the proportion p of n independent trials, z = 1.96, and no continuity correction, the
    limits are (p + z²/2n ± z sqrt(p (1 - p)/n + z²/4n²)) / (1 + z²/n).

    Examples
    --------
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
    half_width = Z * sqrt(variance + Z**2 / (4 * trials**2))
    low, high = (float((centre + side * half_width) / (1 + Z**2 / trials)) for side in (-1, 1))
    return Interval(share, low if share > 0 else 0.0, high if share < 1 else 1.0, sqrt(variance))


def proportion(success: ArrayLike, *, patient: ArrayLike | None = None) -> Interval:
    """The share of rows that are true, with Wilson's 95% interval.

    Parameters
    ----------
    success : array-like, shaped (row,)
        True or 1, and otherwise false or 0.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    Interval

    Raises
    ------
    NotEstimable
        If there are no rows.

    Notes
    -----
    It is `wilson` on the effective number of rows: their number over the design effect. That is the
    variance of the patients' totals over the variance for independent rows, taken as at least 1.

    Examples
    --------
    >>> proportion([1, 1, 0, 0], patient=[7, 7, 8, 8]) == wilson(1, 2)
    True
    """
    if np.size(success) == 0:
        return wilson(0, 0)
    observed = WeightedOutcomes.of(binary(success, "success"), patient)
    return weighted_proportion(observed.event, observed)


def weighted_proportion(hit: Bools, observed: WeightedOutcomes) -> Interval:
    """Wilson's interval at the effective sample size, which is rows / design effect."""
    share = observed.mean(hit)
    trials = len(hit) / design_effect(np.subtract(hit, share, dtype=float), observed)
    # Korn and Graubard's allowance for a variance that rests on few clusters.
    allowance = Z / critical(observed.df)
    trials *= allowance**2
    found = wilson(share * trials, trials)
    return replace(found, se=(found.se or 0) * allowance)
