"""Small-count suppression: its threshold, and the types that mark which counts it applies to."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Annotated

from pydantic import Field

# A group of fewer patients than this is never summarised, and its count can be hidden.
PRIVACY_FLOOR = 5
WHY_HIDDEN = "Hidden, because it would reveal a count under five."


class Disclosure(Enum):
    """How a field is treated when small counts are hidden. Every integer field declares one."""

    IF_SMALL = auto()  # set to None when it is small
    MERGED = auto()  # the record's `suppressed` method merges or drops small ones
    SHOWN = auto()  # always shown: a study's total, or not a count of patients


Count = Annotated[int | None, Disclosure.IF_SMALL]
MeanCount = Annotated[float | None, Disclosure.IF_SMALL]  # a count that is averaged over repeats
BinCount = Annotated[int, Disclosure.MERGED]
Shown = Annotated[int, Disclosure.SHOWN]
# The counts that a reader could work out from a record. They are checked, but never written.
Reveals = Annotated[tuple[int, ...], Disclosure.SHOWN, Field(exclude=True)]


def is_small(*counts: float) -> bool:
    return any(0 < abs(count) < PRIVACY_FLOOR for count in counts)


def rounded_rate(rate: float) -> float:
    """Round an event rate to two digits.

    The exact rate of all rows but a few would reveal how many those few are.
    """
    return float(f"{rate:.2g}")


def rows_to_suppress(table: Sequence[Sequence[int]], already: Iterable[int] = ()) -> set[int]:
    """Choose the rows of a table to hide, by primary and complementary suppression.

    Rows with a small count are hidden first. More follow until no small count can be recovered by
    subtraction from the column totals.
    """
    hidden = {*already, *(index for index, row in enumerate(table) if is_small(*row))}
    while True:
        totals = [sum(column) for column in zip(*(table[index] for index in hidden), strict=True)]
        exposed = [column for column, total in enumerate(totals) if is_small(total)]
        cover = [
            index
            for index, row in enumerate(table)
            if index not in hidden and any(row[column] for column in exposed)
        ]
        if not cover:
            return hidden
        hidden.add(min(cover, key=lambda index: sum(table[index])))
