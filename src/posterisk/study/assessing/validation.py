"""A saved model on a new cohort: what `validate` does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posterisk.cohort.checks.censoring import check_censoring, with_censoring
from posterisk.cohort.checks.confirmations import with_confirmations
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.target import sampling_weight
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import duration
from posterisk.evidence.cohort.description import describe_cohort
from posterisk.evidence.missing_data import missing_data
from posterisk.evidence.predictions import (
    AssessedRows,
    Repeat,
    predictions_table,
)
from posterisk.evidence.validation.case_mix import case_mix
from posterisk.evidence.validation.monitoring import Monitoring, monitoring
from posterisk.evidence.validation.new_patients import unlike_development
from posterisk.evidence.validation.seen_before import SEEN, seen_before
from posterisk.evidence.verdicts.drift import drift_verdict, period_findings
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.plausibility import leaks_in_use
from posterisk.evidence.verdicts.update_advice import undeclared_sample, with_safe_advice
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise
from posterisk.stats import NotEstimable
from posterisk.stats.forecast import Forecast
from posterisk.study.assessing.model_words import (
    with_saved_outcome_words,
    with_validation,
    with_words,
)
from posterisk.study.assessing.not_done import not_done_finding
from posterisk.study.assessing.updating import Update, no_update, update_findings, updated
from posterisk.study.assessing.without_refitting import (
    assess_as_given,
    at_first_horizon,
    predict_with_model,
)
from posterisk.study.engine import Study
from posterisk.study.parts import Validation
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import stream
from posterisk.study.results import Results


def validate(model: RiskModel, cohort: Cohort, plan: Plan, source_name: str | None) -> Study:
    """The study's model is the updated one, if there is one. The given model is left as it is."""
    cohort, about_words = attach_words(with_saved_outcome_words(cohort, model), plan)
    cohort = with_censoring(cohort)
    is_corrected = model.about.sampling is not None
    # A sample of cases would show, as risks that are too low, unless the model came from one too.
    is_answered = model.about.may_be_sampled is False
    model, tested = (
        replace(with_words(model, cohort, plan), threshold=plan.threshold or model.threshold),
        AssessedRows.of(cohort, hide_small_counts=plan.hide_small_counts),
    )
    model = model.with_blanks(plan.blanks).with_unrecorded(cohort.mapping.unrecorded)
    observed, horizons = tested.observed, cohort.target.horizons
    if horizons and plan.threshold:
        model = model.with_primary_horizon(horizons[0])
    before = predict_with_model(model, cohort, observed)
    models = {model.key: [before]}
    update: Update | None
    try:
        update, new_model, (risk, *others) = updated(
            model, cohort, before.forecast, plan.update, stream(plan.seed, "update")
        )
    except NotEstimable as error:
        update, new_model, about_update = None, None, [no_update(str(error))]
        if plan.update:
            about_update.append(not_done_finding("update", str(error)))
    else:
        models[update.key] = [Repeat(Forecast(observed, risk, model.threshold), other_risks=others)]
        about_update = list(update_findings(update, cohort))
    evidence, about_scores = assess_as_given(cohort, tested, models, [model.key], plan)
    evidence = judged(evidence, observed, (), "validate", cohort)
    if series := _monitored(model, cohort, before.forecast):
        held = drift_verdict(model.key, series)
        verdict = {held.finding.code: held.answered(), **evidence.verdict}
        findings = (held.finding, *period_findings(series), *evidence.findings)
        evidence = evidence.model_copy(update={"verdict": verdict, "findings": findings})
    weight = sampling_weight(cohort.target)
    performance = evidence.models[model.key]
    codes = {p.name: p.spread.codes if p.spread else () for p in model.familiarity.profiles}
    sampled = undeclared_sample(cohort, performance, developed_on_a_sample=is_corrected)
    overlap = seen_before(model, cohort)
    findings = (
        *(
            each.model_copy(update={"is_minor": is_answered})
            if each.code == "sampled-cohort"
            else each
            for each in cohort.findings
        ),
        *about_words,
        overlap,
        *(() if plan.update else sampled),
        *leaks_in_use(cohort, model.key, performance["auc"].estimate),
        *unlike_development(model, cohort.values, before.forecast),
        *(() if plan.threshold else _unsuited_threshold(model, cohort)),
        *check_censoring(cohort),
        *about_update,
        *about_scores,
        *evidence.findings,
    )
    findings = with_confirmations(findings, cohort)
    results = Results.of(
        evidence.model_copy(update={"findings": ()}),
        cohort,
        plan,
        source_name,
        command="validate",
        simulated=plan.simulated or model.simulated,
        saved_model=model.key,
        population=model.about.population,
        action=model.about.action,
        cohort=describe_cohort(
            cohort, seed=plan.seed, needed=evidence.assessed.needed, codes=codes
        ),
        validation=Validation(
            is_external=overlap.code != SEEN,
            case_mix=case_mix(model.familiarity, cohort.schema.predictors, cohort.values, weight),
            mapping=cohort.mapping,
            monitoring=series,
            update=update,
            blanks=model.blanks if model.joint else None,
        ),
        missing_data=missing_data(cohort, model.not_measured),
        findings=with_safe_advice(findings, has_visits=cohort.ids is not None),
    )
    if update and new_model:
        how = f"by {update.folds}-fold cross-validation in the cohort that it was updated on"
        new_model = with_validation(new_model, results, "update", how)
    return Study(results, predictions_table(cohort, models), new_model)


def _unsuited_threshold(model: RiskModel, cohort: Cohort) -> Iterator[Finding]:
    outcome = model.schema.outcome
    horizons = (*outcome.horizons[:1], *cohort.target.horizons[:1])
    if model.about.threshold_stands_in:
        message = (
            "No threshold was given here or in the model's study, so that study's event rate "
            f"({model.threshold:.1%}) stands in for one."
        )
    elif len(set(horizons)) > 1:
        chosen, judged_by = (duration(time, outcome.time_unit) for time in horizons)
        message = (
            f"The model's threshold was chosen for the risk by {chosen}, and is applied here to "
            f"the risk by {judged_by}."
        )
    else:
        return
    repair = phrase("Give the risk at which you would act, with {threshold}.")
    yield Finding(code="threshold", status=Status.CONCERN, message=message, repair=repair)


def _monitored(model: RiskModel, cohort: Cohort, forecast: Forecast) -> Monitoring | None:
    if cohort.date is None:
        return None
    risk = np.empty(0)
    if cohort.pending:
        filled = at_first_horizon(model, cohort).filled
        risk = summarise(filled, cohort.pending.values, model.threshold).risk
    return monitoring(cohort, forecast, risk, model.familiarity)
