"""A pilot ridge regression, which finds the most informative rows.

With rare events or near separation, these are the few rows close to the boundary. Centring on them
decorrelates the intercept from the other weights, and in a very large cohort they are the ones
kept.
"""

from dataclasses import dataclass
from typing import final

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from posterisk.core.records import Floats, Ints
from posterisk.models.design import Design
from posterisk.models.regression.ridge import mode

_PENALTY = 10.0
_MOST_OF_AN_OUTCOME = 25_000
# The pilot's log-odds are clipped here, so that every row has some chance of being kept.
_LARGEST_LOG_ODDS = 10.0


@final
@dataclass(frozen=True)
class Subsample:
    design: Design
    offset: Floats  # added to each row's log-odds, to undo the way rows were kept
    log_odds: Floats  # the pilot's

    @property
    def influence(self) -> Floats:
        """Each row's share of the pilot's Fisher information."""
        log_odds = self.log_odds + self.offset
        information: Floats = self.design.weight * expit(log_odds) * expit(-log_odds)
        return information / float(information.sum())


def _pilot_log_odds(design: Design, rng: np.random.Generator) -> Floats:
    groups = [np.flatnonzero(design.outcome == value) for value in (0, 1)]
    drawn = [rng.permutation(group)[:_MOST_OF_AN_OUTCOME] for group in groups]
    inverse_chance = np.array([len(g) / max(len(d), 1) for g, d in zip(groups, drawn, strict=True)])
    rows: Ints = np.concatenate(drawn)
    outcome = design.outcome[rows]
    inputs = np.column_stack([np.ones(len(rows)), design.inputs[rows]])
    weight = design.weight[rows] * inverse_chance[outcome]
    coefficients = mode(Design(inputs, outcome, weight), _PENALTY)
    return np.asarray(coefficients[0] + design.inputs @ coefficients[1:])


def subsample(design: Design, max_rows: int, rng: np.random.Generator) -> Subsample:
    """Past `max_rows`, keep about that many by local case-control sampling (Fithian and Hastie).

    A row is kept in proportion to its absolute residual under the pilot. With the offset, the
    kept rows' likelihood is exact, so the intervals widen for the information left out.
    """
    log_odds = _pilot_log_odds(design, rng)
    rows = len(log_odds)
    if rows <= max_rows:
        return Subsample(design, np.zeros(rows), log_odds)
    bounded = log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    # Class weights shrink the residuals of rare events, and without this most would be left out.
    class_weight = np.bincount(design.outcome, design.weight) / np.bincount(design.outcome)
    residual = class_weight[:, None] * expit(np.stack([bounded, -bounded]))  # (outcome, row)
    own = residual[design.outcome, np.arange(rows)]
    scale = brentq(lambda scale: np.minimum(scale * own, 1).sum() - max_rows, 0, 2 / own.min())
    kept = rng.random(rows) < scale * own
    without_event, with_event = np.minimum(scale * residual[:, kept], 1)
    thinned = Design(design.inputs[kept], design.outcome[kept], design.weight[kept])
    return Subsample(thinned, np.log(with_event / without_event), log_odds[kept])
