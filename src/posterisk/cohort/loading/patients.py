"""Patients to score, read by a saved schema. No type or level is inferred."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from posterisk.cohort.cohort import Patients
from posterisk.cohort.columns.coding import (
    CellKind,
    Coded,
    code_column,
    coded_matrix,
    flag,
    plain_number,
    read_cell,
    with_undefined,
)
from posterisk.cohort.eligibility import on_other_columns, with_ineligible
from posterisk.cohort.loading.rows.groups import read_ids
from posterisk.cohort.loading.scored_visits import as_visits, visit_columns, visits_read
from posterisk.cohort.schema import Column, Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Texts
from posterisk.core.wording import quoted, suggest, when
from posterisk.tables.cells import key, name_key, spell, tidy
from posterisk.tables.layout.summary_rows import refuse_summary_rows
from posterisk.tables.numerals import Notation, shown_mark
from posterisk.tables.options import ReadOptions
from posterisk.tables.sources import Source, no_rows, read_chunks, read_table
from posterisk.tables.table import Table, matching, repeated_names

_MAX_SUGGESTIONS = 500
_UNCALCULATED = "a formula with no saved result, so it was treated as missing"


def read_patients(
    source: Source,
    schema: Schema,
    read_options: ReadOptions | None = None,
    mapped: Callable[[Table], Table] = lambda table: table,
    also: Sequence[str] = (),
) -> Iterator[Patients]:
    """Read every row, in order and in chunks. An unusual cell is flagged and never stops it.

    `mapped` gives a chunk the model's columns, and `also` names those of the file that it reads.
    Visits are read all at once, since a patient's may be anywhere in the file.
    """
    options = read_options or ReadOptions()
    notation, rows, next_line = None, 0, None
    levels, wanted = set(map(key, schema.levels)), [column.name for column in schema.columns]
    asked = source, options, [*(name for name in wanted if name != ELAPSED), *also], schema.levels
    for chunk in [read_table(*asked)] if schema.has_visits else read_chunks(*asked):
        table, starts = as_visits(mapped(chunk), schema, options)
        positions = locate(schema, [cells.name for cells in table.columns], table.source)
        if not len(table.rows):
            continue
        columns = [table.columns[position] for position in positions]
        if notation is None:
            notation = Notation(options.decimal, shown_mark(chunk.columns), schema.decimal)
        refuse_summary_rows(chunk, not rows, levels)
        rows += len(table.rows)
        coded = [
            code_column(column, table.tally(column.form_of(cells)), notation)
            for column, cells in zip(schema.columns, columns, strict=True)
        ]
        by_name = {each.column.name: each.values for each in coded}
        ids, (gap, next_line) = _ids(table, schema), _first_gap(chunk, next_line)
        checked = (
            (
                each,
                code_column(each.column, table.tally(each.column.form_of(cells)), notation).values,
            )
            for each in on_other_columns(schema)
            for cells in table.matches(each.column.name)[:1]
        )
        flags = with_ineligible(with_undefined(row_flags(table, coded), schema, by_name), checked)
        unread = {each.column.name: each.unread_and_read for each in coded}
        after_gap = gap if ids is None else None
        visits = starts and visits_read(table, starts, columns)
        others = (each.column.name for each in on_other_columns(schema))
        unchecked = tuple(name for name in others if not table.matches(name))
        values = coded_matrix(schema, by_name)
        yield Patients(values, ids, flags, after_gap, unread, visits, chunk, unchecked)
    if not rows:
        raise no_rows(table.source)


def _ids(table: Table, schema: Schema) -> Texts | None:
    if schema.id is None or not table.matches(schema.id):
        return None
    return read_ids(table.tally(table.find(schema.id)))


def _first_gap(table: Table, start: int | None) -> tuple[str | None, int]:
    """Return the place of the first row that follows skipped lines, and the next line expected."""
    lines = table.lines[table.rows]
    due = lines + 1
    if table.unit == "line":  # a quoted cell may span several
        for cells in table.columns:
            due += pc.count_substring(cells.data, "\n").to_numpy()
    late = np.flatnonzero(lines > np.r_[start or lines[0], due[:-1]])
    return (table.place(int(late[0])) if late.size else None), int(due[-1])


def row_flags(table: Table, columns: Iterable[Coded]) -> dict[int, tuple[str, ...]]:
    """Collect the flags for unusual cells, by row."""
    flags: dict[int, tuple[str, ...]] = defaultdict(tuple)
    for coded in columns:
        odd = np.flatnonzero(coded.kinds >= CellKind.UNREADABLE)
        if odd.size:
            texts = zip(odd.tolist(), coded.tally.texts(odd), strict=True)
            worded_flags = {i: str(flag(coded.column, text, coded.kinds[i])) for i, text in texts}
            for row in np.flatnonzero(np.isin(coded.tally.index, odd)).tolist():
                flags[row] += (worded_flags[coded.tally.index[row]],)
        uncalculated = coded.tally.cells.uncalculated
        if len(uncalculated):
            for row in table.among(uncalculated).tolist():
                flags[row] += (f"{coded.column.name}: {_UNCALCULATED}",)
    return dict(sorted(flags.items()))


def locate(schema: Schema, names: Sequence[str], source: str) -> list[int]:
    """Find the position of each of the schema's columns among these names."""
    found = {column.name: matching(column.name, names) for column in schema.columns}
    if repeated := [name for name, positions in found.items() if len(positions) > 1]:
        raise repeated_names(source, repeated)
    # A model may have both "T" and "t", and one column cannot stand for the two.
    uses = Counter(positions[0] for positions in found.values() if positions)
    absent = [
        name
        for name, positions in found.items()
        if not positions or (uses[positions[0]] > 1 and names[positions[0]] != name)
    ]
    if absent == [ELAPSED] and schema.start:
        raise PosteriskError(
            f"{source} lacks the time since each patient's first visit. Give it as {ELAPSED!r}, or "
            f"give all of a patient's visits, with {schema.id!r} and the dates in "
            f"{schema.start.name!r}."
        )
    if absent:
        spare = [name for position, name in enumerate(names) if position not in uses]
        near = get_close_matches(absent[0].casefold(), map(str.casefold, spare), n=1)
        raise PosteriskError(
            f"{source} lacks columns that the model needs: {quoted(absent, 300)}. Add them. If you "
            "leave them blank, have blanks read as unknown rather than as not measured."
            + when(near, f" For {absent[0]!r}: {suggest(absent[0], spare)}")
        )
    return [positions[0] for positions in found.values()]


