"""Whether risks mean what they say: on average, along a line, and in bins."""

from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Floats, Ints
from posterisk.stats.inputs import CLIP, log_odds, totals
from posterisk.stats.intervals import mean_se, wald, wald_ratio
from posterisk.stats.logistic import fit_logistic
from posterisk.stats.outcomes import Outcomes, WeightedOutcomes, risks
from posterisk.stats.scores import brier

# Divided, not spaced by `linspace`, whose fourth edge exceeds 0.3.
BIN_EDGES = np.arange(11) / 10


def oe_ratio(outcome: Outcomes, risk: ArrayLike, *, patient: ArrayLike | None = None) -> Interval:
    """Observed over expected events, with a 95% interval.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    Interval
        Above 1, the risks are too low.

    Raises
    ------
    NotEstimable
        If no row has the event, or every risk is 0.

    Notes
    -----
    O/E = Σ outcome / Σ risk, a measure of mean calibration [1]_. The interval is symmetric in
    ln(O/E), by the delta method. It takes both O and E as random, and patients as independent.

    References
    ----------
    .. [1] Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW. Calibration: the
       Achilles heel of predictive analytics. BMC Med. 2019;17(1):230.

    Examples
    --------
    >>> oe_ratio([1, 1, 0, 0], [0.25, 0.25, 0.25, 0.25]).estimate
    2.0
    """
    observed, p = risks(outcome, risk, patient)
    rate, expected = observed.rate, observed.mean(p)
    if not rate:
        raise NotEstimable("No row has the event.")
    if expected < CLIP:
        raise NotEstimable("Every risk is 0, so no event is expected.")
    log_se = mean_se(observed.event / rate - p / expected, observed)
    return wald_ratio(rate / expected, log_se, observed.df)


def calibration_in_the_large(
    outcome: Outcomes, risk: ArrayLike, *, patient: ArrayLike | None = None
) -> Interval:
    """The calibration intercept with the slope held at 1, as R's `glm(y ~ offset(lp))`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    Interval
        In log-odds, with Wald's 95% interval. Above 0, the risks are too low.

    Raises
    ------
    NotEstimable
        If every row has the same outcome, or the risks are all but 0 or 1.

    Notes
    -----
    The maximum likelihood estimate of a in logit P(event) = a + logit(risk) [1]_. Risks are held
    1e-15 from 0 and 1. With `patient` the variance is the sandwich over patients.

    References
    ----------
    .. [1] Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW. Calibration: the
       Achilles heel of predictive analytics. BMC Med. 2019;17(1):230.

    Examples
    --------
    >>> round(calibration_in_the_large([1, 0], [0.2, 0.2]).estimate, 4)
    1.3863
    """
    observed, p = risks(outcome, risk, patient)
    observed.require_both_outcomes()
    fit = fit_logistic(np.ones((len(p), 1)), observed, log_odds(p))
    if fit.unbounded[0] or fit.se[0] > 1e3:
        raise NotEstimable("The risks are all but 0 or 1, so a wide range of shifts fits alike.")
    return wald(float(fit.coefficients[0]), float(fit.se[0]), df=observed.df)


def cox_calibration(
    outcome: Outcomes, risk: ArrayLike, *, patient: ArrayLike | None = None
) -> tuple[Interval, Interval]:
    """The calibration intercept and slope, fitted jointly, as R's `glm(y ~ lp)`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.
    patient : array-like, shaped (row,), optional
        Each row's patient, if a patient has several rows.

    Returns
    -------
    intercept, slope : Interval
        With Wald's 95% intervals. A slope below 1 means that the risks are too extreme.

    Raises
    ------
    NotEstimable
        If the outcomes or the risks are all the same, or the risks separate the outcomes.

    Notes
    -----
    The maximum likelihood estimates of a and b in logit P(event) = a + b logit(risk) [1]_. This
    assumes that any miscalibration is linear in the log-odds, which `ici` does not. Risks are held
    1e-15 from 0 and 1. With `patient` the variances are sandwiches over patients.

    References
    ----------
    .. [1] Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW. Calibration: the
       Achilles heel of predictive analytics. BMC Med. 2019;17(1):230.

    Examples
    --------
    >>> intercept, slope = cox_calibration([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4)
    >>> round(slope.estimate, 4)
    0.5
    """
    observed, p = risks(outcome, risk, patient)
    observed.require_both_outcomes()
    x = log_odds(p)
    cases, controls = (
        x[rows & (observed.weight > 0)] for rows in (observed.event, ~observed.event)
    )
    if np.ptp(np.r_[cases, controls]) < 1e-9:
        raise NotEstimable("Every row has the same risk.")
    if cases.min() >= controls.max() or cases.max() <= controls.min():
        raise NotEstimable("The risks separate the classes, so the slope is infinite.")
    design = np.column_stack([np.ones(len(x)), x - x.mean()])
    fit = fit_logistic(design, observed)
    if fit.unbounded.any():
        raise NotEstimable("The risks all but separate the classes, so the slope has no bound.")
    at_zero = np.array([1, -x.mean()])
    variance = max(0.0, at_zero @ fit.covariance @ at_zero)
    intercept = wald(float(at_zero @ fit.coefficients), sqrt(variance), df=observed.df)
    return intercept, wald(float(fit.coefficients[1]), float(fit.se[1]), df=observed.df)


