"""Riley's minimum sample size for a time to event, as R's `pmsampsize(type = "s")`."""

from dataclasses import dataclass
from math import ceil, exp, expm1, log, pi, sqrt
from typing import final

from posterisk.core.estimates import Interval

_SHRINKAGE = 0.9
_Z = 1.96  # rounded, as in the published criteria


@final
@dataclass(frozen=True)
class FollowUpSize:
    patients: int  # the larger of the two criteria
    events: float
    for_shrinkage: int
    for_optimism: int
    overall_risk: Interval  # by the horizon, with the limits that so many patients would give
    cox_snell_r2: float
    max_cox_snell_r2: float


def follow_up_size(
    parameters: int,
    rate: float,
    mean_follow_up: float,
    horizon: float,
    cox_snell_r2: float | None = None,
) -> FollowUpSize:
    """The patients needed for a shrinkage of 0.9 and an optimism in Nagelkerke's R² of 0.05.

    With k parameters, a shrinkage S needs k / ((S - 1) ln(1 - R²/S)) patients (Riley et al., BMJ
    2020;368:m441). It assumes a constant hazard: `rate` is the events in one unit of follow-up
    time. By default R² is 15% of its maximum.

    >>> follow_up_size(30, 0.065, 2.07, 2, cox_snell_r2=0.051).patients
    5143
    """
    if parameters < 1:
        raise ValueError(f"parameters must be at least 1, not {parameters}.")
    if min(rate, mean_follow_up, horizon) <= 0 or rate * mean_follow_up > 1 + 1e-9:
        raise ValueError("rate and the times must be positive, with at most one event a patient.")
    with_event = ceil(10_000 * rate * mean_follow_up) / 10_000
    greatest = 1 - exp(2 * with_event * (log(with_event) - 1))
    r2 = 0.15 * greatest if cox_snell_r2 is None else cox_snell_r2
    if not 0 < r2 < greatest:
        raise ValueError(f"cox_snell_r2 must lie between 0 and {greatest:.3f} at this event rate.")
    for_shrinkage, for_optimism = (
        ceil(parameters / ((shrinkage - 1) * log(1 - r2 / shrinkage)))
        for shrinkage in (_SHRINKAGE, r2 / (r2 + 0.05 * greatest))
    )
    patients = max(for_shrinkage, for_optimism)
    half_width = _Z * sqrt(rate / (patients * mean_follow_up))
    risk, low, high = (1 - exp(-max(0, rate + side * half_width) * horizon) for side in (0, -1, 1))
    events = patients * rate * mean_follow_up
    overall = Interval(risk, low, high)
    return FollowUpSize(patients, events, for_shrinkage, for_optimism, overall, r2, greatest)


def r2_of_concordance(c_index: float, share_with_event: float) -> float:
    """Cox-Snell's R² from Harrell's C, through Royston's D, as Riley and others convert it."""
    d = 5.5 * (c_index - 0.5) + 10.26 * (c_index - 0.5) ** 3
    return float(1 - (1 + pi * d**2 / 8) ** -share_with_event)


def censoring_inflation(rate: float, mean_follow_up: float, horizon: float) -> float:
    """Greenwood's variance at the horizon over the binomial one, if both hazards are constant."""
    leaving = 1 / mean_follow_up
    return rate / leaving * expm1(leaving * horizon) / expm1(rate * horizon)
