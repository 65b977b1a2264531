"""Read the columns that options name, by saved rules if there are any, or else inferred ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from posterisk.cohort.columns.coding import CellKind, Coded, code_column
from posterisk.cohort.columns.inference import LeftOut, infer_column
from posterisk.cohort.conditions import by_column
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Column, Predictor, Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import quoted
from posterisk.tables.cells import spell, tidy
from posterisk.tables.numerals import Notation, shown_mark
from posterisk.tables.sources import Source, read_table
from posterisk.tables.table import Cells, Kind, Table, Tally, matching

EVERY_COLUMN = "*"
LARGEST_NUMBER = 1e100  # the squares of a cohort's numbers must add up without overflow
_ROLES = ("outcome", "time", "date", "id", "site", "weight", "survey_strata", "survey_clusters")


@final
@dataclass(frozen=True)
class Reader:
    table: Table
    options: CohortOptions  # with names spelt as in the table
    notation: Notation
    schema: Schema | None = None

    def where(self, keep: Bools) -> "Reader":
        return replace(self, table=self.table.where(keep))

    def tally(self, name: str) -> Tally:
        return self.table.tally(self.table.find(name))

    def infer(self, cells: Cells, kind: Kind | None = None) -> Coded | LeftOut:
        """A column read by the rules that its cells suggest, or why it is left out."""
        as_number = cells.shown_as == "date" and cells.name in self.options.numeric
        tally = self.table.tally(cells.as_stored() if as_number else cells)
        column = infer_column(tally, self.options, self.notation, kind)
        return column if isinstance(column, LeftOut) else self._code(column, tally)

    def require(self, name: str, role: str, kind: Kind | None = None) -> Coded:
        """A column that cannot be left out."""
        coded = self.infer(self.table.find(name), kind)
        if isinstance(coded, LeftOut):
            message = f"column {name!r} cannot serve as {role} ({coded}). Name another column."
            raise self.table.refusal(message)
        return coded

    def apply(self, column: Column, cells: Cells) -> Coded:
        """A column read by saved rules."""
        return self._code(column, self.table.tally(column.form_of(cells)))

    def refuse_enormous(self, name: str, values: Floats) -> None:
        """Stop at a number that no statistic could be computed from."""
        if (enormous := np.abs(values) > LARGEST_NUMBER).any():
            row = int(enormous.argmax())
            cell = spell(values[row])
            message = "{} in {!r} is too large to be a measurement. Correct it, or use {missing}."
            raise self.table.refusal(phrase(message, cell, name, missing={name: [cell]}), row)

    def _code(self, column: Column, tally: Tally) -> Coded:
        coded = code_column(column, tally, self.notation)
        if examples := coded.spellings(CellKind.AMBIGUOUS):
            message = (
                "{} in column {!r} is ambiguous, since its mark may be a decimal mark or a "
                "thousands separator. Give the file's decimal mark with {} or {}"
            )
            marks = (Option("decimal", mark) for mark in ".,")
            said = phrase(message, quoted(examples[:1]), column.name, *marks)
            raise self.table.refusal(said, coded.first(CellKind.AMBIGUOUS))
        return coded

    def variable(self, name: str, role: str) -> tuple[Predictor, Floats]:
        """A column or a sum of columns, for making groups of rows."""
        saved = self.schema.columns if self.schema else ()
        parts = ((self.schema.sums if self.schema else {}) | self.options.sum).get(name)
        if parts:
            rules = {column.name: column for column in saved}
            coded = [
                self.apply(rules[part], self.table.find(part))
                if part in rules
                else self.require(part, role, "number")
                for part in parts
            ]
            total: Floats = np.sum([part.values for part in coded], axis=0)
            return Predictor(name=name, kind="number"), total
        cells = self.table.find(name)
        for column in saved:
            if any(found is cells for found in self.table.matches(column.name)):
                known = self.apply(column, cells)
                if not known.rows(CellKind.UNSEEN).any():
                    return column.as_predictor(), known.values
        inferred = self.require(name, role)
        return inferred.column.as_predictor(), inferred.values


def open_source(source: Source, options: CohortOptions, wanted: Sequence[str] = ()) -> Reader:
    """A reader of every row of a file that has the options' columns and the `wanted` ones."""
    named = [
        name for name in (options.outcome, options.time, options.id, options.site, *wanted) if name
    ]
    return open_reader(read_table(source, options, named), options)


