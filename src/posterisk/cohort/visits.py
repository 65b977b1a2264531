"""Repeated visits: each patient's rows in the order of time, so that no later one is ever used."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints

# The predictor that takes the place of a start that is a date.
ELAPSED = "days_since_first_visit"
FIRST_VISIT = "0 (the first visit)"


def since_entry(unit: str | None) -> str:
    """The name of the groups by which performance over time is reported."""
    return f"{unit or 'time'} since entry"


@final
@dataclass(frozen=True)
class Visits:
    """A row without a start stands alone. Visits with the same start keep the file's order.

    >>> visits = Visits(np.array([0, 1, 0, 0]), np.array([9.0, 5.0, 2.0, 4.0]))
    >>> visits.elapsed.tolist(), visits.latest(np.array([False, False, True, False])).tolist()
    ([7.0, 0.0, 0.0, 2.0], [2, 1, 2, 2])
    """

    patient: Ints
    start: Floats

    @cached_property
    def _order(self) -> Ints:
        return np.lexsort((self.start, self.patient))

    @cached_property
    def _rank(self) -> Ints:
        """Each row's place in that order."""
        rank = np.empty_like(self._order)
        rank[self._order] = np.arange(len(rank))
        return rank

    @cached_property
    def is_first(self) -> Bools:
        opens: Bools = (np.diff(self.patient[self._order], prepend=-1) != 0)[self._rank]
        return opens | np.isnan(self.start)

    @cached_property
    def first(self) -> Ints:
        """For each row, the row of its patient's first visit."""
        return self._last_marked(self.is_first)

    @property
    def previous(self) -> Ints:
        """For each row, the row of the visit before it, or its own at a first visit."""
        return self._order[self._rank - ~self.is_first]

    @property
    def elapsed(self) -> Floats:
        """The time since the patient's first visit."""
        return self.start - self.start[self.first]

    @property
    def repeat(self) -> bool:
        """Whether any patient has visits at two times."""
        return bool(np.any(self.elapsed > 0))

    def latest(self, measured: Bools) -> Ints:
        """Last observation carried forward: the latest row so far with a value, else its own."""
        source = self._last_marked(measured | self.is_first)
        return np.where(measured[source], source, np.arange(len(source)))

    def _last_marked(self, marked: Bools) -> Ints:
        places = np.where(marked[self._order], np.arange(len(marked)), 0)
        return self._order[np.maximum.accumulate(places)][self._rank]
