"""The checks that are run on a cohort before any model is fitted."""

from posterisk.cohort.checks.confirmations import with_confirmations
from posterisk.cohort.checks.duplicates import check_duplicate_rows, check_repeated_patients
from posterisk.cohort.checks.few_events import check_sample_size
from posterisk.cohort.checks.follow_up import check_follow_up
from posterisk.cohort.checks.leaks import check_leaks
from posterisk.cohort.checks.treatment import check_treatment
from posterisk.cohort.checks.unfit_predictors import check_predictors
from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding


def check_cohort(cohort: Cohort) -> tuple[Finding, ...]:
    """Run every check, and add the findings from reading the file.

    Concerns come first. The checks only advise, and never change the cohort.
    """
    findings = check_leaks(cohort)
    findings += [*check_follow_up(cohort, findings), *cohort.findings, *check_predictors(cohort)]
    if not any(finding.code == "repeated-patients" for finding in findings):
        findings.append(check_repeated_patients(cohort))
    findings += [check_duplicate_rows(cohort), check_sample_size(cohort), *check_treatment(cohort)]
    return with_confirmations(findings, cohort)
