"""Turn another file's columns into the model's, before any cell is read by the model's rules."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np
import pyarrow as pa

from posterisk.cohort.columns.coding import CellKind, read_cell
from posterisk.cohort.dictionary.reading import Dictionary
from posterisk.cohort.expressions import Expression
from posterisk.cohort.loading.reader import Reader, open_reader
from posterisk.cohort.loading.roles import identifier_refusal
from posterisk.cohort.loading.rows.groups import rank_patients, read_ids
from posterisk.cohort.mapping.rows import (
    UNDECIDED,
    MappedColumn,
    MappingRow,
    MappingUsed,
    Origin,
    Rows,
    row_of,
)
from posterisk.cohort.mapping.sources import computed, source_in
from posterisk.cohort.options import EVERY_COLUMN, CohortOptions
from posterisk.cohort.schema import Column, Schema
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option
from posterisk.core.wording import quoted, suggest
from posterisk.tables.cells import is_missing_word, key, tidy
from posterisk.tables.numerals import Marks, parse
from posterisk.tables.table import Cells, Table, matching

# Not a blank, which an outcome may read as no event.
_MISSING = "NA"


def rules_of(schema: Schema) -> dict[str, Column | None]:
    """Every column that a model reads, with its rules for the cells if it has any."""
    outcome = schema.outcome
    roles = (schema.id, schema.site, outcome.follow_up and outcome.follow_up.time)
    return {
        **dict.fromkeys(name for name in (*roles, *schema.design.values()) if name),
        **{
            c.column.name: c.column
            for c in schema.eligibility
            if c.column.name not in schema.derived
        },
        **{column.name: column for each in schema.definitions.values() for column in each.columns},
        **({schema.start.name: schema.start} if schema.start else {}),
        outcome.name: outcome.rules,
        **{column.name: column for column in schema.columns},
    }


def checked_rows(rows: Rows, schema: Schema, also: Sequence[str] = ()) -> Rows:
    """Spell the rows' names as the model does, and refuse a row that cannot be right.

    `also` names further columns that a row may give.
    """
    rules = dict.fromkeys(also) | rules_of(schema)
    names, checked = list(rules), {}
    for given, row in rows.items():
        found = matching(given, names)
        if not found:
            raise _no_such_column(given, schema, names)
        if (name := names[found[0]]) in checked:
            raise PosteriskError(f"The mapping has two rows for {name!r}. Keep one.")
        if row.is_unknown and (row.levels or all(c.name != name for c in schema.columns)):
            why = "so it has no levels" if row.levels else "which only a predictor can be"
            raise PosteriskError(f"The mapping says that {name!r} is unknown, {why}. Correct it.")
        _refuse_wrong_levels(name, row, rules[name], schema)
        checked[name] = row
    return checked


def _no_such_column(name: str, schema: Schema, names: Iterable[str]) -> PosteriskError:
    if derived := [p for p in schema.predictors if p.name == name]:
        return PosteriskError(
            f"The mapping has a row for {name!r}, which the model works out from "
            f"{quoted(schema.sources(derived[0]))}. Map those columns instead."
        )
    return PosteriskError(
        f"The mapping has a row for {name!r}, which the model does not read. 'name' is the "
        f"model's column, and 'from' is the file's. {suggest(name, names)}"
    )


def _refuse_wrong_levels(name: str, row: MappingRow, rules: Column | None, schema: Schema) -> None:
    for criterion in schema.eligibility:
        if criterion.column.name == name and criterion.column.levels:
            # The model may not know the level of the patients whom it left out. Once each eligible
            # level is mapped, another word is no misspelling of one.
            rules = criterion.column
            eligible = {rules.levels[int(code)] for code in criterion.rule.among}
            if eligible and eligible <= set(row.levels.values()):
                return
    for theirs, ours in row.levels.items():
        if rules is None or (name, ours) == (schema.outcome.name, schema.outcome.non_event):
            continue
        kind = read_cell(rules, ours, Marks())[1]
        if kind >= CellKind.UNREADABLE or (ours == UNDECIDED and kind != CellKind.VALUE):
            wanted = f"one of {quoted(rules.levels, 12)}" if rules.levels else "a number"
            raise PosteriskError(
                f"The mapping turns {theirs!r} into {ours!r}, which is not a value of {name!r}. "
                f"After each = write {wanted}, or nothing for a missing value."
            )


def unrecorded_in(schema: Schema, rows: Rows) -> tuple[str, ...]:
    """The predictors that are, or are derived from, a column that was never recorded."""
    unknown = {name for name, row in rows.items() if row.is_unknown}
    return tuple(each.name for each in schema.predictors if unknown & {*schema.sources(each)})


def file_reader(table: Table, schema: Schema, options: CohortOptions) -> Reader:
    """Read the file under its own names, with its dictionary and its codes for missing."""
    missing = {n: codes for n, codes in options.missing.items() if table.matches(n)}
    missing[EVERY_COLUMN] = options.missing.get(EVERY_COLUMN, ())
    own = CohortOptions(decimal=options.decimal, dictionary=options.dictionary, missing=missing)
    reader = open_reader(table, own)
    return replace(reader, notation=replace(reader.notation, usual=schema.decimal))


def _named_by_dictionary(file: Reader, rules: Column, row: MappingRow) -> dict[str, str]:
    """Translate a file's words into the model's codes, or its codes into the model's words."""
    if not (file.words and (row.source or file.table.matches(rules.name))):
        return {}
    cells = (
        None if row.is_unknown or row.levels else source_in(file.table, row.source or rules.name)
    )
    if not isinstance(cells, Cells) or cells.name not in file.words:
        return {}

    def value(text: str) -> float | None:
        found, kind = read_cell(rules, text, Marks())
        return found if kind == CellKind.VALUE else None

    levels = {}
    for code, name in file.words[cells.name].levels.items():
        if key(name).isdigit() or (parse(name, Marks()) and rules.key(name) not in rules.known):
            continue  # a name such as "<5" or "2" would be taken for a value
        if value(name) is not None and value(code) != value(name):
            levels[code] = name
        elif read_cell(rules, name, Marks())[1] >= CellKind.UNREADABLE and value(code) is not None:
            levels[name] = code
    held = set(map(key, file.table.tally(cells).texts())) - set(map(key, cells.missing))
    return {theirs: ours for theirs, ours in levels.items() if key(theirs) in held}


