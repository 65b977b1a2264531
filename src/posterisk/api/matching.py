"""Set a file's columns beside a model's, for a screen on which the user matches them."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, final

from posterisk.cohort.columns.coding import CellKind, Coded, read_cell
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.loading.other_cohorts import table_for
from posterisk.cohort.mapping.applying import Mapper, checked_rows, file_reader
from posterisk.cohort.mapping.files import read_mapping
from posterisk.cohort.mapping.rows import UNDECIDED, MappingRow, Rows, row_of
from posterisk.cohort.mapping.sources import columns_named
from posterisk.cohort.mapping.units import Conversion, time_conversions
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Column, Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.options.validation import validated
from posterisk.scoring.checks.profile import Profile, profile_of
from posterisk.scoring.matching.columns import known_conversions
from posterisk.scoring.matching.doubt import Doubt
from posterisk.scoring.matching.proposal import Proposal, propose, rows_for_scoring
from posterisk.scoring.matching.reference import of_model
from posterisk.scoring.model import RiskModel
from posterisk.tables.cells import key, natural_order, spell, tidy
from posterisk.tables.numerals import Marks
from posterisk.tables.sources import no_rows, read_chunks
from posterisk.tables.table import Table

Role = Literal["predictor", "outcome", "time", "start", "id"]

_MAX_VALUES = {"category": 60, "number": 20}  # a column with more is not listed value by value


class FileValue(NamedTuple):
    label: str  # its value label, or itself
    rows: int
    target: str | None  # what the row's levels turn it into, if they list it
    as_it_is: str | None  # how the model reads it otherwise: "" if missing, None if it cannot


@final
@dataclass(frozen=True)
class ColumnMatch:
    """One of the model's columns, and where it is in the file."""

    column: Column  # the model's name, label, kind, levels and words
    role: Role
    row: MappingRow  # the user's or the proposed one; empty if the column is taken as it is
    check: str | None  # what to check, if the row is only proposed
    doubts: tuple[Doubt, ...]  # why a run would stop; `confirm` takes f"{code}={column}"
    confirmed: tuple[Doubt, ...]
    development: Profile | None  # only for a column that is a predictor as it stands
    mistake: PosteriskError | None = None  # why the user's row cannot be used
    source: str | None = None  # the file's column, unless the row is an expression or unknown
    values: dict[str, FileValue] = field(default_factory=dict)  # the source's, if it has few
    conversions: tuple[Conversion, ...] = ()  # the known pairs of units that could apply
    here: Profile | None = None  # of all the rows, as they read through `row`


class Matching(NamedTuple):
    file_columns: dict[str, str | None]  # each one's label, by its name
    matches: tuple[ColumnMatch, ...]
    fault: str | None  # why the file could not be checked, if it could not


def match_columns(
    model: RiskModel, path: Path, options: Mapping[str, Any], *, with_outcome: bool
) -> Matching:
    """Propose a mapping, and give each column's distribution in development and in this file.

    `options` are those of `validate` or `score`. Their `mapping` may be a file, or rows such as
    `{"sex": {"from": "gender", "levels": {"M": "Male"}}}`, which both commands take too.
    Nothing is written. Of a file to score, which may be huge, only the first chunk is read.
    """
    given = validated(
        CohortOptions, {k: options[k] for k in CohortOptions.model_fields.keys() & options}
    )
    schema, reference = model.schema, of_model(model.with_blanks(options.get("blanks")))
    written = read_mapping(given.mapping)
    if with_outcome:
        table = table_for(path, schema, given, given.outcome, columns_named(written))
    else:
        table = _first_chunk(path, schema, given, written)
    file = file_reader(table, schema, given)
    mapper = Mapper(file, schema, {}, {}, given.missing, is_batch=not with_outcome)
    rows, mistakes = _usable(mapper, written)
    rows = rows if with_outcome else rows_for_scoring(rows, schema)
    try:
        proposal, fault = propose(table, reference, given, rows, with_outcome=with_outcome), None
    except PosteriskError as error:  # the rows are still shown, since one of them may repair it
        proposal, fault = Proposal(rows, mapper), error.message
    applied = proposal.mapped.mapper.rows if proposal.mapped else proposal.mapper.rows
    profiles = {each.name: each for each in reference.profiles if each.name not in schema.derived}
    matches = []
    for column, role in _wanted(schema, with_outcome=with_outcome):
        name = column.name
        by_option = {"outcome": given.outcome, "time": given.time, "start": given.start}.get(role)
        row = proposal.rows.get(name) or applied.get(name) or row_of(by_option or "")
        match = ColumnMatch(
            column=column,
            role=role,
            row=row,
            check=proposal.marks.get(name),
            doubts=tuple(each for each in proposal.doubts if name in each.repairs),
            confirmed=tuple(each for each in proposal.confirmed if name in each.repairs),
            development=profiles.get(name),
        )
        if name in mistakes:
            match = replace(match, row=written[name], check=None, doubts=(), mistake=mistakes[name])
        with suppress(PosteriskError):  # the file has no such column, or the row is mistaken
            match = _with_source(match, mapper)
            match = replace(match, here=_distribution(match, mapper))
        matches.append(match)
    return Matching({cells.name: cells.label for cells in table.columns}, tuple(matches), fault)


