"""Riley's minimum sample sizes for a binary outcome, as R's `pmsampsize` and `pmvalsampsize`."""

from dataclasses import dataclass
from math import ceil, exp, log, sqrt
from statistics import NormalDist
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from posterisk.core.counts import Shown
from posterisk.core.records import Floats, Record
from posterisk.stats.inputs import fraction, log_odds, vector
from posterisk.stats.observed import Observed

_SHRINKAGE = 0.9
_SLOPE_WIDTH, _AUC_WIDTH = 0.2, 0.1
_Z = 1.96  # rounded, as in the published criteria


@final
@dataclass(frozen=True)
class DevelopmentSize:
    patients: int  # the largest of the three criteria
    events: float
    for_shrinkage: int
    for_optimism: int
    for_overall_risk: int
    cox_snell_r2: float
    max_cox_snell_r2: float


def development_size(
    parameters: int,
    event_rate: float,
    cox_snell_r2: float | None = None,
    *,
    auc: float | None = None,
) -> DevelopmentSize:
    """Riley's minimum sample size for developing a model, as R's `pmsampsize`.

    Parameters
    ----------
    parameters : int
        The number of predictor parameters. Count 1 for each measurement, and 3 for a category with
        4 levels.
    event_rate : float
        The expected share of patients with the event.
    cox_snell_r2 : float, optional
        The expected Cox-Snell R². With neither this nor `auc`, it is 15% of its maximum.
    auc : float, optional
        The expected AUC, in place of R². It assumes log-odds that are normal in each class.

    Returns
    -------
    DevelopmentSize
        The patients `for_shrinkage`, `for_optimism` and `for_overall_risk`, the largest of them as
        `patients`, and their `events`.

    Notes
    -----
    The criteria are an expected shrinkage of 0.9, an optimism in Nagelkerke's R² of 0.05, and the
    overall risk within 0.05 [1]_. With k parameters, a shrinkage S needs k / ((S - 1) ln(1 - R²/S))
    patients. The criteria were made for logistic regression, so they are a floor for a more
    flexible model.

    References
    ----------
    .. [1] Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for developing
       a clinical prediction model. BMJ. 2020;368:m441.

    Examples
    --------
    >>> development_size(24, 0.174, 0.288).patients
    662
    """
    rate = fraction(event_rate, "event_rate")
    if parameters < 1:
        raise ValueError(f"parameters must be at least 1, not {parameters}.")
    if cox_snell_r2 is not None and auc is not None:
        raise ValueError("Give either cox_snell_r2 or auc, not both.")
    greatest = 1 - exp(-2 * _entropy(rate))
    if cox_snell_r2 is None:
        cox_snell_r2 = 0.15 * greatest if auc is None else _r2_of_auc(auc, rate)
    r2 = cox_snell_r2
    if not 0 < r2 < greatest:
        raise ValueError(f"cox_snell_r2 must lie between 0 and {greatest:.3f} at this event rate.")

    def needed(shrinkage: float) -> int:
        return ceil(parameters / ((shrinkage - 1) * log(1 - r2 / shrinkage)))

    sizes = (
        needed(_SHRINKAGE),
        needed(r2 / (r2 + 0.05 * greatest)),
        ceil((_Z / 0.05) ** 2 * rate * (1 - rate)),
    )
    return DevelopmentSize(max(sizes), max(sizes) * rate, *sizes, r2, greatest)


def _entropy(rate: float) -> float:
    return -rate * log(rate) - (1 - rate) * log(1 - rate)