@final
@dataclass(frozen=True)
class Mapper:
    """A file, and the rows that turn its columns into the model's."""

    file: Reader
    schema: Schema
    rows: Rows
    origins: Mapping[str, Origin]  # of the rows that the user did not write
    missing: Mapping[str, tuple[str, ...]]  # the user's codes, by either name of a column
    is_batch: bool = False  # the file is a few patients to score, or a later part of them

    @classmethod
    def of(
        cls, file: Reader, schema: Schema, rows: Rows, options: CohortOptions, *, with_outcome: bool
    ) -> "Mapper":
        """Add the rows that the dictionary's level names give."""
        rows, origins = dict(rows), dict[str, Origin]()
        outcome = schema.outcome
        is_as_saved = with_outcome and not options.event and options.outcome in (None, outcome.name)
        for rules in (*schema.columns, *[outcome.rules.changed(name=outcome.name)] * is_as_saved):
            name, row = rules.name, rows.get(rules.name, row_of())
            if levels := _named_by_dictionary(file, rules, row):
                origins |= {} if name in rows else {name: "dictionary"}
                rows[name] = row_of(row.source, levels)
        return cls(file, schema, rows, origins, options.missing)

    def table(self, original: Table) -> Table:
        """The file's table, with the model's columns in place of any of the same name."""
        own = rules_of(self.schema)
        replaced = {
            cells.name
            for name in self.rows
            for cells in original.matches(name)
            if cells.name == name or cells.name not in own
        }
        kept = (cells for cells in original.columns if cells.name not in replaced)
        return replace(original, columns=(*kept, *map(self._column, self.rows)))

    def plain_source(self, name: str) -> Cells | None:
        """The file's column that one of the model's comes from, unless it is computed."""
        row = self.rows.get(name, row_of())
        if row.is_unknown or not (row.source or self.file.table.matches(name)):
            return None
        source = source_in(self.file.table, row.source or name)
        return source if isinstance(source, Cells) else None

    def columns_for(self, name: str) -> tuple[str, ...]:
        """The names of the file's columns that a row reads."""
        source = source_in(self.file.table, self.rows[name].source or name)
        return source.columns if isinstance(source, Expression) else (source.name,)

    def converts(self, name: str) -> bool:
        """Whether the column's values change, and not only its name."""
        return name in self.rows and bool(self.rows[name].levels or not self.plain_source(name))

    def _column(self, name: str) -> Cells:
        row, rules = self.rows[name], rules_of(self.schema).get(name)
        if row.is_unknown:
            return Cells(name, pa.chunked_array([pa.nulls(len(self.file.table.lines), "string")]))
        cells = self.source_of(name)
        if rules and row.levels:
            cells = rules.form_of(cells)
        return replace(_recoded(cells, row.levels) if row.levels else cells, name=name)

    def source_of(self, name: str) -> Cells:
        """The cells that a row's `from` gives, before its levels are applied."""
        row, rules, used = self.rows[name], rules_of(self.schema).get(name), self.columns_for(name)
        table = replace(self.file.table, keep=None)
        source = source_in(table, row.source or name)
        # The time between two dates, such as an age, reveals neither.
        hidden = set(used) - (source.dates if isinstance(source, Expression) else set())
        hidden &= set(self.file.identifiers)
        if hidden and name != self.schema.id and not (rules and rules.dates):
            raise identifier_refusal(min(hidden), Option("mapping"), "Use another column.")
        if len(used) == 1 and self.converts(name):
            # A code such as 999 must be recognised before it is multiplied or recoded.
            codes = [
                code for n, each in self.missing.items() if matching(n, [name]) for code in each
            ]
            if rules and not row.levels and matching(name, used):
                codes += rules.missing
            columns = (
                replace(cells, missing=(*cells.missing, *codes)) if cells.name in used else cells
                for cells in table.columns
            )
            table = replace(table, columns=tuple(columns))
        if isinstance(source, Cells):
            return table.find(source.name)
        half = {"below_limit": "half"} if rules and rules.below_limit < 1 else {}
        file = replace(self.file, table=table, options=self.file.options.model_copy(update=half))
        return computed(file, name, source, is_batch=self.is_batch)

    def used(self, mapped: Table) -> MappingUsed:
        """The record for the results. `mapped` is the table that this made."""
        unrecorded = unrecorded_in(self.schema, self.rows)
        return MappingUsed(columns=tuple(self._described(mapped)), unrecorded=unrecorded)

    def _described(self, mapped: Table) -> Iterator[MappedColumn]:
        for name, row in self.rows.items():
            levels, has_rare = {}, False
            if row.levels:
                common, rare = labels_of(mapped, self.source_of(name), self.schema.id)
                keys = {key(text) for pair in common.items() for text in pair}
                levels = {
                    theirs: ours for theirs, ours in row.levels.items() if key(theirs) in keys
                }
                has_rare = bool(set(map(key, rare)) & set(map(key, row.levels)))
            yield MappedColumn(
                name=name,
                source=None if row.is_unknown else row.source or name,
                levels=levels,
                has_rare_levels=has_rare,
                origin=self.origins.get(name, "mapping"),
            )

    def dictionary(self) -> Dictionary | None:
        """The dictionary, without its words for values that were converted into others."""
        dictionary = self.file.dictionary
        if dictionary is None:
            return None
        rows, names = dict(dictionary.rows), [cells.name for cells in self.file.table.columns]
        rows_for = dictionary.rows_for(names)
        for name, row in self.rows.items():
            source = self.plain_source(name)
            words = self.file.words.get(source.name) if source else None
            for cells in self.file.table.matches(name):
                rows = {n: each for n, each in rows.items() if n not in rows_for[cells.name]}
            if words and all(
                words.levels.get(ours) == theirs for theirs, ours in row.levels.items()
            ):
                rows[name] = words
        kept = replace(dictionary, rows=rows)
        return kept if any(kept.rows_for(list(rules_of(self.schema))).values()) else None


