"""Load a validation cohort, which is read by a saved model's rules."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from posterisk.cohort.arms import Arms
from posterisk.cohort.cohort import Cohort, Pending
from posterisk.cohort.columns.coding import CellKind, coded_matrix, with_undefined
from posterisk.cohort.columns.names import names_a_survey_weight
from posterisk.cohort.loading.derivation import with_derived_names
from posterisk.cohort.loading.findings import ColumnFindings, formula_findings, note
from posterisk.cohort.loading.outcomes.follow_up import with_saved_follow_up
from posterisk.cohort.loading.patients import locate, row_flags
from posterisk.cohort.loading.reader import Reader, open_reader
from posterisk.cohort.loading.rows.inclusion import dates_of
from posterisk.cohort.loading.selection import select
from posterisk.cohort.loading.treatment import require_arms
from posterisk.cohort.options import EVERY_COLUMN, CohortOptions
from posterisk.cohort.schema import DesignRole, Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Floats
from posterisk.tables.options import ReadOptions
from posterisk.tables.sources import Source, read_table
from posterisk.tables.table import Cells, Table

# Blank outcomes count as not yet known if most of them fall in this last share of the dates.
_RECENT = 0.25


def table_for(
    source: Source,
    schema: Schema,
    options: ReadOptions,
    outcome: str | None = None,
    also: Sequence[str] = (),
) -> Table:
    """`also` names further columns that help to find the sheet and the header."""
    wanted = [outcome or schema.outcome.name, *(column.name for column in schema.columns), *also]
    return read_table(source, options, wanted, {*schema.levels, schema.outcome.event})


def options_for_external(
    study: CohortOptions, table: Table, mapped: Collection[str] = ()
) -> CohortOptions:
    """Choose the study's options that apply to an external file, given the columns that it has."""

    derived = study.expressions

    def has(name: str) -> bool:
        if name in derived and all(map(table.matches, derived[name].columns)):
            return True
        return bool(name == EVERY_COLUMN or table.matches(name))

    passed: dict[str, Any] = {}
    passed["missing"] = {name: codes for name, codes in study.missing.items() if has(name)}
    passed["subgroup"] = tuple(name for name in study.subgroup if name in mapped or has(name))
    passed["subgroup_cuts"] = {
        n: x for n, x in study.subgroup_cuts.items() if n in passed["subgroup"]
    }
    passed["where"] = {n: kept for n, kept in study.where.items() if n == study.time}
    return CohortOptions(**passed, dictionary=study.dictionary, confirm=study.confirm)


def validation_reader(
    table: Table, schema: Schema, options: CohortOptions
) -> tuple[Reader, list[Cells]]:
    """A reader in which columns have the model's roles, and the cells of the model's columns."""
    table = with_derived_names(table, options, schema)
    locate(schema, [ELAPSED, *(c.name for c in table.columns if c.name != ELAPSED)], table.source)
    named = {options.outcome, options.id, options.site, options.date}
    roles: dict[str, Any] = {
        role: getattr(options, role) or (name if name and table.matches(name) else None)
        for role, name in (("id", schema.id), ("site", schema.site))
        if name not in named or name is None
    }
    if schema.has_visits and not (options.id or roles.get("id")):
        message = (
            "the model predicts at each visit, and there is no column {!r} to join a patient's "
            "visits. Name the patient's column with {id}."
        )
        raise table.refusal(phrase(message, schema.id))
    roles["outcome"] = options.outcome or schema.outcome.name
    roles.update(_inherited_design(table, schema, options).items())
    if options.randomised:
        if not (schema.treatment and schema.treatment.control):
            message = "this model has no randomised treatment. Leave out {randomised}."
            raise table.refusal(phrase(message))
        roles["treatment"] = table.find(schema.treatment.name).name
    elif schema.treatment and schema.treatment.control and table.matches(schema.treatment.name):
        # Errors in two arms can cancel, so each is judged by itself.
        arm = table.find(schema.treatment.name).name
        roles["subgroup"] = tuple(dict.fromkeys((*options.subgroup, arm)))
    options = with_saved_follow_up(table, schema.outcome, options.model_copy(update=roles))
    reader = open_reader(table, options, schema)
    columns = reader.table.columns
    positions = locate(schema, [cells.name for cells in columns], table.source)
    return reader, [columns[position] for position in positions]


def validation_cohort(table: Table, schema: Schema, options: CohortOptions) -> Cohort:
    reader, found = validation_reader(table, schema, options)
    options = reader.options
    selection = select(reader, found)
    reader, notes = selection.reader, ColumnFindings(selection.reader)
    values, flagged = {}, []
    for column, cells in zip(schema.columns, found, strict=True):
        coded = reader.apply(column, cells)
        notes.add(coded)
        values[column.name] = coded.values
        if coded.kinds.max() >= CellKind.UNREADABLE or cells.uncalculated:
            flagged.append(coded)
    here = {"outcome": selection.definition, "id": reader.options.id, "site": reader.options.site}
    cohort = selection.cohort(
        schema.model_copy(update=here),
        coded_matrix(schema, values),
        [*formula_findings(reader.table, found), *notes.findings()],
        {},
        with_undefined(row_flags(reader.table, flagged), schema, values),
    )
    if arms := Arms.of(schema.predictors):
        require_arms(schema.predictors[arms.position], cohort.values[:, arms.position])
    if options.date is None or options.split_at or not selection.excluded.no_outcome:
        return cohort
    return _with_pending(cohort, selection.without_outcome, found)


def _inherited_design(
    table: Table, schema: Schema, options: CohortOptions
) -> dict[DesignRole, str]:
    """Find the model's sampling design in this table.

    A weighted model gives a population's risks, so a sample must be weighted to validate it.
    """
    if options.prevalence:
        return {}
    found = {role: name for role, name in schema.design.items() if table.matches(name)}
    if "weight" in schema.design and "weight" not in found:
        read = {cells.name for column in schema.columns for cells in table.matches(column.name)}
        weights = [
            cells.name
            for cells in table.columns
            if cells.name not in read and names_a_survey_weight(cells.name, cells.label)
        ]
        if len(weights) == 1:
            found["weight"] = weights[0]
    return found | options.sampling_design


def _with_pending(cohort: Cohort, reader: Reader, found: Sequence[Cells]) -> Cohort:
    schema, date = cohort.schema, dates_of(reader)
    assert date is not None
    assert cohort.date is not None
    values = {
        column.name: reader.apply(column, cells).values
        for column, cells in zip(schema.columns, found, strict=True)
    }
    pending = Pending(coded_matrix(schema, values), date, _pending_weights(reader))
    cohort, dated = replace(cohort, pending=pending), date[~np.isnan(date)]
    if not len(dated) or np.median(dated) < np.nanquantile(np.r_[cohort.date, dated], 1 - _RECENT):
        return cohort
    message = "{}, mostly recent, have no outcome yet. They count for case mix only."
    awaited = note("awaited-outcome", phrase(message, Counted(len(date), "row")))
    findings = (awaited if f.code == "missing-outcome" else f for f in cohort.findings)
    return replace(cohort, findings=tuple(findings))


def _pending_weights(reader: Reader) -> Floats:
    """Weight the rows that have no outcome yet.

    A row gets 0 if its weight is blank, or in a case-control sample, where weights need the
    outcome.
    """
    options, rows = reader.options, len(reader.table.rows)
    if options.weight is None:
        return np.full(rows, float(options.prevalence is None))
    return np.nan_to_num(reader.require(options.weight, "the weight", "number").values).clip(0)
