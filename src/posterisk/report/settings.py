"""The cohorts of a run: its own, and then any others that its models were tested in."""

from typing import NamedTuple

from posterisk.cohort.cohort import Excluded
from posterisk.cohort.mapping.rows import MappingUsed
from posterisk.core.wording import when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.cohort.description import CohortSummary
from posterisk.evidence.performance import Performance
from posterisk.study.results import Results


class StudySetting(NamedTuple):
    """A cohort, and the evidence on the model that was judged in it."""

    title: str  # of its column or panel
    name: str  # such as "the development cohort"
    where: str  # such as "in cross-validation"
    evidence: Evidence
    cohort: CohortSummary
    excluded: Excluded
    mapping: MappingUsed  # of its file to the model

    @property
    def model(self) -> Performance:
        return self.evidence.models[self.evidence.focus]


def study_settings(results: Results) -> list[StudySetting]:
    title = "Development" if results.development else "Validation"
    own = "the development cohort" if results.external else "the cohort"
    where = results.part.where_tested
    mapping = results.validation.mapping if results.validation else MappingUsed()
    found = [StudySetting(title, own, where, results, results.cohort, results.excluded, mapping)]
    for name, there in results.external.items():
        which = when(sum(not each.is_later for each in results.external.values()) > 1, f" ({name})")
        title, called = f"External{which}", f"the external cohort{which}"
        if date := there.excluded.split_at:
            title, called = f"From {date}", f"the later cohort (from {date})"
        found.append(
            StudySetting(
                title, called, f"in {called}", there, there.cohort, there.excluded, there.mapping
            )
        )
    return found
