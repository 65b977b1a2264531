"""Temporal and external validation of a study's models."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from posterisk.cohort.checks.confirmations import settled, with_confirmations
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import sampling_weight
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Phrase, phrase
from posterisk.core.records import Message
from posterisk.core.wording import quoted, when
from posterisk.evidence.assess import Evidence, assess
from posterisk.evidence.cohort.characteristics import Codes, codes_of
from posterisk.evidence.cohort.description import tabulate_cohort
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.marker_association import marker_association
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.evidence.validation.case_mix import case_mix
from posterisk.evidence.validation.external import External, external_verdict, in_words
from posterisk.evidence.validation.new_patients import unlike_development
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.rivals import baselines_for
from posterisk.evidence.verdicts.update_advice import (
    UNDECLARED_SAMPLE,
    undeclared_sample,
    with_safe_advice,
)
from posterisk.scoring.model import RiskModel
from posterisk.stats.forecast import Forecast
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.assessing.treatment import untested_benefit
from posterisk.study.assessing.without_refitting import (
    predict_with_fit,
    predict_with_model,
    with_model_predictors,
)
from posterisk.study.jobs.all_rows import AllRowsJob, external_keys
from posterisk.study.jobs.results import Failure
from posterisk.study.jobs.rivals import added_questions
from posterisk.study.planning.other_cohorts import Other, as_study_findings
from posterisk.study.planning.other_scores import NOT_COMPARED
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

_IF_SAMPLED = (
    "find out whether that cohort was sampled by outcome, as its surplus of events suggests. If it "
    "was, {@validate} on it with {weight} or {prevalence}, and otherwise with {update}."
)


def with_external_validation(
    results: Results, model: RiskModel | None, finished: FinishedJobs, heartbeat: Callable[[], None]
) -> Results:
    """Add the evidence, verdict and findings for each other cohort to the results.

    The findings from reading those cohorts are already among the study's checks.
    """
    own, others, plan = finished.prepared.cohort, finished.prepared.others, finished.prepared.plan
    if model is None or not others:
        return results
    external, verdict, findings = {}, {}, list(results.findings)
    codes = {p.name: codes_of(x) for p, x in zip(own.schema.predictors, own.values.T, strict=True)}
    for name, other in others.items():
        update = _how_to_update(other.cohort, plan)
        applied_there = model.with_unrecorded(other.cohort.mapping.unrecorded)
        evidence = _assessed(applied_there, other.cohort, finished, heartbeat)
        there = _validated(evidence, model, other, plan, update, codes)
        in_doubt = {f.code for f in there.findings if f.code == UNDECLARED_SAMPLE and f.repair}
        if in_doubt:
            update = phrase(_IF_SAMPLED)
        answer = external_verdict(name, there, results.models[model.key].headline("auc"), update)
        # How that cohort was sampled casts no doubt on the study's own figures.
        said = {*in_doubt, *there.verdict}
        read = [(each.code, {*each.columns}) for each in other.cohort.findings]
        new = (
            f for f in there.findings if not any(f.code == c and x >= {*f.columns} for c, x in read)
        )
        rest = as_study_findings(name, other.cohort, (f for f in new if f.code not in said))
        external[name], verdict[answer.finding.code] = there, answer.answered()
        findings += [answer.finding, *rest]
    if plan.hide_small_counts:
        external = {name: hide_small_counts(each) for name, each in external.items()}
        findings = list(map(hide_small_counts, findings))
    alike = external if model.key == results.focus else {}
    verdict |= {code: _with_external_answers(code, x, alike) for code, x in results.verdict.items()}
    added = {"external": external, "verdict": verdict, "findings": settled(findings, own)}
    return results.model_copy(update=added)


def _with_external_answers(code: str, answer: Answer, external: Mapping[str, External]) -> Answer:
    """The answer to a planned question, with what each other cohort answered."""
    said = (
        f" In {in_words(name, there.excluded)}: {there.verdict[code].answer.lower()}."
        for name, there in external.items()
        if any(each.code == code and each.model == there.focus for each in there.contrasts)
    )
    return answer.model_copy(update={"detail": answer.detail + "".join(said)})


def _how_to_update(cohort: Cohort, plan: Plan) -> str:
    if split := cohort.excluded.split_at:
        later = {**plan.where, str(plan.date): [f">={split}"]}
        said = "{@validate} on this file with {where}" + when(plan.prevalence, " {prevalence}")
        said += when(plan.randomised, " {randomised}")
        return phrase(said + " for an updated model.", where=later, prevalence=plan.prevalence)
    mapped = when(cohort.mapping.columns, ", with its {mapping},")
    trial = when(plan.randomised, " Add {randomised} if it is a trial.")
    return phrase("{@validate} on that cohort" + mapped + " for an updated model." + trial)


def _assessed(
    model: RiskModel, cohort: Cohort, finished: FinishedJobs, heartbeat: Callable[[], None]
) -> Evidence:
    """Assess each model as fitted on all the development rows, with the saved one as the focus."""
    plan, narrowed = finished.prepared.plan, with_model_predictors(cohort, model)
    tested = AssessedRows.of(cohort, hide_small_counts=plan.hide_small_counts)
    observed, models = tested.observed, {}
    failed: dict[str, Message] = {}
    for key in external_keys(plan):
        heartbeat()
        done = finished.by_job[AllRowsJob(key.raw)]
        if str(key) == model.key:
            models[model.key] = [predict_with_model(model, narrowed, observed)]
        elif isinstance(done, Failure):
            failed[str(key)] = done.reason
        elif key not in finished.failed and str(key.untagged) not in failed:
            models[str(key)] = [predict_with_fit(done.kept, key, cohort, observed, plan)]
    asked = added_questions(plan)
    # Two models still differ where the marker is unknown, but that says nothing about the marker.
    columns = zip(cohort.schema.predictors, cohort.values.T, strict=True)
    absent = tuple(p.name for p, x in columns if p.name in plan.added and np.isnan(x).all())
    questions = [] if absent else [q for q in asked if {q.model, q.rival} <= models.keys()]
    unpaired = {each.rival for each in asked if each not in questions}
    everyone = np.arange(len(finished.prepared.cohort.target))
    for score in finished.scores:
        if score.name in cohort.scores and score.key not in finished.failed:
            values = cohort.scores[score.name].values
            questions.append(score.question(model.key, observed, values))
            for name, each in score.predict(everyone, values, plan).items():
                models[name] = [Repeat(Forecast(observed, each.risk, each.threshold))]
    baselines = [key for key in baselines_for(observed) if key in models]
    evidence = assess(
        tested,
        {key: each for key, each in models.items() if key not in unpaired},
        focus=model.key,
        references=baselines,
        seed=plan.seed,
        resamples=plan.resamples,
        questions=questions,
        heartbeat=heartbeat,
    )
    association = None if absent else marker_association(cohort, plan.added, plan.seed)
    evidence = evidence.model_copy(update={"failed": failed, "association": association})
    evidence = judged(evidence, observed, baselines, "validate", cohort)
    unlike = unlike_development(model, narrowed.values, models[model.key][0].forecast)
    said = "{} has no results, since its fit on all the development rows failed. {}"
    lacking = [
        Finding(code="not-carried", status=Status.NOT_ASSESSED, message=phrase(said, key, why))
        for key, why in failed.items()
    ]
    if absent:
        message = f"No patient has a value of {quoted(absent)}, so added value was not tested."
        lacking.append(
            Finding(code=NOT_COMPARED, status=Status.NOT_ASSESSED, message=message, columns=absent)
        )
    return evidence.model_copy(update={"findings": (*unlike, *evidence.findings, *lacking)})


def _validated(
    evidence: Evidence, model: RiskModel, other: Other, plan: Plan, update: str, codes: Codes
) -> External:
    cohort = with_model_predictors(other.cohort, model)
    advice = {"repair": Phrase("Before any use there, ", update)}
    advised = (
        each.model_copy(update=advice) if each.code == "calibration" and each.repair else each
        for each in evidence.findings
    )
    sampled = undeclared_sample(
        cohort,
        evidence.models[model.key],
        developed_on_a_sample=bool(plan.weight or plan.prevalence),
    )
    weight = sampling_weight(cohort.target)
    fields: dict[str, Any] = dict(evidence)
    found = (*cohort.findings, *sampled, *advised, *untested_benefit(model))
    findings = with_confirmations(found, cohort)
    fields["findings"] = with_safe_advice(findings, has_visits=cohort.ids is not None)
    return External(
        **fields,
        source=other.source,
        data_hash=cohort.digest,
        cohort=tabulate_cohort(cohort, plan.seed, codes),
        excluded=cohort.excluded,
        mapping=cohort.mapping,
        case_mix=case_mix(model.familiarity, cohort.schema.predictors, cohort.values, weight),
    )
