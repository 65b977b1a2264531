"""Apply a column's rules to cells. Nothing is inferred, so a cell reads the same in any batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from math import nan
from typing import final

import numpy as np
from numpy.typing import NDArray

from posterisk.cohort.schema import UNSEEN, Column, Schema
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import quoted
from posterisk.tables.cells import MISSING_WORDS, NO_NUMBER_WORDS, key, tidy
from posterisk.tables.numerals import Marks, Notation, parse
from posterisk.tables.table import Cells, Tally


class Verdict(IntEnum):
    VALUE = 0
    BLANK = 1
    MISSING = 2  # a word or code that says so
    LIMIT = 3
    UNREADABLE = 4
    AMBIGUOUS = 5
    UNSEEN = 6


_FLAGS = {
    Verdict.UNREADABLE: "{} is not a number, so it was treated as missing",
    Verdict.AMBIGUOUS: "{} may be a fraction or thousands, so it was treated as missing "
    "(say which with --decimal)",
    Verdict.UNSEEN: "unseen category {}",
}


def read_cell(column: Column, text: str, marks: Marks) -> tuple[float, Verdict]:
    """One cell's coded value, and what kind of cell it was."""
    text = tidy(text)
    if not text:
        return nan, Verdict.BLANK
    value = column.known.get(column.key(text))
    if value is not None:
        return value, Verdict.VALUE if value == value else Verdict.MISSING
    word = text.lower()
    if word in MISSING_WORDS or (column.kind == "number" and word in NO_NUMBER_WORDS):
        return nan, Verdict.MISSING
    numeral = parse(text, marks)
    value = numeral.value if numeral else None
    if value is not None and any(low <= value <= high for low, high in column.missing_spans):
        return nan, Verdict.MISSING
    if column.kind == "category":
        return UNSEEN, Verdict.UNSEEN
    if numeral is None or (numeral.unit and numeral.unit.lower() != (column.unit or "").lower()):
        return nan, Verdict.UNREADABLE
    if value is None:
        return nan, Verdict.AMBIGUOUS
    if numeral.bound == "<" and value > 0:
        return value * column.below_limit, Verdict.LIMIT
    return value + 0.0, Verdict.LIMIT if numeral.bound else Verdict.VALUE


def flag(column: Column, text: str, verdict: Verdict) -> str | None:
    reason = _FLAGS.get(verdict)
    return reason and f"{column.name}: {reason.format(quoted([tidy(text)]))}"


def is_declared(column: Column, values: Floats) -> Bools:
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
    verdicts: NDArray[np.int8]

    @property
    def values(self) -> Floats:
        return self.distinct[self.tally.index]

    def rows(self, verdict: Verdict) -> Bools:
        found: Bools = (self.verdicts == verdict)[self.tally.index]
        return found

    def spellings(self, verdict: Verdict) -> list[str]:
        return [tidy(text) for text in self.tally.texts(np.flatnonzero(self.verdicts == verdict))]

    def flags(self) -> dict[int, str]:
        odd = self.verdicts >= Verdict.UNREADABLE
        positions = np.flatnonzero(odd)
        texts = zip(positions.tolist(), self.tally.texts(positions), strict=True)
        flags = {at: flag(self.column, text, Verdict(self.verdicts[at])) for at, text in texts}
        rows = np.flatnonzero(odd[self.tally.index])
        return {row: str(flags[self.tally.index[row]]) for row in rows.tolist()}


def code_column(column: Column, tally: Tally, notation: Notation) -> Coded:
    """Plain numbers are read all at once, and every other distinct cell by `read_cell`."""
    cells = tally.cells
    marks = notation.marks(cells.native, column.thousands)
    rules = _with_declared(column, cells)
    values = np.full(len(tally.counts), nan)
    if column.kind == "number":
        values = tally.plain_numbers(marks.decimal)
        values[is_declared(rules, values)] = nan
    verdicts = np.zeros(len(values), dtype=np.int8)
    rest = np.flatnonzero(np.isnan(values))
    labels = cells.labels_by_key() if column.kind == "category" else {}
    for at, text in zip(rest.tolist(), tally.texts(rest), strict=True):
        label = labels.get(key(text)) if labels else None
        values[at], verdicts[at] = _read_labelled(rules, text, label, marks)
    return Coded(column, tally, values, verdicts)


def _with_declared(column: Column, cells: Cells) -> Column:
    """A file's own missing codes hold too, whatever the model was developed on."""
    codes = cells.missing_codes(column.kind)
    if not codes and not cells.missing_ranges:
        return column
    return column.changed(
        missing=column.missing + codes, missing_ranges=column.missing_ranges + cells.missing_ranges
    )


def _read_labelled(
    column: Column, text: str, label: str | None, marks: Marks
) -> tuple[float, Verdict]:
    """Two files may give one label different codes, so a category goes by its label."""
    by_code = read_cell(column, text, marks)
    if label is None or by_code[1] == Verdict.MISSING:
        return by_code
    by_label = read_cell(column, label, marks)
    return by_code if by_label[1] == Verdict.UNSEEN and not column.labelled else by_label


def coded_matrix(schema: Schema, columns: Mapping[str, Floats]) -> Floats:
    """The predictors, from the coded values of the schema's columns."""
    rows = len(next(iter(columns.values())))
    values = np.zeros((rows, len(schema.predictors)))
    for position, predictor in enumerate(schema.predictors):
        for name in schema.sources(predictor):
            values[:, position] += columns[name]
    return values
