"""`posterisk check`: run a study's checks without fitting anything."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, final

from posterisk.cohort.checks import check_cohort
from posterisk.cohort.checks.censoring import with_censoring
from posterisk.cohort.checks.confirmations import settled
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.core.findings import Finding
from posterisk.core.records import Record
from posterisk.evidence.cohort.description import CohortSummary, count_cohort
from posterisk.evidence.disclosure import hide_small_counts
from posterisk.study.planning.plan_file import plan_from


@final
class CheckResults(Record):
    cohort: CohortSummary
    findings: tuple[Finding, ...]


def check(source: Path, options: Mapping[str, Any]) -> CheckResults:
    """Check a cohort file, or the cohort of a plan file."""
    plan = plan_from(source, options)
    cohort = load_cohort(Path(str(plan.cohort)), plan)
    findings = settled((*check_cohort(cohort), *attach_words(cohort, plan)[1]), cohort)
    results = CheckResults(cohort=count_cohort(with_censoring(cohort, findings)), findings=findings)
    return hide_small_counts(results) if plan.hide_small_counts else results
