"""What a model knows of the cohort that it learned from. A published equation knows nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NoReturn, final

import numpy as np

from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Bools, Floats
from posterisk.scoring.checks.familiarity import REASONS, Familiarity, Flags, merged_flags
from posterisk.scoring.checks.profile import Profile
from posterisk.scoring.checks.shift import ShiftMonitor
from posterisk.scoring.explaining.explanation import Explainer
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.unknown import Blanks

NO_PROFILE = "This model holds no profile of the patients that it was developed on"
UNCHECKED = (
    f"{NO_PROFILE}. So it cannot tell whether a patient is unlike them or a value is in the wrong "
    "unit, score a patient with a missing value, or give the reasons for a risk."
)


@final
@dataclass(frozen=True, eq=False)
class CohortProfile:
    """Aggregates of the development cohort, for checking, completing and explaining patients."""

    familiarity: Familiarity
    explainer: Explainer
    joint: Joint | None = None  # without it, unknown values cannot be drawn
    limits: ClassVar[None] = None

    @property
    def rows(self) -> int:
        return self.familiarity.rows

    def of_predictor(self, position: int) -> Profile:
        return self.familiarity.profiles[position]

    def flags(
        self, values: Floats, from_reading: Flags, blanks: Blanks, unrecorded: Sequence[int] = ()
    ) -> Flags:
        return self.familiarity.flags(values, from_reading, blanks, unrecorded)

    def unscorable(self, values: Floats) -> Bools:
        return np.zeros(len(values), dtype=bool)

    def notes(self, values: Floats) -> Flags:
        return self.familiarity.range_notes(values)

    def monitor(self, blanks: Blanks, unrecorded: Sequence[int] = ()) -> ShiftMonitor:
        return ShiftMonitor(self.familiarity, blanks, unrecorded)

    def check_patients(self) -> Floats:
        """The background, a patient with nothing known, and the ends of the ranges and levels."""
        ends = [
            (p.spread.low, p.spread.high) if p.spread else (0, max(len(p.shares) - 1, 0))
            for p in self.familiarity.profiles
        ]
        return np.vstack([self.explainer.background, np.full(len(ends), np.nan), np.array(ends).T])


@final
class _NoMonitor:
    def add(self, values: Floats) -> None:
        """There is nothing to compare a batch with."""

    def findings(self) -> tuple[Finding, ...]:
        repair = "Check the units, and that the model is meant for these patients."
        status = Status.NOT_ASSESSED
        return (Finding(code="no-profile", status=status, message=UNCHECKED, repair=repair),)


@final
@dataclass(frozen=True)
class NoProfile:
    """Stands in for an absent profile. It flags only the cells that the model cannot use."""

    predictors: tuple[Predictor, ...]
    needs: tuple[int, ...]  # the predictors that the model reads
    joint: ClassVar[None] = None
    rows: ClassVar[None] = None
    limits: ClassVar[str] = UNCHECKED  # to be read beside every result

    @property
    def familiarity(self) -> NoReturn:
        raise PosteriskError(f"{NO_PROFILE}, so other patients cannot be compared with them.")

    @property
    def explainer(self) -> NoReturn:
        raise PosteriskError(
            f"{NO_PROFILE}, so it has no baseline to explain a risk against. "
            "Score without explanations."
        )

    def of_predictor(self, position: int) -> Profile:
        return Profile(name=self.predictors[position].name, missing=0)

    def flags(
        self, values: Floats, from_reading: Flags, blanks: Blanks, unrecorded: Sequence[int] = ()
    ) -> Flags:
        return merged_flags(from_reading, self._unusable(values))

    def unscorable(self, values: Floats) -> Bools:
        """The rows that get no risk, since any value in a gap's place would be a guess."""
        is_category = np.array([each.kind == "category" for each in self.predictors])
        gaps = np.isnan(values) | ((values == UNSEEN) & is_category)
        return np.asarray(gaps[:, list(self.needs)].any(axis=1))

    def _unusable(self, values: Floats) -> Iterator[tuple[int, str, str]]:
        for row in np.flatnonzero(self.unscorable(values)).tolist():
            cells = zip(self.predictors, values[row], strict=True)
            gaps = [p for p, x in cells if np.isnan(x) or (p.levels and x == UNSEEN)]
            # An equation's total is blank because of another gap, which is the one to name.
            for predictor in (
                gaps[:-1] if self.needs == (len(self.predictors) - 1,) and gaps[1:] else gaps
            ):
                yield row, predictor.name, REASONS["unfilled"]

    def notes(self, values: Floats) -> Flags:
        return {}

    def monitor(self, blanks: Blanks, unrecorded: Sequence[int] = ()) -> _NoMonitor:
        return _NoMonitor()

    def check_patients(self) -> Floats:
        """A patient with nothing known, and two whose values or levels are all 0 and all 1."""
        return np.outer([np.nan, 0, 1], np.ones(len(self.predictors)))
