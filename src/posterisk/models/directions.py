"""Known directions, as linear constraints on the coefficients of encoded inputs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding, Indicators, MissingFlag, step_width


@final
@dataclass(frozen=True)
class MonotonicConstraints:
    """A reparameterisation under which each known direction is a non-negativity constraint.

    `transform @ coefficients` gives the new coefficients. A constrained one is the slope of a
    number, or the step from one level to the next. The coefficient of a blank is unconstrained.
    """

    transform: Floats  # (input, input)
    constrained: Bools

    @classmethod
    def of(cls, training: Training, encoding: Encoding) -> "MonotonicConstraints | None":
        """None when no direction applies to these inputs."""
        size, first = len(encoding.sources), 0
        units, transform, constrained = np.eye(size), np.eye(size), np.zeros(size, bool)
        for step in encoding.steps:
            name = training.predictors[step.predictor].name
            sign = training.directions.get(name, 0)
            if sign and isinstance(step, Indicators):
                at = {level: first + place for place, level in enumerate(step.levels)}
                for lower, upper in pairwise(training.level_order[name]):
                    low, high = (units[at[k]] if k in at else 0 for k in (lower, upper))
                    row = at[upper if upper in at else lower]
                    transform[row], constrained[row] = sign * (high - low), True
            elif sign and not isinstance(step, MissingFlag):
                transform[first, first], constrained[first] = sign, True
            first += step_width(step)
        return cls(transform, constrained) if constrained.any() else None

    @property
    def matrix(self) -> Floats:
        """Shaped (constraint, input). Its product with the coefficients may not be negative."""
        return np.asarray(self.transform[self.constrained])

    @property
    def basis(self) -> Floats:
        """`inputs @ basis` are the new coefficients' inputs, each rising with the risk."""
        return np.asarray(np.linalg.inv(self.transform).round())


def oriented(inputs: Floats, monotonic: MonotonicConstraints | None) -> Floats:
    """For trees: risk rises with each constrained input, and a level means "this or higher"."""
    return inputs if monotonic is None else inputs @ monotonic.basis
