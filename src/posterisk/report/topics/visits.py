"""Repeated visits: how many there were, and what updating the risk at each one gains."""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.wording import counted
from posterisk.evidence.cohort.description import CohortSummary
from posterisk.evidence.comparisons import Verdict
from posterisk.evidence.verdicts.contrasts import signed
from posterisk.evidence.visit_gains import MEASURES, VisitGain, VisitGains
from posterisk.report import cells
from posterisk.report.document import Part, ReportTable, Row
from posterisk.report.lineup import Lineup
from posterisk.stats.metrics import METRICS
from posterisk.study.results import Results

_CHANGED = {
    Verdict.BETTER: "improved",
    Verdict.INDISTINGUISHABLE: "did not clearly improve",
    Verdict.WORSE: "did not improve",
}
_ADDED = {
    "first": "Updating the values at each visit",
    "history": "Adding the earlier visits to the latest one",
}


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    if not results.cohort.visits:
        return
    yield f"{visits_each(results.cohort)} The subgroups give performance by time since entry."
    if results.development and (gains := results.development.visit_gains):
        yield " ".join(gain_sentences(gains))
        yield _table(gains, results, lineup)


def visits_each(cohort: CohortSummary) -> str:
    if (visits := cohort.visits) is None:
        return ""
    low, median, high = map(int, visits.each)
    return (
        f"Patients had a median of {counted(median, 'visit')} (interquartile range {low:,} to "
        f"{high:,})."
    )


def _gains(gains: VisitGains) -> dict[str, VisitGain]:
    return {name: gain for name in _ADDED if (gain := getattr(gains, name))}


def gain_sentences(gains: VisitGains) -> Iterator[str]:
    for name, gain in _gains(gains).items():
        if gain.verdict not in _CHANGED or gain.p is None:
            yield f"{_ADDED[name]} could not be assessed. {gain.reason or ''}".strip()
            continue
        loss, auc = (signed(gain.differences[x], numbers.fixed) for x in ("log_loss", "auc"))
        yield (
            f"{_ADDED[name]} {_CHANGED[gain.verdict]} the predictions: log loss changed by {loss}, "
            f"with {numbers.p_phrase(gain.p)}, and the AUC by {auc}."
        )


def _table(gains: VisitGains, results: Results, lineup: Lineup) -> ReportTable:
    own = {name: results.models[gains.model].headline(name) for name in MEASURES}
    figures = {
        "The first visit's": gains.first and gains.first.rival,
        "The latest visit's (the model)": own,
        "The latest visit's, with their history": gains.history and gains.history.rival,
    }
    rows: list[Row] = [
        {"Values used": values, **{METRICS[x].label: cells.metric(x, found[x]) for x in MEASURES}}
        for values, found in figures.items()
        if found
    ]
    caption = (
        "Each was fitted and tested on the same visits, and knows the time of the visit. The "
        "history is each changing measurement's distance from its mean so far."
    )
    title = f"What the visits add: {lineup[gains.model].label}"
    return ReportTable("visit-gains", title, caption, rows)
