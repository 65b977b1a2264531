"""Work out an expression for every row of a table, as a new column of cells."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, final

import numpy as np
import pyarrow as pa

from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.expressions.evaluation import Bound, Result
from posterisk.cohort.expressions.expression import Expression
from posterisk.cohort.expressions.functions import ValueKind
from posterisk.cohort.expressions.kinds import Kinds, column_kinds
from posterisk.cohort.expressions.tree import Call, Name, alternatives, mistake, written
from posterisk.cohort.schema import Column
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Bools
from posterisk.core.wording import suggest
from posterisk.tables.dates import Order, order_of
from posterisk.tables.table import Cells, Table, repeated_names

if TYPE_CHECKING:
    from posterisk.cohort.loading.reader import Reader

_ROLE = "part of an expression"


@final
@dataclass(frozen=True)
class DerivedColumn:
    """An expression's result in every row of the file, including rows that are not kept."""

    cells: Cells  # blank where the result is impossible
    bound: Bound
    result: Result
    sources: Mapping[str, Coded]

    def faults(self, table: Table) -> Iterator[tuple[str, Bools]]:
        """Each reason for an impossible result, with its rows among those that the table keeps."""
        return self.result.take(table.rows).faults()

    @property
    def time_unit(self) -> str | None:
        """The unit of time, if every value that the result can take is plainly in the same one."""
        units = set()
        for node in alternatives(self.bound.expression.tree):
            if isinstance(node, Call):
                units.add(node.function if node.function in ("days", "years") else None)
            elif isinstance(node, Name):
                column = self.sources[node.column].column
                units.add(unit_of_time(column.unit, column.name, column.label))
        return units.pop() if len(units) == 1 else None


def derive_column(
    reader: "Reader",
    name: str,
    expression: Expression,
    kind: ValueKind | None = None,
    rules: Sequence[Column] = (),
) -> DerivedColumn:
    """Evaluate an expression over the reader's table.

    `kind` is what the result must be, if that is known. The columns that `rules` has are read by
    them. Any other is read as its use in the expression, or else its cells, show.
    """
    reader = replace(reader, table=replace(reader.table, keep=None))
    table, saved = reader.table, {column.name: column for column in rules}
    inferred = [each for each in expression.columns if each not in saved]
    kinds = source_kinds(reader, [expression], kind) if inferred else {}
    sources = {each: read_source(reader, each, kinds[each]) for each in inferred}
    sources |= {each: by_saved_rules(reader, column) for each, column in saved.items()}
    bound = Bound(expression, (coded.column.changed(name=each) for each, coded in sources.items()))
    for constant, column, level in bound.compared:
        levels = bound.columns[column].levels
        if level is None and levels and column in inferred:
            common = _common_levels(sources[column])
            hint = suggest(written(constant).strip("'"), common) if common else ""
            problem = f"{column!r} is never {written(constant)} in {table.source}. {hint}"
            raise mistake(expression.text, constant.at, problem)
    values = {each: coded.values for each, coded in sources.items()}
    result = bound.evaluate(values, len(table.lines))
    return DerivedColumn(_as_cells(name, bound, result), bound, result, sources)


def by_saved_rules(reader: "Reader", column: Column) -> Coded:
    """A whole table shows for itself whether its dates have the day or the month first."""
    cells = reader.table.find(column.name)
    if column.dates:
        with suppress(PosteriskError):  # if it does not, development's order is assumed
            column = column.changed(dates=_date_order(reader.table, cells) or column.dates)
    return reader.apply(column, cells)


def _date_order(table: Table, cells: Cells) -> Order | None:
    # With no row kept, a cell that is not a date is left for the caller to report.
    return order_of(table.where(np.zeros(len(table.rows), dtype=bool)), cells)


def _common_levels(coded: Coded) -> list[str]:
    """The levels that a message may quote. A rarer one may be a patient's own words."""
    levels, codes = coded.column.levels, coded.values
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=len(levels))
    return [level for level, count in zip(levels, counts, strict=True) if count >= PRIVACY_FLOOR]


def _as_cells(name: str, bound: Bound, result: Result) -> Cells:
    blank = np.isnan(result.values)
    if bound.kind == "number":
        data = pa.array(result.values, mask=blank)
    else:
        whole = np.nan_to_num(result.values).astype(np.int64)
        if bound.kind == "date":
            data = pa.array(whole.astype("datetime64[D]"), mask=blank).cast(pa.string())
        else:
            data = pa.array(bound.labels, pa.string()).take(pa.array(whole, mask=blank))
    is_text = bound.kind == "text"
    return Cells(name, pa.chunked_array([data]), native=True, categorical=is_text, derived=True)


def spelt_for(table: Table, expression: Expression) -> Expression:
    """Respell its columns as the table has them. Raise at one that the table lacks."""
    names = {}
    for name in expression.columns:
        found = table.matches(name)
        if len(found) > 1:
            raise repeated_names(table.source, [name])
        if not found:
            hint = suggest(name, (cells.name for cells in table.columns))
            problem = f"{table.source} has no column {name!r}. {hint} Text needs 'quotes'."
            raise expression.mistake_at(name, problem)
        names[name] = found[0].name
    return expression.renamed(names)


def source_kinds(
    reader: "Reader", expressions: Sequence[Expression], result: ValueKind | None = None
) -> Kinds:
    """Decide whether each column of these expressions is read as numbers, text or dates."""

    def shown_by_cells(name: str) -> ValueKind:
        coded = reader.infer(reader.table.find(name))
        if isinstance(coded, Coded):
            return coded.column.value_kind
        if coded == LeftOut.DATES:
            return "date"
        return "text" if coded in (LeftOut.TEXT, LeftOut.LEVELS) else "number"

    return column_kinds(expressions, shown_by_cells, result)


def read_source(reader: "Reader", name: str, kind: ValueKind) -> Coded:
    """Read a column that an expression uses. A cell that is not of its kind is missing."""
    cells = reader.table.find(name)
    rules = Column(name=cells.name, kind="number", label=cells.label, missing=cells.missing)
    if kind == "text":
        if reader.infer(cells, "category") == LeftOut.EMPTY:
            return reader.apply(rules.changed(kind="category"), cells)
        return reader.require(name, _ROLE, "category")
    if kind == "date":
        coded = reader.apply(rules.changed(dates=_date_order(reader.table, cells) or "year"), cells)
        wrong, problem = coded.count(CellKind.NO_DATE), "holds no dates. Use another column."
    else:
        coded = reader.require(name, _ROLE, "number")
        wrong = coded.count(CellKind.UNREADABLE)
        problem = (
            "holds no numbers. In an expression, compare a category with text in quotes, and "
            "give dates to days(from, to) or years(from, to)."
        )
    if wrong and np.isnan(coded.distinct).all():
        raise reader.table.refusal(f"column {name!r} {problem}")
    return coded
