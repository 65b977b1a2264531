"""A predictor's distinct values and their counts."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import counted
from posterisk.tables.cells import spell

MOST_INTEGER_CODES = 12


@final
@dataclass(frozen=True)
class Spread:
    values: Floats  # ascending
    counts: Ints

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def is_whole(self) -> bool:
        return bool((self.values == self.values.round()).all())

    def only(self, keep: Bools) -> "Spread":
        return Spread(self.values[keep], self.counts[keep])

    def quantile(self, share: float) -> float:
        return float(self.values[np.searchsorted(self.counts.cumsum(), share * self.rows)])

    def described(self) -> str:
        pairs = zip(self.values.tolist(), self.counts.tolist(), strict=True)
        return ", ".join(f"{spell(value)} in {counted(count, 'row')}" for value, count in pairs)
