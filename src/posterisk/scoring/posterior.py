"""The one contract of a fitted model, and the generic form that meets it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Protocol, final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.encoding import Encoding
from posterisk.scoring.evaluator import Evaluator
from posterisk.scoring.heads import LogisticHead
from posterisk.scoring.layers import Block, count_draws

_ROWS_AT_ONCE = 2048


class Posterior(Protocol):
    def risk_draws(self, values: Floats) -> Floats:
        """Event probabilities for a coded matrix, shaped (draw, patient)."""


@final
@dataclass(frozen=True)
class FrozenPosterior:
    """Encoded inputs, through blocks and a head, to risks. The only form that can be saved."""

    encoding: Encoding
    blocks: tuple[Block, ...]
    head: LogisticHead = field(default_factory=LogisticHead)

    def __post_init__(self) -> None:
        if not self.blocks:
            raise ValueError("A model needs at least one block.")
        _ = self.draws  # on which the layers must agree
        inputs = len(self.encoding.sources)
        for block in self.blocks:
            if not all(0 <= position < inputs for position in block.inputs):
                raise ValueError(f"Block {block.name!r} reads beyond the {inputs} encoded inputs.")

    def __getstate__(self) -> dict[str, Any]:
        """Workers are sent the fields alone, and rebuild the evaluator."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.blocks)

    @property
    def draws(self) -> int:
        return count_draws(*(layer for block in self.blocks for layer in block.layers))

    @property
    def feature_sources(self) -> Ints:
        """The one predictor that each feature depends on."""
        return np.array(self.encoding.sources, dtype=np.int64).take(self._evaluator.inputs)

    def features(self, values: Floats) -> Floats:
        """The encoded inputs and their basis functions, shaped (feature, patient)."""
        return self._evaluator.features(self.encoding.apply(values))

    def risk_of(self, features: Floats) -> Floats:
        return self.head.risk(self._evaluator.total(features))

    def log_odds_draws(self, values: Floats) -> Floats:
        return self._in_chunks(self.head.log_odds, values)

    def risk_draws(self, values: Floats) -> Floats:
        return self._in_chunks(self.head.risk, values)

    def _in_chunks(self, evaluate: Callable[[Floats], Floats], values: Floats) -> Floats:
        result = np.empty((self._evaluator.draws, len(values)))
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            result[:, rows] = evaluate(self._evaluator.total(self.features(values[rows])))
        return result

    def take(self, draws: slice) -> "FrozenPosterior":
        return replace(self, blocks=tuple(block.take(draws) for block in self.blocks))

    def recalibrated(self, intercept: float, slope: float) -> "FrozenPosterior":
        """Map each draw's log-odds by a further line."""
        head = LogisticHead(intercept + slope * self.head.intercept, slope * self.head.slope)
        return replace(self, head=head)
