"""What a model's draws say about each patient."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.scoring.posterior import Posterior

# With fewer, a 2.5% tail holds no draw at all.
FEWEST_DRAWS_FOR_LIMITS = 40
_ROWS_AT_ONCE = 4096


@final
@dataclass(frozen=True)
class Summary:
    """One entry a patient. For a point model, `epistemic` and `p_above_threshold` are degenerate
    (0, and 0 or 1): rules may use them, but they are not estimates and are never shown."""

    draws: int
    threshold: float
    risk: Floats  # the mean of the draws
    low: Floats | None  # 95% limits; see `why_no_limits`
    high: Floats | None
    epistemic: Floats  # the variance of p
    aleatoric: Floats  # the mean of p(1 - p)
    p_above_threshold: Floats  # the share of draws with p >= threshold

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.epistemic)

    @property
    def total(self) -> Floats:
        """Epistemic plus aleatoric variance, which is always risk x (1 - risk)."""
        return self.risk * (1 - self.risk)


def why_no_limits(draws: int) -> str | None:
    if draws == 1:
        return "This is a point model: with one draw it has no interval and no posterior spread."
    if draws < FEWEST_DRAWS_FOR_LIMITS:
        return f"95% limits need {FEWEST_DRAWS_FOR_LIMITS} draws, and this model has {draws}."
    return None


def limits(draws: Floats) -> Floats:
    """The 2.5th and 97.5th percentiles along the first axis, interpolated as R's type 7."""
    # A full sort along contiguous rows is several times faster than numpy.quantile.
    ordered = np.moveaxis(draws, 0, -1).copy()
    ordered.sort()
    below, fraction = np.divmod(np.array([0.025, 0.975]) * (len(draws) - 1), 1)
    lower, upper = ordered[..., below.astype(int)], ordered[..., below.astype(int) + 1]
    return np.asarray(np.moveaxis(lower + fraction * (upper - lower), -1, 0))


def summarise(posterior: Posterior, values: Floats, threshold: float) -> Summary:
    """Summarise any model on a coded matrix, holding only a few thousand rows' draws at a time."""
    risk, low, high, epistemic, aleatoric, above = np.empty((6, len(values)))
    for start in range(0, max(len(values), 1), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        p = np.asarray(posterior.risk_draws(values[rows]), dtype=np.float64)
        risk[rows] = p.mean(axis=0)
        epistemic[rows] = p.var(axis=0)
        aleatoric[rows] = np.einsum("dp,dp->p", p, 1 - p) / len(p)
        above[rows] = (p >= threshold).mean(axis=0)
        if len(p) >= FEWEST_DRAWS_FOR_LIMITS:
            low[rows], high[rows] = limits(p)
    lower, upper = (None, None) if why_no_limits(len(p)) else (low, high)
    return Summary(len(p), threshold, risk, lower, upper, epistemic, aleatoric, above)
