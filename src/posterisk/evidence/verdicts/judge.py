"""Every verdict on a set of evidence."""

from collections.abc import Iterable, Sequence
from typing import Literal

from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.core.records import OutcomeKind
from posterisk.evidence.assess import Evidence
from posterisk.evidence.performance import with_named_groups
from posterisk.evidence.verdicts.answer import Judgement
from posterisk.evidence.verdicts.calibration import LineRepair, calibrated, calibrated_in_subgroups
from posterisk.evidence.verdicts.contrasts import planned_answers
from posterisk.evidence.verdicts.design import design_findings, output_findings, ranking_findings
from posterisk.evidence.verdicts.rivals import beaten_by_another, beats, forms_of
from posterisk.evidence.verdicts.usefulness import referral_rate, referral_value, useful
from posterisk.models.keys import Key, label_of, why_not_fitted
from posterisk.models.registry import MODELS
from posterisk.stats.observed import Observed

Command = Literal["study", "validate", "evaluate"]
_BEYOND_A_BASELINE = (
    "Updating the baseline hazard mends their level, but not their spread. Check the curve near "
    "the threshold before any use here, or develop a model on these patients."
)
USE_THE_UPDATE = (
    "Here, use the updated model if one is offered, and validate it on further patients."
)
# Where the usual update leaves the slope as it was.
_OF_THE_SLOPE = {("validate", "timed"): _BEYOND_A_BASELINE}


def judged(
    evidence: Evidence,
    observed: Observed,
    baselines: Sequence[str],
    command: Command,
    cohort: Cohort | None = None,
) -> Evidence:
    """With findings and answers on its focus. Risks made elsewhere each get findings."""
    elsewhere = command == "evaluate"
    risks = [key for key, model in evidence.models.items() if not model.ranks_only]
    subjects = (
        [key for key in risks if key not in evidence.rivals] if elsewhere else [evidence.focus]
    )
    unit = "patient" if observed.units == len(observed) else "row"
    unit = "visit" if cohort and cohort.visits else unit
    judgements = list(planned_answers(evidence, cohort))
    findings: list[Finding] = []
    for key in subjects:
        model, rivals = evidence.models[key], [b for b in baselines if key not in (b, "single")]
        if cohort:
            model = with_named_groups(model, cohort.words, cohort.schema.site)
        repair = _line_repair(key, command, observed)
        overall = calibrated(key, model, repair)
        judgements += [
            _qualified(overall, observed),
            *filter(None, [calibrated_in_subgroups(key, model, overall)]),
            useful(key, model, unit),
        ]
        judgements += [beats(evidence, key, baseline) for baseline in rivals]
        if key == evidence.focus:
            label = str if elsewhere else label_of
            answered = [form for baseline in rivals for form in forms_of(baseline, key)]
            judgements += filter(
                None, [beaten_by_another(evidence, key, [*answered, *evidence.rivals], label)]
            )
        findings += ranking_findings(key, model)
        if referral := evidence.referral.get(key):
            judgements.append(referral_value(key, referral, unit))
            findings.append(referral_rate(key, referral))
    findings += [
        *output_findings(evidence, subjects),
        *design_findings(evidence, observed),
    ]
    evidence = with_answers(evidence, judgements)
    return evidence.model_copy(update={"findings": (*evidence.findings, *findings)})


def with_answers(evidence: Evidence, judgements: Iterable[Judgement]) -> Evidence:
    """Each gives a finding, and an answer if it is about the focus."""
    verdict, findings = dict(evidence.verdict), list(evidence.findings)
    for each in judgements:
        findings.append(each.finding)
        if each.finding.subject == evidence.focus:
            verdict[each.finding.code] = each.answered()
    return evidence.model_copy(update={"verdict": verdict, "findings": tuple(findings)})


def _qualified(calibration: Judgement, observed: Observed) -> Judgement:
    if not (observed.sampling and observed.sampling.prevalence):
        return calibration
    return calibration._replace(detail=f"{calibration.detail} That takes the prevalence as true.")


def _line_repair(key: str, command: Command, observed: Observed) -> LineRepair:
    repair = _new_line(key, command, observed.kind)
    return LineRepair(repair, _OF_THE_SLOPE.get((command, observed.kind), repair))


def _new_line(key: str, command: Command, kind: OutcomeKind) -> str:
    if command == "validate":
        return USE_THE_UPDATE
    if command == "evaluate":
        return "Refit an intercept and slope to these patients, and validate that on others."
    parts = Key.parse(key)
    rescaled = parts._replace(recalibration="platt")
    if rescaled == parts or why_not_fitted(rescaled, kind) or MODELS[parts.model].why_not_saved:
        return "Lead with a model that is calibrated, or collect more patients."
    platt = str(rescaled)
    if parts.condition != "none":
        return phrase("Lead with its recalibrated output, by {focus}.", focus=platt)
    said = "Run the study again with {recalibrate_unweighted} and {save}."
    return phrase(said, recalibrate_unweighted=True, save=platt)
