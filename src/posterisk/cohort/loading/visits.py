"""Give each visit what was known by then. Development, validation and scoring all do this alike."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, final

import numpy as np
import pyarrow as pa

from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.loading.derivation import is_unfilled, with_derived_cells
from posterisk.cohort.loading.derived_columns import by_saved_rules, read_source
from posterisk.cohort.loading.rows.groups import rank_patients, read_ids
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.predictor_rules import PredictorRules
from posterisk.cohort.schema import Column
from posterisk.cohort.visits import ELAPSED, Visits
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Bools, Floats, Ints
from posterisk.tables.table import Cells, Table

if TYPE_CHECKING:
    from posterisk.cohort.loading.reader import Reader


@final
@dataclass(frozen=True)
class Starts:
    """When each row's follow-up starts. The arrays hold every row of the file, kept or not."""

    column: Column
    values: Floats  # a date is in days since 1970
    patient: Ints  # -1 in a row that was skipped
    are_visits: bool
    carried: Mapping[str, Bools]  # by column, the cells that hold an earlier visit's value
    made_elapsed: bool  # the file did not give the time since the first visit

    def visits(self, table: Table) -> Visits:
        """Of the rows that this table keeps."""
        return Visits(self.patient[table.rows], self.values[table.rows])


def with_elapsed_name(table: Table, options: CohortOptions) -> Table:
    """Add the column before its cells are known, so that any option can name it."""
    if not options.start or table.matches(ELAPSED):
        return table
    cells = Cells(ELAPSED, pa.chunked_array([pa.nulls(len(table.lines))]), native=True)
    return replace(table, columns=(*table.columns, cells))


def read_clock(reader: "Reader", name: str) -> Coded:
    """Read a start or an end of follow-up as dates, or else as numbers."""
    found = reader.infer(reader.table.find(name))
    saved = reader.schema.start if reader.schema else None
    # A few rows with one mistyped date do not look like dates, so a model's own kind is preferred.
    if saved and saved.dates and not (isinstance(found, Coded) and found.column.kind == "number"):
        return by_saved_rules(reader, saved.changed(name=name))
    if found == LeftOut.DATES:
        return read_source(reader, name, "date")
    return reader.require(name, "a time", "number")


def with_visits(reader: "Reader", as_recorded: Collection[str] = ()) -> "Reader":
    """Carry values forward, except in the outcome's columns and those that are `as_recorded`.

    It comes before any row is filtered out and any predictor derived, so that each sees them.
    """
    options, table = reader.options, reader.table
    if not options.start:
        return reader
    roles = (options.start, options.id)
    known = tuple(c for c in table.columns if c.name in roles or not is_unfilled(c))
    early = with_derived_cells(replace(reader, table=replace(table, columns=known)))
    start, rows = read_clock(early, options.start), np.arange(len(table.rows))
    patient = rank_patients(read_ids(early.tally(options.id))) if options.id else rows
    visits = Visits(patient, start.values)
    needed = reader.schema and any(each.name == ELAPSED for each in reader.schema.columns)
    makes_elapsed = bool(start.column.dates and (needed if reader.schema else visits.repeat))

    fixed = {*filter(None, (*roles, options.outcome, options.time)), *as_recorded}
    fixed |= PredictorRules(options).sources_of(fixed)
    # A patient's scores must not depend on whether another in the batch has two visits.
    carries = visits.repeat or bool(reader.schema and reader.schema.has_visits)
    columns, carried, made_elapsed = [], {}, False
    for cells in table.columns:
        if cells.name == ELAPSED and cells.data.type == pa.null():
            made_elapsed = makes_elapsed
            columns += [with_numbers(table, cells, visits.elapsed)] * makes_elapsed
            continue
        if cells.name == ELAPSED and makes_elapsed:
            given = _measured(reader, cells)
            made_elapsed = not given[visits.first].all()
            columns.append(with_numbers(table, cells, _counted_on(reader, cells, visits, given)))
            continue
        source = rows
        if carries and not (cells.derived or cells.name in fixed):
            source = visits.latest(_measured(reader, cells))
        if (source != rows).any():
            carried[cells.name] = table.spread(source != rows, False)
            cells = with_rows_from(table, cells, source)
        columns.append(cells)
    if start.column.dates or len(np.unique(start.distinct[~np.isnan(start.distinct)])) < 2:
        options = options.model_copy(
            update={"drop": tuple(dict.fromkeys((*options.drop, options.start)))}
        )
    starts = Starts(
        start.column,
        table.spread(start.values, np.nan),
        table.spread(patient, -1),
        visits.repeat,
        carried,
        made_elapsed,
    )
    table = replace(table, columns=tuple(columns))
    return replace(reader, table=table, options=options, starts=starts)


def _counted_on(reader: "Reader", cells: Cells, visits: Visits, given: Bools) -> Floats:
    """Days since the first visit that some rows lack: the dates count on from the latest given."""
    days = reader.apply(Column(name=cells.name, kind="number"), cells).values
    source = visits.latest(given)
    later = np.where(
        given[source], days[source] + visits.start - visits.start[source], visits.elapsed
    )
    return np.where(given, days, later)


def _measured(reader: "Reader", cells: Cells) -> Bools:
    """A cell that cannot be read counts as measured, so no stale value hides a mistyped one."""
    saved = reader.schema.columns if reader.schema else ()
    rules = [each for each in saved if any(c is cells for c in reader.table.matches(each.name))]
    with suppress(PosteriskError):  # if the column is used, reading it will say what is wrong
        coded = reader.apply(rules[0], cells) if rules else reader.infer(cells)
        if isinstance(coded, Coded):
            return ~(coded.rows(CellKind.BLANK) | coded.rows(CellKind.MISSING))
    filled: Bools = read_ids(reader.table.tally(cells)) != ""
    return filled


def with_rows_from(table: Table, cells: Cells, source: Ints) -> Cells:
    """The column in which each kept row has the cell of the kept row at `source`."""
    positions = np.arange(len(table.lines))
    positions[table.rows] = table.rows[source]
    stored = None if cells.stored is None else cells.stored.take(positions)
    return replace(cells, data=cells.data.take(positions), stored=stored)


def with_numbers(table: Table, cells: Cells, values: Floats) -> Cells:
    """A column of the same name that holds these numbers in the kept rows."""
    data = pa.array(table.spread(values, np.nan), from_pandas=True)
    return Cells(cells.name, pa.chunked_array([data]), native=True, derived=cells.derived)
