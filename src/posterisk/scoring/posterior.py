"""The one contract of a fitted model, and the generic form that meets it."""

from dataclasses import dataclass, replace
from typing import Protocol, final

import numpy as np

from posterisk.cohort.encoding import Encoding
from posterisk.records import Floats
from posterisk.scoring.layers import Block, Elementwise

_ROWS_AT_ONCE = 128


class Posterior(Protocol):
    def risk_draws(self, values: Floats) -> Floats:
        """Event probabilities for a coded matrix, shaped (draw, patient)."""


@final
@dataclass(frozen=True)
class FrozenPosterior:
    """Log-odds = intercept + slope x the sum of the blocks. The only form that can be saved."""

    encoding: Encoding
    blocks: tuple[Block, ...]
    intercept: float = 0.0
    slope: float = 1.0

    @property
    def draws(self) -> int:
        return max(
            max(len(layer.weight), len(layer.bias))
            for block in self.blocks
            for layer in block.layers
            if not isinstance(layer, Elementwise)
        )

    def log_odds_draws(self, values: Floats) -> Floats:
        encoded = self.encoding.apply(values)
        total = np.zeros((self.draws, len(values)))
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for block in self.blocks:
                total[:, rows] += block(encoded[rows])
        return self.intercept + self.slope * total

    def risk_draws(self, values: Floats) -> Floats:
        return 1 / (1 + np.exp(-self.log_odds_draws(values).clip(-700, 700)))

    def recalibrated(self, intercept: float, slope: float) -> "FrozenPosterior":
        """Map each draw's log-odds by a further line."""
        return replace(self, intercept=intercept + slope * self.intercept, slope=slope * self.slope)
