"""The privacy floor, and the types that say whether a whole number in the results is under it."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Annotated

from pydantic import Field

# Fewer patients than this are never summarised, and their count can be hidden.
PRIVACY_FLOOR = 5
WHY_HIDDEN = "Hidden, because it would reveal a count under five."


class Disclosure(Enum):
    """What hiding small counts does to a field. A field of whole numbers must have one."""

    IF_SMALL = auto()  # it is blanked when it is small
    MERGED = auto()  # its record's `suppressed` merges or drops it until it is not small
    SHOWN = auto()  # it is a study's total, or does not count patients


Count = Annotated[int | None, Disclosure.IF_SMALL]
MeanCount = Annotated[float | None, Disclosure.IF_SMALL]  # over repeats
BinCount = Annotated[int, Disclosure.MERGED]
Shown = Annotated[int, Disclosure.SHOWN]
# The counts that could be worked out from a record. They are never written.
Reveals = Annotated[tuple[int, ...], Disclosure.SHOWN, Field(exclude=True)]


def is_small(*counts: float) -> bool:
    return any(0 < abs(count) < PRIVACY_FLOOR for count in counts)


def blurred(rate: float) -> float:
    """In full, the event rate of all rows but a few would say how many those are."""
    return float(f"{rate:.2g}")


def to_hide(table: Sequence[Sequence[int]], already: Iterable[int] = ()) -> set[int]:
    """The rows with a small count, and enough others that the column totals reveal none."""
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
