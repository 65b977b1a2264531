"""Covariate shift: whether a batch differs from the development cohort, as with other units."""

import math
from collections.abc import Iterator, Sequence
from typing import final

import numpy as np

from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.scoring.checks.familiarity import Familiarity
from posterisk.scoring.checks.profile import Profile, mid_ranks
from posterisk.scoring.missing.unknown import Blanks

# A smaller gap between the two distributions is ordinary case mix, however certain it is.
_LEAST_GAP = 0.3
_FALSE_ALARMS = 0.001


def _counts(profile: Profile, observed: Floats) -> Floats:
    if profile.spread:
        return (
            mid_ranks(np.sort(observed), np.array(profile.spread.knots)) * (len(observed) + 1) - 0.5
        )
    known = observed[(observed >= 0) & (observed < len(profile.shares))].astype(int)
    return np.bincount(known, minlength=len(profile.shares)).astype(np.float64)


@final
class ShiftMonitor:
    """Keeps counts only, so the findings are the same however a batch is cut into parts."""

    def __init__(
        self, familiarity: Familiarity, blanks: Blanks = "learned", unrecorded: Sequence[int] = ()
    ) -> None:
        self._familiarity, self._blanks, self._unrecorded = familiarity, blanks, unrecorded
        self._rows = 0
        self._observed = [0] * len(familiarity.profiles)
        self._counts = [np.zeros(1)] * len(familiarity.profiles)
        self._uncounted: list[Floats] = []

    def add(self, values: Floats) -> None:
        self._rows += len(values)
        self._uncounted.append(values)
        # Among very few rows no gap is beyond chance, so they are counted only if more come.
        if not self._exceeds_chance(1.0, self._rows, self._familiarity.rows):
            return
        while self._uncounted:
            for index, x in enumerate(self._uncounted.pop().T):
                observed, profile = x[~np.isnan(x)], self._familiarity.profiles[index]
                self._observed[index] += len(observed)
                self._counts[index] = self._counts[index] + _counts(profile, observed)

    def findings(self) -> tuple[Finding, ...]:
        if self._uncounted:
            return ()
        return tuple(
            Finding(
                code="batch-shift",
                status=Status.CONCERN,
                message=f"Column {profile.name!r} {what}.",
                repair=repair,
                columns=(profile.name,),
            )
            for index, profile in enumerate(self._familiarity.profiles)
            if index not in self._unrecorded
            for what, repair in self._shifts(profile, self._observed[index], self._counts[index])
        )

    def _exceeds_chance(self, gap: float, rows: float, development_rows: float) -> bool:
        """By the two-sample Kolmogorov-Smirnov bound, shared among the predictors."""
        if min(rows, development_rows) < 1:
            return False
        tests = 2 * len(self._counts)
        chance = math.log(2 * tests / _FALSE_ALARMS) / 2 * (1 / rows + 1 / development_rows)
        return gap > max(_LEAST_GAP, math.sqrt(chance))

    def _shifts(self, profile: Profile, observed: int, counts: Floats) -> Iterator[tuple[str, str]]:
        rows = self._familiarity.rows
        missing = 1 - observed / max(self._rows, 1)
        gap = missing - profile.missing
        if self._blanks == "learned" and self._exceeds_chance(gap, self._rows, rows):
            yield (
                f"is missing or unreadable in {missing:.0%} of these rows, against "
                f"{profile.missing:.0%} in development",
                phrase(
                    "Check that it was recorded and exported as it was for development. If the "
                    "values are simply unknown, {blanks:use}.",
                    blanks="unknown",
                ),
            )
        if not (observed and counts.size):
            return
        gaps = counts / observed - (profile.spread.ranks if profile.spread else profile.shares)
        gap = float(gaps[np.abs(gaps).argmax()])
        if not self._exceeds_chance(abs(gap), observed, rows * (1 - profile.missing)):
            return
        if profile.spread:
            lower, median, upper = profile.spread.quartiles
            yield (
                f"runs much {'lower' if gap > 0 else 'higher'} in these rows than in development, "
                f"where its median was {median:g} (quartiles {lower:g} to {upper:g})",
                "Check its units. If they are right, validate the model in this population.",
            )
        else:
            yield (
                "has a very different mix of categories in these rows than in development",
                "Check its coding. If that is right, validate the model in this population.",
            )
