"""Infer the type of each candidate predictor, and record the decisions for the written plan."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, final

from posterisk.cohort.columns.bookkeeping import bookkeeping
from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.formulas import Formula
from posterisk.cohort.loading.findings import (
    ColumnFindings,
    formula_findings,
    left_out_findings,
    note,
)
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Column, Predictor
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.tables.table import Cells, repeated_names


@final
@dataclass(frozen=True)
class TypedColumns:
    """The columns that can be predictors or parts of one, in the file's order."""

    columns: tuple[Column, ...]
    values: dict[str, Floats]
    left_out: dict[str, str]
    findings: tuple[Finding, ...]
    decisions: dict[str, Any]

    def predictors(self, options: CohortOptions) -> tuple[Predictor, ...]:
        """List the predictors. A derived one takes the position of its first source column."""
        predictors: dict[str, Predictor] = {}
        for column in self.columns:
            made = [name for name, each in options.derive.items() if column.name in each.columns]
            found = [column.as_predictor(), *(Predictor(name=n, kind="number") for n in made)]
            predictors |= {each.name: each for each in found if options.predicts(each.name)}
        return tuple(predictors.values())


def type_columns(reader: Reader) -> TypedColumns:
    """Type each candidate, or say why it is left out."""
    options, notes = reader.options, ColumnFindings(reader)
    parts, formulas = options.parts, _used_formulas(options)
    stated = {*options.categorical, *options.numeric, *options.exact, *options.merge}
    columns, values, left_out, doubtful = [], {}, {}, []
    found = candidates(reader)
    for cells in found:
        coded: Coded | str
        if cells.name in parts:
            coded = reader.part(cells.name)
        elif cells.name in reader.identifiers:
            coded = LeftOut.IDENTIFIER
        elif cells.name in (*options.predictor, *options.added):
            coded = reader.require(cells.name, "a predictor")
        elif cells.name in options.left_out and cells.name not in stated:
            coded = options.left_out[cells.name]
        elif cells.name in stated:
            coded = reader.infer(cells)
        else:
            coded = bookkeeping(reader.table, cells) or reader.infer(cells)
        if isinstance(coded, str):
            left_out[cells.name] = str(coded)
            continue
        if coded.count(CellKind.UNREADABLE):
            doubtful.append(cells.name)
            if cells.name in (*parts, *options.numeric) and not coded.count(CellKind.VALUE):
                message = "column {!r} holds no numbers. Take it out of {numeric} or its formula."
                raise reader.table.refusal(phrase(message, cells.name))
        notes.add(coded)
        columns.append(coded.column)
        values[cells.name] = coded.values
    for name, formula in formulas.items():
        reader.refuse_undefined(name, formula, values)
    categories = [column.name for column in columns if column.kind == "category"]
    decisions = {
        "categorical": tuple(dict.fromkeys((*options.categorical, *categories))),
        "numeric": tuple(dict.fromkeys((*options.numeric, *doubtful))),
        "left_out": left_out,
        "missing": options.missing | {c.name: c.missing for c in columns if c.missing},
    }
    findings = (
        *formula_findings(reader.table, found),
        *left_out_findings(left_out),
        *notes.findings(),
        *_derived_findings(options),
    )
    return TypedColumns(tuple(columns), values, left_out, findings, decisions)


def _used_formulas(options: CohortOptions) -> dict[str, Formula]:
    return {name: each for name, each in options.derive.items() if options.predicts(name)}


def _derived_findings(options: CohortOptions) -> Iterator[Finding]:
    for name, formula in options.derive.items():
        message = phrase("{!r} is {}.", name, formula.words)
        if not options.predicts(name):
            message = phrase("{} It is not among the predictors.", message)
        elif not (formula.takes_dates or all(map(options.predicts, formula.columns))):
            message = phrase("{} It replaces its columns, unless {predictor} names them.", message)
        yield note("derived", message, [name])


def candidates(reader: Reader) -> list[Cells]:
    """The columns that are to be predictors, or parts of one."""
    options = reader.options
    parts = {part for each in _used_formulas(options).values() for part in each.columns}
    found = [
        cells
        for cells in reader.table.columns
        if (cells.name in parts or options.predicts(cells.name))
        and not (cells.unnamed and not "".join(reader.table.tally(cells).texts()).strip())
    ]
    # With labels, REDCap calls the status of every form "Complete?".
    uses = Counter(cells.name for cells in found if not bookkeeping(reader.table, cells))
    if repeated := [name for name, count in uses.items() if count > 1]:
        raise repeated_names(reader.table.source, repeated)
    return found
