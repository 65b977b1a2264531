"""Predictors that are worked out from columns. A formula is data, and is never run as code."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Self, final

import numpy as np
from pydantic import model_serializer, model_validator

from posterisk.core.records import Bools, Floats, Record
from posterisk.core.wording import suggest
from posterisk.tables.options import TextList

Operation = Literal["sum", "ratio", "product", "difference", "log", "days", "years"]
DAYS_IN_A_YEAR = 365.25


class _Rule(NamedTuple):
    columns: int | None  # none for any number
    compute: Callable[..., Floats]
    words: str  # a template for the columns' names, or the sign that joins them
    fault: str = ""  # says why the result can be undefined


def _elapsed(start: Floats, end: Floats) -> Floats:
    return np.where(end < start, np.nan, end - start)


_BACKWARDS = "{1} is before {0}"
_RULES: dict[Operation, _Rule] = {
    "sum": _Rule(None, lambda *parts: np.sum(parts, axis=0), " + "),
    "product": _Rule(None, lambda *parts: np.prod(parts, axis=0), " × "),
    "ratio": _Rule(2, np.divide, "{0} / {1}", "{1} is 0"),
    "difference": _Rule(2, np.subtract, "{0} − {1}"),
    "log": _Rule(1, np.log, "the natural logarithm of {0}", "{0} is not above 0"),
    "days": _Rule(2, _elapsed, "the days from {0} to {1}", _BACKWARDS),
    "years": _Rule(
        2,
        lambda start, end: _elapsed(start, end) / DAYS_IN_A_YEAR,
        "the years from {0} to {1}",
        _BACKWARDS,
    ),
}


@final
class Formula(Record):
    """Written as `{ratio = ["neutrophils", "lymphocytes"]}`."""

    operation: Operation
    columns: TextList

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() == cls.model_fields.keys():
            return given
        if not (isinstance(given, dict) and len(given) == 1):
            raise ValueError(
                'Write each entry of `derive` as one operation, such as nlr = { ratio = ["a", '
                '"b"] }.'
            )
        ((operation, columns),) = given.items()
        if operation not in _RULES:
            raise ValueError(f"`derive` has no {operation!r}. {suggest(str(operation), _RULES)}")
        return {"operation": operation, "columns": columns}

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        needed, given = _RULES[self.operation].columns, len(self.columns)
        if given != (needed or max(given, 1)):
            count = {1: "one column", 2: "two columns", None: "some columns"}[needed]
            raise ValueError(f"`{self.operation}` takes {count}, and was given {given}.")
        return self

    @model_serializer
    def _written(self) -> dict[str, tuple[str, ...]]:
        return {self.operation: self.columns}

    @property
    def takes_dates(self) -> bool:
        return self.operation in ("days", "years")

    @property
    def words(self) -> str:
        rule = _RULES[self.operation]
        return rule.words.format(*self.columns) if rule.columns else rule.words.join(self.columns)

    @property
    def fault(self) -> str:
        return _RULES[self.operation].fault.format(*self.columns) or "it is too large"

    def of(self, values: Mapping[str, Floats]) -> Floats:
        """Evaluate the formula, giving NaN where a column is missing or it is `undefined`."""
        with np.errstate(all="ignore"):
            found = _RULES[self.operation].compute(*(values[name] for name in self.columns))
        return np.where(np.isfinite(found), found, np.nan)

    def undefined(self, values: Mapping[str, Floats]) -> Bools:
        blank = np.isnan([values[name] for name in self.columns]).any(axis=0)
        return np.asarray(np.isnan(self.of(values)) & ~blank)
