"""A column's label, unit, level names and range. They are added after fitting."""

import re
from typing import Annotated, final

import numpy as np
from pydantic import AfterValidator

from posterisk.core.records import Bools, Floats, Record
from posterisk.tables.cells import tidy
from posterisk.tables.options import Text


def _printable(text: str) -> str:
    """Replace control characters, which a figure's XML cannot hold."""
    return tidy(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))


Line = Annotated[Text, AfterValidator(_printable)]


@final
class ColumnWords(Record):
    """A row of a dictionary, or `[columns.NAME]` in a plan."""

    label: Line | None = None
    unit: Line | None = None
    levels: dict[Text, Line] = {}  # each level's name, by the level or number as files hold it
    low: float | None = None  # the allowed range, which includes its ends
    high: float | None = None

    def __hash__(self) -> int:
        return hash((self.label, self.unit, frozenset(self.levels.items()), self.low, self.high))

    def name_of(self, level: str) -> str:
        """A level's name, or the level itself. A number is spelt as `tables.cells.spell` does."""
        return self.levels.get(level, level)

    @property
    def limits(self) -> tuple[float, float]:
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    def excludes(self, values: Floats) -> Bools:
        """Which values lie outside the allowed range."""
        low, high = self.limits
        return (values < low) | (values > high)

    @property
    def allowed(self) -> str | None:
        """Describe the allowed range.
        >>> ColumnWords(low=18, high=110, unit="years").allowed, ColumnWords(low=0).allowed
        ('18 to 110 years', '0 or more')
        """
        low, high = (None if end is None else f"{end:.10g}" for end in (self.low, self.high))
        unit = f" {self.unit}" if self.unit else ""
        if low and high:
            return f"{low} to {high}{unit}"
        return f"{low}{unit} or more" if low else high and f"{high}{unit} or less"


class WordOptions(Record):
    """The keys of a plan that change only the wording of outputs."""

    title: str | None = None
    outcome_label: Line | None = None
    population: Line | None = None
    action: Line | None = None
    columns: dict[Text, ColumnWords] = {}
