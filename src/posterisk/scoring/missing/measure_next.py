"""Value of information: which unknown value is likeliest to settle a patient's decision.

The draws' log-odds are regressed on each imputed value. The residual spread is what would remain
once that value was measured.
"""

from collections.abc import Collection
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.interpolation import count_below
from posterisk.scoring.graph.threads import each
from posterisk.scoring.missing.unknown import Filled
from posterisk.stats.inputs import log_odds

MOST_LEVELS = 8  # with more, the regression is linear in the latent
FEWEST_DRAWS = 20  # in which a value was measured


class NextMeasurement(NamedTuple):
    predictor: int
    chance: float  # that the decision is then settled
    spread: float  # the SD of the log-odds that would remain, which breaks ties


def measure_next(
    posterior: Filled,
    patients: Floats,
    threshold: float,
    doubtful: tuple[float, float],
    among: Collection[int] | None = None,
) -> list[NextMeasurement | None]:
    """A decision is in doubt while the share of draws above the threshold is within `doubtful`."""
    low, high = (NormalDist().inv_cdf(share) for share in doubtful)

    def of(rows: slice) -> list[NextMeasurement | None]:
        values = patients[rows]
        imputed = list(posterior.imputed(values))
        above = log_odds(posterior.risks_of(values, imputed).T) - log_odds(np.array([threshold]))
        above = np.ascontiguousarray(above)
        chances, spreads = np.full(values.shape, -1.0), np.zeros(values.shape)
        for own in (own for own in imputed if among is None or own.predictor in among):
            enough = np.count_nonzero(own.values == own.values, axis=1) >= FEWEST_DRAWS
            at, drawn = own.rows[enough], own.values[enough]
            measured = ~np.isnan(drawn)
            expected, terms = _explained(above[at], drawn, own.latents[enough])
            squares = ((above[at] - expected) ** 2 * measured).sum(axis=1)
            spread = np.sqrt(squares / (measured.sum(axis=1) - terms))[:, None]
            settled = (expected <= low * spread) | (expected >= high * spread)
            chances[at, own.predictor] = (settled & measured).sum(axis=1) / measured.sum(axis=1)
            spreads[at, own.predictor] = spread[:, 0]
        best = np.lexsort((spreads, -chances))[:, 0].tolist()
        return [
            NextMeasurement(at, float(chance[at]), float(spread[at])) if chance[at] >= 0 else None
            for at, chance, spread in zip(best, chances, spreads, strict=True)
        ]

    return [best for tile in each(of, posterior.tiles(patients)) for best in tile]


def _explained(above: Floats, drawn: Floats, latents: Floats) -> tuple[Floats, Ints]:
    """The log-odds expected given the value, shaped (row, draw), and each row's number of terms.

    Only the draws in which the value was measured count.
    """
    measured = ~np.isnan(drawn)
    share = measured / measured.sum(axis=1, keepdims=True)
    centred = (latents - np.vecdot(latents, share)[:, None]) * measured
    slope = np.vecdot(centred, above) / np.vecdot(centred, centred)
    expected = np.vecdot(above, share)[:, None] + centred * slope[:, None]
    levels = 1 + np.count_nonzero(np.diff(np.sort(drawn)) > 0, axis=1)
    if (few := np.flatnonzero(levels <= MOST_LEVELS)).size:
        codes = np.nan_to_num(drawn[few], nan=np.inf)
        distinct = np.unique(codes)
        cell = count_below(codes, distinct) + len(distinct) * np.arange(len(few))[:, None]
        totals, counts = np.bincount(cell.ravel(), above[few].ravel()), np.bincount(cell.ravel())
        expected[few] = (totals / counts.clip(1))[cell]
    return expected, np.where(levels <= MOST_LEVELS, levels, 2)
