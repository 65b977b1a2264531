"""A file of visits to score: each row gets what was known by then, as in development."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from posterisk.cohort.cohort import VisitsRead
from posterisk.cohort.loading.derivation import with_derived_names
from posterisk.cohort.loading.reader import open_reader
from posterisk.cohort.loading.rows.groups import read_ids
from posterisk.cohort.loading.visits import Starts
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Column, Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.wording import listed
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import Cells, Table


def visit_columns(schema: Schema) -> tuple[Column, ...]:
    """The columns that put a patient's visits in order. They need not be predictors."""
    if not (schema.has_visits and schema.start):
        return ()
    made = schema.definitions.get(schema.start.name)
    return (schema.start, *(made.columns if made else ()))


def as_visits(table: Table, schema: Schema, options: ReadOptions) -> tuple[Table, Starts | None]:
    """Without ids, each row stands alone."""
    if not (schema.has_visits and schema.start and schema.id and table.matches(schema.id)):
        return table, None
    name = schema.start.name
    own = {name: schema.definitions[name]} if name in schema.definitions else {}
    schema = schema.model_copy(update={"definitions": own})
    known = with_derived_names(table, CohortOptions(), schema)
    start = next((each for each in (name, ELAPSED) if known.matches(each)), None)
    if start is None:
        ids = [each for each in read_ids(table.tally(table.find(str(schema.id)))) if each]
        if len(set(ids)) < len(ids):
            raise table.refusal(f"a patient has several visits, so add their times, as {name!r}.")
        return table, None
    reading = CohortOptions(id=schema.id, start=start, decimal=options.decimal)
    reader = open_reader(table, reading, schema)
    return reader.table, reader.starts


def visits_read(table: Table, starts: Starts, used: Sequence[Cells]) -> VisitsRead:
    """`used` are the columns that the model reads."""
    visits, carried = starts.visits(table), defaultdict(list)
    for cells in (each for each in used if each.name in starts.carried):
        for row in np.flatnonzero(starts.carried[cells.name][table.rows]).tolist():
            carried[row].append(cells.name)
    notes = {row: (f"from an earlier visit: {listed(x, most=99)}",) for row, x in carried.items()}
    for row in np.flatnonzero(np.isnan(visits.start)).tolist():
        notes[row] = (f"without {starts.column.name}, it was scored apart from any other visit",)
    start = read_ids(table.tally(table.find(starts.column.name)))
    patients = len(np.unique(visits.patient))
    return VisitsRead(starts.column.name, start, patients, starts.made_elapsed, notes)
