"""Preview a file's columns and outcome values, before a study has been defined."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, final

import numpy as np

from posterisk.cohort.columns.bookkeeping import bookkeeping
from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import MANY_LEVELS, LeftOut
from posterisk.cohort.expressions import parse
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
from posterisk.tables.cells import spell
from posterisk.tables.formats import format_of
from posterisk.tables.options import ReadOptions
from posterisk.tables.readers.workbook import sheet_names
from posterisk.tables.sources import read_table
from posterisk.tables.table import Cells, Kind, Table, matching

Meaning = Literal["event", "none", "competing", "unknown"]

_MEANINGS: dict[float, Meaning] = {EVENT: "event", CENSORED: "none", COMPETING: "competing"}
_BARS, _LEVELS_NAMED = 16, 4
_MAX_TO_NAME = {"category": 200, "number": 6}  # distinct values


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
    # Each of a few values with its category, which is itself unless `merge` joins it to others.
    levels: dict[str, str] = field(default_factory=dict)
    is_derived: bool = False
    mistake: PosteriskError | None = None  # in a derived column's expression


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
    """The file's columns as its own cells show them, and then those that `derive` makes."""
    derive = options.get("derive", {})
    reader, mistakes = _with_usable_expressions(table, options)
    reader = replace(
        reader, notation=replace(reader.notation, usual=schema.decimal if schema else ".")
    )
    found = [_preview(reader, cells, schema) for cells in reader.table.columns]
    derived = {each.name: replace(each, is_derived=True) for each in found[len(table.columns) :]}
    for name, error in mistakes.items():
        derived[name] = ColumnPreview(name, None, is_derived=True, mistake=error)
    return (*found[: len(table.columns)], *(derived[name] for name in derive))


def _with_usable_expressions(
    table: Table, options: Mapping[str, Any]
) -> tuple[Reader, dict[str, PosteriskError]]:
    """Open the table without the expressions that have a mistake, and give those mistakes."""

    def opened(derive: Mapping[str, object]) -> Reader:
        return open_reader(table, validated(CohortOptions, {**options, "derive": derive}))

    with suppress(PosteriskError):
        return opened(options.get("derive", {})), {}
    reader, mistakes = opened({}), {}
    for name, text in options["derive"].items():
        try:
            if not (name and text):
                raise PosteriskError("Type its formula." if name else "Give it a name.")
            reader = opened({**reader.options.derive, name: parse(text)})
        except PosteriskError as error:
            mistakes[name] = error
    return reader, mistakes


def _preview(reader: Reader, cells: Cells, schema: Schema | None) -> ColumnPreview:
    try:
        coded = _coded(reader, cells, schema)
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
        levels=_levels(reader, cells, coded),
    )


def _coded(reader: Reader, cells: Cells, schema: Schema | None) -> Coded | LeftOut:
    for column in schema.columns if schema else ():
        if not column.dates and matching(column.name, [cells.name]):
            # The model gives only the kind, and only where the cells leave it open.
            with suppress(PosteriskError):
                if isinstance(coded := reader.infer(cells), Coded):
                    return coded
            return reader.infer(cells, column.kind)
    stated = cells.derived or cells.name in (*reader.options.categorical, *reader.options.numeric)
    return (None if stated else bookkeeping(reader.table, cells)) or reader.infer(cells)


def _levels(reader: Reader, cells: Cells, coded: Coded) -> dict[str, str]:
    column = coded.column
    levels = column.levels
    if column.kind == "number":
        distinct = np.unique(coded.distinct[~np.isnan(coded.distinct)])
        levels = tuple(map(spell, distinct[: _MAX_TO_NAME["number"] + 1].tolist()))
    elif cells.name in reader.options.merge:
        apart = replace(reader, options=reader.options.model_copy(update={"merge": {}}))
        levels = apart.require(cells.name, "a category", "category").column.levels
    if len(levels) > _MAX_TO_NAME[column.kind]:
        return {}
    return {level: (column.levels and column.level_of(level)) or level for level in levels}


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
    # The other derived columns are not predictors here, so they may well read the outcome.
    given = given.model_copy(update={"drop": tuple(given.derive.keys() - {name})})
    # A derived outcome's values depend on how its sources are read.
    raw = open_reader(table, given if name in given.derive else CohortOptions(outcome=name))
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
