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
    """The patients needed for a shrinkage of 0.9, an optimism in Nagelkerke's R² of 0.05, and
    the overall risk within 0.05.

    A shrinkage S needs parameters / ((S - 1) ln(1 - R²/S)). Give the expected Cox-Snell R² or
    the expected AUC; with neither, R² is 15% of its maximum.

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
    (evidence, weights), prior = _binormal(auc), log(rate / (1 - rate))
    case_loss, control_loss = (np.logaddexp(0, -evidence + shift) for shift in (-prior, prior))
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
    """The patients needed to validate a model, as R's `pmvalsampsize`.

    Alone, the event rate gives the size for a 95% interval of this width around an O:E ratio of 1.
    With the expected AUC it is the largest of that, the size for an interval 0.2 wide around a
    calibration slope of 1, and that for one 0.1 wide around the AUC. The slope's size comes from
    a sample of the model's risks, if one is given.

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
    weight: Floats | None = None,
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
        for_slope = _size_for_slope(log_odds(p), np.ones(len(p)) if weight is None else weight)
    elif auc is not None:
        evidence, weights = _binormal(auc)
        scores = log(rate / (1 - rate)) + np.append(evidence, -evidence)
        for_slope = _size_for_slope(scores, np.append(rate * weights, (1 - rate) * weights))
    for_auc = None if auc is None else _size_for_auc(fraction(auc, "auc"), rate)
    for_oe = ceil((1 - rate) / (rate * se**2))
    most = max(for_oe, for_slope or 0, for_auc or 0)
    return ValidationSize(patients=most, for_oe_ratio=for_oe, for_slope=for_slope, for_auc=for_auc)


def _size_for_slope(scores: Floats, weights: Floats) -> int | None:
    """From one patient's information on the slope. Equal risks have no slope to estimate."""
    variance = weights / weights.sum() / (2 * np.cosh(scores / 2)) ** 2  # risk × (1 - risk)
    information = float(variance @ (scores - np.average(scores, weights=variance)) ** 2)
    return ceil((2 * _Z / _SLOPE_WIDTH) ** 2 / information) if information > 1e-9 else None


def _size_for_auc(auc: float, rate: float) -> int:
    """Newcombe's variance is (a n + b) / n², so the size is the root of a quadratic."""
    scale = auc * (1 - auc) / (rate * (1 - rate))
    pairs = (1 - auc) / (2 - auc) + auc / (1 + auc)
    a, b, wanted = scale * pairs / 2, scale * (1 - pairs), (_AUC_WIDTH / (2 * _Z)) ** 2
    return ceil((a + sqrt(a**2 + 4 * wanted * b)) / (2 * wanted))
