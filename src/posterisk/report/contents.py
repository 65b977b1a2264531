"""The report's sections, in order. One that has nothing to show is left out."""

from collections.abc import Callable, Iterable

from posterisk.core.wording import when
from posterisk.report.document import (
    APPENDIX,
    Chart,
    Listing,
    Part,
    Quotation,
    ReportTable,
    Section,
    has_content,
    references,
)
from posterisk.report.lineup import Lineup
from posterisk.report.methods.statements import statements
from posterisk.report.topics import (
    calibration,
    checklists,
    checks,
    cohort,
    comparisons,
    complete_rows,
    contrasts,
    decisions,
    equations,
    explanations,
    external,
    fitting,
    groups,
    learned,
    mapping,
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
    treatment,
    uncertainty,
    validation,
    visits,
)
from posterisk.study.parts import Development, Validation
from posterisk.study.results import Results

_Topic = Callable[[Results, Lineup], Iterable[Part]]
_Sections = dict[str, tuple[str, _Topic]]  # by name, with a title


def _of_development(topic: Callable[[Development, Results, Lineup], Iterable[Part]]) -> _Topic:
    return lambda run, lineup: topic(run.development, run, lineup) if run.development else ()


def _of_validation(topic: Callable[[Validation, Results, Lineup], Iterable[Part]]) -> _Topic:
    return lambda run, lineup: topic(run.validation, run, lineup) if run.validation else ()


_BODY: _Sections = {
    "replication": ("Published and reproduced", replication.parts),
    "cohort": ("Patients", cohort.parts),
    "published": ("The published equation", _of_validation(validation.published)),
    "two-cohorts": ("The two cohorts", _of_validation(validation.case_mix)),
    "mapped-columns": ("Matching the file to the model", mapping.parts),
    "treatment": ("Benefit of treatment", treatment.parts),
    "performance": ("Performance", performance.parts),
    "complete": ("Complete rows", complete_rows.parts),
    "visits": ("Repeated visits", visits.parts),
    "added": ("What is added", contrasts.added),
    "scores": ("Existing scores", contrasts.scores),
    "other-patients": ("In other patients", external.parts),
    "monitoring": ("Period by period", _of_validation(monitoring.parts)),
    "sites": ("Sites", groups.sites),
    "calibration": ("Calibration", calibration.parts),
    "over-time": ("Over time", over_time.parts),
    "updating": ("The updated model", validation.updated_model),
    "decisions": ("Decisions", decisions.parts),
    "subgroups": ("Subgroups", groups.subgroups),
    "rebalancing": ("Rebalancing", rebalancing.parts),
    "explanations": ("Explanations", _of_development(explanations.parts)),
    "short": ("The short model", _of_development(short.parts)),
    "stability": ("Stability", _of_development(stability.parts)),
}
# A replication keeps these in view, since its paper has them.
_DETAIL: _Sections = {
    "comparisons": ("Comparisons", comparisons.parts),
    "uncertainty": ("Uncertainty", uncertainty.parts),
    "referral": ("Patients left uncertain", referral.parts),
    "fitting": ("Fitting", _of_development(fitting.parts)),
}
_CHECKS: _Sections = {"checks": ("Checks", checks.parts)}
_EQUATION: _Sections = {"the-equation": ("The equation", _of_development(equations.parts))}
_REST: _Sections = {
    "missing-data": ("Missing data", missing_data.parts),
    "learned": ("What the models learned", _of_development(learned.parts)),
    "repeating": ("Provenance", provenance.parts),
}
_IN_THE_PAPERS = (
    "zones", "variances", "certainty", "confusion", "other-differences", "loss-curves",
    "convergence", "margins",
)  # fmt: skip
_OF_A_SCORE = ("checks", "cohort", "scores", "repeating")  # for a score with only ranks
# Held-out sites are judged one by one, and whatever pools them is folded away.
_POOLED = ("roc", "calibration-plot", "decision-curves", "at-threshold", "incidence")


def sections_of(results: Results) -> list[Section]:
    """Build the body's sections and then the appendix, which also takes the parts marked folded."""
    lineup, development = Lineup(results), results.development
    in_view = _BODY | (_DETAIL if results.replication else {})
    if development and {results.saved_model, "short"} & development.equations.keys():
        in_view |= _EQUATION
    body, appendix = [], []
    for name, (title, write) in (_CHECKS | _BODY | _EQUATION | _DETAIL | _REST).items():
        if lineup.focus[1].ranks_only and name not in _OF_A_SCORE:
            continue
        parts = tuple(filter(has_content, write(results, lineup)))
        shown = [part for part in parts if name in in_view and _in_view(part, results)]
        rest = tuple(part for part in parts if not any(part is each for each in shown))
        if shown:
            # A replication's tables are numbered R1, R2 and so on, so that Table 1 describes the
            # patients.
            body.append(Section(name, title, tuple(shown), when(name == "replication", "R")))
        if rest:
            more = Section(f"{name}-in-detail", f"{title}, in detail", rest, APPENDIX, title)
            appendix.append(more if shown else Section(name, title, rest, APPENDIX))
    return [*body, *appendix, _for_a_manuscript(results, lineup, body + appendix)]


def _in_view(part: Part, results: Results) -> bool:
    if not isinstance(part, ReportTable | Chart):
        return not isinstance(part, Listing)
    if results.assessed.sites_held_out and part.name in _POOLED:
        return False
    return not part.folded or bool(results.replication and part.name in _IN_THE_PAPERS)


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
    return Section("methods", "Methods and checklists", parts, APPENDIX)
