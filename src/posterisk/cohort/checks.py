"""Everything that can be said about a cohort before any model is fitted."""

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.traps.leaks import check_leaks
from posterisk.cohort.traps.rows import (
    check_duplicate_rows,
    check_repeated_patients,
    check_sample_size,
)
from posterisk.cohort.traps.values import check_values
from posterisk.records import Finding, Status

_ORDER = (Status.CONCERN, Status.NOT_ASSESSED, Status.PASS)


def check_cohort(cohort: Cohort) -> tuple[Finding, ...]:
    """The checks and what reading noticed, concerns first. They advise, and change nothing."""
    findings = [*check_leaks(cohort), *cohort.findings, *check_values(cohort)]
    if not any(finding.code == "repeated-patients" for finding in findings):
        findings.append(check_repeated_patients(cohort))
    findings += [check_duplicate_rows(cohort), check_sample_size(cohort)]
    return tuple(sorted(findings, key=lambda finding: _ORDER.index(finding.status)))
