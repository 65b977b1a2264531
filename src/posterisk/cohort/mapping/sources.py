"""A mapping's `from`: the name of one of the file's columns, or an expression over them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterisk.cohort.columns.coding import CellKind
from posterisk.cohort.expressions import Expression, parse
from posterisk.cohort.expressions.tree import Name
from posterisk.cohort.loading.derived_columns import (
    derive_column,
    read_source,
    source_kinds,
    spelt_for,
)
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.mapping.rows import Rows
from posterisk.cohort.schema import Column
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.core.wording import suggest
from posterisk.tables.table import Cells, Table

# These stand in cells that have no result, so that they are reported as any unreadable cell is.
_IMPOSSIBLE, _UNREADABLE = "(an impossible result)", "(an unreadable source)"


def columns_named(rows: Rows) -> list[str]:
    """The names that a mapping may use, which help to find a file's sheet and header."""
    names = [row.source for row in rows.values() if row.source and not row.is_unknown]
    for source in tuple(names):
        with suppress(PosteriskError):
            names += parse(source).columns
    return names


def source_in(table: Table, source: str) -> Cells | Expression:
    """A column's name is taken as it is, so only within an expression does it need backticks."""
    if table.matches(source):
        return table.find(source)
    try:
        expression = parse(source)
        if not isinstance(expression.tree, Name):
            return spelt_for(table, expression)
    except PosteriskError as error:
        names = (cells.name for cells in table.columns)
        hint = suggest(source, names) if " " in source else ""
        hint = f" {hint}" if hint.startswith("Did") and "Did" not in error.message else ""
        raise PosteriskError(phrase("In {mapping}: {}{}", error.message, hint)) from error
    return table.find(expression.tree.column, Option("mapping"))


def computed(file: Reader, name: str, expression: Expression, *, is_batch: bool) -> Cells:
    """An expression's result. A batch to score may lack a category that the expression names."""
    rules = _with_named_levels(file, expression) if is_batch else []
    made = derive_column(file, name, expression, rules=rules)
    data = made.cells.data
    if made.bound.kind == "number":
        data = pa.chunked_array([pa.array(_rounded(made.result.values), from_pandas=True)])
    unread = np.zeros(len(data), bool)
    for coded in made.sources.values():
        unread |= (coded.kinds >= CellKind.UNREADABLE)[coded.tally.index]
    for rows, text in ((made.result.fault >= 0, _IMPOSSIBLE), (unread, _UNREADABLE)):
        if rows.any():
            data = pc.if_else(rows, text, data.cast(pa.string()))
    lines = frozenset().union(*(file.table.find(each).uncalculated for each in expression.columns))
    return replace(made.cells, data=data, derived=False, uncalculated=lines)


def _with_named_levels(file: Reader, expression: Expression) -> list[Column]:
    kinds = source_kinds(file, [expression])
    columns = (read_source(file, name, "text").column for name in kinds if kinds[name] == "text")
    texts = sorted(filter(None, expression.texts))
    return [
        each.changed(levels=(*each.levels, *(x for x in texts if each.level_of(x) is None)))
        for each in columns
    ]


def _rounded(values: np.ndarray) -> np.ndarray:
    """To 12 digits, so that 233 mg/dL is a whole number again after a trip through mmol/L."""
    distinct, position = np.unique(values, return_inverse=True)
    return np.array([float(f"{each:.12g}") for each in distinct.tolist()])[position]
