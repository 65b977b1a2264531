"""Preview a file's columns and outcome values, before a study has been defined."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, final

import numpy as np

from posterisk.cohort.columns.bookkeeping import bookkeeping
from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import MANY_LEVELS, LeftOut
from posterisk.cohort.loading.findings import file_findings
from posterisk.cohort.loading.outcomes.binary import read_outcome
from posterisk.cohort.loading.outcomes.statuses import read_statuses
from posterisk.cohort.loading.reader import Reader, open_reader
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Schema
from posterisk.core import numbers
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.options.validation import validated
from posterisk.core.records import Floats
from posterisk.core.wording import listed
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT
from posterisk.tables.formats import format_of
from posterisk.tables.options import ReadOptions
from posterisk.tables.readers.workbook import sheet_names
from posterisk.tables.sources import read_table
from posterisk.tables.table import Cells, Kind, Table

Meaning = Literal["event", "none", "competing", "unknown"]

_MEANINGS: dict[float, Meaning] = {EVENT: "event", CENSORED: "none", COMPETING: "competing"}
_BARS, _LEVELS_NAMED = 16, 4


@final
@dataclass(frozen=True)
class ColumnPreview:
    name: str
    label: str | None
    kind: Kind | None = None  # none if it cannot be a predictor
    why_not: str = ""
    is_ambiguous: bool = False  # so `why_not` is a message with a repair
    unit: str | None = None
    missing: int = 0  # rows
    unreadable: int = 0  # those among them that hold stray text
    bars: tuple[int, ...] = ()  # rows in each bin or level
    values: str = ""  # their range, or the first levels


class OutcomeValue(NamedTuple):
    text: str
    rows: int
    meaning: Meaning | None  # as a study would take it, if it can tell


def sheets_of(path: Path) -> tuple[str, ...]:
    return sheet_names(path) if format_of(path) == "workbook" else ()


def table_of(path: Path, options: Mapping[str, Any], schema: Schema | None) -> Table:
    """Read the table. `schema` is that of the model which the file is for, if any."""
    wanted = [column.name for column in schema.columns] if schema else []
    return read_table(path, validated(ReadOptions, options), wanted)


def notes_on(table: Table) -> tuple[Finding, ...]:
    return tuple(file_findings(table))


def columns_of(
    table: Table, options: Mapping[str, Any], schema: Schema | None
) -> tuple[ColumnPreview, ...]:
    reader = open_reader(table, validated(CohortOptions, options), schema)
    return tuple(_preview(reader, cells) for cells in reader.table.columns[: len(table.columns)])


def _preview(reader: Reader, cells: Cells) -> ColumnPreview:
    try:
        coded = _coded(reader, cells)
    except PosteriskError as error:
        return ColumnPreview(cells.name, cells.label, why_not=error.message, is_ambiguous=True)
    if isinstance(coded, LeftOut):
        return ColumnPreview(cells.name, cells.label, why_not=str(coded))
    column, values = coded.column, coded.values
    known = values[~np.isnan(values)]
    if column.kind == "category":
        bars = np.bincount(known[known >= 0].astype(np.int64), minlength=len(column.levels))
        shown = tuple(bars[:_BARS].tolist()), str(listed(column.levels, _LEVELS_NAMED))
    else:
        shown = _histogram(known)
    return ColumnPreview(
        name=cells.name,
        label=cells.label,
        kind=column.kind,
        unit=column.unit,
        missing=len(values) - len(known),
        unreadable=coded.count(CellKind.UNREADABLE),
        bars=shown[0],
        values=shown[1],
    )


def _coded(reader: Reader, cells: Cells) -> Coded | LeftOut:
    for column in reader.schema.columns if reader.schema else ():
        if not column.dates and any(found is cells for found in reader.table.matches(column.name)):
            return reader.apply(column, cells)
    stated = cells.name in (*reader.options.categorical, *reader.options.numeric)
    return (None if stated else bookkeeping(reader.table, cells)) or reader.infer(cells)


def _histogram(values: Floats) -> tuple[tuple[int, ...], str]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > _BARS:
        counts = np.histogram(values.clip(-1e300, 1e300), _BARS)[0]
    ends = (numbers.significant(x, 4) for x in (*distinct[:1], *distinct[1:][-1:]))
    return tuple(counts.tolist()), (" and " if len(distinct) == 2 else " to ").join(ends)


def outcome_values(
    table: Table, options: Mapping[str, Any], schema: Schema | None, timed: bool
) -> tuple[OutcomeValue, ...]:
    """List the outcome's values with their meanings. A column with too many gives none."""
    given = validated(CohortOptions, options)
    name = str(given.outcome)
    raw = open_reader(table, CohortOptions(outcome=name))
    coded = raw.infer(raw.table.find(name), "category")
    if isinstance(coded, LeftOut) or len(coded.column.levels) > MANY_LEVELS:
        return ()
    reader = open_reader(table, given, schema)
    causes, declared = (
        _causes(reader, name, timed),
        reader.infer(reader.table.find(name), "category"),
    )
    values = []
    for place, level in enumerate(coded.column.levels):
        rows = np.flatnonzero(coded.values == place)
        if len(rows):
            meaning = None if causes is None else _MEANINGS.get(causes[rows[0]], "unknown")
            is_code = isinstance(declared, LeftOut) or np.isnan(declared.values[rows[0]])
            values.append(OutcomeValue(level, len(rows), "unknown" if is_code else meaning))
    return tuple(values)


def _causes(reader: Reader, name: str, timed: bool) -> Floats | None:
    with suppress(PosteriskError):
        if timed:
            return read_statuses(reader, name).cause
        _, target, known, _ = read_outcome(reader, name)
        causes = np.full(len(known), np.nan)
        causes[known] = target.event
        return causes
    return None