def labels_of(table: Table, cells: Cells, id_name: str | None) -> tuple[dict[str, str], list[str]]:
    """A column's common values, each with its value label or itself, and then its rare ones."""
    tally, labels = table.tally(cells), cells.labels_by_key()
    patients = tally.counts
    if id_name and len(ids := table.matches(id_name)) == 1:
        patient = rank_patients(read_ids(table.tally(ids[0])))
        pairs = np.unique(patient * len(patients) + tally.index)
        patients = np.bincount(pairs % len(patients), minlength=len(patients))
    common, rare = {}, []
    for text, count in zip(map(tidy, tally.texts()), patients.tolist(), strict=True):
        if count >= PRIVACY_FLOOR:
            common[text] = labels.get(key(text), text)
        else:
            rare.append(text)
    return common, rare


def _recoded(cells: Cells, levels: Mapping[str, str]) -> Cells:
    """Replace each listed value or value label at once, so that two codes can be exchanged."""
    encoded = cells.data.combine_chunks().dictionary_encode(null_encoding="encode")
    labels, by_key = cells.labels_by_key(), {key(theirs): ours for theirs, ours in levels.items()}
    rules = Column(
        name=cells.name,
        kind="category",
        missing=cells.missing_codes("category"),
        missing_ranges=cells.missing_ranges,
    )

    def recoded(text: str) -> str:
        label = labels.get(key(text), text)
        for ours in (levels.get(text), by_key.get(key(text)), by_key.get(key(label))):
            if ours is not None:
                return "" if ours == "(blank)" else ours or _MISSING
        is_code = read_cell(rules, text, Marks())[1] == CellKind.MISSING
        return _MISSING if is_code and not is_missing_word(text) else label

    texts = [recoded(tidy(text or "")) for text in encoded.dictionary.cast("string").to_pylist()]
    data = pa.chunked_array([pa.array(texts, "string").take(encoded.indices)])
    return Cells(
        cells.name, data, cells.label, native=cells.native, uncalculated=cells.uncalculated
    )
