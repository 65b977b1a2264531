"""Judging what was made elsewhere: anyone's predictions, or a saved model on a new cohort."""

from collections.abc import Iterator
from dataclasses import replace
from typing import final

import numpy as np

from posterisk.cohort.checks.follow_up import check_censoring
from posterisk.cohort.cohort import Cohort, Patients
from posterisk.cohort.dictionary.matching import worded
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import duration
from posterisk.evidence.assess import assess
from posterisk.evidence.case_mix import CaseMix, case_mix, is_development_cohort
from posterisk.evidence.description import count_cohort, describe_cohort
from posterisk.evidence.missing_data import missing_data
from posterisk.evidence.predictions import (
    AssessedRows,
    HeldOut,
    Repeat,
    predictions_table,
)
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.rivals import baselines_for
from posterisk.models.keys import UPDATED
from posterisk.scoring.familiarity import flagged
from posterisk.scoring.model import RiskModel
from posterisk.scoring.shift import ShiftMonitor
from posterisk.scoring.unknown import Blanks
from posterisk.stats import NotEstimable
from posterisk.stats.forecast import Forecast
from posterisk.study.engine import Study
from posterisk.study.held_out import risks_by
from posterisk.study.model_words import with_saved_outcome_words, with_validation, with_words
from posterisk.study.plan import Plan
from posterisk.study.remarks import event_rate_threshold
from posterisk.study.results import Results
from posterisk.study.splits import stream
from posterisk.study.updating import Update, updated

# With more columns than this, each is compared with the first alone.
_MOST_FOR_ALL_PAIRS = 8


@final
class ValidationResults(Results):
    case_mix: CaseMix
    blanks: Blanks | None  # how they were read; none for a model that cannot draw unknown values
    update: Update | None  # a finding says why, when there is none


def evaluate(cohort: Cohort, plan: Plan, source_name: str | None) -> Study:
    """`cohort` holds the columns of risks as its predictors."""
    cohort, about_words = worded(cohort, plan)
    tested, names = (
        AssessedRows.of(cohort),
        [predictor.name for predictor in cohort.schema.predictors],
    )
    observed = tested.observed
    threshold = plan.threshold or observed.rate
    models = {
        name: [Repeat(Forecast(observed, np.ascontiguousarray(risk), threshold))]
        for name, risk in zip(names, cohort.values.T, strict=True)
    }
    baselines = [name for name in baselines_for(observed) if name in names]
    others = [name for name in names if name not in baselines]
    references = [*(others if len(names) <= _MOST_FOR_ALL_PAIRS else others[:1]), *baselines]
    evidence = assess(
        tested,
        models,
        focus=names[0],
        references=references,
        seed=plan.seed,
        resamples=plan.resamples,
    )
    origin = Finding(
        code="out-of-sample",
        status=Status.NOT_ASSESSED,
        message="These predictions were made elsewhere. If their model learned from these "
        "patients, every figure here flatters it.",
    )
    default = [] if plan.threshold else [event_rate_threshold(threshold)]
    results = Results.of(
        judged(evidence, observed, baselines, "evaluate", cohort),
        cohort,
        plan,
        source_name,
        command="evaluate",
        cohort=count_cohort(cohort, predictors=0),
        findings=(*cohort.findings, *check_censoring(cohort), *default, origin, *about_words),
    )
    return Study(results, predictions_table(cohort, models))


def validate(model: RiskModel, cohort: Cohort, plan: Plan, source_name: str | None) -> Study:
    """The study's model is the updated one, if there is one. The given model is left as it is."""
    cohort, about_words = worded(with_saved_outcome_words(cohort, model), plan)
    model, tested = (
        replace(with_words(model, cohort, plan), threshold=plan.threshold or model.threshold),
        AssessedRows.of(cohort),
    )
    model = model.with_blanks(plan.blanks)
    observed, horizons = tested.observed, cohort.target.horizons
    if horizons and plan.threshold:
        model = model.leading_with(horizons[0])
    judged_model = model.at(horizons[0] if horizons else None)
    scores = judged_model.assess(Patients(cohort.values, flags=cohort.flags))
    held_out = HeldOut(
        scores.summary,
        flagged(scores.flags, len(observed)),
        scores.referred,
        model.referral,
        other_risks=risks_by(horizons[1:], model.filled, cohort.values),
    )
    models = {model.key: [Repeat.joined([held_out], None, observed, model.threshold)]}
    try:
        update, new_model, (risk, *others) = updated(model, cohort, stream(plan.seed, "update"))
    except NotEstimable as error:
        update, new_model, about_update = None, None, f"No updated model is offered. {error}"
    else:
        models[model.key + UPDATED] = [
            Repeat(Forecast(observed, risk, model.threshold), other_risks=others)
        ]
        changed = "its baseline hazard" if horizons else "an intercept and slope"
        about_update = (
            f"The updated model has {changed} fitted to this cohort. Its figures are "
            "cross-validated within the cohort, so they are not an external validation of it."
        )
    evidence = assess(
        tested,
        models,
        focus=model.key,
        references=[model.key],
        seed=plan.seed,
        resamples=plan.resamples,
    )
    results = ValidationResults.of(
        judged(evidence, observed, (), "validate", cohort),
        cohort,
        plan,
        source_name,
        command="validate",
        simulated=plan.simulated or model.simulated,
        saved_model=model.key,
        population=model.about.population,
        action=model.about.action,
        cohort=describe_cohort(cohort, seed=plan.seed, needed=evidence.assessed.needed),
        case_mix=case_mix(model.familiarity, cohort),
        update=update,
        blanks=model.blanks if model.joint else None,
        missing_data=missing_data(cohort, model.not_measured),
        findings=(
            *cohort.findings,
            *about_words,
            *_about_the_cohort(model, cohort),
            *(() if plan.threshold else _other_horizon(model, cohort)),
            *check_censoring(cohort),
            Finding(code="updated-model", status=Status.NOT_ASSESSED, message=about_update),
        ),
    )
    if update and new_model:
        how = f"by {update.folds}-fold cross-validation in the cohort that it was updated on"
        new_model = with_validation(new_model, results, how)
    return Study(results, predictions_table(cohort, models), new_model)


def _other_horizon(model: RiskModel, cohort: Cohort) -> Iterator[Finding]:
    frame = model.schema.outcome.follow_up
    if frame and (now := cohort.target.horizons[0]) != frame.horizons[0]:
        chosen, judged_by = (duration(time, frame.unit) for time in (frame.horizons[0], now))
        yield Finding(
            code="threshold",
            status=Status.CONCERN,
            message=f"The model's threshold was chosen for the risk by {chosen}, and is applied "
            f"here to the risk by {judged_by}.",
            repair=phrase("Give the risk at which you would act, with {threshold}."),
        )


def _about_the_cohort(model: RiskModel, cohort: Cohort) -> Iterator[Finding]:
    if is_development_cohort(model.familiarity, cohort):
        yield Finding(
            code="development-cohort",
            status=Status.CONCERN,
            message="This cohort matches the one that the model was developed on, in its size and "
            "in every predictor. The figures are then apparent performance, and flatter it.",
            repair="Validate on patients whom the model has not seen.",
        )
    monitor = ShiftMonitor(model.familiarity, model.blanks)
    monitor.add(cohort.values)
    for finding in monitor.findings():
        repair = "Check its units and coding. If they are right, report the difference."
        yield finding.model_copy(update={"repair": repair})
