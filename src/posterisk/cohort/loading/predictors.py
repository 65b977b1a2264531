"""Type every candidate predictor of a development cohort, and write the decisions out."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, final

from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.redcap import is_bookkeeping
from posterisk.cohort.loading.findings import ColumnFindings, formula_findings, left_out_findings
from posterisk.cohort.loading.reader import Reader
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

    def predictors(self, sums: dict[str, tuple[str, ...]]) -> tuple[Predictor, ...]:
        """A sum takes the place of its parts."""
        predictors: dict[str, Predictor] = {}
        for column in self.columns:
            totals = [name for name, parts in sums.items() if column.name in parts]
            made = [Predictor(name=name, kind="number") for name in totals]
            predictors |= {p.name: p for p in made or [column.as_predictor()]}
        return tuple(predictors.values())


def type_columns(reader: Reader) -> TypedColumns:
    """Type each column that has no other role, or say why it is left out."""
    options, notes = reader.options, ColumnFindings(reader)
    parts = {part for names in options.sum.values() for part in names}
    stated = {*options.categorical, *options.numeric, *options.exact, *options.merge}
    columns, values, left_out, doubtful = [], {}, {}, []
    found = candidates(reader)
    for cells in found:
        coded: Coded | str
        if cells.name in parts:
            coded = reader.require(cells.name, "part of a sum", "number")
        elif cells.name in options.left_out and cells.name not in stated:
            coded = options.left_out[cells.name]
        elif cells.name not in stated and is_bookkeeping(reader.table, cells):
            coded = LeftOut.REDCAP
        else:
            coded = reader.infer(cells)
        if isinstance(coded, str):
            left_out[cells.name] = str(coded)
            continue
        if coded.count(CellKind.UNREADABLE):
            doubtful.append(cells.name)
            if cells.name in (*parts, *options.numeric) and not coded.count(CellKind.VALUE):
                message = "column {!r} holds no numbers. Take it out of {numeric} and {sum}."
                raise reader.table.refusal(phrase(message, cells.name))
        notes.add(coded)
        columns.append(coded.column)
        values[cells.name] = coded.values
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
    )
    return TypedColumns(tuple(columns), values, left_out, findings, decisions)


def candidates(reader: Reader) -> list[Cells]:
    """The columns that have no other role."""
    options = reader.options
    parts = {part for names in options.sum.values() for part in names}
    roles = {options.outcome, options.time, options.id, options.site, *options.design_columns}
    set_aside = {*roles, options.date, *options.drop} - parts
    found = [
        cells
        for cells in reader.table.columns
        if cells.name not in set_aside
        and not (cells.unnamed and not "".join(reader.table.tally(cells).texts()).strip())
    ]
    # With labels, REDCap calls the status of every form "Complete?".
    uses = Counter(cells.name for cells in found if not is_bookkeeping(reader.table, cells))
    if repeated := [name for name, count in uses.items() if count > 1]:
        raise repeated_names(reader.table.source, repeated)
    return found
