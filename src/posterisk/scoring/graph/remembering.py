"""For work that scores the same patients under many heads, as an update's cross-validation does."""

from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.scoring.graph.evaluator import Evaluator

_MOST_CELLS = 2**25  # a quarter of a gigabyte


@final
class RememberingEvaluator:
    """Works each patient's outputs out once. When it is full, it takes no more patients.

    It holds their values, so no model that is handed on may keep it.
    """

    def __init__(self, evaluator: Evaluator, outputs: int) -> None:
        self._evaluator, self.draws = evaluator, evaluator.draws
        self._places: dict[bytes, int] = {}
        self._kept = np.empty((_MOST_CELLS // (outputs * self.draws), outputs, self.draws))

    def total(self, encoded: Floats) -> Floats:
        """As `Evaluator.total`."""
        names = [row.tobytes() for row in encoded]
        places = np.array([self._places.get(name, -1) for name in names], np.int64)
        new = np.flatnonzero(places < 0)
        if len(new) == len(encoded):
            return self._learn(encoded, names)
        total: Floats = self._kept[places.clip(0)].transpose(1, 2, 0)
        if len(new):
            total[:, :, new] = self._learn(encoded[new], [names[row] for row in new])
        return total

    def _learn(self, encoded: Floats, names: list[bytes]) -> Floats:
        total, start = self._evaluator.total(encoded), len(self._places)
        distinct = {name: row for row, name in enumerate(names[: len(self._kept) - start])}
        end = start + len(distinct)
        self._kept[start:end] = total.transpose(2, 0, 1)[list(distinct.values())]
        self._places |= zip(distinct, range(start, end), strict=True)
        return total