def code_records(records: Sequence[Mapping[str, object]], schema: Schema) -> Patients:
    """Patients given as JSON objects. A null is missing, and an absent field is a mistake."""
    if schema.has_visits:
        return _coded_visits(records, schema)
    notation = Notation(usual=schema.decimal)
    marks = {mark: notation.marks(False, mark) for mark in {c.thousands for c in schema.columns}}
    native = notation.marks(True, None)
    values = np.empty((len(schema.columns), len(records)))
    flags: dict[int, tuple[str, ...]] = {}
    ids = []
    wanted = [column.name for column in schema.columns]
    layouts: dict[tuple[str, ...], tuple[list[str], str | None]] = {}
    for row, record in enumerate(records):
        names = tuple(record)
        if names not in layouts and record.keys() - {schema.id} == set(wanted):
            layouts[names] = wanted, schema.id if schema.id in record else None
        elif names not in layouts:
            needed = {name_key(name) for name in (*wanted, schema.id) if name}
            near = [name for name in names if name_key(name) in needed]
            layouts[names] = _fields(near, names, schema, f"Patient {row + 1}")
        fields, id_field = layouts[names]
        for i, column in enumerate(schema.columns):
            cell = record[fields[i]]
            number = plain_number(column, cell)
            if number is not None:
                values[i, row] = number
                continue
            text = spell(cell)
            rule = native if isinstance(cell, float) else marks[column.thousands]
            values[i, row], kind = read_cell(column, text, rule)
            if reason := flag(column, text, kind):
                flags[row] = (*flags.get(row, ()), reason)
        ids.append("" if id_field is None else tidy(spell(record[id_field])))
    columns = {column.name: coded for column, coded in zip(schema.columns, values, strict=True)}
    known = np.array(ids, dtype=object) if any(ids) else None
    checked = (
        (each, np.array([_optional(record, each.column, notation) for record in records]))
        for each in on_other_columns(schema)
    )
    worded_flags = with_ineligible(with_undefined(flags, schema, columns), checked)
    return Patients(coded_matrix(schema, columns), known, worded_flags)


def _coded_visits(records: Sequence[Mapping[str, object]], schema: Schema) -> Patients:
    """Records that share an id are one patient's visits, and are read as a file's rows are."""
    used = (*schema.columns, *visit_columns(schema), *(c.column for c in on_other_columns(schema)))
    names = list(dict.fromkeys(filter(None, [schema.id, *(column.name for column in used)])))
    needed, rows = set(map(name_key, names)), []
    for row, record in enumerate(records):
        near = [name for name in record if name_key(name) in needed]
        _fields(near, [ELAPSED, *record], schema, f"Patient {row + 1}")
        rows.append({name: record[near[at]] for name in names for at in matching(name, near)[:1]})
    given = [name for name in names if any(name in row for row in rows)]
    frame = pd.DataFrame(rows, columns=given, dtype=object)
    return next(read_patients(frame, schema))


def _optional(record: Mapping[str, object], column: Column, notation: Notation) -> float:
    names = list(record)
    found = matching(column.name, names)
    if not found:
        return np.nan
    cell = record[names[found[0]]]
    return read_cell(column, spell(cell), notation.marks(isinstance(cell, float), None))[0]


def _fields(
    near: list[str], names: Sequence[str], schema: Schema, source: str
) -> tuple[list[str], str | None]:
    """Match a record's fields to the schema's columns and to the id."""
    # A model may have both "T" and "t". Otherwise two spellings of one name are a conflict.
    own = {schema.id, *(column.name for column in schema.columns)}
    uses = Counter(map(name_key, near))
    clashing = {name_key(name) for name in near if name not in own and uses[name_key(name)] > 1}
    if repeated := [name for name in near if name_key(name) in clashing]:
        raise PosteriskError(f"{source} gives one value twice: {quoted(repeated, 6)}. Keep one.")
    # A few other names let a message suggest what was meant.
    offered = list(dict.fromkeys([*near, *names[:_MAX_SUGGESTIONS]]))
    positions = locate(schema, [tidy(name) for name in offered], source)
    ids = matching(schema.id, near) if schema.id else []
    return [offered[i] for i in positions], near[ids[0]] if ids else None
