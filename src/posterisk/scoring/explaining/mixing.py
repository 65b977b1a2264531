"""The risks of patients who take some predictors from one row, and the rest from another.

A coalition marks the predictors taken from the patient; the rest are a background patient's.
"""

from collections.abc import Callable
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats
from posterisk.scoring.graph.evaluator import Evaluator
from posterisk.scoring.graph.layers import Precision
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.missing.unknown import GivenKnown

# From a patient's position to risks, shaped (draw, background patient x coalition).
Risks = Callable[[int], Floats]


@final
class FrozenMixer:
    """An additive block is worked out once for each row, since its terms can be mixed instead."""

    def __init__(
        self, posterior: FrozenPosterior, background: Floats, patients: Floats, precision: Precision
    ) -> None:
        self._precision = precision
        self._posterior, self._background_rows = posterior, len(background)
        rows = np.vstack([background, patients])
        self._encoded = posterior.encoding.apply(rows)
        # (output, draw, row, predictor)
        self._terms = np.zeros((posterior.head.outputs, posterior.draws, *rows.shape))
        for predictor, term in posterior.additive_terms:
            self._terms[term.output, :, :, predictor] += term(self._encoded)

    def risks(self, draws: slice, coalitions: Bools) -> Risks:
        """`coalitions` is shaped (predictor, background patient, coalition)."""
        posterior, count = self._posterior, self._background_rows
        head, terms = posterior.head.take(draws), self._terms[:, draws]
        blocks = [block.take(draws) for block in posterior.blocks if not block.is_additive]
        evaluator = Evaluator(blocks, head.outputs, self._precision)
        inside = coalitions.reshape(len(coalitions), -1).astype(np.float64)
        outside = np.concatenate(
            [terms[:, :, row] @ ~coalitions[:, row] for row in range(count)], axis=2
        )
        own_inputs = inside[list(posterior.encoding.sources)] > 0
        other_inputs = self._encoded[:count].T.repeat(coalitions.shape[2], axis=1)

        def of(patient: int) -> Floats:
            outputs = terms[:, :, count + patient] @ inside + outside
            if blocks:
                mixed = np.where(own_inputs, self._encoded[count + patient, :, None], other_inputs)
                outputs += evaluator.total(mixed.T)
            return head.risk(outputs)

        return of


@final
class KnownMixer:
    """Every mixed patient has unknown values of its own to fill."""

    def __init__(self, posterior: GivenKnown, background: Floats, patients: Floats) -> None:
        self._posterior, self._background, self._patients = posterior, background, patients

    def risks(self, draws: slice, coalitions: Bools) -> Risks:
        inside = coalitions.transpose(1, 2, 0)

        def of(patient: int) -> Floats:
            mixed = np.where(inside, self._patients[patient], self._background[:, None])
            return self._posterior.risk_draws(mixed.reshape(-1, len(coalitions)))[draws]

        return of
