"""Value of information: which unknown value is likeliest to settle a patient's decision.

The draws' log-odds are regressed on each imputed value. The residual spread is what would remain
once that value was measured.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterisk.core.records import Floats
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
    patient: Floats,
    threshold: float,
    doubtful: tuple[float, float],
    among: Sequence[int] | None = None,
) -> NextMeasurement | None:
    """A decision is in doubt while the share of draws above the threshold is within `doubtful`."""
    values, joint = patient[None], posterior.joint
    unknown = posterior.unknown(values)
    latents = joint.latents(values, unknown, posterior.fills[None])
    filled = joint.filled(values, unknown, latents)
    above = log_odds(posterior.risks_of(filled)[:, 0]) - log_odds(np.array([threshold]))
    low, high = (NormalDist().inv_cdf(share) for share in doubtful)
    options = []
    for predictor in among or np.flatnonzero(unknown[0]).tolist():
        drawn = filled[:, 0, predictor]
        if np.sum(measured := ~np.isnan(drawn)) < FEWEST_DRAWS:
            continue
        latent = latents[0, predictor, measured]
        expected, terms = _explained(above[measured], drawn[measured], latent)
        spread = np.sqrt(np.sum((above[measured] - expected) ** 2) / (measured.sum() - terms))
        settled = (expected <= low * spread) | (expected >= high * spread)
        options.append(NextMeasurement(predictor, float(settled.mean()), float(spread)))
    return max(options, key=lambda each: (each.chance, -each.spread), default=None)


def _explained(above: Floats, drawn: Floats, latent: Floats) -> tuple[Floats, int]:
    """The log-odds expected given the value, and how many terms were fitted for them."""
    levels, level = np.unique(drawn, return_inverse=True)
    if len(levels) <= MOST_LEVELS:
        return (np.bincount(level, above) / np.bincount(level))[level], len(levels)
    centred = latent - latent.mean()
    return above.mean() + centred * (centred @ above) / (centred @ centred), 2
