"""Predictions that were made elsewhere: what `evaluate` does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterisk.cohort.checks.censoring import check_censoring, with_censoring
from posterisk.cohort.checks.confirmations import with_confirmations
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.coding import coded_matrix
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.expressions.tree import quoted_name
from posterisk.cohort.loading.added_columns import joined
from posterisk.core.findings import Finding, Status
from posterisk.evidence.cohort.description import count_cohort, tabulate_cohort
from posterisk.evidence.predictions import AssessedRows, Repeat, predictions_table
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.rivals import SPLINE, baselines_for
from posterisk.evidence.verdicts.update_advice import with_safe_advice
from posterisk.scoring.equation.building import model_of
from posterisk.scoring.equation.file import EquationFile
from posterisk.scoring.model import RiskModel
from posterisk.stats.forecast import Forecast
from posterisk.study.assessing.model_words import with_cohorts_outcome, with_validation, with_words
from posterisk.study.assessing.run_findings import event_rate_threshold
from posterisk.study.assessing.updating import Rows, attempted
from posterisk.study.assessing.without_refitting import assess_as_given
from posterisk.study.engine import Study
from posterisk.study.parts import Evaluation
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results
from posterisk.study.running.runner import Progress

# With more columns than this, each is compared with the first and the baselines alone.
_MOST_FOR_ALL_PAIRS = 8
_NEAR = "0.000001"  # how near to 0 or 1 a risk may be, when it is updated


def evaluate(
    cohort: Cohort, plan: Plan, source_name: str | None, step: Progress = lambda *_: None
) -> Study:
    """`cohort` has the columns of risks as its predictors, and then any to add in an update."""
    added = [at for at, p in enumerate(cohort.schema.predictors) if p.name in cohort.options.added]
    extended, count = cohort, len(cohort.schema.predictors) - len(added)
    schema = cohort.schema.keeping(range(count))
    cohort = replace(cohort, schema=schema, values=cohort.values[:, :count])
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
    update, about_update = None, list[Finding]()
    if plan.update:
        before = models[names[0]][0].forecast
        model, rows = _as_an_equation(cohort, extended, added, plan, threshold)
        update, about_update = attempted(model, rows, before, plan, step)
        models |= update.beside(before) if update else {}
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
    evidence = judged(evidence, observed, baselines, "evaluate", cohort)
    findings = (
        *cohort.findings,
        *check_censoring(cohort),
        *default,
        origin,
        *about_words,
        *about_update,
        *about_scores,
        *evidence.findings,
    )
    if plan.update:
        findings = with_confirmations(findings, cohort)
        findings = with_safe_advice(findings, has_visits=cohort.ids is not None)
    results = Results.of(
        evidence.model_copy(update={"findings": ()}),
        cohort,
        plan,
        source_name,
        command="evaluate",
        evaluation=Evaluation(columns=tuple(names), update=update.record if update else None),
        cohort=summary,
        findings=findings,
    )
    new = with_validation(update.model, results, "update", update.how_tested) if update else None
    return Study(results, predictions_table(cohort, models), new)


def _as_an_equation(
    cohort: Cohort, extended: Cohort, added: Sequence[int], plan: Plan, threshold: float
) -> tuple[RiskModel, Rows]:
    """A model that reads the first column of risks and returns it, so that it can be updated."""
    name, outcome = cohort.schema.predictors[0].name, cohort.schema.outcome
    risk = f"min(max({quoted_name(name)}, {_NEAR}), 1 - {_NEAR})"
    keys = {
        "log_odds": f"log({risk} / (1 - {risk}))",
        "horizon": next(iter(outcome.horizons), None),
        "allows_for_competing_events": True,
    }
    model = model_of(RiskModel, EquationFile.model_validate(keys), name)
    values = coded_matrix(model.schema, {name: cohort.values[:, 0]})
    here = {"outcome": outcome, "eligibility": cohort.schema.eligibility}
    schema = model.schema.model_copy(update=here)
    own, new = replace(cohort, schema=schema, values=values), extended.schema.keeping(added)
    model = with_words(with_cohorts_outcome(model, cohort), own, plan)
    wide = replace(
        own, schema=joined(schema, new), values=np.hstack([values, extended.values[:, added]])
    )
    wide = attach_words(wide, plan)[0]
    return replace(model, threshold=threshold), Rows(own, wide, for_scratch=None)
