"""One model's out-of-sample evidence on uncertainty and referral."""

from collections.abc import Mapping, Sequence

from posterisk.core.records import Ints, Texts
from posterisk.evidence.patients_folds import HeldOut, Repeat
from posterisk.evidence.patients_records import PatientEvidence
from posterisk.evidence.patients_referral import referral_evidence, referral_findings
from posterisk.evidence.patients_uncertainty import uncertainty_evidence
from posterisk.scoring.summary import why_no_limits


def patient_evidence(
    key: str,
    folds: Sequence[Sequence[tuple[Ints, HeldOut]]],
    outcome: Ints,
    patient: Ints,
    subgroups: Mapping[str, Texts],
    *,
    threshold: float,
) -> PatientEvidence:
    """`folds` is by repeat, then fold: the held-out rows' positions in the cohort, and their
    summaries. Folds are pooled and repeats averaged. `threshold` only prices net benefit."""
    repeats = [Repeat(each, outcome, patient) for each in folds]
    draws = min(fold.summary.draws for repeat in repeats for fold in repeat.folds)
    referral = referral_evidence(repeats, subgroups, threshold)
    return PatientEvidence(
        key=key,
        referral=referral,
        uncertainty=uncertainty_evidence(repeats, draws) if draws > 1 else None,
        reason=None if draws > 1 else why_no_limits(draws),
        findings=referral_findings(key, referral),
    )