def _binormal(auc: float) -> tuple[Floats, Floats]:
    """Quadrature over the log likelihood ratio of patients with the event.

    It is normal, with one variance, in both classes, and its sign is reversed in the other.
    """
    if not 0.5 < auc < 1:
        raise ValueError(f"auc must lie strictly between 0.5 and 1, not {auc}.")
    gap = sqrt(2) * NormalDist().inv_cdf(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(101)
    return gap * nodes + gap**2 / 2, weights


def _r2_of_auc(auc: float, rate: float) -> float:
    (log_ratio, weights), prior = _binormal(auc), log(rate / (1 - rate))
    case_loss, control_loss = (np.logaddexp(0, -log_ratio + shift) for shift in (-prior, prior))
    loss = np.average(rate * case_loss + (1 - rate) * control_loss, weights=weights)
    return 1 - exp(-2 * (_entropy(rate) - loss))


@final
class ValidationSize(Record):
    """The patients that each criterion asks for, where it could be applied."""

    patients: Shown  # the largest of the three
    for_oe_ratio: Shown
    for_slope: Shown | None
    for_auc: Shown | None


def validation_size(
    event_rate: float,
    width: float = 0.2,
    *,
    auc: float | None = None,
    risk: ArrayLike | None = None,
) -> int:
    """Riley's minimum sample size for validating a model, as R's `pmvalsampsize`.

    Parameters
    ----------
    event_rate : float
        The expected share of patients with the event.
    width : float
        Of the interval around an O:E ratio of 1.
    auc : float, optional
        The expected AUC.
    risk : array-like, shaped (row,), optional
        A sample of the model's risks, for the slope's criterion. Without it, the log-odds are taken
        as normal in each class.

    Returns
    -------
    int
        The most patients that any of the criteria asks for.

    Notes
    -----
    Each criterion is the width of a 95% interval, for a model that is calibrated [1]_. At the event
    rate m, the O:E ratio needs (1 - m) / (m SE²) patients, where SE is that of ln(O/E). Given `auc`
    or `risk`, the calibration slope's interval must be 0.2 wide. Given `auc`, its own must be 0.1
    wide, by Newcombe's variance.

    References
    ----------
    .. [1] Riley RD, Debray TPA, Collins GS, et al. Minimum sample size for external validation of a
       clinical prediction model with a binary outcome. Stat Med. 2021;40(19):4230-4251.

    Examples
    --------
    >>> validation_size(0.5), validation_size(0.5, auc=0.75)
    (386, 2488)
    """
    return validation_criteria(event_rate, width, auc=auc, risk=risk).patients


def validation_criteria(
    event_rate: float,
    width: float = 0.2,
    *,
    auc: float | None = None,
    risk: ArrayLike | None = None,
) -> ValidationSize:
    """The parts of `validation_size`."""
    rate = fraction(event_rate, "event_rate")
    # The standard error of ln(O/E) solves 2 sinh(1.96 SE) = width.
    se = float(np.arcsinh(fraction(width, "width") / 2)) / _Z
    for_slope = None
    if risk is not None:
        p = vector(risk, "risk")
        if not ((p >= 0) & (p <= 1)).all():
            raise ValueError("risk must hold probabilities, from 0 to 1.")
        for_slope = _size_for_slope(log_odds(p), np.ones(len(p)))
    elif auc is not None:
        log_ratio, weights = _binormal(auc)
        scores = log(rate / (1 - rate)) + np.append(log_ratio, -log_ratio)
        for_slope = _size_for_slope(scores, np.append(rate * weights, (1 - rate) * weights))
    for_auc = None if auc is None else _size_for_auc(fraction(auc, "auc"), rate)
    for_oe = ceil((1 - rate) / (rate * se**2))
    most = max(for_oe, for_slope or 0, for_auc or 0)
    return ValidationSize(patients=most, for_oe_ratio=for_oe, for_slope=for_slope, for_auc=for_auc)


def validation_criteria_like(observed: Observed, risk: Floats, auc: float | None) -> ValidationSize:
    """For patients like these, drawn at random and censored as these were.

    For a yes-or-no outcome these are `validation_criteria`. With follow-up, each size is that at
    which the estimator for censored outcomes reaches the same width, by its large-sample variance.
    """
    rate, weight, response = observed.rate, observed.without_ipcw.weight, observed.response()
    uncensored = validation_criteria(rate, auc=auc, risk=risk)
    # An outcome of 0 or 1 equals its square, so this is the variance that censoring adds to it.
    added = response * (response - 1)
    for_oe = _inflated(
        uncensored.for_oe_ratio, 1 + weight @ added / weight.sum() / rate / (1 - rate)
    )

    for_auc = None
    if uncensored.for_auc:
        ipcw = observed.weight / np.where(weight > 0, weight, 1)
        cases, controls = (
            np.average(ipcw[rows], weights=observed.weight[rows])
            for rows in (observed.event, ~observed.event)
        )
        for_auc = _inflated(uncensored.for_auc, (1 - rate) * cases + rate * controls)

    # The sandwich variance of the slope. A score is its factor times the response's residual.
    x, factor, information = observed.line_terms(risk, risk + 1, 0.0, 1.0)
    squares = weight / weight.sum() * (x - np.average(x, weights=weight * information)) ** 2
    for_slope = None
    if squares @ information > 1e-9:
        plain, extra = (squares @ (factor**2 * each) for each in (risk * (1 - risk), added))
        variance = (plain + max(extra, 0)) / (squares @ information) ** 2
        for_slope = ceil((2 * _Z / _SLOPE_WIDTH) ** 2 * variance)
    most = max(for_oe, for_slope or 0, for_auc or 0)
    return ValidationSize(patients=most, for_oe_ratio=for_oe, for_slope=for_slope, for_auc=for_auc)


def _inflated(patients: int, factor: float) -> int:
    return ceil(round(patients * max(factor, 1), 6))


def _size_for_slope(scores: Floats, weights: Floats) -> int | None:
    """The size at which the slope's interval has the wanted width, by Fisher information.

    It is None if all risks are equal, since there is then no slope to estimate.
    """
    variance = weights / weights.sum() / (2 * np.cosh(scores / 2)) ** 2  # risk × (1 - risk)
    information = float(variance @ (scores - np.average(scores, weights=variance)) ** 2)
    return ceil((2 * _Z / _SLOPE_WIDTH) ** 2 / information) if information > 1e-9 else None


def _size_for_auc(auc: float, rate: float) -> int:
    """Newcombe's variance is (a n + b) / n², so the size is the root of a quadratic."""
    scale = auc * (1 - auc) / (rate * (1 - rate))
    pairs = (1 - auc) / (2 - auc) + auc / (1 + auc)
    a, b, wanted = scale * pairs / 2, scale * (1 - pairs), (_AUC_WIDTH / (2 * _Z)) ** 2
    return ceil((a + sqrt(a**2 + 4 * wanted * b)) / (2 * wanted))