def bin_of(p: Floats, edges: Floats = BIN_EDGES) -> Ints:
    """Bins are closed on the left, and the last on both sides."""
    return np.searchsorted(edges[1:-1], p, side="right")


def _bins(observed: WeightedOutcomes, p: Floats) -> tuple[Floats, Floats, Floats]:
    """Each occupied bin's share of the rows, event rate and mean risk."""
    rows, events, expected = (
        totals(bin_of(p), observed.weight * x) for x in (1, observed.event, p)
    )
    occupied = rows[rows > 0]
    return occupied / rows.sum(), events[rows > 0] / occupied, expected[rows > 0] / occupied


def ece(outcome: Outcomes, risk: ArrayLike) -> float:
    """The expected calibration error, over ten bins of equal width.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    float

    Notes
    -----
    Σ (n_k / n) abs(event rate - mean risk) over the bins [k/10, (k+1)/10), where bin k holds n_k of
    the n rows. The last bin includes 1. Sampling noise inflates it, so even a calibrated model's is
    above 0.

    Examples
    --------
    >>> ece([1, 0, 1, 1], [0.25, 0.25, 1.0, 1.0])
    0.125
    """
    share, rate, mean = _bins(*risks(outcome, risk))
    return float(share @ np.abs(rate - mean))


def mce(outcome: Outcomes, risk: ArrayLike) -> float:
    """The maximum calibration error, over the bins of `ece`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    float

    Notes
    -----
    The largest abs(event rate - mean risk) among the occupied bins. A bin of one row counts as much
    as any other, so it is noisy.

    Examples
    --------
    >>> mce([1, 0, 1, 1], [0.25, 0.25, 1.0, 1.0])
    0.25
    """
    _, rate, mean = _bins(*risks(outcome, risk))
    return float(np.abs(rate - mean).max())


def brier_parts(outcome: Outcomes, risk: ArrayLike) -> dict[str, float]:
    """Murphy's decomposition of the Brier score, over the bins of `ece`.

    Parameters
    ----------
    outcome : array-like, shaped (row,)
        1 for the event, and otherwise 0.
    risk : array-like, shaped (row,)
        Predicted probabilities.

    Returns
    -------
    dict of str to float
        `reliability`, `resolution`, `uncertainty` and `remainder`.

    Notes
    -----
    Brier = reliability - resolution + uncertainty + remainder. Let a bin have the share w of the
    rows, the event rate o and the mean risk p, and let m be the overall event rate. Reliability is
    Σ w (o - p)², resolution is Σ w (o - m)², and uncertainty is m (1 - m). The remainder comes from
    risks that vary within a bin.

    Examples
    --------
    >>> brier_parts([1, 0], [0.75, 0.25])
    {'reliability': 0.0625, 'resolution': 0.25, 'uncertainty': 0.25, 'remainder': 0.0}
    """
    observed, p = risks(outcome, risk)
    share, rate, mean = _bins(observed, p)
    reliability = float(share @ (rate - mean) ** 2)
    resolution = float(share @ (rate - observed.rate) ** 2)
    uncertainty = observed.rate * (1 - observed.rate)
    return {
        "reliability": reliability,
        "resolution": resolution,
        "uncertainty": uncertainty,
        "remainder": brier(observed, p) - (reliability - resolution + uncertainty),
    }