def _first_chunk(path: Path, schema: Schema, options: CohortOptions, rows: Rows) -> Table:
    wanted = [*(column.name for column in schema.columns), *columns_named(rows)]
    table = next(read_chunks(path, options, wanted, schema.levels))
    if not len(table.rows):
        raise no_rows(table.source)
    return table


def _usable(mapper: Mapper, written: Rows) -> tuple[Rows, dict[str, PosteriskError]]:
    """Try each row alone, so that a mistake in one does not hide the others."""
    rows: Rows = {}
    mistakes = {}
    for name, row in written.items():
        try:
            checked = checked_rows({name: row}, mapper.schema)
            replace(mapper, rows=checked).table(mapper.file.table)
            rows |= checked
        except PosteriskError as error:
            mistakes[name] = error
    return rows, mistakes


def _wanted(schema: Schema, *, with_outcome: bool) -> list[tuple[Column, Role]]:
    wanted: list[tuple[Column, Role]] = []
    if with_outcome:
        wanted.append((schema.outcome.rules.changed(name=schema.outcome.name), "outcome"))
        if frame := schema.outcome.follow_up:
            wanted.append((Column(name=frame.time, kind="number", unit=frame.unit), "time"))
    is_needed = with_outcome or schema.has_visits
    if is_needed and (start := schema.start) and all(c.name != start.name for c in schema.columns):
        wanted.append((start, "start"))
    wanted += [(column, "predictor") for column in schema.columns]
    if schema.id and not with_outcome:
        wanted.append((Column(name=schema.id, kind="category"), "id"))
    return wanted


def _with_source(match: ColumnMatch, mapper: Mapper) -> ColumnMatch:
    """Add what the row's `from` gives: its column, its values, and the units that it may be in."""
    column, row = match.column, match.row
    if row.is_unknown:
        return match
    mapper = replace(mapper, rows={column.name: row_of(row.source)})
    plain, used = mapper.plain_source(column.name), mapper.columns_for(column.name)
    conversions = []
    if match.role == "time" and mapper.file.infer(mapper.source_of(column.name)) == LeftOut.DATES:
        column = column.changed(dates="year", unit=None)  # it takes no factor
    elif match.role == "time":
        conversions = time_conversions(None, column.unit) if column.unit else []
    elif column.kind == "number" and len(used) == 1:
        conversions = known_conversions(replace(mapper, rows={column.name: row_of(*used)}), column)
    has_values = match.role in ("predictor", "outcome") and not column.dates
    return replace(
        match,
        column=column,
        source=plain.name if plain else None,
        values=_values(mapper, column, row) if has_values else {},
        conversions=tuple(conversions),
    )


def _values(mapper: Mapper, column: Column, row: MappingRow) -> dict[str, FileValue]:
    cells = column.form_of(mapper.source_of(column.name))
    tally, labels = mapper.file.table.tally(cells), cells.labels_by_key()
    if len(tally.counts) > _MAX_VALUES[column.kind]:
        return {}
    counts = Counter[str]()
    for text, rows in zip(map(tidy, tally.texts()), tally.counts.tolist(), strict=True):
        counts[text] += rows
    targets = {key(theirs): ours for theirs, ours in row.levels.items()}
    rules, values = column.changed(missing=(*column.missing, *cells.missing)), {}
    for text in sorted(filter(None, counts), key=natural_order):
        label = labels.get(key(text), text)
        target = row.levels.get(text, targets.get(key(text), targets.get(key(label))))
        values[text] = FileValue(label, counts[text], target, _reading(rules, label))
    return values


def _reading(column: Column, text: str) -> str | None:
    value, kind = read_cell(column, text, Marks())
    if kind == CellKind.MISSING:
        return ""
    if column.levels:
        return column.levels[int(value)] if value >= 0 else None
    return spell(value) if kind < CellKind.UNREADABLE else None


def _distribution(match: ColumnMatch, mapper: Mapper) -> Profile | None:
    column, row, file = match.column, match.row, mapper.file
    if row.is_unknown or match.role == "id" or column.dates or UNDECIDED in row.levels.values():
        return None
    cells = replace(mapper, rows={column.name: row}).table(file.table).find(column.name)
    coded = file.infer(cells, "number") if match.role == "time" else file.apply(column, cells)
    return profile_of(column.as_predictor(), coded.values) if isinstance(coded, Coded) else None
