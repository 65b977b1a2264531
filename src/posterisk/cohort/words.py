"""How a column is spoken of. Words are added after fitting, so they never change a fit."""

from typing import Self, final

from pydantic import model_validator

from posterisk.core.records import Record
from posterisk.tables.options import Text


@final
class ColumnWords(Record):
    """A row of a dictionary, or `[columns.NAME]` in a plan."""

    label: Text | None = None
    unit: Text | None = None
    levels: dict[Text, Text] = {}  # each level's name, by the level or number as files hold it
    low: float | None = None  # the allowed range, which includes its ends
    high: float | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"The range's low ({self.low:g}) is above its high ({self.high:g}).")
        return self

    def __hash__(self) -> int:
        return hash((self.label, self.unit, frozenset(self.levels.items()), self.low, self.high))

    def name_of(self, level: str) -> str:
        """A level's name, or the level itself. A number is spelt as `tables.cells.spell` does."""
        return self.levels.get(level, level)

    @property
    def allowed(self) -> str | None:
        """
        >>> ColumnWords(low=18, high=110, unit="years").allowed, ColumnWords(low=0).allowed
        ('18 to 110 years', '0 or more')
        """
        low, high = (None if end is None else f"{end:.10g}" for end in (self.low, self.high))
        unit = f" {self.unit}" if self.unit else ""
        if low and high:
            return f"{low} to {high}{unit}"
        return f"{low}{unit} or more" if low else high and f"{high}{unit} or less"
