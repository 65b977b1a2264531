"""Rows counted and binned. A count is a mean over repeats, and None when it is hidden."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from statistics import fmean
from typing import Self, TypeVar, final

import numpy as np

from posterisk.core.counts import BinCount, Count, MeanCount, Shown, is_small, rows_to_suppress
from posterisk.core.estimates import HIDDEN, Interval, averaged, estimate_of
from posterisk.core.records import Bools, Floats, Ints, Record
from posterisk.stats.intervals import weighted_proportion
from posterisk.stats.observed import Observed


@final
class Proportion(Record):
    """`count` rows out of `of`."""

    count: MeanCount = None
    of: MeanCount = None
    share: Interval = HIDDEN

    @property
    def sides(self) -> list[int]:
        """The numerator and its complement. A fractional mean count above 0 is at least 1."""
        count, of = self.count or 0, self.of or 0
        return [max(int(side), side > 0) for side in (count, of - count)]

    def suppressed(self) -> Self:
        return type(self)() if is_small(*self.sides) else self


class Proportions(Record):
    """A record whose proportions can be derived from each other, and so are hidden together."""

    @property
    def sides(self) -> list[int]:
        return [side for _, each in self if isinstance(each, Proportion) for side in each.sides]

    def blanked(self) -> Self:
        blank = {name: Proportion() for name, each in self if isinstance(each, Proportion)}
        return self.model_copy(update=blank)

    def suppressed(self) -> Self:
        return self.blanked() if is_small(*self.sides) else self


PartOfWhole = TypeVar("PartOfWhole", bound=Proportions)


def suppressed_parts(parts: Sequence[PartOfWhole]) -> tuple[PartOfWhole, ...]:
    """Hide small parts, and enough others that subtraction from the total cannot reveal them."""
    hidden = rows_to_suppress([part.sides for part in parts])
    return tuple(part.blanked() if index in hidden else part for index, part in enumerate(parts))


def tally(observed: Observed, repeats: Iterable[tuple[Bools, Bools | Ints]]) -> Proportion:
    """Estimate a proportion among rows with a known outcome, averaged over the repeats.

    Each repeat gives the numerator's mask and the denominator's rows. For a proportion that does
    not depend on the outcome, pass `observed.without_ipcw`.
    """
    chosen = [(hit, np.arange(len(observed))[among]) for hit, among in repeats]
    counted = [hit[rows[observed.counted[rows]]] for hit, rows in chosen]
    known = [(hit, rows[observed.known[rows]]) for hit, rows in chosen]
    parts = [(hit[rows], observed.take(rows)) for hit, rows in known]
    return Proportion(
        count=fmean(hit.sum() for hit in counted),
        of=fmean(len(hit) for hit in counted),
        share=averaged([estimate_of(partial(weighted_proportion, *part)) for part in parts]),
    )


@final
class Bin(Record):
    x: Shown  # positions among the grid's bins
    y: Shown
    rows: BinCount
    events: Count = None
    group: str | None = None


@final
class Binned(Record):
    """Rows of the first repeat, binned. Empty cells are left out."""

    x_edges: tuple[float, ...]
    y_edges: tuple[float, ...]  # empty for a histogram or a beeswarm, where y is 0
    cells: tuple[Bin, ...]
    hidden_cells: Shown = 0

    def suppressed(self) -> Self:
        dropped = rows_to_suppress([(cell.rows,) for cell in self.cells])
        classes = [(cell.events or 0, cell.rows - (cell.events or 0)) for cell in self.cells]
        unlabelled = rows_to_suppress(classes, dropped)
        kept = tuple(
            cell.model_copy(update={"events": None}) if index in unlabelled else cell
            for index, cell in enumerate(self.cells)
            if index not in dropped
        )
        hidden = self.hidden_cells + len(dropped)
        return self.model_copy(update={"cells": kept, "hidden_cells": hidden})


def edges_to(largest: float, bins: int) -> Floats:
    """Even edges from zero to a round number above `largest`, which is no patient's value."""
    step = 10.0 ** np.floor(np.log10(max(largest, 1e-9))) / 2
    return np.linspace(0, (largest // step + 1) * step, bins + 1)


def _bins(x: Floats, edges: Floats) -> list[int]:
    return list((np.searchsorted(edges, x, "right") - 1).clip(0, len(edges) - 2).tolist())


def binned(
    x: tuple[Floats, Floats],
    y: tuple[Floats, Floats] | None = None,
    *,
    outcome: Bools | None = None,
    groups: Sequence[str] | None = None,
) -> Binned:
    """Count rows in a grid. Each axis is given as (values, edges)."""
    rows = len(x[0])
    labels: Sequence[str | None] = groups or [None] * rows
    places = list(zip(_bins(*x), _bins(*y) if y else [0] * rows, labels, strict=True))
    events = None if outcome is None else Counter(compress(places, outcome))
    return Binned(
        x_edges=tuple(float(f"{edge:.6g}") for edge in x[1]),
        y_edges=tuple(float(f"{edge:.6g}") for edge in y[1]) if y else (),
        cells=tuple(
            Bin(
                x=at[0], y=at[1], group=at[2], rows=n, events=None if events is None else events[at]
            )
            for at, n in sorted(Counter(places).items())
        ),
    )
