"""The protocol that every fitted model meets, and the forms that implement it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Generic, Protocol, Self, TypeVar, final, runtime_checkable

import numpy as np

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats, Ints
from posterisk.core.wording import listed
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.evaluator import Evaluator
from posterisk.scoring.graph.heads import Head, LogisticHead
from posterisk.scoring.graph.layers import Block, count_draws
from posterisk.scoring.graph.paired import Paired, PairedEvaluator
from posterisk.scoring.graph.remembering import RememberingEvaluator
from posterisk.scoring.graph.threads import each, slices

# Many patients at once share more of their values, and so more of the work.
_CELLS_AT_ONCE = 4_000_000
_TILE_PATIENTS = 256


class Posterior(Protocol):
    def risk_draws(self, values: Floats) -> Floats:
        """Event probabilities for a coded matrix, shaped (draw, patient)."""


@runtime_checkable
class HorizonPosterior(Posterior, Protocol):
    """Of a time to event. Its own risks are those by the first horizon."""

    def at(self, horizon: float) -> "HorizonPosterior": ...


@final
@dataclass(frozen=True)
class FrozenPosterior:
    """Encoded inputs, through blocks and a head, to risks. The only form that can be saved."""

    encoding: Encoding
    blocks: tuple[Block, ...]
    head: Head = field(default_factory=LogisticHead)

    def __post_init__(self) -> None:
        if not self.blocks:
            raise ValueError("A model needs at least one block.")
        if self.head.draws not in (1, self.draws):
            raise ValueError("The head and the layers disagree on the number of draws.")
        inputs = len(self.encoding.sources)
        for block in self.blocks:
            if not all(0 <= position < inputs for position in block.inputs):
                raise ValueError(f"Block {block.name!r} reads beyond the {inputs} encoded inputs.")
            if not 0 <= block.output < self.head.outputs:
                raise ValueError(f"Block {block.name!r} adds to an output that the head lacks.")

    def __getstate__(self) -> dict[str, Any]:
        """Workers are sent the fields alone, and rebuild the evaluator."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.blocks, self.head.outputs)

    @cached_property
    def _paired_evaluators(self) -> dict[bytes, PairedEvaluator]:
        return {}

    @cached_property
    def draws(self) -> int:
        return count_draws(*(layer for block in self.blocks for layer in block.layers))

    @cached_property
    def additive_terms(self) -> list[tuple[int, Block]]:
        """The additive blocks, as a sum of blocks that each read one predictor."""
        additive = (block for block in self.blocks if block.is_additive)
        return [term for block in additive for term in block.terms(self.encoding.sources)]

    def outputs(self, values: Floats) -> Floats:
        """What the head is given, shaped (output, draw, patient)."""
        return self._evaluator.total(self.encoding.apply(values))

    def log_odds_draws(self, values: Floats) -> Floats:
        return self._in_chunks(self.head.log_odds, values)

    def risk_draws(self, values: Floats) -> Floats:
        return self._in_chunks(self.head.risk, values)

    def paired(self, draws: Ints) -> Paired:
        """These draws, each of which can be given values of its own."""
        if (key := draws.tobytes()) not in self._paired_evaluators:
            blocks = [block.take(draws) for block in self.blocks]
            self._paired_evaluators[key] = PairedEvaluator(
                blocks, self.encoding.sources, self.head.outputs, len(draws)
            )
        return Paired(self.encoding, self._paired_evaluators[key], self.head.take(draws))

    def _in_chunks(self, evaluate: Callable[[Floats], Floats], values: Floats) -> Floats:
        result = np.empty((self._evaluator.draws, len(values)))
        width = max(self.head.outputs * len(result), len(self.encoding.sources))

        def fill(part: Floats, outputs: Floats) -> None:
            def fill_tile(tile: slice) -> None:
                part[:, tile] = evaluate(np.ascontiguousarray(outputs[:, :, tile]))

            each(fill_tile, slices(part.shape[1], _TILE_PATIENTS))

        for rows in slices(len(values), _CELLS_AT_ONCE // width):
            fill(result[:, rows], self.outputs(values[rows]))
        return result

    def take(self, draws: slice | Ints) -> "FrozenPosterior":
        blocks = tuple(block.take(draws) for block in self.blocks)
        return replace(self, blocks=blocks, head=self.head.take(draws))

    def with_head(self, head: Head) -> "FrozenPosterior":
        """The same blocks, which need not be prepared again, under a head with as many outputs."""
        return self._sharing_evaluator(replace(self, head=head))

    def with_levels_swapped(self, predictor: int, first: int, second: int) -> "FrozenPosterior":
        """The model that reads each of two levels of a category as the other."""
        encoding = self.encoding.with_levels_swapped(predictor, first, second)
        return self._sharing_evaluator(replace(self, encoding=encoding))

    def _sharing_evaluator(self, changed: "FrozenPosterior") -> "FrozenPosterior":
        vars(changed).update(_evaluator=self._evaluator, _paired_evaluators=self._paired_evaluators)
        return changed

    def at(self, horizon: float) -> "FrozenPosterior":
        """The risk by any time up to the last horizon."""
        return self.with_head(self.head.at(horizon))

    def remembering(self) -> "FrozenPosterior":
        """A copy that keeps patients' outputs, for itself and for its copies under other heads."""
        copy = replace(self)
        vars(copy)["_evaluator"] = RememberingEvaluator(self._evaluator, self.head.outputs)
        return copy

    def competing(self) -> "FrozenPosterior | None":
        """The competing event's risk by the same time; None when the model has no such event."""
        head = self.head.competing()
        return None if head is None else self.with_head(head)

    def recalibrated(self, intercept: float, slope: float) -> "FrozenPosterior":
        """Map each draw's log-odds by a further line."""
        return self.with_head(self.head.recalibrated(intercept, slope))

    def linear_predictors(self, values: Floats) -> Floats:
        """Shaped (cause, draw, patient), with any recalibration."""
        return self.head.linear_predictors(self.outputs(values))


Each = TypeVar("Each", bound=Posterior, covariant=True)


@final
@dataclass(frozen=True)
class ByHorizon(Generic[Each]):
    """A separate model for each horizon, and none for the times between."""

    posteriors: Mapping[float, Each]
    horizon: float

    def risk_draws(self, values: Floats) -> Floats:
        return self.posteriors[self.horizon].risk_draws(values)

    def at(self, horizon: float) -> Self:
        if horizon not in self.posteriors:
            known = listed(f"{each:,.10g}" for each in self.posteriors)
            raise PosteriskError(phrase("This model was fitted for {horizon} {} alone.", known))
        return replace(self, horizon=horizon)
