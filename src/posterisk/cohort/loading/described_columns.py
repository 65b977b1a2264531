"""Choose the columns by which `evaluate` describes its patients in Table 1."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterisk.cohort.checks.per_column import ValueCounts
from posterisk.cohort.checks.unfit_predictors import identifier_evidence
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.coding import coded_matrix
from posterisk.cohort.columns.inference import MANY_LEVELS
from posterisk.cohort.columns.names import names_a_patient, names_personal_details
from posterisk.cohort.loading.findings import note
from posterisk.cohort.loading.predictors import type_columns
from posterisk.cohort.loading.selection import Selection
from posterisk.cohort.schema import Predictor, Schema
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.core.wording import quoted

_ABOUT_PREDICTIONS = ("row", "repeat", "fold")  # as predictions.csv has them
_FEW_GRADES = 10


def with_other_columns(cohort: Cohort, selection: Selection, judged: Sequence[str]) -> Cohort:
    """Add the patients' characteristics, without further predictions or identifying columns."""
    options = selection.reader.options
    as_rivals = options.model_copy(update={"compare": tuple(judged)})
    typed = type_columns(replace(selection.reader, options=as_rivals))
    if not typed.columns:
        return cohort
    schema = Schema(
        predictors=typed.predictors,
        outcome=selection.definition,
        columns=typed.columns,
        derived=typed.derived,
    )
    values = coded_matrix(schema, typed.values)
    kept, withheld = [], []
    for at, predictor in enumerate(schema.predictors):
        if options.predictor:
            kept.append(at)
        elif _may_identify(predictor, values[:, at]):
            withheld.append(predictor.name)
        elif not _is_about_predictions(predictor.name, values[:, at]):
            kept.append(at)
    if withheld:
        message = phrase(
            "Table 1 leaves out columns that may identify someone: {}. To choose its columns "
            "yourself, name each with {predictor}.",
            quoted(withheld, 12),
        )
        cohort = replace(
            cohort, findings=(*cohort.findings, note("not-described", message, withheld))
        )
    if not kept:
        return cohort
    described = selection.cohort(schema.keeping(kept), values[:, kept], (), {}, {})
    names = {predictor.name for predictor in described.schema.predictors}
    # How these columns were read bears on no figure of performance, so it is no concern.
    doubts = (
        Finding(
            code="not-described",
            status=Status.NOT_ASSESSED,
            message=phrase("For Table 1 alone: {}", each.message),
            repair=phrase("Correct those cells, or leave the column out with {drop}."),
            columns=each.columns,
        )
        for each in typed.findings
        if each.status is Status.CONCERN and names & set(each.columns)
    )
    return replace(cohort, described=described, findings=(*cohort.findings, *doubts))


def _may_identify(predictor: Predictor, values: Floats) -> bool:
    """Stricter than a study's checks, since nobody chose these columns or is asked about them."""
    names, known = (predictor.name, predictor.label), values[~np.isnan(values)]
    column = ValueCounts.of(values)
    if names_a_patient(*names) or names_personal_details(*names):
        return True
    if predictor.kind == "category":
        is_mostly_rare = 2 * np.sum(column.counts < PRIVACY_FLOOR) > len(column.counts)
        return len(predictor.levels) > MANY_LEVELS or bool(is_mostly_rare)
    # Record and telephone numbers have six significant digits or more, and no decimals.
    is_long = (known >= 1e5) & (known % 100 != 0)
    if column.is_whole and 2 * is_long.sum() > np.count_nonzero(known):
        return True
    return len(column.values) > 1 and bool(identifier_evidence(predictor, column, known))


def _is_about_predictions(name: str, values: Floats) -> bool:
    known = values[~np.isnan(values)]
    are_risks = bool(np.all((known >= 0) & (known <= 1))) and len(np.unique(known)) > _FEW_GRADES
    return are_risks or name in _ABOUT_PREDICTIONS
