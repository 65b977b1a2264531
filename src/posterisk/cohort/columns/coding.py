"""Apply a column's rules to cells. Nothing is inferred, so a cell reads the same in any batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from math import nan
from typing import cast, final

import numpy as np
from numpy.typing import NDArray

from posterisk.cohort.eligibility import Flags
from posterisk.cohort.expressions.evaluation import Bound, Result
from posterisk.cohort.schema import UNSEEN, Column, Predictor, Schema
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import quoted
from posterisk.tables.cells import is_missing_word, key, means_no_number, tidy
from posterisk.tables.dates import YEAR_FIRST, readings
from posterisk.tables.numerals import Marks, Notation, parse
from posterisk.tables.table import Cells, Tally


class CellKind(IntEnum):
    VALUE = 0
    BLANK = 1
    MISSING = 2  # a word or code that says so
    LIMIT = 3
    UNREADABLE = 4
    AMBIGUOUS = 5
    UNSEEN = 6
    OUTSIDE = 7  # the allowed range
    NO_DATE = 8


_LARGEST_PLAIN = 1e15
_FLAGS = {
    CellKind.UNREADABLE: "{} is not a number, so it was treated as missing",
    CellKind.AMBIGUOUS: "{} may be a fraction or thousands, so it was treated as missing "
    "(say which with the option `decimal`)",
    CellKind.NO_DATE: "{} is not a date, so it was treated as missing",
    CellKind.UNSEEN: "unseen category {}",
    CellKind.OUTSIDE: "{} is outside the allowed range ({}), so it was treated as missing",
}


def read_cell(column: Column, text: str, marks: Marks) -> tuple[float, CellKind]:
    """One cell's coded value, and what kind of cell it was."""
    text = tidy(text)
    if not text:
        return nan, CellKind.BLANK
    value = column.known.get(column.key(text)) if column.known else None
    if value is not None:
        return value, CellKind.VALUE if value == value else CellKind.MISSING
    if means_no_number(text) if column.kind == "number" else is_missing_word(text):
        return nan, CellKind.MISSING
    if column.dates:
        return _read_date(column, text)
    numeral = parse(text, marks)
    value = numeral.value if numeral else None
    if value is not None and any(low <= value <= high for low, high in column.missing_spans):
        return nan, CellKind.MISSING
    if column.kind == "category":
        return column.levels.index(column.other) if column.other else UNSEEN, CellKind.UNSEEN
    units = [unit.lower() for unit in (column.unit, column.words.unit) if unit]
    if numeral is None or (numeral.unit and numeral.unit.lower() not in units):
        return nan, CellKind.UNREADABLE
    if value is None:
        return nan, CellKind.AMBIGUOUS
    if column.words.allowed and column.words.excludes(np.array(value)):
        return nan, CellKind.OUTSIDE
    if numeral.bound == "<" and value > 0:
        return value * column.below_limit, CellKind.LIMIT
    return value + 0.0, CellKind.LIMIT if numeral.bound else CellKind.VALUE


def plain_number(column: Column, cell: object) -> float | None:
    """A Python number's coded value, when none of `read_cell`'s rules can apply to it."""
    if type(cell) not in (float, int) or column.kind != "number" or column.dates:
        return None
    (low, high), value = column.words.limits, cast(float, cell)
    if column.known or column.missing_spans or not abs(value) < _LARGEST_PLAIN:
        return None
    return value + 0.0 if low <= value <= high else None


def _read_date(column: Column, text: str) -> tuple[float, CellKind]:
    """Read one date. One with day and month in the other order casts doubt on all, so it raises."""
    spans = readings(text)
    if not spans:
        return nan, CellKind.NO_DATE
    if column.dates != "year" and column.dates in spans:
        return spans[column.dates].start, CellKind.VALUE
    if len(spans) > 1 and spans["day"] == spans["month"]:
        return spans["day"].start, CellKind.VALUE
    raise PosteriskError(
        f"The model was developed with the {column.dates} first in the dates of {column.name!r}, "
        f"and these are written otherwise. {YEAR_FIRST}."
    )


def flag(column: Column, text: str, kind: CellKind) -> str | None:
    """Word the flag for an unusual cell, or return None if it needs none."""
    if kind == CellKind.UNSEEN and column.other:
        cell = quoted([tidy(text)])
        return f"{column.name}: rare or unseen category {cell}, scored as {column.other!r}"
    reason = _FLAGS.get(kind)
    return reason and f"{column.name}: {reason.format(quoted([tidy(text)]), column.words.allowed)}"


