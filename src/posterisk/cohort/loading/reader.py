"""Read a table's columns, by a saved model's rules or else by rules inferred from the cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import final

import numpy as np

from posterisk.cohort.columns.coding import CellKind, Coded, code_column
from posterisk.cohort.columns.inference import LeftOut, infer_column
from posterisk.cohort.dictionary.reading import Dictionary, read_dictionary
from posterisk.cohort.loading.derivation import with_derived_cells, with_derived_names
from posterisk.cohort.loading.derived_columns import DerivedColumn
from posterisk.cohort.loading.roles import refuse_conflicts, refuse_shown_identifiers, spelt_as_in
from posterisk.cohort.loading.visits import Starts, with_elapsed_name, with_visits
from posterisk.cohort.options import EVERY_COLUMN, CohortOptions
from posterisk.cohort.schema import Column, Predictor, Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.cohort.words import ColumnWords
from posterisk.core.phrases import Option, phrase
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import quoted
from posterisk.tables.cells import key, spell
from posterisk.tables.numerals import Notation, shown_mark
from posterisk.tables.sources import Source, read_table
from posterisk.tables.table import Cells, Kind, Table, Tally, matching

MAX_NUMBER = 1e100  # the squares of a cohort's numbers must add up without overflow


@final
@dataclass(frozen=True)
class Reader:
    table: Table
    options: CohortOptions  # with names spelt as in the table
    notation: Notation
    schema: Schema | None = None
    dictionary: Dictionary | None = None
    # What the dictionary says of this table's columns, by their names.
    words: Mapping[str, ColumnWords] = field(default_factory=dict)
    identifiers: tuple[str, ...] = ()
    dictionary_codes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for missing
    derived: Mapping[str, DerivedColumn] = field(default_factory=dict)
    starts: Starts | None = None

    def where(self, keep: Bools) -> "Reader":
        return replace(self, table=self.table.where(keep))

    def tally(self, name: str) -> Tally:
        return self.table.tally(self.table.find(name))

    def infer(self, cells: Cells, kind: Kind | None = None) -> Coded | LeftOut:
        """Infer a column's rules and read it, or say why it is left out."""
        as_number = cells.shown_as == "date" and cells.name in self.options.numeric
        tally = self.table.tally(cells.as_stored() if as_number else cells)
        column = infer_column(tally, self.options, self.notation, kind)
        return column if isinstance(column, LeftOut) else self._code(column, tally)

    def require(self, name: str, role: str, kind: Kind | None = None) -> Coded:
        """Read a column that is needed, and raise if it would be left out."""
        coded = self.infer(self.table.find(name), kind)
        if isinstance(coded, LeftOut):
            message = f"column {name!r} cannot serve as {role} ({coded}). Name another column."
            raise self.table.refusal(message)
        return coded

    def apply(self, column: Column, cells: Cells) -> Coded:
        """Read a column by saved rules."""
        return self._code(column, self.table.tally(column.form_of(cells)))

    def refuse_enormous(self, name: str, values: Floats) -> None:
        """Stop at a number that no statistic could be computed from."""
        enormous = np.abs(values) > MAX_NUMBER
        if enormous.any():
            row = int(enormous.argmax())
            cell = spell(values[row])
            message = "{} in {!r} is too large to be a measurement. Correct it, or {missing:use}."
            raise self.table.refusal(phrase(message, cell, name, missing={name: [cell]}), row)

    def _code(self, column: Column, tally: Tally) -> Coded:
        coded = code_column(column, tally, self.notation)
        if examples := coded.spellings(CellKind.AMBIGUOUS):
            message = (
                "{} in column {!r} is ambiguous, since its mark may be a decimal mark or a "
                "thousands separator. Give the file's decimal mark with {} or {}"
            )
            marks = (Option("decimal", mark) for mark in ".,")
            text = phrase(message, quoted(examples[:1]), column.name, *marks)
            raise self.table.refusal(text, coded.first(CellKind.AMBIGUOUS))
        return coded

    def variable(self, name: str, role: str) -> tuple[Predictor, Floats]:
        """Read a column for a role such as a subgroup or a condition."""
        saved = self.schema.columns if self.schema else ()
        cells = self.table.find(name)
        for column in saved:
            if any(found is cells for found in self.table.matches(column.name)):
                known = self.apply(column, cells)
                if not known.rows(CellKind.UNSEEN).any():
                    return column.as_predictor(), known.values
        inferred = self.require(name, role)
        return inferred.column.as_predictor(), inferred.values


def open_source(source: Source, options: CohortOptions, wanted: Sequence[str] = ()) -> Reader:
    """Open a file that has the options' columns and the `wanted` ones, which are risks."""
    names = [options.outcome, options.time, options.start, options.id, options.site, *wanted]
    names += [name for expression in options.derive.values() for name in expression.columns]
    named = [name for name in names if name and not matching(name, list(options.derive))]
    return open_reader(read_table(source, options, named), options, risks=wanted)


def open_reader(
    table: Table, options: CohortOptions, schema: Schema | None = None, *, risks: Sequence[str] = ()
) -> Reader:
    """Make a reader of every row, with the user's missing codes and the derived columns.

    `risks` are for one visit each, so they are never carried forward.
    """
    table = with_elapsed_name(with_derived_names(table, options, schema), options)
    options = spelt_as_in(table, options)
    refuse_conflicts(options)
    columns = []
    for cells in table.columns:
        given = options.missing.get(cells.name, ())
        if not (cells.derived or cells.name in (options.id, ELAPSED)):
            given += options.missing.get(EVERY_COLUMN, ())
        columns.append(replace(cells, missing=given + cells.missing))
    mark = shown_mark(cells for cells in columns if cells.name != options.id)
    notation = Notation(options.decimal, mark, schema.decimal if schema else ".")
    reader = Reader(replace(table, columns=tuple(columns)), options, notation, schema)
    if options.dictionary:
        reader = _with_dictionary(reader, Path(options.dictionary))
    as_recorded = [cells.name for name in risks for cells in table.matches(name)]
    return with_derived_cells(with_visits(reader, as_recorded))


def _with_dictionary(reader: Reader, path: Path) -> Reader:
    table, options, dictionary = reader.table, reader.options, read_dictionary(path.expanduser())
    rows = dictionary.rows_for([cells.name for cells in table.columns])
    # If two rows could describe a column, a mark on either counts.
    marked = {name for name in rows if dictionary.identifiers.intersection(rows[name])}
    # REDCap's script for R adds a copy of each field with its labels.
    marked |= {f"{name}.factor" for name in (*marked, *dictionary.identifiers)}
    identifiers = tuple(name for name in rows if name in marked)
    site = reader.schema and reader.schema.site
    if site and options.site in identifiers and matching(site, [options.site or ""]):
        options = options.model_copy(update={"site": None})  # it was only the model's default
    refuse_shown_identifiers(table, identifiers, options, reader.schema)
    row_of = {name: found[0] for name, found in rows.items() if len(found) == 1}
    codes, columns = {}, []
    for cells in table.columns:
        listed = dictionary.missing[row_of[cells.name]] if cells.name in row_of else ()
        held = set(map(key, table.tally(cells).texts())) if listed and not cells.derived else set()
        if used := tuple(code for code in listed if key(code) in held):
            codes[cells.name] = used
        columns.append(replace(cells, missing=cells.missing + used))
    return replace(
        reader,
        table=replace(table, columns=tuple(columns)),
        options=options,
        dictionary=dictionary,
        words={name: dictionary.rows[row] for name, row in row_of.items()},
        identifiers=identifiers,
        dictionary_codes=codes,
    )
