"""Infer the type of each candidate predictor, and record the decisions for the written plan."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, final

from posterisk.cohort.columns.bookkeeping import bookkeeping
from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.expressions import Expression
from posterisk.cohort.expressions.evaluation import Bound
from posterisk.cohort.loading.derivation import refuse_faults
from posterisk.cohort.loading.derived_predictors import derived_predictors, read_sources
from posterisk.cohort.loading.findings import (
    ColumnFindings,
    formula_findings,
    left_out_findings,
)
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.predictor_rules import PredictorRules
from posterisk.cohort.schema import Column, Predictor
from posterisk.core.errors import PosteriskError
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
    predictors: tuple[Predictor, ...]  # a derived one takes the position of its first column
    derived: dict[str, Expression]
    left_out: dict[str, str]
    findings: tuple[Finding, ...]
    decisions: dict[str, Any]


def type_columns(reader: Reader) -> TypedColumns:
    """Type each candidate, or say why it is left out."""
    options, notes = reader.options, ColumnFindings(reader)
    derived = derived_predictors(options)
    stated = {*options.categorical, *options.numeric, *options.exact, *options.merge}
    columns, values, left_out, doubtful = [], {}, {}, []
    found, sources = candidates(reader), read_sources(reader, derived)
    for cells in found:
        coded: Coded | str
        if cells.name in sources:
            coded = sources[cells.name]
        elif cells.name in reader.identifiers:
            coded = LeftOut.IDENTIFIER
        elif cells.name in options.chosen:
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
            if cells.name in options.numeric and not coded.count(CellKind.VALUE):
                message = "column {!r} holds no numbers. Take it out of {numeric}."
                raise reader.table.refusal(phrase(message, cells.name))
        notes.add(coded)
        columns.append(coded.column)
        values[cells.name] = coded.values
    predictors = _predictors(reader, columns, values, derived)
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
    return TypedColumns(tuple(columns), values, predictors, derived, left_out, findings, decisions)


def _predictors(
    reader: Reader,
    columns: Sequence[Column],
    values: Mapping[str, Floats],
    derived: Mapping[str, Expression],
) -> tuple[Predictor, ...]:
    rules, predictors = PredictorRules(reader.options), dict[str, Predictor]()
    for column in columns:
        if rules.predicts(column.name) and not column.dates:
            predictors[column.name] = column.as_predictor()
        for name, expression in derived.items():
            if column.name in expression.columns and name not in predictors:
                bound = Bound(expression, columns)
                if bound.kind == "date":
                    message = "{!r} is a date, so it cannot be a predictor. Use it in days(from, "
                    message += "to) or years(from, to), or {drop:use}."
                    raise PosteriskError(phrase(message, name, drop=[name]))
                result = bound.evaluate(values, len(reader.table.rows))
                refuse_faults(reader.table, name, expression, result.faults())
                predictors[name] = bound.predictor(name, result)
                if bound.kind == "text" and not predictors[name].levels:
                    message = "{!r} is blank in every row. Change {derive}."
                    raise reader.table.refusal(phrase(message, name))
    return tuple(predictors.values())


def candidates(reader: Reader) -> list[Cells]:
    """The columns that are to be predictors, or parts of one."""
    rules = PredictorRules(reader.options)
    parts = rules.sources_of(filter(rules.predicts, reader.options.derive))
    found = [
        cells
        for cells in reader.table.columns
        if (cells.name in parts or rules.predicts(cells.name))
        and not cells.derived
        and not (cells.unnamed and not "".join(reader.table.tally(cells).texts()).strip())
    ]
    # With labels, REDCap calls the status of every form "Complete?".
    uses = Counter(cells.name for cells in found if not bookkeeping(reader.table, cells))
    if repeated := [name for name, count in uses.items() if count > 1]:
        raise repeated_names(reader.table.source, repeated)
    return found
