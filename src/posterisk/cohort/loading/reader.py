"""Read a table's columns by name, with saved rules where there are any and inferred ones if not."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.cohort.columns.coding import Coded, Verdict, code_column
from posterisk.cohort.columns.inference import LeftOut, infer_column
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Column, Predictor, Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import quoted
from posterisk.tables.numerals import Notation
from posterisk.tables.table import Cells, Kind, Table, Tally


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
        return self.table.tally(self.table.find(name, "an option"))

    def infer(self, cells: Cells, kind: Kind | None = None) -> Coded | LeftOut:
        tally = self.table.tally(cells)
        column = infer_column(tally, self.options, self.notation, kind)
        return column if isinstance(column, LeftOut) else self.code(column, tally)

    def require(self, name: str, role: str, kind: Kind | None = None) -> Coded:
        """A column that cannot be left out."""
        coded = self.infer(self.table.find(name, role), kind)
        if isinstance(coded, LeftOut):
            raise PosteriskError(
                f"{self.table.source}: column {name!r} cannot serve as {role} ({coded}). "
                "Name another column."
            )
        return coded

    def code(self, column: Column, tally: Tally) -> Coded:
        coded = code_column(column, tally, self.notation)
        if examples := coded.spellings(Verdict.AMBIGUOUS):
            place = self.table.place(int(coded.rows(Verdict.AMBIGUOUS).argmax()))
            raise PosteriskError(
                f"{self.table.source}, {place}: {quoted(examples[:1])} in column {column.name!r} "
                "is ambiguous, since its mark may be a decimal mark or a thousands separator. "
                "Give the file's decimal mark with --decimal . or --decimal ,"
            )
        return coded

    def variable(self, name: str, role: str) -> tuple[Predictor, Floats]:
        """A column or a sum of columns, for making groups of rows."""
        saved = self.schema.columns if self.schema else ()
        parts = ((self.schema.sums if self.schema else {}) | self.options.sum).get(name)
        if parts:
            rules = {column.name: column for column in saved}
            coded = [
                self.code(rules[part], self.tally(part))
                if part in rules
                else self.require(part, role, "number")
                for part in parts
            ]
            total: Floats = np.sum([part.values for part in coded], axis=0)
            return Predictor(name=name, kind="number"), total
        cells = self.table.find(name, role)
        for column in saved:
            if any(found is cells for found in self.table.matches(column.name)):
                known = self.code(column, self.table.tally(cells))
                if not known.rows(Verdict.UNSEEN).any():
                    return column.as_predictor(), known.values
        inferred = self.require(name, role)
        return inferred.column.as_predictor(), inferred.values
