"""From a file or a data frame to a cohort."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.coding import CellKind, Coded, coded_matrix
from posterisk.cohort.loading.derivation import require_values
from posterisk.cohort.loading.described_columns import with_other_columns
from posterisk.cohort.loading.findings import CALCULATE, concern, formula_findings
from posterisk.cohort.loading.given_scores import read_score
from posterisk.cohort.loading.outcomes.horizons import require_horizons
from posterisk.cohort.loading.predictors import candidates, type_columns
from posterisk.cohort.loading.reader import Reader, open_source
from posterisk.cohort.loading.rows.blank_exclusions import BlankExclusion, blank_exclusion_findings
from posterisk.cohort.loading.selection import select
from posterisk.cohort.loading.treatment import with_treatment
from posterisk.cohort.loading.typed_frame import with_reading_rules
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Predictor, Schema
from posterisk.cohort.target import TimeToEvent
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Counted, Option, phrase
from posterisk.core.records import Floats
from posterisk.core.wording import counted, quoted, when
from posterisk.tables.sources import Source
from posterisk.tables.table import Cells


def load_cohort(source: Source, options: CohortOptions) -> Cohort:
    """Load a development cohort. By default every column without another role is a predictor."""
    if isinstance(source, pd.DataFrame):
        options = with_reading_rules(source, options)
    reader = open_source(source, options)
    selection = select(reader, candidates(reader))
    reader, options = selection.reader, selection.reader.options
    typed = type_columns(reader)
    if not typed.columns:
        reasons = "".join(f" Left out ({why}): {name!r}." for name, why in typed.left_out.items())
        raise PosteriskError(
            f"{reader.table.source} has no column left to predict from.{reasons[:600]} "
            "Drop fewer columns, or add some."
        )
    schema = Schema(
        predictors=typed.predictors,
        outcome=selection.definition,
        id=options.id,
        site=options.site,
        design=options.sampling_design,
        columns=typed.columns,
        derived=typed.derived,
        decimal=reader.notation.decimal,
        eligibility=selection.eligibility,
    )
    values = coded_matrix(schema, typed.values)
    if fixed := _fixed_by_conditions(schema, values, options):
        varying = [i for i in range(values.shape[1]) if i not in fixed]
        schema, values = schema.keeping(varying), values[:, varying]
    _require_a_base(schema, options)
    return with_treatment(selection.cohort(schema, values, typed.findings, typed.decisions, {}))


def _require_a_base(schema: Schema, options: CohortOptions) -> None:
    names = {predictor.name for predictor in schema.predictors}
    if fixed := [name for name in options.added if name not in names]:
        message = "{where} leaves {!r} with one value, so it can add nothing. Change {added}."
        raise PosteriskError(phrase(message, fixed[0]))
    if names == set(options.added):
        message = (
            "{added} names every predictor, so there is nothing to add to. Take some out of it."
        )
        raise PosteriskError(phrase(message))


def _fixed_by_conditions(schema: Schema, values: Floats, options: CohortOptions) -> list[int]:
    """Find the predictors that `where` has made constant, as sex is after sex=F."""
    fixed = [
        i
        for i, predictor in enumerate(schema.predictors)
        if predictor.name in options.where and np.ptp(values[:, i]) == 0
    ]
    return fixed if len(fixed) < len(schema.predictors) else []


def load_risks(source: Source, options: CohortOptions, risk_columns: Sequence[str]) -> Cohort:
    """A cohort whose predictors are predictions that were made elsewhere."""
    if not (risk_columns or options.compare):
        raise PosteriskError(phrase("No predictions were named. Give their columns with {risk}."))
    if len(set(options.horizon)) > 1:
        raise PosteriskError(phrase("Give one {horizon}: the time by which these are the risks."))
    selection = select(open_source(source, options, risk_columns))
    reader = selection.reader
    names = dict.fromkeys(reader.table.find(name, Option("risk")).name for name in risk_columns)
    if wrong := [name for name in names if name in (reader.options.outcome, reader.options.time)]:
        message = "{!r} is the outcome. Give {risk} a column of predictions."
        raise PosteriskError(phrase(message, wrong[0]))
    require_values(reader, names)
    columns = [reader.table.find(name) for name in names]
    if both := [name for name in names if name in reader.options.compare]:
        raise PosteriskError(phrase("{risk} and {compare} both name {!r}. Keep one.", both[0]))
    judged = {cells.name: _risks(reader, cells) for cells in columns}
    judged |= {name: read_score(reader, name).values for name in reader.options.compare}
    risks = np.column_stack(list(judged.values()))
    findings = list(formula_findings(reader.table, columns))
    complete = ~np.isnan(risks.sum(axis=1))
    if lacking := int((~complete).sum()):
        gaps = [name for name, risk in judged.items() if np.isnan(risk).any()]
        if len(set(selection.target.event[complete])) < 2:
            raise reader.table.refusal(
                f"risk is missing in {quoted(gaps)} in so many rows that patients with and without "
                f"the event are not both left. Fill it in. {when(findings, CALCULATE)}".strip()
            )
        for name in gaps:
            exclusion = BlankExclusion(name, reader, np.isnan(judged[name]))
            findings += blank_exclusion_findings(exclusion, selection.definition)
        count = Counted(lacking, "row", share=lacking / len(complete))
        message = "Excluded {} for blanks in {}, so that every risk is judged on the same rows."
        repair = "Fill them in, or report how those patients differ from the rest."
        findings.append(concern("missing-risk", phrase(message, count, quoted(gaps)), repair, gaps))
        selection = replace(
            selection,
            reader=reader.where(complete),
            target=selection.target.take(complete),
            excluded=selection.excluded.model_copy(update={"no_risk": lacking}),
        )
        if isinstance(selection.target, TimeToEvent):
            require_horizons(reader, selection.target, reader.options.time_unit)
    schema = Schema(
        predictors=tuple(Predictor(name=name, kind="number") for name in names),
        outcome=selection.definition,
        id=reader.options.id,
        site=reader.options.site,
        eligibility=selection.eligibility,
    )
    cohort = selection.cohort(schema, risks[complete, : len(names)], findings, {}, {})
    try:
        return with_other_columns(cohort, selection, list(judged))
    except PosteriskError as error:
        # They are only described, so they never stop the risks from being judged.
        said = phrase("The patients are not described. {}", error.message)
        skipped = Finding(code="not-described", status=Status.NOT_ASSESSED, message=said)
        return replace(cohort, findings=(*cohort.findings, skipped))


def _risks(reader: Reader, cells: Cells) -> Floats:
    coded = reader.infer(cells.as_stored(), "number")
    assert isinstance(coded, Coded)  # a column that is said to be numbers is never left out
    risks = coded.values / (100 if coded.column.unit == "%" else 1)
    if coded.count(CellKind.UNREADABLE):
        wrong, fault = coded.rows(CellKind.UNREADABLE), "not a number"
        repair = "Correct it, or leave it blank."
    else:
        wrong, fault = (risks < 0) | (risks > 1), "not between 0 and 1"
        repair = "Give probabilities here, and a score or log-odds with {compare}."
        if not ((risks < 0) | (risks > 100)).any():
            repair = "If these are percentages, divide them by 100. For a score, {compare:use}."
    if wrong.any():
        rows, place = counted(int(wrong.sum()), "row"), reader.table.place(int(wrong.argmax()))
        message = "risk {!r} is {} in {}, first in {}. " + repair
        raise reader.table.refusal(phrase(message, coded.column.name, fault, rows, place))
    return risks
