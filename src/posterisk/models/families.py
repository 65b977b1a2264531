"""The likelihood of a design's outcome: binomial, or that of a hazard, as in R's `glm` families.

A family is a named tuple, so that JAX can carry it through a compiled program with the rows.
"""

from collections.abc import Callable
from math import exp
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy

from posterisk.core.records import Floats
from posterisk.models.design import Design
from posterisk.models.regression import cox, ridge
from posterisk.models.survival.event_times import PILOT_PENALTY, expected_events
from posterisk.scoring.graph.heads import HazardHead, LogisticHead

_LINEAR_BEYOND = 5.0  # a log hazard ratio


class Regression(Protocol):
    """What the modules `ridge` and `cox` both provide."""

    def mode(self, design: Design, penalty: float, start: Floats | None = None) -> Floats: ...

    def summed_log_loss(self, design: Design, coefficients: Floats) -> float: ...

    def slope_information(self, design: Design, coefficients: Floats) -> Floats: ...

    def laplace_draws(
        self, design: Design, penalty: float, draws: int, rng: np.random.Generator
    ) -> Floats: ...


class Binomial(NamedTuple):
    """A yes-or-no outcome, whose linear predictor is the log-odds."""

    @property
    def regression(self) -> Regression:
        return ridge

    def loss(self, output: Any, event: Any, softplus: Callable[[Any], Any]) -> Any:
        """Each row's negative log-likelihood, in NumPy or JAX."""
        return LogisticHead.loss(output, event, softplus)

    def exposure(self, design: Design) -> float:
        """The total that the events are divided by, to give exp(intercept) with no predictors."""
        return float(np.bincount(design.outcome, design.weight)[0])

    def moments(self, design: Design, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The mean and variance of each row's count of events, by a pilot ridge regression."""
        risk = scipy.special.expit(design.inputs @ ridge.mode(design, PILOT_PENALTY))
        return risk, risk * (1 - risk)


class Hazard(NamedTuple):
    """One cause's events, whose linear predictor is the log hazard ratio.

    A regression takes Cox's partial likelihood. A network takes the Poisson likelihood, on a
    time scale where the baseline hazard is constant.
    """

    time: Any  # each row's time at risk

    @property
    def regression(self) -> Regression:
        return cox

    def loss(self, output: Any, event: Any, softplus: Callable[[Any], Any]) -> Any:
        # The loss becomes linear, so that one extreme draw of the weights cannot derail training.
        capped = output.__array_namespace__().minimum(output, _LINEAR_BEYOND)
        beyond = (output - capped) * self.time * exp(_LINEAR_BEYOND)
        return HazardHead.loss(capped, event, self.time) + beyond

    def exposure(self, design: Design) -> float:
        return float(design.weight @ self.time)

    def moments(self, design: Design, rng: np.random.Generator) -> tuple[Floats, Floats]:
        baseline, ratio = expected_events(design, rng)
        return baseline * ratio, baseline * ratio


Family = Binomial | Hazard


def family_of(design: Design) -> Family:
    return Binomial() if design.time is None else Hazard(design.time)
