"""A test for an effect that, fitted without its constraint, opposes its known direction."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast, final

import numpy as np
import scipy

from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats
from posterisk.models.registry import MODELS
from posterisk.models.training import Training
from posterisk.scoring.checks.profile import quantiles
from posterisk.scoring.graph.posterior import FrozenPosterior

_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_FALSE_ALARMS = 0.025  # for a predictor whose effect is flat
_MOST_CELLS = 2_000_000
_PENALTY, _DRAWS = 1.0, 2000


@final
@dataclass(frozen=True)
class Contradiction:
    predictor: int
    lower: float  # the coded values between which it is clearest
    upper: float
    ratio: tuple[float, float, float]  # of odds or hazards, upper to lower, with its 95% limits


def contradictions(training: Training, rng: np.random.Generator) -> Iterator[Contradiction]:
    """By a spline regression on all predictors, with Bonferroni's allowance for the pairs tried."""
    training = training.with_positive_weight
    if len(training.target) > (most := _MOST_CELLS // max(len(training.predictors), 20)):
        training = training.take(rng.choice(len(training.target), most, replace=False))
    training = training.for_directions(rng)
    free = replace(training, directions={})
    fit = MODELS["spline"].estimator(penalty=_PENALTY, draws=_DRAWS).learn(free, rng)
    for column in np.flatnonzero(training.signs).tolist():
        points = _points(training, column)
        lower, upper = np.triu_indices(len(points), 1)
        if not len(lower):
            continue
        varied = np.tile(training.values[0], (len(points), 1))
        varied[:, column] = points
        effect = cast(FrozenPosterior, fit.posterior).outputs(varied)[0]
        change = effect[:, upper] - effect[:, lower]
        mean, sd = change.mean(axis=0), change.std(axis=0) + 1e-9
        z = training.signs[column] * mean / sd
        if scipy.special.ndtr(z.min()) * len(z) < _FALSE_ALARMS:
            at = z.argmin()
            ratio, low, high = np.exp(mean[at] + sd[at] * np.array([0, -1.96, 1.96])).tolist()
            yield Contradiction(column, points[lower[at]], points[upper[at]], (ratio, low, high))


def _points(training: Training, column: int) -> Floats:
    """Levels in their order, or rounded quantiles."""
    predictor, x = training.predictors[column], training.values[:, column]
    observed = x[~np.isnan(x)]
    if predictor.kind == "category":
        order = np.array(training.level_order[predictor.name], dtype=float)
        return np.asarray(order[np.isin(order, observed)])
    distinct, counts = np.unique(observed, return_counts=True)
    if len(distinct) <= len(_LEVELS):
        return np.asarray(distinct[counts >= PRIVACY_FLOOR])
    return np.unique(quantiles(observed, _LEVELS))
