"""When a validation cohort must not be used to correct a model's risks."""

from collections.abc import Iterator, Sequence

from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.evidence.performance import Performance
from posterisk.evidence.verdicts.calibration import level_fault
from posterisk.evidence.verdicts.judge import USE_THE_UPDATE
from posterisk.evidence.verdicts.steps import voiding

UPDATED_MODEL, SUPPORTED = "updated-model", "supported-update"
UNDECLARED_SAMPLE = "undeclared-sample"


def undeclared_sample(
    cohort: Cohort, model: Performance, *, developed_on_a_sample: bool
) -> Iterator[Finding]:
    """Warn if the cohort may be sampled by outcome, which makes correct risks look too low."""
    if cohort.options.weight or cohort.options.prevalence:
        return
    if developed_on_a_sample:
        sign = "The model was developed on such a sample, and corrected to its population."
    elif any(each.code == "sampled-cohort" for each in cohort.findings):
        sign = "Their round share of events suggests that they were."
    else:
        return
    if level_fault(model, tests=1, clipped=model.rests_on_clipping) > 0:
        yield Finding(
            code=UNDECLARED_SAMPLE,
            status=Status.CONCERN,
            message="These rows have more events than the model predicts, as they would if they "
            f"were sampled by outcome. {sign}",
            repair=phrase("If they were, {@validate} with this file's {weight} or {prevalence}."),
        )


def without_advice_to_update(finding: Finding) -> Finding:
    """For a validation in which no update did better than the model as it is."""
    if finding.repair != USE_THE_UPDATE:
        return finding
    repair = "No update clearly did better here, so correct it in a larger cohort."
    return finding.model_copy(update={"repair": repair})


def with_safe_advice(findings: Sequence[Finding], *, has_visits: bool) -> tuple[Finding, ...]:
    """Withdraw advice to update the model while a finding invalidates the validation.

    An update would learn the fault, such as the event rate of a case-control sample.
    """
    doubts = voiding(findings, has_visits=has_visits)
    if not doubts:
        return tuple(findings)
    advice = phrase(
        "Until {!r} is settled, do not correct the risks to this cohort, and do not use a model "
        "that was updated on it.",
        doubts[0].code,
    )

    def advised(finding: Finding) -> Finding:
        about_updating = finding.code in ("calibration", "drift", SUPPORTED) and finding.repair
        if about_updating or finding.code == UPDATED_MODEL:
            return finding.model_copy(update={"repair": advice})
        return finding

    return tuple(map(advised, findings))