def is_declared(column: Column, values: Floats) -> Bools:
    """Which values the column's rules declare to be missing."""
    declared = np.zeros(values.shape, dtype=bool)
    for low, high in column.missing_spans:
        declared |= (low <= values) & (values <= high)
    return declared


@final
@dataclass(frozen=True)
class Coded:
    """A column's distinct cells, read by its rules."""

    column: Column
    tally: Tally
    distinct: Floats
    kinds: NDArray[np.int8]

    @property
    def values(self) -> Floats:
        return self.distinct[self.tally.index]

    def rows(self, kind: CellKind) -> Bools:
        found: Bools = (self.kinds == kind)[self.tally.index]
        return found

    def count(self, kind: CellKind) -> int:
        return int(self.tally.counts[self.kinds == kind].sum())

    @property
    def unread_and_read(self) -> tuple[int, int]:
        """How many cells hold something that the rules cannot read, and how many they can."""
        unread, counts = self.kinds >= CellKind.UNREADABLE, self.tally.counts
        read = np.isin(self.kinds, (CellKind.VALUE, CellKind.LIMIT))
        if self.column.other:  # it expects rare labels, which are scored together
            rare = unread & (counts < PRIVACY_FLOOR)
            unread, read = unread & ~rare, read | rare
        return int(counts[unread].sum()), int(counts[read].sum())

    def first(self, kind: CellKind) -> int:
        """The first row with such a cell."""
        return int(self.rows(kind).argmax())

    def spellings(self, kind: CellKind) -> list[str]:
        return [tidy(text) for text in self.tally.texts(np.flatnonzero(self.kinds == kind))]


def code_column(column: Column, tally: Tally, notation: Notation) -> Coded:
    """Plain numbers are read all at once, and every other distinct cell by `read_cell`."""
    cells = tally.cells
    marks = notation.marks(cells.native, column.thousands)
    rules = _with_declared(column, cells)
    values = np.full(len(tally.counts), nan)
    if column.kind == "number" and not column.dates:
        values = tally.plain_numbers(marks.decimal)
        values[is_declared(rules, values) | column.words.excludes(values)] = nan
    kinds = np.zeros(len(values), dtype=np.int8)
    rest = np.flatnonzero(np.isnan(values))
    labels = cells.labels_by_key() if column.kind == "category" else {}
    for i, text in zip(rest.tolist(), tally.texts(rest), strict=True):
        label = labels.get(key(text)) if labels else None
        values[i], kinds[i] = _read_labelled(rules, text, label, marks)
    return Coded(column, tally, values, kinds)


def _with_declared(column: Column, cells: Cells) -> Column:
    """Add the missing codes that this file declares to the column's saved ones."""
    codes = cells.missing_codes(column.kind)
    if not codes and not cells.missing_ranges:
        return column
    return column.changed(
        missing=column.missing + codes, missing_ranges=column.missing_ranges + cells.missing_ranges
    )


def _read_labelled(
    column: Column, text: str, label: str | None, marks: Marks
) -> tuple[float, CellKind]:
    """Read a category by its value label, since two files may give one label different codes."""
    by_code = read_cell(column, text, marks)
    if label is None or by_code[1] == CellKind.MISSING:
        return by_code
    by_label = read_cell(column, label, marks)
    return by_code if by_label[1] == CellKind.UNSEEN and not column.labelled else by_label


def coded_matrix(schema: Schema, columns: Mapping[str, Floats]) -> Floats:
    """The predictors, from the coded values of the schema's columns."""
    rows = len(next(iter(columns.values())))
    values = np.empty((rows, len(schema.predictors)))
    for position, predictor in enumerate(schema.predictors):
        if predictor.name in schema.derived:
            values[:, position] = _derived(schema, predictor, columns).values
        elif predictor.control is not None and predictor.name not in columns:
            values[:, position] = predictor.levels.index(predictor.control)
        else:
            values[:, position] = columns[predictor.name]
    values += 0.0  # which turns -0.0 into 0.0
    return values


def _derived(schema: Schema, predictor: Predictor, columns: Mapping[str, Floats]) -> Result:
    bound = Bound(schema.derived[predictor.name], schema.columns)
    return bound.coded(predictor, bound.evaluate(columns, len(next(iter(columns.values())))))


def with_undefined(flags: Flags, schema: Schema, columns: Mapping[str, Floats]) -> Flags:
    """Add a flag to each row in which a derived predictor is impossible."""
    added = dict(flags)
    for predictor in schema.predictors:
        if predictor.name not in schema.derived:
            continue
        for reason, rows in _derived(schema, predictor, columns).faults():
            message = f"{predictor.name}: {reason}, so it was treated as missing"
            for row in np.flatnonzero(rows).tolist():
                added[row] = (*added.get(row, ()), message)
    return added
