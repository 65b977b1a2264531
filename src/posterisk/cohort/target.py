"""What is predicted, for each row of a cohort."""

from dataclasses import dataclass
from typing import final

from posterisk.core.records import Bools, Ints
from posterisk.stats.observed import Observed


@final
@dataclass(frozen=True)
class BinaryTarget:
    event: Ints  # 1 for the event

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: Ints | Bools) -> "BinaryTarget":
        return BinaryTarget(self.event[rows])

    @property
    def strata(self) -> Ints:
        """What folds and samples keep in proportion: 1 for a row with the event, else 0."""
        return self.event

    def observed(self, patient: Ints) -> Observed:
        return Observed.of(self.event, patient)


Target = BinaryTarget
