"""The report's sections, in order. One that has nothing to show is left out."""

from collections.abc import Callable, Iterable

from posterisk.report.document import Listing, Part, Quotation, ReportTable, Section, references
from posterisk.report.lineup import Lineup
from posterisk.report.methods import statements
from posterisk.report.sections import (
    calibration,
    checklists,
    checks,
    cohort,
    comparisons,
    contrasts,
    decisions,
    equations,
    explanations,
    external,
    fitting,
    groups,
    learned,
    missing_data,
    monitoring,
    over_time,
    performance,
    provenance,
    rebalancing,
    referral,
    replication,
    short,
    stability,
    uncertainty,
    validation,
)
from posterisk.study.results import Results

_SECTIONS: dict[str, tuple[str, Callable[[Results, Lineup], Iterable[Part]]]] = {
    "replication": ("Published and reproduced", replication.parts),
    "checks": ("Checks", checks.parts),
    "cohort": ("The cohort", cohort.parts),
    "missing-data": ("Missing data", missing_data.parts),
    "two-cohorts": ("The two cohorts", validation.case_mix),
    "performance": ("Performance", performance.parts),
    "added": ("What is added", contrasts.added),
    "scores": ("Existing scores", contrasts.scores),
    "other-patients": ("In other patients", external.parts),
    "monitoring": ("Period by period", monitoring.parts),
    "sites": ("Sites", groups.sites),
    "calibration": ("Calibration", calibration.parts),
    "over-time": ("Over time", over_time.parts),
    "updating": ("The updated model", validation.updated_model),
    "decisions": ("Decisions", decisions.parts),
    "comparisons": ("Comparisons", comparisons.parts),
    "subgroups": ("Subgroups", groups.subgroups),
    "rebalancing": ("Rebalancing", rebalancing.parts),
    "uncertainty": ("Uncertainty", uncertainty.parts),
    "referral": ("Patients left uncertain", referral.parts),
    "explanations": ("Explanations", explanations.parts),
    "learned": ("What the models learned", learned.parts),
    "short": ("The short model", short.parts),
    "the-equation": ("The equation", equations.parts),
    "stability": ("Stability", stability.parts),
    "fitting": ("Fitting", fitting.parts),
    "repeating": ("Provenance", provenance.parts),
}


def sections_of(results: Results) -> list[Section]:
    lineup, sections = Lineup(results), []
    for name, (title, write) in _SECTIONS.items():
        if parts := tuple(filter(_has_content, write(results, lineup))):
            sections.append(Section(name, title, parts))
    sections.append(_for_a_manuscript(results, lineup, sections))
    return sections


def _has_content(part: Part) -> bool:
    return bool(part.rows if isinstance(part, ReportTable | Listing) else part)


def _for_a_manuscript(results: Results, lineup: Lineup, earlier: list[Section]) -> Section:
    """It comes last because its checklists link to whatever the other sections hold."""
    said = statements(results, lineup)
    sources = checklists.Sources(results, said, references(earlier))
    parts = (
        "This paragraph is drafted from what was run. Check it, and add the clinical context.",
        Quotation(" ".join(said.values())),
        *checklists.tripod(sources),
        checklists.probast(sources),
    )
    return Section("methods", "Methods and checklists", parts)
