"""From a file or a data frame to a cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.coding import CellKind, Coded, coded_matrix
from posterisk.cohort.loading.findings import ColumnFindings
from posterisk.cohort.loading.patients import locate, row_flags
from posterisk.cohort.loading.predictors import type_columns
from posterisk.cohort.loading.reader import Reader, open_reader, open_source
from posterisk.cohort.loading.selection import select
from posterisk.cohort.loading.typed_frame import with_reading_rules
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Predictor, Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.core.records import Floats
from posterisk.core.wording import counted
from posterisk.tables.sources import Source, read_table


def load_cohort(source: Source, options: CohortOptions) -> Cohort:
    """A development cohort, in which every column without another role is a predictor."""
    if isinstance(source, pd.DataFrame):
        options = with_reading_rules(source, options)
    selection = select(open_source(source, options))
    reader, options = selection.reader, selection.reader.options
    typed = type_columns(reader)
    if not typed.columns:
        reasons = "".join(f" Left out ({why}): {name!r}." for name, why in typed.left_out.items())
        raise PosteriskError(
            f"{reader.table.source} has no column left to predict from.{reasons[:600]} "
            "Drop fewer columns, or add some."
        )
    schema = Schema(
        predictors=typed.predictors(options.sum),
        outcome=selection.definition,
        id=options.id,
        site=options.site,
        columns=typed.columns,
        sums=options.sum,
        decimal=reader.notation.decimal,
    )
    values = coded_matrix(schema, typed.values)
    return selection.cohort(schema, values, typed.findings, typed.decisions, {})


def load_validation_cohort(source: Source, schema: Schema, options: CohortOptions) -> Cohort:
    """A cohort for a saved model. Its outcome, id and site serve unless others are named."""
    outcome = options.outcome or schema.outcome.name
    table = read_table(source, options, [outcome, *(column.name for column in schema.columns)])
    positions = locate(schema, [cells.name for cells in table.columns], table.source)
    named = {options.outcome, options.id, options.site}
    roles = {
        role: getattr(options, role) or (name if name and table.matches(name) else None)
        for role, name in (("id", schema.id), ("site", schema.site))
        if name not in named or name is None
    }
    options = options.model_copy(update={"outcome": outcome, **roles})
    selection = select(open_reader(table, options, schema))
    reader, notes = selection.reader, ColumnFindings(selection.reader)
    values, flagged = {}, []
    for column, position in zip(schema.columns, positions, strict=True):
        coded = reader.code(column, reader.table.tally(reader.table.columns[position]))
        notes.add(coded)
        values[column.name] = coded.values
        if coded.kinds.max() >= CellKind.UNREADABLE:
            flagged.append(coded)
    here = {"outcome": selection.definition, "id": reader.options.id, "site": reader.options.site}
    return selection.cohort(
        schema.model_copy(update=here),
        coded_matrix(schema, values),
        list(notes.findings()),
        {},
        row_flags(flagged),
    )


def load_risks(source: Source, options: CohortOptions, risk_columns: Sequence[str]) -> Cohort:
    """A cohort whose predictors are predictions that were made elsewhere."""
    if not risk_columns:
        raise PosteriskError(phrase("No predictions were named. Give their columns with {risk}."))
    selection = select(open_source(source, options, risk_columns))
    reader = selection.reader
    names = dict.fromkeys(reader.table.find(name, Option("risk")).name for name in risk_columns)
    if selection.definition.name in names:
        message = "{!r} is the outcome. Give {risk} a column of predictions."
        raise PosteriskError(phrase(message, selection.definition.name))
    risks = [_risks(reader, reader.require(name, "a risk", "number")) for name in names]
    schema = Schema(
        predictors=tuple(Predictor(name=name, kind="number") for name in names),
        outcome=selection.definition,
        id=reader.options.id,
        site=reader.options.site,
    )
    return selection.cohort(schema, np.column_stack(risks), (), {}, {})


def _risks(reader: Reader, coded: Coded) -> Floats:
    risks = coded.values / (100 if coded.column.unit == "%" else 1)
    if (absent := np.isnan(risks)).any():
        wrong, fault, repair = absent, "missing or not a number", "Fill it in, or remove the rows."
    else:
        wrong, fault = (risks < 0) | (risks > 1), "not between 0 and 1"
        repair = "Give probabilities, not scores or log-odds."
        if risks.min() >= 0 and risks.max() <= 100:
            repair = "If these are percentages, divide them by 100."
    if wrong.any():
        rows, place = counted(int(wrong.sum()), "row"), reader.table.place(int(wrong.argmax()))
        message = f"risk {coded.column.name!r} is {fault} in {rows}, first in {place}. {repair}"
        raise reader.table.refusal(message)
    return risks
