"""Add the derived columns to a table that is being read, and stop at one that has no value.

Their names are added first, so that any option can name one. Their cells follow once the file's
missing codes and decimal mark are known.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from posterisk.cohort.columns.coding import CellKind
from posterisk.cohort.expressions import Expression
from posterisk.cohort.loading.derived_columns import DerivedColumn, derive_column, spelt_for
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.predictor_rules import PredictorRules
from posterisk.cohort.schema import Definition, Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Option, phrase
from posterisk.core.records import Bools
from posterisk.core.wording import counted, quoted
from posterisk.tables.cells import name_key
from posterisk.tables.table import Cells, Table, matching

if TYPE_CHECKING:
    from posterisk.cohort.loading.reader import Reader

_STRAYS = {CellKind.UNREADABLE: "not a number", CellKind.NO_DATE: "not a date"}


def is_unfilled(cells: Cells) -> bool:
    return cells.derived and cells.data.type == pa.null()


def with_derived_names(table: Table, options: CohortOptions, schema: Schema | None) -> Table:
    """Add an empty column for each that the options derive, unless it has been added already.

    So is each that a saved model derives, if the table lacks it and has its sources.
    """

    def added(name: str) -> Table:
        cells = Cells(name, pa.chunked_array([pa.nulls(len(table.lines))]), derived=True)
        return replace(table, columns=(*table.columns, cells))

    for name in options.derive:
        if not (found := table.matches(name)):
            table = added(name)
        elif not (is_unfilled(found[0]) and found[0].name == name):
            message = "{!r} is already a column. Give it another name in {derive}."
            raise PosteriskError(phrase(message, name))
    for name, definition in _saved(options, schema).items():
        has_sources = all(len(table.matches(each.name)) == 1 for each in definition.columns)
        if has_sources and not table.matches(name):
            table = added(name)
    return table


def _saved(options: CohortOptions, schema: Schema | None) -> dict[str, Definition]:
    """What a saved model derives, without an outcome or a time that the options replace."""
    if schema is None:
        return {}
    saved = schema.definitions | {name: schema.definition_of(name) for name in schema.derived}
    frame = schema.outcome.follow_up
    for own, given in (
        (schema.outcome.name, options.outcome),
        (frame and frame.time, options.time),
    ):
        if own and given and not matching(own, [given]):
            saved.pop(own, None)
    return saved


def spelt_expressions(table: Table, options: CohortOptions) -> dict[str, Expression]:
    """Respell the columns of each expression as the table has them."""
    spelt: dict[str, Expression] = {}
    for name, given in options.derive.items():
        expression = spelt_for(table, given)
        for source in expression.columns:
            if source in options.derive and source not in spelt:
                raise expression.mistake_at(source, f"derive {source!r} before it is used.")
        spelt[name] = expression
    return spelt


def with_derived_cells(reader: "Reader") -> "Reader":
    """Fill each derived column, after any others that it reads."""
    options, saved = reader.options, _saved(reader.options, reader.schema)
    own = options.expressions
    _refuse_redefined(own, reader.schema)
    while waiting := [cells for cells in reader.table.columns if is_unfilled(cells)]:
        for cells in waiting:
            name = cells.name
            expression = own[name] if name in own else saved[name].expression
            if not any(is_unfilled(reader.table.find(each)) for each in expression.columns):
                break
        else:
            message = "{!r} is derived from itself, by way of the model. Change {derive}."
            raise PosteriskError(phrase(message, waiting[0].name))
        is_number = name == options.weight or (name == options.time and not options.start)
        rules = () if name in own else saved[name].columns
        made = derive_column(reader, name, expression, "number" if is_number else None, rules)
        filled = replace(made.cells, missing=cells.missing)
        columns = tuple(filled if each is cells else each for each in reader.table.columns)
        table = replace(reader.table, columns=columns)
        reader = replace(reader, table=table, derived={**reader.derived, name: made})
    return reader


def _refuse_redefined(own: Mapping[str, Expression], schema: Schema | None) -> None:
    """A model works out its own predictors, so another expression for one would be ignored."""

    def plain(expression: Expression) -> Expression:
        return expression.renamed({name: name_key(name) for name in expression.columns})

    for name, expression in schema.derived.items() if schema else ():
        for given in own:
            if matching(name, [given]) and plain(own[given]) != plain(expression):
                message = "The model works out {!r} as {}. Give {derive} its columns instead: {}."
                raise PosteriskError(phrase(message, name, expression, quoted(expression.columns)))


def refuse_faults(
    table: Table, name: str, expression: Expression, faults: Iterable[tuple[str, Bools]]
) -> None:
    """Raise if a result is impossible in any row.

    Such rows are extreme or mistaken, so reading them as missing would hide a problem.
    """
    for reason, rows in faults:
        repair = (
            "If that stands for unknown, say so with {missing}. If it is real, change {derive}."
        )
        if expression.dates and " is before " in reason:
            repair = "Give the earlier date first in {derive}, and years in four digits. Correct "
            repair += "or blank any date that is wrong."
        count = counted(int(rows.sum()), "row")
        message = phrase("{!r} has no value in {}, where {}. " + repair, name, count, reason)
        raise table.refusal(message, int(rows.argmax()))


def require_values(reader: "Reader", also: Iterable[str] = ()) -> None:
    """Check the derived columns that have a use, in the kept rows. Predictors are checked later."""
    options, table, needed = reader.options, reader.table, {*reader.options.roles, *also}
    serving = {*options.subgroup, *options.subgroup_cuts, *options.compare}
    read = [column.name for column in reader.schema.columns] if reader.schema else []
    for name in options.derive:
        if matching(name, read) or (name in serving and not options.predicts(name)):
            needed.add(name)
    for name, made in reader.derived.items():
        if name in (*options.roles, options.start):
            _refuse_misread_sources(reader, name, made)
        if name in (*needed, options.start):
            refuse_faults(table, name, made.bound.expression, made.faults(table))


def _refuse_misread_sources(reader: "Reader", name: str, made: DerivedColumn) -> None:
    """A cell that is read as blank would be passed over, and change an outcome or a time."""
    table = reader.table
    strays = _STRAYS | ({CellKind.LIMIT: "not a number"} if name == reader.options.time else {})
    for source, coded in made.sources.items():
        repair = phrase("Correct those cells or, if one means unknown, list it with {missing}.")
        faults = strays
        levels = [each.level for each in made.bound.compared if each.column == source]
        held = {coded.column.levels[int(code)] for code in coded.distinct if levels and code >= 0}
        # A pooled label is none of those that the expression names, unless one of them is absent.
        if coded.column.kind == "category" and not (coded.column.other and held >= set(levels)):
            faults = {CellKind.UNSEEN: "not coded as in development"}
            repair = phrase("Give {derive} an expression for {!r} in this file's codes.", name)
        for kind, fault in faults.items():
            rows = coded.rows(kind)[table.rows]
            if rows.any():
                message = "{!r}, from which {!r} is derived, is {} in {}. {}"
                text = phrase(message, source, name, fault, counted(int(rows.sum()), "row"), repair)
                raise table.refusal(text, int(rows.argmax()))


def definitions_to_save(reader: "Reader", predictors: Iterable[str]) -> dict[str, Definition]:
    """The derived columns, other than predictors, that a validation may need."""
    options = reader.options
    uses = {*options.roles, *options.where, *options.subgroup, *options.subgroup_cuts}
    uses |= {options.start} if options.start else set()
    uses -= {options.id, options.date, *predictors}
    return {
        name: Definition(expression=made.bound.expression, columns=(*made.bound.columns.values(),))
        for name, made in reader.derived.items()
        if name in uses
    }


def derived_in_use(reader: "Reader") -> dict[str, str]:
    """The text of each expression that the options give, or that a saved model has for a role."""
    roles = {
        n: made.bound.expression for n, made in reader.derived.items() if n in reader.options.roles
    }
    return {name: each.text for name, each in (roles | reader.options.derive).items()}


def derived_findings(reader: "Reader") -> Iterator[Finding]:
    """Say what each derived column is, and what became of its sources."""
    options, rules = reader.options, PredictorRules(reader.options)
    for name, text in derived_in_use(reader).items():
        message = phrase("{!r} is {}.", name, text)
        if reader.schema is None:
            expression = options.derive[name]
            lost = [
                n for n in expression.columns if not (n in expression.dates or rules.predicts(n))
            ]
            if name not in options.roles and not rules.predicts(name):
                message = phrase("{} It is not among the predictors.", message)
            elif lost := [each for each in lost if each not in options.roles]:
                said = "{} Unless {} names them, these are not predictors: {}."
                message = phrase(said, message, Option("predictor"), quoted(lost))
        yield Finding(code="derived", status=Status.PASS, message=message, columns=(name,))
