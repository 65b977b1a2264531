"""What is predicted, for each row of a cohort."""

from dataclasses import dataclass
from typing import ClassVar, final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.inputs import patient_codes
from posterisk.stats.observed import Observed
from posterisk.stats.survival.follow_up import CENSORED, EVENT, FollowUp


@final
@dataclass(frozen=True)
class BinaryTarget:
    event: Ints  # 1 for the event
    horizons: ClassVar[tuple[float, ...]] = ()

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: Ints | Bools) -> "BinaryTarget":
        return BinaryTarget(self.event[rows])

    @property
    def strata(self) -> Ints:
        """What folds and samples keep in proportion: 1 for a row with the event, else 0."""
        return self.event

    @property
    def columns(self) -> tuple[Ints | Floats, ...]:
        """All that is recorded of each row's outcome."""
        return (self.event,)

    def observed(self, patient: Ints) -> Observed:
        return Observed.of(self.event, patient)


@final
@dataclass(frozen=True)
class TimeToEvent:
    time: Floats
    cause: Ints  # 0 censored, 1 the event, 2 a competing event
    horizons: tuple[float, ...]  # the first leads, and need not be the smallest

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | Bools) -> "TimeToEvent":
        return TimeToEvent(self.time[rows], self.cause[rows], self.horizons)

    @property
    def event(self) -> Ints:
        """1 where the event came by the first horizon. A 0 may be a censored row."""
        return np.where((self.cause == EVENT) & (self.time <= self.horizons[0]), 1, 0)

    @property
    def strata(self) -> Ints:
        """By the first horizon: 1 with the event, 0 known to be without it, -1 censored earlier."""
        return np.where((self.cause == CENSORED) & (self.time < self.horizons[0]), -1, self.event)

    @property
    def columns(self) -> tuple[Ints | Floats, ...]:
        return self.time, self.cause

    def follow_up(self, patient: Ints, horizon: float | None = None) -> FollowUp:
        by = self.horizons[0] if horizon is None else horizon
        return FollowUp(self.time, self.cause, by, patient_codes(patient, len(self)))

    def observed(self, patient: Ints, horizon: float | None = None) -> Observed:
        return self.follow_up(patient, horizon).observed()


Target = BinaryTarget | TimeToEvent
