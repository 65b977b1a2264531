"""Predictions that were made elsewhere: what `evaluate` does."""

from dataclasses import replace

import numpy as np

from posterisk.cohort.checks.censoring import check_censoring, with_censoring
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.core.findings import Finding, Status
from posterisk.evidence.cohort.description import count_cohort, tabulate_cohort
from posterisk.evidence.predictions import AssessedRows, Repeat, predictions_table
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.rivals import SPLINE, baselines_for
from posterisk.stats.forecast import Forecast
from posterisk.study.assessing.run_findings import event_rate_threshold
from posterisk.study.assessing.without_refitting import assess_as_given
from posterisk.study.engine import Study
from posterisk.study.parts import Evaluation
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

# With more columns than this, each is compared with the first and the baselines alone.
_MOST_FOR_ALL_PAIRS = 8


def evaluate(cohort: Cohort, plan: Plan, source_name: str | None) -> Study:
    """`cohort` holds the columns of risks as its predictors."""
    cohort, about_words = attach_words(with_censoring(cohort, holds_risks=True), plan)
    summary = count_cohort(cohort, predictors=0)
    if cohort.described:
        described, about_words = attach_words(cohort.described, plan)
        cohort = replace(cohort, words={**described.words, **cohort.words})
        summary = summary.model_copy(update={"table": tabulate_cohort(described, plan.seed).table})
    tested = AssessedRows.of(cohort, hide_small_counts=plan.hide_small_counts)
    names = [predictor.name for predictor in cohort.schema.predictors]
    observed = tested.observed
    threshold = plan.threshold or observed.rate
    models = {
        name: [Repeat(Forecast(observed, np.ascontiguousarray(risk), threshold))]
        for name, risk in zip(names, cohort.values.T, strict=True)
    }
    baselines = [name for name in baselines_for(observed) if name in names]
    others = [name for name in names if name not in baselines]
    if len(names) > _MOST_FOR_ALL_PAIRS:
        others = [name for name in others if name in (others[0], SPLINE)]
    references = [*others, *baselines]
    evidence, about_scores = assess_as_given(cohort, tested, models, references, plan)
    origin = Finding(
        code="out-of-sample",
        status=Status.NOT_ASSESSED,
        message="These predictions were made elsewhere. If their model learned from these "
        "patients, every figure here flatters it.",
    )
    default = [] if plan.threshold or not models else [event_rate_threshold(threshold)]
    results = Results.of(
        judged(evidence, observed, baselines, "evaluate", cohort),
        cohort,
        plan,
        source_name,
        command="evaluate",
        evaluation=Evaluation(columns=tuple(names)),
        cohort=summary,
        findings=(
            *cohort.findings,
            *check_censoring(cohort),
            *default,
            origin,
            *about_words,
            *about_scores,
        ),
    )
    return Study(results, predictions_table(cohort, models))
