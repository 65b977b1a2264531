"""A saved model on a new cohort: what `validate` does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posterisk.cohort.checks.censoring import check_censoring, with_censoring
from posterisk.cohort.checks.confirmations import with_confirmations
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.target import sampling_weight
from posterisk.cohort.words import ColumnWords
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools
from posterisk.core.wording import duration
from posterisk.evidence.cohort.description import describe_cohort
from posterisk.evidence.missing_data import missing_data
from posterisk.evidence.predictions import (
    AssessedRows,
    predictions_table,
)
from posterisk.evidence.validation.case_mix import case_mix
from posterisk.evidence.validation.monitoring import Monitoring, monitoring
from posterisk.evidence.validation.new_patients import unlike_development
from posterisk.evidence.validation.seen_before import SEEN, seen_before
from posterisk.evidence.verdicts.drift import drift_verdict, period_findings
from posterisk.evidence.verdicts.judge import judged, with_answers
from posterisk.evidence.verdicts.plausibility import leaks_in_use
from posterisk.evidence.verdicts.update_advice import (
    undeclared_sample,
    with_safe_advice,
    without_advice_to_update,
)
from posterisk.models.keys import UPDATED
from posterisk.scoring.checks.familiarity import Familiarity
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise
from posterisk.stats.forecast import Forecast
from posterisk.study.assessing.model_words import (
    marked_as_updated,
    with_cohorts_outcome,
    with_saved_outcome_words,
    with_validation,
    with_words,
)
from posterisk.study.assessing.run_findings import event_rate_threshold
from posterisk.study.assessing.treatment import trial_in_validation
from posterisk.study.assessing.updating import Rows, attempted
from posterisk.study.assessing.without_refitting import (
    assess_as_given,
    at_first_horizon,
    predict_with_model,
    with_model_predictors,
)
from posterisk.study.engine import Study
from posterisk.study.parts import Validation
from posterisk.study.planning.equations import (
    equation_findings,
    ignored_competing_event,
    imputed_for,
)
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results
from posterisk.study.running.runner import Progress


def validate(
    model: RiskModel,
    cohort: Cohort,
    plan: Plan,
    source_name: str | None,
    step: Progress = lambda *_: None,
) -> Study:
    """The study's model is the updated one, if there is one. The given model is left as it is.

    `cohort` has the model's predictors, and then any that are to be added to it.
    """
    name, was_updated = _name_as_published(model), model.about.is_updated_equation
    model = with_cohorts_outcome(model, cohort)
    cohort, about_words = attach_words(with_saved_outcome_words(cohort, model), plan)
    cohort = with_censoring(cohort)
    is_corrected = model.about.sampling is not None
    # A sample of cases would show, as risks that are too low, unless the model came from one too.
    is_answered = model.about.may_be_sampled is False
    tested = AssessedRows.of(cohort, hide_small_counts=plan.hide_small_counts)
    observed, horizons = tested.observed, cohort.target.horizons
    has_none = model.about.lacks_threshold
    threshold = plan.threshold or (observed.rate if has_none else model.threshold)
    model = replace(with_words(model, cohort, plan), threshold=threshold)
    model = model.with_blanks(plan.blanks).with_unrecorded(cohort.mapping.unrecorded)
    if horizons and plan.threshold:
        model = model.with_primary_horizon(horizons[0])
    rows, complete = _rows_for(model, cohort, plan)
    model = replace(model, posterior=model.posterior.remembering())
    before = predict_with_model(model, rows.own, observed)
    # An equation's total is no characteristic, and would take its own predictors' place in a ratio.
    described = rows.for_scratch or cohort
    about_model = list(ignored_competing_event(model, cohort))
    if not model.profile.rows:
        before = replace(before, fits=())  # it leaves nobody uncertain
        about_model += equation_findings(model, before.forecast.risk, complete, cohort)
    if not complete.all():
        tested = replace(tested, complete={model.key: complete, **tested.complete})
    if not plan.threshold:
        about_model += [event_rate_threshold(threshold)] if has_none else _unsuited(model, cohort)
    trial = trial_in_validation(at_first_horizon(model, cohort), rows.own, before.forecast.risk)
    update, about_update = attempted(model, rows, before.forecast, plan, step, trial.why_no_update)
    models = {model.key: [before], **(update.beside(before.forecast) if update else {})}
    step("Assessing", 0, 1)
    evidence, about_scores = assess_as_given(cohort, tested, models, [model.key], plan)
    evidence = judged(with_answers(evidence, trial.judgements), observed, (), "validate", cohort)
    if series := _monitored(model, rows.own, before.forecast):
        held = drift_verdict(model.key, series)
        verdict = {held.finding.code: held.answered(), **evidence.verdict}
        findings = (held.finding, *period_findings(series), *evidence.findings)
        evidence = evidence.model_copy(update={"verdict": verdict, "findings": findings})
    weight = sampling_weight(cohort.target)
    performance = evidence.models[model.key]
    development, own = _development(model), with_model_predictors(cohort, model)
    profiles = development.profiles if development else ()
    codes = {p.name: p.spread.codes if p.spread else () for p in profiles}
    sampled = undeclared_sample(cohort, performance, developed_on_a_sample=is_corrected)
    overlap = seen_before(model, rows.own)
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
        *unlike_development(model, own.values, before.forecast),
        *about_model,
        *check_censoring(cohort),
        *about_update,
        *about_scores,
        *trial.findings,
        *evidence.findings,
    )
    findings = with_confirmations(findings, cohort)
    if update and update.record.supported == "none":
        findings = tuple(map(without_advice_to_update, findings))
    results = Results.of(
        evidence.model_copy(update={"findings": ()}),
        cohort,
        plan,
        source_name,
        command="validate",
        simulated=plan.simulated or model.simulated,
        saved_model=model.key,
        words={model.key: ColumnWords(label=name), **cohort.words} if name else cohort.words,
        population=model.about.population,
        action=model.about.action,
        cohort=describe_cohort(
            described, seed=plan.seed, needed=evidence.assessed.needed, codes=codes
        ),
        validation=Validation(
            is_external=overlap.code != SEEN,
            case_mix=development
            and case_mix(development, own.schema.predictors, own.values, weight),
            published=model.about.published,
            was_updated=was_updated,
            name=name,
            mapping=cohort.mapping,
            monitoring=series,
            update=update.record if update else None,
            blanks=model.blanks if model.joint else None,
        ),
        treatment=trial.effects,
        missing_data=missing_data(described, model.not_measured),
        findings=with_safe_advice(findings, has_visits=cohort.ids is not None),
    )
    new = with_validation(update.model, results, "update", update.how_tested) if update else None
    return Study(results, predictions_table(cohort, models), new)


def _name_as_published(model: RiskModel) -> str | None:
    if not model.about.published:
        return None
    name = model.about.title or model.key.replace(UPDATED, "")
    return marked_as_updated(name) if model.about.is_updated_equation else name


def _rows_for(model: RiskModel, cohort: Cohort, plan: Plan) -> tuple[Rows, Bools]:
    """With what an equation lacks imputed, and the rows in which it lacked nothing."""
    own = with_model_predictors(cohort, model)
    values, complete = imputed_for(model, own.values, cohort, plan.seed)
    extended = replace(cohort, values=np.hstack([values, cohort.values[:, values.shape[1] :]]))
    for_scratch: Cohort | None = cohort
    if model.about.published:
        total = model.posterior.encoding.sources[0]
        rest = [at for at in range(cohort.values.shape[1]) if at != total]
        schema = cohort.schema.keeping(rest)
        # What an equation works out from a date is in its total alone.
        is_whole = len(schema.columns) == len(cohort.schema.columns)
        for_scratch = (
            replace(cohort, schema=schema, values=cohort.values[:, rest]) if is_whole else None
        )
    return Rows(replace(own, values=values), extended, for_scratch), complete


def _development(model: RiskModel) -> Familiarity | None:
    return model.familiarity if model.profile.rows else None


def _unsuited(model: RiskModel, cohort: Cohort) -> Iterator[Finding]:
    """Why the model's own threshold may not suit."""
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
    if pending := cohort.pending:
        filled = at_first_horizon(model, cohort).filled
        risk = summarise(filled, pending.values, model.threshold).risk
        weight = pending.weight * ~model.profile.unscorable(pending.values)
        cohort = replace(cohort, pending=replace(pending, weight=weight))
    return monitoring(cohort, forecast, risk, _development(model))
