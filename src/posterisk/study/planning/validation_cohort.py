"""Read the cohort that an existing model, or a column of its risks, is judged and updated on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.loading.added_columns import with_added
from posterisk.cohort.loading.cohorts import load_risks
from posterisk.cohort.loading.other_cohorts import validation_reader
from posterisk.cohort.loading.reader import Reader, open_source
from posterisk.cohort.loading.selection import select
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.scoring.matching.reading import file_for
from posterisk.scoring.model import RiskModel
from posterisk.study.planning.equations import compared_equations, with_equations, without_equations
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.trials import refuse_in_validation
from posterisk.study.running.digests import digest
from posterisk.tables.sources import Source


def cohort_to_validate(model: RiskModel, source: Source, plan: Plan) -> Cohort:
    """Its predictors are the model's, and then any that `added` names."""
    mapped = file_for(model.with_blanks(plan.blanks), source, without_equations(plan))
    cohort = mapped.cohort()
    refuse_in_validation(cohort, plan)
    for horizon in cohort.target.horizons:
        model.at(horizon)  # which refuses a time that an equation's table lacks
    if plan.update == "full" and cohort.mapping.unrecorded:
        message = (
            "{!r} was never recorded here, so this cohort cannot show what the model gets wrong "
            "about its effect. Give {update} instead."
        )
        raise PosteriskError(phrase(message, cohort.mapping.unrecorded[0], update="both"))
    if not _has_more_to_read(plan):
        return cohort
    reader = validation_reader(mapped.table, mapped.mapper.schema, mapped.options)[0]
    return _with_more(cohort, reader, plan)


def cohort_to_evaluate(source: Source, plan: Plan, risks: Sequence[str]) -> Cohort:
    """Its predictors are the columns of risks, and then any that `added` names."""
    if not risks and (plan.update or _has_more_to_read(plan)):
        raise PosteriskError(phrase("No predictions were named. Give their columns with {risk}."))
    cohort = load_risks(source, without_equations(plan), risks)
    if not _has_more_to_read(plan):
        return cohort
    return _with_more(cohort, open_source(source, without_equations(plan), risks), plan)


def _has_more_to_read(plan: Plan) -> bool:
    return bool(plan.added) or plan.compare != without_equations(plan).compare


def _with_more(cohort: Cohort, reader: Reader, plan: Plan) -> Cohort:
    reader = select(reader).reader
    reader = reader.where(np.isin(reader.table.rows + 1, cohort.row))
    if plan.added:
        cohort = with_added(cohort, reader)
        cohort = replace(cohort, digest=digest(cohort.digest, cohort.values))
    return with_equations(cohort, reader, compared_equations(plan), plan.seed)
