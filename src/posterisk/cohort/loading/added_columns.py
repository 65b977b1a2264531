"""New predictors for an existing model, which are typed from the cohort that updates it."""

from dataclasses import replace

import numpy as np

from posterisk.cohort.checks.leaks import check_leaks
from posterisk.cohort.checks.unfit_predictors import check_predictors
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.coding import coded_matrix
from posterisk.cohort.loading.predictors import type_columns
from posterisk.cohort.loading.rare_labels import LabelPooler
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.schema import Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Status
from posterisk.core.phrases import phrase


def with_added(cohort: Cohort, reader: Reader) -> Cohort:
    """Append the `added` predictors, checked as a study's are. `reader` has the cohort's rows."""
    old, names = cohort.schema, reader.options.added
    if held := [each.name for each in old.predictors if each.name in names]:
        message = "The model has {!r} already, and {update} revises it. Take it out of {added}."
        raise PosteriskError(phrase(message, held[0], update="full"))
    options = reader.options.model_copy(update={"predictor": names})
    typed = type_columns(reader := replace(reader, options=options))
    new = Schema(
        predictors=typed.predictors,
        outcome=old.outcome,
        columns=typed.columns,
        derived=typed.derived,
    ).keeping(at for at, each in enumerate(typed.predictors) if each.name in names)
    values, pooler = coded_matrix(new, typed.values), LabelPooler(reader, cohort.patient)
    new = pooler.development(new, values)
    for predictor, x in zip(new.predictors, values.T, strict=True):
        reader.refuse_enormous(predictor.name, x)
    alone = replace(cohort, schema=new, values=values, findings=())
    checks = (*typed.findings, *check_leaks(alone), *check_predictors(alone))
    concerns = (each for each in checks if each.status is Status.CONCERN and each.columns)
    return replace(
        cohort,
        schema=joined(old, new),
        values=np.hstack([cohort.values, values]),
        findings=(*cohort.findings, *concerns, *pooler.findings()),
    )


def joined(old: Schema, new: Schema) -> Schema:
    """A column that both read keeps the old one's rules."""
    known = {column.name for column in old.columns}
    parts = {
        "predictors": (*old.predictors, *new.predictors),
        "columns": (*old.columns, *(each for each in new.columns if each.name not in known)),
        "derived": old.derived | new.derived,
    }
    return old.model_copy(update=parts)
