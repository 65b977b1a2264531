"""Riley's minimum sample sizes for a binary outcome, as R's `pmsampsize`."""

from dataclasses import dataclass
from math import ceil, exp, log, sqrt
from statistics import NormalDist
from typing import final

import numpy as np

from posterisk.stats.inputs import fraction

_SHRINKAGE = 0.9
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


def _r2_of_auc(auc: float, rate: float) -> float:
    """For a score that is normal, with one variance, in both classes; integrated, not simulated."""
    if not 0.5 < auc < 1:
        raise ValueError(f"auc must lie strictly between 0.5 and 1, not {auc}.")
    gap = sqrt(2) * NormalDist().inv_cdf(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(101)
    evidence, prior = gap * nodes + gap**2 / 2, log(rate / (1 - rate))
    case_loss, control_loss = (np.logaddexp(0, -evidence + shift) for shift in (-prior, prior))
    loss = np.average(rate * case_loss + (1 - rate) * control_loss, weights=weights)
    return 1 - exp(-2 * (_entropy(rate) - loss))


def validation_size(event_rate: float, width: float = 0.2) -> int:
    """The patients needed for a 95% interval of this width around an O:E ratio of 1.

    That is (1 - rate) / (rate × SE²), where the SE of ln(O/E) solves 2 sinh(1.96 SE) = width.

    >>> validation_size(0.5)
    386
    """
    rate = fraction(event_rate, "event_rate")
    se = float(np.arcsinh(fraction(width, "width") / 2)) / _Z
    return ceil((1 - rate) / (rate * se**2))
