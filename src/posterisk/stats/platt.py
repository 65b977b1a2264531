"""Platt scaling, for a model whose risk is the mean of many draws."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy
from numpy.typing import ArrayLike

from posterisk.core.records import Floats, Ints
from posterisk.stats.outcomes import WeightedOutcomes

# The slope stays positive, so that recalibration never reverses or flattens a ranking.
MIN_SLOPE, MAX_SLOPE = 1e-3, 1e3
_CELLS_AT_ONCE = 1 << 15


def fit_platt(
    outcome: ArrayLike, log_odds: ArrayLike, weight: ArrayLike | None = None
) -> tuple[float, float]:
    """The (a, b) for which the mean over draws of σ(a + b × log-odds) has the least log loss.

    `log_odds` is shaped (draw, row), or (row,) for a point model; `weight` counts each row as that
    many patients. The targets are Platt's, (cases + 1)/(cases + 2) and 1/(controls + 2), which
    keep the slope finite when the classes separate.

    >>> intercept, slope = fit_platt([0, 0, 1, 1], [-1, -1, 1, 1])
    >>> round(slope, 3)  # ln 3, since the targets are 1/4 and 3/4
    1.099
    """
    observed = WeightedOutcomes.of(outcome, weight=weight)
    y, counts = observed.event, observed.weight
    draws = np.atleast_2d(np.asarray(log_odds, dtype=float))
    if draws.shape[1:] != y.shape or not np.isfinite(draws).all():
        raise ValueError(f"log_odds must be finite and shaped (draw, {len(y)}).")
    observed.require_both_outcomes()
    target = np.where(y, 1 - 1 / (counts[y].sum() + 2), 1 / (counts[~y].sum() + 2))
    share = counts / counts.sum()

    # Standardised, so that the search starts near the answer however extreme the log-odds are.
    typical = draws.mean(axis=0)
    centre = float(share @ typical)
    scale = max(1.0, float(np.sqrt(share @ (typical - centre) ** 2)))
    mean = np.full(len(draws), 1 / len(draws))
    # The search takes the loss to have a curvature of one, until it learns better.
    curvature = (rate := share @ target) * (1 - rate)

    def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
        (yes, no), rise = np.empty((2, 2, len(y)))
        for rows in _tiles(draws):
            x, slope = draws[:, rows], line[1] / scale
            risk, against = _risks(x, line[0] - slope * centre, slope)
            yes[rows], no[rows] = mean @ risk, mean @ against
            variance = np.multiply(risk, against, out=risk)
            rise[:, rows] = mean @ variance, mean @ np.multiply(variance, x, out=against)
        rise[1] = (rise[1] - centre * rise[0]) / scale
        loss = -share @ (target * np.log(yes) + (1 - target) * np.log(no))
        gradient = rise @ (share * ((1 - target) / no - target / yes))
        return float(loss / curvature), gradient / curvature

    # With many draws the loss is not convex, and its minimum can lie at either bound of the slope.
    # Fisher scoring then often fails to converge, so this does not use `newton.maximise`.
    fit = scipy.optimize.minimize(
        loss_and_gradient,
        [scipy.special.logit(rate), np.clip(1, MIN_SLOPE * scale, MAX_SLOPE * scale)],
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None), (MIN_SLOPE * scale, MAX_SLOPE * scale)],
        options={"ftol": 1e-14, "gtol": 1e-9},
    )
    slope = float(fit.x[1] / scale)
    return float(fit.x[0]) - slope * centre, slope


def fit_intercept(outcome: ArrayLike, log_odds: Floats, weight: ArrayLike | None = None) -> float:
    """The a for which the mean risk, over draws and rows, is the event rate.

    >>> round(fit_intercept([0, 1, 1, 1], np.zeros((1, 4))), 3)  # ln 3
    1.099
    """
    observed = WeightedOutcomes.of(outcome, weight=weight)
    observed.require_both_outcomes()

    wanted = scipy.special.logit(observed.rate)

    @cache
    def excess(shift: float) -> float:
        """On the scale of log-odds it is nearly a straight line, whose root takes few steps."""
        yes = no = 0.0
        for rows in _tiles(log_odds):
            risk, against = _risks(log_odds[:, rows], shift)
            yes += (risk @ observed.weight[rows]).sum()
            no += (against @ observed.weight[rows]).sum()
        return float(np.log(yes / no) - wanted)

    far = -2 * excess(0.0)
    while excess(far) * excess(0.0) > 0:
        far *= 2
    return float(scipy.optimize.brentq(excess, 0.0, far, xtol=1e-8))


def _tiles(draws: Floats) -> Iterator[slice]:
    """Some rows at a time, few enough for the processor's cache."""
    size = max(1, _CELLS_AT_ONCE // len(draws))
    return (slice(start, start + size) for start in range(0, draws.shape[1], size))


def _risks(x: Floats, intercept: float, slope: float = 1.0) -> tuple[Floats, Floats]:
    """σ(intercept + slope × x) and its complement, each precise however near it is to zero."""
    odds = x * slope
    odds += intercept
    np.exp(odds.clip(-300, 300, out=odds), out=odds)
    against = odds + 1
    np.divide(1, against, out=against)
    return np.multiply(odds, against, out=odds), against


def as_counts(outcome: Ints, weight: Floats) -> Floats:
    """Sampling weights as counts of patients, for Platt's smoothed targets.

    The class with the smaller weights gets a mean of one, so the smoothing adds about one of its
    patients.

    >>> as_counts(np.array([1, 0, 0]), np.array([0.1, 2, 4])).tolist()
    [1.0, 20.0, 40.0]
    """
    return weight / float(min(weight[(outcome == y) & (weight > 0)].mean() for y in (0, 1)))


def stratified_sample(
    outcome: Ints, weight: Floats, most: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """At most `most` rows of each outcome, reweighted to keep each outcome's total weight."""
    strata = [np.flatnonzero((outcome == y) & (weight > 0)) for y in (0, 1)]
    rows = np.sort(np.concatenate([rng.permutation(stratum)[:most] for stratum in strata]))
    whole, drawn = np.bincount(outcome, weight), np.bincount(outcome[rows], weight[rows])
    return rows, weight[rows] * (whole / drawn)[outcome[rows]]
