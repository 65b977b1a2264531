"""A study's results gain those of its saved model in later patients and external cohorts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import sampling_weight
from posterisk.core.findings import Finding, Status, reconciled
from posterisk.core.phrases import Phrase, phrase
from posterisk.core.wording import when
from posterisk.evidence.assess import assess
from posterisk.evidence.cohort.characteristics import Codes, codes_of
from posterisk.evidence.cohort.description import tabulate_cohort
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.evidence.predictions import AssessedRows
from posterisk.evidence.validation.case_mix import case_mix
from posterisk.evidence.validation.external import External, held_elsewhere, in_words
from posterisk.evidence.validation.new_patients import unlike_development
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.update_advice import (
    UNDECLARED_SAMPLE,
    undeclared_sample,
    with_safe_advice,
)
from posterisk.scoring.model import RiskModel
from posterisk.study.assessing.applied import applied
from posterisk.study.planning.other_cohorts import Other
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

# Notes on another cohort that the study's own checks show too, beside its concerns.
_WORTH_SAYING = ("overlap", "sampling", "eligibility")
_IF_SAMPLED = (
    "find out whether that cohort was sampled by outcome, as its surplus of events suggests. If it "
    "was, {@validate} on it with {weight} or {prevalence}, and otherwise with {update}."
)


def lifted(name: str, cohort: Cohort, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Another cohort's findings, as they stand among the study's."""
    for each in findings:
        if each.status is Status.CONCERN or each.code in _WORTH_SAYING:
            message = Phrase(f"In {in_words(name, cohort.excluded)}: ", each.message)
            yield each.model_copy(update={"message": message})


def with_others(
    results: Results, model: RiskModel | None, own: Cohort, others: Mapping[str, Other], plan: Plan
) -> Results:
    """What reading the others found is among the study's checks already."""
    if model is None or not others:
        return results
    external, verdict, findings = {}, {}, list(results.findings)
    codes = {p.name: codes_of(x) for p, x in zip(own.schema.predictors, own.values.T, strict=True)}
    for name, other in others.items():
        update = _how_to_update(other.cohort, plan)
        there = _validated(model, other, plan, update, codes)
        if any(each.code == UNDECLARED_SAMPLE for each in there.findings):
            update = phrase(_IF_SAMPLED)
        answer = held_elsewhere(name, there, results.models[model.key].headline("auc"), update)
        # How that cohort was sampled casts no doubt on the study's own figures.
        said = {UNDECLARED_SAMPLE, *there.verdict, *(each.code for each in other.cohort.findings)}
        rest = lifted(name, other.cohort, (f for f in there.findings if f.code not in said))
        external[name], verdict[answer.finding.code] = there, answer.answered()
        findings += [answer.finding, *rest]
    if plan.hide_small_counts:
        external = {name: hide_small_counts(each) for name, each in external.items()}
        findings = list(map(hide_small_counts, findings))
    verdict |= results.verdict
    added = {"external": external, "verdict": verdict, "findings": reconciled(findings)}
    return results.model_copy(update=added)


def _how_to_update(cohort: Cohort, plan: Plan) -> str:
    if split := cohort.excluded.split_at:
        later = {**plan.where, str(plan.date): [f">={split}"]}
        said = "{@validate} on this file with {where}" + when(plan.prevalence, " {prevalence}")
        return phrase(said + " for an updated model.", where=later, prevalence=plan.prevalence)
    return phrase("{@validate} on that cohort for an updated model.")


def _validated(model: RiskModel, other: Other, plan: Plan, update: str, codes: Codes) -> External:
    cohort = _narrowed(other.cohort, model)
    tested = AssessedRows.of(cohort, hide_small_counts=plan.hide_small_counts)
    repeat = applied(model, cohort, tested.observed)
    evidence = assess(
        tested,
        {model.key: [repeat]},
        focus=model.key,
        references=[],
        seed=plan.seed,
        resamples=plan.resamples,
    )
    evidence = judged(evidence, tested.observed, (), "validate", cohort)
    unlike = unlike_development(model, cohort.values, repeat.forecast)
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
    findings = reconciled((*cohort.findings, *sampled, *unlike, *advised))
    fields["findings"] = with_safe_advice(findings, has_visits=cohort.ids is not None)
    return External(
        **fields,
        source=other.source,
        data_hash=cohort.digest,
        cohort=tabulate_cohort(cohort, plan.seed, codes),
        excluded=cohort.excluded,
        case_mix=case_mix(model.familiarity, cohort.schema.predictors, cohort.values, weight),
    )


def _narrowed(cohort: Cohort, model: RiskModel) -> Cohort:
    """It was read before anyone knew which predictors the model would keep."""
    names = [predictor.name for predictor in cohort.schema.predictors]
    kept = [names.index(predictor.name) for predictor in model.schema.predictors]
    starts = tuple(f"{column.name}: " for column in model.schema.columns)
    flags = {
        row: tuple(f for f in said if f.startswith(starts)) for row, said in cohort.flags.items()
    }
    schema = cohort.schema.keeping(kept)
    return replace(cohort, schema=schema, values=cohort.values[:, kept], flags=flags)