def open_reader(table: Table, options: CohortOptions, schema: Schema | None = None) -> Reader:
    """A reader of every row, with the user's missing codes beside those that the file declares."""
    options = _spelt_as_in(table, options, list(schema.sums) if schema else [])
    _refuse_conflicts(table, options)
    columns = []
    for cells in table.columns:
        given = options.missing.get(cells.name, ())
        given += () if cells.name == options.id else options.missing.get(EVERY_COLUMN, ())
        columns.append(replace(cells, missing=given + cells.missing))
    mark = shown_mark(cells for cells in columns if cells.name != options.id)
    notation = Notation(options.decimal, mark, schema.decimal if schema else ".")
    return Reader(replace(table, columns=tuple(columns)), options, notation, schema)


def _spelt_as_in(table: Table, options: CohortOptions, saved_sums: list[str]) -> CohortOptions:
    sums = [*map(tidy, options.sum), *saved_sums]

    def spelt(name: str, key: str) -> str:
        if key in ("stratum", "subgroup", "subgroup_cuts") and (found := matching(name, sums)):
            return sums[found[0]]
        return table.find(name, Option("where" if key == "stratum" else key)).name

    def each(names: Sequence[str], key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(spelt(name, key) for name in names))

    given = vars(options)
    new: dict[str, Any] = {k: given[k] and spelt(given[k], k) for k in _ROLES}
    for key in ("categorical", "numeric", "exact", "subgroup"):
        new[key] = each(given[key], key)
    for key in ("merge", "subgroup_cuts"):
        new[key] = {spelt(name, key): value for name, value in given[key].items()}
    new["stratum"] = by_column([{spelt(n, "stratum"): kept} for n, kept in options.stratum.items()])
    missing = new["missing"] = {}
    for name, codes in options.missing.items():
        column = name if name == EVERY_COLUMN else spelt(name, "missing")
        missing[column] = missing.get(column, ()) + codes
    # Dropping a name drops every column that bears it, in any group.
    dropped = (
        table.matches(name)
        or [cells for cells in table.columns if cells.name_in_group == name]
        or [table.find(name, Option("drop"))]
        for name in options.drop
    )
    new["drop"] = tuple(dict.fromkeys(cells.name for found in dropped for cells in found))
    new["left_out"] = {c.name: why for n, why in options.left_out.items() for c in table.matches(n)}
    new["sum"] = {tidy(name): each(parts, "sum") for name, parts in options.sum.items()}
    return options.model_copy(update=new)


def _refuse_conflicts(table: Table, options: CohortOptions) -> None:
    parts = {part for names in options.sum.values() for part in names}
    categories = {*options.categorical, *options.exact, *options.merge}
    roles = [name for name in (options.outcome, options.time, options.id, options.site) if name]
    grouping = {*options.subgroup, *options.stratum}
    for names, conflict in (
        (
            {n for n in roles if roles.count(n) > 1},
            "is more than one of {outcome}, {time}, {id}, {site}",
        ),
        ({n for n in roles if n == options.weight}, "has another role, so it is no {weight}"),
        ({n for n in roles if n == options.date}, "has another role, so it is no {date}"),
        ({*options.numeric, *parts} & categories, "is both a number and a category"),
        (parts & set(roles), "is the outcome, time, id or site, so it cannot be summed"),
        (grouping & {options.outcome}, "is the outcome, so it cannot choose or group rows"),
        (
            {*options.subgroup, *options.subgroup_cuts} & {options.time},
            "is the follow-up time, so it cannot make subgroups",
        ),
        (
            {n for n, kept in options.stratum.items() if n == options.time and kept != (">0",)},
            "is the follow-up time, so the only condition on it is '>0'",
        ),
        (set(filter(table.matches, options.sum)), "is already a column, so it cannot name a sum"),
        ({name for name, summed in options.sum.items() if not summed}, "is a sum of no columns"),
    ):
        if names:
            message = "{!r} " + conflict + ". Change one of those options."
            raise PosteriskError(phrase(message, min(names)))
