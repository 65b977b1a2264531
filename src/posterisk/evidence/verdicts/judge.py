"""Every verdict on a set of evidence."""

from collections.abc import Sequence

from posterisk.core.findings import Finding
from posterisk.evidence.assess import Evidence
from posterisk.evidence.verdicts.answer import Judgement
from posterisk.evidence.verdicts.calibration import calibrated
from posterisk.evidence.verdicts.design import design_findings, output_findings, ranking_findings
from posterisk.evidence.verdicts.rivals import beats, bettered
from posterisk.evidence.verdicts.usefulness import referral_rate, referral_value, useful
from posterisk.models.keys import label_of
from posterisk.stats.observed import Observed


def judged(
    evidence: Evidence, observed: Observed, baselines: Sequence[str], *, elsewhere: bool = False
) -> Evidence:
    """With findings and answers on its focus. Risks made `elsewhere` each get findings."""
    subjects = list(evidence.models) if elsewhere else [evidence.focus]
    unit = "patient" if observed.units == len(observed) else "row"
    judgements: list[Judgement] = []
    findings: list[Finding] = []
    for key in subjects:
        model, rivals = evidence.models[key], [b for b in baselines if key not in (b, "single")]
        judgements += [calibrated(key, model), useful(key, model, unit)]
        judgements += [beats(evidence, key, baseline) for baseline in rivals]
        if key == evidence.focus:
            label = str if elsewhere else label_of
            judgements += filter(None, [bettered(evidence, key, rivals, label)])
        findings += ranking_findings(key, model)
        if referral := evidence.referral.get(key):
            judgements.append(referral_value(key, referral, unit))
            findings.append(referral_rate(key, referral))
    findings += [*output_findings(evidence, subjects), *design_findings(evidence, observed)]
    on_focus = [each for each in judgements if each.finding.subject == evidence.focus]
    update = {
        "verdict": {each.finding.code: each.answered() for each in on_focus},
        "findings": (*(each.finding for each in judgements), *findings),
    }
    return evidence.model_copy(update=update)
