"""The report's sections, in order. One that has nothing to show is left out."""

from collections.abc import Callable, Iterable

from posterisk.report.document import Listing, Part, Section, Table
from posterisk.report.lineup import Lineup
from posterisk.report.sections import (
    calibration,
    checks,
    cohort,
    comparisons,
    decisions,
    explanations,
    fitting,
    groups,
    learned,
    performance,
    rebalancing,
    referral,
    replication,
    stability,
    uncertainty,
    validation,
)
from posterisk.study.results import Results

_SECTIONS: dict[str, tuple[str, Callable[[Results, Lineup], Iterable[Part]]]] = {
    "replication": ("Published and reproduced", replication.parts),
    "checks": ("Checks", checks.parts),
    "cohort": ("The cohort", cohort.parts),
    "two-cohorts": ("The two cohorts", validation.case_mix),
    "performance": ("Performance", performance.parts),
    "sites": ("Sites", groups.sites),
    "calibration": ("Calibration", calibration.parts),
    "updating": ("The updated model", validation.updated_model),
    "decisions": ("Decisions", decisions.parts),
    "comparisons": ("Comparisons", comparisons.parts),
    "subgroups": ("Subgroups", groups.subgroups),
    "rebalancing": ("Rebalancing", rebalancing.parts),
    "uncertainty": ("Uncertainty", uncertainty.parts),
    "referral": ("Referral", referral.parts),
    "explanations": ("Explanations", explanations.parts),
    "learned": ("What the models learned", learned.parts),
    "stability": ("Stability", stability.parts),
    "fitting": ("Fitting", fitting.parts),
}


def sections_of(results: Results) -> list[Section]:
    lineup, sections = Lineup(results), []
    for name, (title, write) in _SECTIONS.items():
        if parts := tuple(filter(_has_content, write(results, lineup))):
            sections.append(Section(name, title, parts))
    return sections


def _has_content(part: Part) -> bool:
    return bool(part.rows if isinstance(part, Table | Listing) else part)
