"""A head holds the likelihood, and the map from the sum of a model's blocks to a risk."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, final

import numpy as np

from posterisk.core.records import Floats

AnyArray = TypeVar("AnyArray", bound=Any)  # NumPy's or JAX's, which is never imported here


@final
@dataclass(frozen=True)
class LogisticHead:
    """Log-odds = intercept + slope x the sum of the blocks."""

    intercept: float = 0.0
    slope: float = 1.0

    @staticmethod
    def loss(
        log_odds: AnyArray, event: Any, softplus: Callable[[Any], Any] | None = None
    ) -> AnyArray:
        """Each row's negative log-likelihood. `softplus` stands in for log(1 + exp(x))."""
        xp = log_odds.__array_namespace__()
        loss: AnyArray = softplus(log_odds) if softplus else xp.logaddexp(log_odds, 0)
        loss -= event * log_odds
        return loss

    def log_odds(self, total: Floats) -> Floats:
        """Overwrites `total`, as `risk` does."""
        total *= self.slope
        total += self.intercept
        return total

    def risk(self, total: Floats) -> Floats:
        x = np.negative(self.log_odds(total), out=total)
        np.exp(x.clip(-700.0, 700.0, out=x), out=x)
        x += 1.0
        return np.divide(1.0, x, out=x)
