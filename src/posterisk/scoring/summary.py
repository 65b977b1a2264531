"""What a model's draws say about each patient."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.posterior import Posterior
from posterisk.scoring.graph.threads import each, slices
from posterisk.scoring.missing.unknown import Filled

# With fewer, a 2.5% tail holds no draw at all.
FEWEST_DRAWS_FOR_LIMITS = 40
_ROWS_AT_ONCE = 10_000
_TILE_PATIENTS = 256


@final
@dataclass(frozen=True)
class Summary:
    """One entry a patient. For a point model, `epistemic` and `p_above_threshold` come from unknown
    values alone: rules may use them, but they are not estimates and are never shown."""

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
    ordered = draws.reshape(len(draws), -1).T.copy()
    ordered.sort()
    ends = []
    for level in (0.025, 0.975):
        below, fraction = divmod(level * (len(draws) - 1), 1)
        lower, upper = ordered[:, int(below)], ordered[:, int(below) + 1]
        ends.append(lower + fraction * (upper - lower))
    return np.array(ends).reshape(2, *draws.shape[1:])


def summarise(posterior: Posterior, values: Floats, threshold: float) -> Summary:
    """Summarise any model on a coded matrix, holding only a few thousand rows' draws at a time."""
    figures = np.empty((6, len(values)))
    for rows, p in draws_in_parts(posterior, values):
        tiles = [p[:, tile] for tile in slices(p.shape[1], _TILE_PATIENTS)] or [p]
        figures[:, rows] = np.hstack(each(partial(_figures, threshold=threshold), tiles))
    risk, low, high, epistemic, aleatoric, above = figures
    draws = posterior.source_draws if isinstance(posterior, Filled) else len(p)
    lower, upper = (None, None) if why_no_limits(draws) else (low, high)
    return Summary(draws, threshold, risk, lower, upper, epistemic, aleatoric, above)


def _figures(draws: Floats, threshold: float) -> Floats:
    p = np.ascontiguousarray(draws)
    risk = p.mean(axis=0)
    low, high = limits(p) if len(p) >= FEWEST_DRAWS_FOR_LIMITS else (risk, risk)
    aleatoric = np.einsum("dp,dp->p", p, 1 - p) / len(p)
    return np.array([risk, low, high, p.var(axis=0), aleatoric, (p >= threshold).mean(axis=0)])


def draws_in_parts(posterior: Posterior, values: Floats) -> Iterator[tuple[slice | Ints, Floats]]:
    """Some rows at a time, with their risk draws. A row with unknown values has one a fill."""
    for start in range(0, max(len(values), 1), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        if isinstance(posterior, Filled):
            yield from ((start + some, p) for some, p in posterior.parts(values[rows]))
        else:
            yield rows, np.asarray(posterior.risk_draws(values[rows]), dtype=np.float64)
