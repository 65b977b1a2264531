"""Known directions, as linear constraints on the coefficients of encoded inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import final

import numpy as np
import scipy

from posterisk.core.records import Bools, Floats
from posterisk.models.training import Training
from posterisk.scoring.encoding import Encoding, Indicators, MissingFlag, step_width

_LEAST_RISE = 1e-9  # so that rounding cannot turn a flat effect into a fall
_MOST_STEPS = 100


@final
@dataclass(frozen=True)
class Cone:
    """`matrix @ coefficients` gives new coefficients, of which the `bound` may not be negative.

    Each of those is a rise: along a number, or from one level to the next. A blank has no place on
    either scale, and stays free.
    """

    matrix: Floats  # (input, input)
    bound: Bools

    @classmethod
    def of(cls, training: Training, encoding: Encoding) -> "Cone | None":
        """None when no direction applies to these inputs."""
        size, first = len(encoding.sources), 0
        units, matrix, bound = np.eye(size), np.eye(size), np.zeros(size, bool)
        for step in encoding.steps:
            name = training.predictors[step.predictor].name
            sign = training.directions.get(name, 0)
            if sign and isinstance(step, Indicators):
                at = {level: first + place for place, level in enumerate(step.levels)}
                for lower, upper in pairwise(training.level_order[name]):
                    low, high = (units[at[k]] if k in at else 0 for k in (lower, upper))
                    row = at[upper if upper in at else lower]
                    matrix[row], bound[row] = sign * (high - low), True
            elif sign and not isinstance(step, MissingFlag):
                matrix[first, first], bound[first] = sign, True
            first += step_width(step)
        return cls(matrix, bound) if bound.any() else None

    @property
    def rises(self) -> Floats:
        return np.asarray(self.matrix[self.bound])

    @property
    def basis(self) -> Floats:
        """`inputs @ basis` are the new coefficients' inputs, each rising with the risk."""
        return np.asarray(np.linalg.inv(self.matrix).round())


def oriented(inputs: Floats, cone: Cone | None) -> Floats:
    """For trees: the bound inputs all rise with the risk, and a level means "this or higher"."""
    return inputs if cone is None else inputs @ cone.basis


def projected(points: Floats, covariance: Floats, rises: Floats, least: float = 0.0) -> Floats:
    """Each row's nearest point, in Mahalanobis distance, at which no rise is below `least`.

    Other coefficients make up for a bound one as the data would have them. This is Lawson and
    Hanson's least distance programming, which allows more constraints than coefficients.
    """
    points, root = points.copy(), np.linalg.cholesky(covariance)
    lengths = np.linalg.norm(rises @ root, axis=1)
    normals, last = (rises @ root).T / lengths, np.eye(len(root) + 1)[-1]
    gaps = (least - points @ rises.T) / lengths
    for row in np.flatnonzero((gaps > 0).any(axis=1)):
        size = gaps[row].max()
        system = np.vstack([normals, gaps[row] / size])
        residual = system @ scipy.optimize.nnls(system, last, maxiter=50 * len(rises))[0] - last
        points[row] -= size * root @ residual[:-1] / residual[-1]
    return points


def projected_draws(draws: Floats, covariance: Floats, rises: Floats | None) -> Floats:
    """Dunson and Neelon's projected posterior, in which an effect can be exactly flat."""
    if rises is None or not len(rises):
        return draws
    return projected(draws, covariance, rises, _LEAST_RISE)


def climb(
    height: Callable[[Floats], float],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats,
    rises: Floats,
) -> Floats:
    """Newton's method within the constraints, which `start` must meet."""
    point, reached = start, height(start)
    for _ in range(_MOST_STEPS):
        gradient, information = derivatives(point)
        covariance = np.asarray(np.linalg.inv(information), float)
        step = projected((point + covariance @ gradient)[None], covariance, rises)[0] - point
        if gradient @ step < 1e-6:
            return np.asarray(point + step)
        while (tried := height(point + step)) < reached:
            step /= 2
        point, reached = point + step, tried
    raise ArithmeticError("The fit under known directions did not converge.")
