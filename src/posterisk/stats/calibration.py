"""Whether risks mean what they say: on average, along a line, and in bins."""

from math import exp, sqrt

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.discrimination import require_both_classes
from posterisk.stats.inputs import CLIP, log_odds, patient_codes, risks
from posterisk.stats.intervals import Z, mean_se, wald
from posterisk.stats.logistic import fit_logistic

# Divided, not spaced by `linspace`, whose fourth edge exceeds 0.3.
BIN_EDGES = np.arange(11) / 10


def oe_ratio(outcome: ArrayLike, risk: ArrayLike, *, patient: ArrayLike | None = None) -> Estimate:
    """Observed over expected events; above 1, risks are too low.

    The interval is symmetric in ln(O/E), by the delta method, with both O and E as random.

    >>> oe_ratio([1, 1, 0, 0], [0.25, 0.25, 0.25, 0.25]).estimate
    2.0
    """
    y, p = risks(outcome, risk)
    if not y.any():
        raise NotEstimable("No row has the event.")
    if p.mean() < CLIP:
        raise NotEstimable("Every risk is 0, so no event is expected.")
    ratio = float(y.sum() / p.sum())
    se = mean_se(y / y.mean() - p / p.mean(), patient_codes(patient, len(y)))
    if se < 1e-12:
        return wald(ratio, 0.0)
    return Estimate(ratio, ratio * exp(-Z * se), ratio * exp(Z * se), ratio * se)


def calibration_in_the_large(
    outcome: ArrayLike, risk: ArrayLike, *, patient: ArrayLike | None = None
) -> Estimate:
    """The a in logit P(event) = a + logit(risk), the slope held at 1, with Wald's interval.

    >>> round(calibration_in_the_large([1, 0], [0.2, 0.2]).estimate, 4)
    1.3863
    """
    y, p = risks(outcome, risk)
    require_both_classes(y)
    fit = fit_logistic(np.ones((len(y), 1)), y, patient_codes(patient, len(y)), log_odds(p))
    if fit.unbounded[0] or fit.se[0] > 1e3:
        raise NotEstimable("The risks are all but 0 or 1, so a wide range of shifts fits alike.")
    return wald(float(fit.coefficients[0]), float(fit.se[0]))


def cox_calibration(
    outcome: ArrayLike, risk: ArrayLike, *, patient: ArrayLike | None = None
) -> tuple[Estimate, Estimate]:
    """(a, b) of logit P(event) = a + b logit(risk), fitted jointly, with Wald's intervals.

    A slope below 1 means that risks are too extreme.

    >>> intercept, slope = cox_calibration([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4)
    >>> round(slope.estimate, 4)
    0.5
    """
    y, p = risks(outcome, risk)
    require_both_classes(y)
    x = log_odds(p)
    if np.ptp(x) < 1e-9:
        raise NotEstimable("Every row has the same risk.")
    if x[y].min() >= x[~y].max() or x[y].max() <= x[~y].min():
        raise NotEstimable("The risks separate the classes, so the slope is infinite.")
    design = np.column_stack([np.ones(len(y)), x - x.mean()])
    fit = fit_logistic(design, y, patient_codes(patient, len(y)))
    if fit.unbounded.any():
        raise NotEstimable("The risks all but separate the classes, so the slope has no bound.")
    at_zero = np.array([1, -x.mean()])
    variance = max(0.0, at_zero @ fit.covariance @ at_zero)
    intercept = wald(float(at_zero @ fit.coefficients), sqrt(variance))
    return intercept, wald(float(fit.coefficients[1]), float(fit.se[1]))


def bin_of(p: Floats, edges: Floats = BIN_EDGES) -> Ints:
    """Bins are closed on the left, and the last on both sides."""
    return np.searchsorted(edges[1:-1], p, side="right")


def _bins(y: Bools, p: Floats) -> tuple[Floats, Floats, Floats]:
    """Each occupied bin's share of the rows, event rate and mean risk."""
    place = bin_of(p)
    rows = np.bincount(place)
    rate, mean = (np.bincount(place, values)[rows > 0] / rows[rows > 0] for values in (y, p))
    return rows[rows > 0] / len(y), rate, mean


def ece(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The mean of |event rate - mean risk| over the bins [k/10, (k+1)/10), weighted by rows.

    >>> ece([1, 0, 1, 1], [0.25, 0.25, 1.0, 1.0])
    0.125
    """
    share, rate, mean = _bins(*risks(outcome, risk))
    return float(share @ np.abs(rate - mean))


def mce(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The largest |event rate - mean risk| among the occupied bins of `ece`.

    >>> mce([1, 0, 1, 1], [0.25, 0.25, 1.0, 1.0])
    0.25
    """
    _, rate, mean = _bins(*risks(outcome, risk))
    return float(np.abs(rate - mean).max())


def brier_parts(outcome: ArrayLike, risk: ArrayLike) -> dict[str, float]:
    """Murphy's parts over the bins of `ece`; the remainder is what varies within the bins.

    Brier = reliability - resolution + uncertainty + remainder.

    >>> brier_parts([1, 0], [0.75, 0.25])
    {'reliability': 0.0625, 'resolution': 0.25, 'uncertainty': 0.25, 'remainder': 0.0}
    """
    y, p = risks(outcome, risk)
    share, rate, mean = _bins(y, p)
    reliability = float(share @ (rate - mean) ** 2)
    resolution = float(share @ (rate - y.mean()) ** 2)
    uncertainty = float(y.var())
    return {
        "reliability": reliability,
        "resolution": resolution,
        "uncertainty": uncertainty,
        "remainder": float(np.mean((y - p) ** 2)) - (reliability - resolution + uncertainty),
    }
