"""Out-of-distribution checks, for unusual patients whom the posterior's spread can miss."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import final

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.core.records import Bools, Floats, Record
from posterisk.scoring.checks.combinations import (
    Ellipsoid,
    Exclusion,
    find_exclusions,
    fit_ellipsoid,
)
from posterisk.scoring.checks.profile import Profile, Spread, profile_of
from posterisk.scoring.missing.unknown import Blanks

Flags = Mapping[int, tuple[str, ...]]  # by row position, each "column: reason"

# The calculator fills in these same templates.
REASONS = {
    "missing": "missing, which it never was in development",
    "seldom": "missing, which it seldom was in development",
    "unfilled": "has no usable value, so there is no risk",
    "blanks": "more than any patient had in development",
    "unobserved": "hardly ever recorded in development",
    "unseen": "a category not seen in development",
    "below": "far below the development range",
    "above": "far above the development range",
    "excluded": "never seen in development with this value of {other}",
    "unlikely": "unlikely given the patient's other values",
}
# Unlike a flag, a note never refers the patient.
NOTES = {
    "below": "below the range seen in development ({low} to {high})",
    "above": "above the range seen in development ({low} to {high})",
}


def _unusual_values(profile: Profile, x: Floats) -> Iterator[tuple[Bools, str]]:
    known = ~np.isnan(x)
    if profile.spread:
        yield x < profile.spread.floor, REASONS["below"]
        yield x > profile.spread.ceiling, REASONS["above"]
    elif profile.shares:
        yield known & ~np.isin(x, np.flatnonzero(profile.shares)), REASONS["unseen"]
    else:
        yield known, REASONS["unobserved"]


def _range_of(spread: Spread) -> tuple[float, float]:
    # The range omits the two most extreme values, which may be all those of a rare code.
    return min((spread.low, *spread.codes)), max((spread.high, *spread.codes))


def _ordinary_range(profile: Profile) -> tuple[float, float]:
    """A value within it needs neither a flag nor a note."""
    if spread := profile.spread:
        low, high = _range_of(spread)
        return max(low, spread.floor), min(high, spread.ceiling)
    return 0, (*profile.shares, 0).index(0) - 1


@final
class Familiarity(Record):
    """Aggregates of the training rows; it holds no patient."""

    rows: int
    profiles: tuple[Profile, ...]
    exclusions: tuple[Exclusion, ...]
    ellipsoid: Ellipsoid | None
    most_blanks: int | None = None  # in one row; None sets no limit
    seldom_missing: tuple[int, ...] = ()  # the predictors whose blanks were too few to rely on

    def flags(
        self,
        values: Floats,
        from_reading: Flags | None = None,
        blanks: Blanks = "learned",
        unrecorded: Sequence[int] = (),
    ) -> Flags:
        found = (
            (row, "blanks" if predictor is None else self.profiles[predictor].name, reason)
            for row, predictor, reason in self._unusual_cells(values, blanks, unrecorded)
        )
        return merged_flags(from_reading or {}, found)

    def range_notes(self, values: Floats) -> Flags:
        """For each number outside the development range, though not so far that it is flagged."""
        notes: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for index in self._with_unusual_values(values):
            profile, x = self.profiles[index], values[:, index]
            if (spread := profile.spread) is None:
                continue
            low, high = _range_of(spread)
            sides = {
                "below": (spread.floor <= x) & (x < low),
                "above": (high < x) & (x <= spread.ceiling),
            }
            for side, outside in sides.items():
                note = NOTES[side].format(low=f"{low:.10g}", high=f"{high:.10g}")
                for row in np.flatnonzero(outside).tolist():
                    notes[row] += (f"{profile.name}: {note}",)
        return dict(notes)

    def unfamiliar(self, values: Floats, blanks: Blanks = "learned") -> Bools:
        return flagged((row for row, _, _ in self._unusual_cells(values, blanks)), len(values))

    @cached_property
    def _ordinary(self) -> tuple[tuple[float, ...], ...]:
        return tuple(zip(*map(_ordinary_range, self.profiles), strict=True))

    def _with_unusual_values(self, values: Floats) -> list[int]:
        """The predictors that need a closer look."""
        low, high = self._ordinary
        return list(np.flatnonzero(((values < low) | (values > high)).any(axis=0)).tolist())

    def _unusual_blanks(self, blank: Bools) -> Iterator[tuple[Bools, int | None, str]]:
        for index in np.flatnonzero(blank.any(axis=0)).tolist():
            if self.profiles[index].missing == 0:
                yield blank[:, index], index, REASONS["missing"]
            elif index in self.seldom_missing:
                yield blank[:, index], index, REASONS["seldom"]
        if self.most_blanks:
            yield blank.sum(axis=1) > self.most_blanks, None, REASONS["blanks"]

    def _unusual_cells(
        self, values: Floats, blanks: Blanks, unrecorded: Sequence[int] = ()
    ) -> Iterator[tuple[int, int | None, str]]:
        """Blanks that are declared unknown are not odd: the draws allow for them."""
        blank = np.isnan(values)
        blank[:, list(unrecorded)] = False
        for odd, place, reason in self._unusual_blanks(blank) if blanks == "learned" else ():
            yield from ((row, place, reason) for row in np.flatnonzero(odd).tolist())
        for index in self._with_unusual_values(values):
            for odd, reason in _unusual_values(self.profiles[index], values[:, index]):
                yield from ((row, index, reason) for row in np.flatnonzero(odd).tolist())
        for exclusion in self.exclusions:
            (first, second), codes = exclusion.predictors, exclusion.codes
            odd = (values[:, first] == codes[0]) & (values[:, second] == codes[1])
            reason = REASONS["excluded"].format(other=self.profiles[second].name)
            yield from ((row, first, reason) for row in np.flatnonzero(odd).tolist())
        if self.ellipsoid:
            for row, index in self.ellipsoid.outside(values):
                yield row, index, REASONS["unlikely"]


def merged_flags(from_reading: Flags, found: Iterable[tuple[int, str, str]]) -> Flags:
    """One flag at most for a cell: that from reading it, or else its first (row, name, reason)."""
    flags = defaultdict(list, {row: list(each) for row, each in from_reading.items()})
    for row, name, reason in found:
        if not any(flag.startswith(f"{name}: ") for flag in flags[row]):
            flags[row].append(f"{name}: {reason}")
    return {row: tuple(each) for row, each in flags.items() if each}


def flagged(rows: Iterable[int], length: int) -> Bools:
    """Row positions as a mask."""
    mask = np.zeros(length, bool)
    mask[list(rows)] = True
    return mask


def fit_familiarity(
    predictors: Sequence[Predictor], values: Floats, weight: Floats | None = None
) -> Familiarity:
    profiles = tuple(profile_of(p, x, weight) for p, x in zip(predictors, values.T, strict=True))
    return Familiarity(
        rows=len(values),
        profiles=profiles,
        exclusions=find_exclusions(profiles, values),
        ellipsoid=fit_ellipsoid(profiles, values),
        most_blanks=np.isnan(values).sum(axis=1).max(),
    )
