"""Checks for a time to event: restated outcomes, coded times and dependent censoring."""

from collections.abc import Container, Iterable, Iterator

import numpy as np
import scipy

from posterisk.cohort.checks.impossible_values import classify_values
from posterisk.cohort.checks.per_column import MAX_INTEGER_CODES, ColumnCheck, ValueCounts
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.contents import CUSTOMARY_CODES
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.core.estimates import NotEstimable
from posterisk.core.findings import KEEP, Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import listed, quoted
from posterisk.stats.survival.censoring import censoring_dependence
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT
from posterisk.tables.cells import spell

MAX_ROWS = 20_000
MIN_ROWS = 10
RESTATING_CORRELATION = 0.95  # no real predictor correlates this well with the time or the status
MIN_CENSORED = 20
CENSORED_SHARE = 0.05  # with less censoring than this, the censoring weights hardly matter
# Censoring is a concern if a score predicts it with this Harrell's C, and the same score's C for
# the event is at least this far from 0.5.
STRONG_C, MIN_EVENT_C_EXCESS = 0.7, 0.05
MAX_LEVELS = 20  # only a category's commonest levels are used

_RESTATED = ColumnCheck(
    "restated-outcome",
    "A predictor restates the follow-up time or how it ended",
    "{drop:Use}.",
    "No predictor restates the follow-up time or how it ended.",
)


def with_known_outcomes(cohort: Cohort) -> Cohort:
    """Reduce a cohort to the rows whose outcome by the first horizon is known, as yes or no."""
    if not isinstance(cohort.target, TimeToEvent):
        return cohort
    known = cohort.target.strata >= 0
    target, patient = BinaryTarget(cohort.target.event[known]), cohort.patient[known]
    values = cohort.values if known.all() else cohort.values[known]
    return Cohort(cohort.schema, values, target, cohort.row[known], patient, cohort.digest)


def check_follow_up(cohort: Cohort, later: Iterable[str]) -> list[Finding]:
    """Check a time to event. A yes-or-no outcome gives no findings.

    `later` names columns from during follow-up, which are left out of the model of censoring.
    """
    if not isinstance(cohort.target, TimeToEvent):
        return []
    (restated,) = check_restated(cohort)
    return [
        restated,
        *_coded_times(str(cohort.options.time), cohort.target),
        *check_censoring(cohort, apart_from={*restated.columns, *later}),
    ]


def check_restated(cohort: Cohort) -> list[Finding]:
    """Look for predictors that restate the follow-up, if there is any."""
    if not isinstance(cohort.target, TimeToEvent):
        return []
    rows = _sample_rows(cohort)
    target, columns = cohort.target.take(rows), cohort.values[rows].T
    restated = {
        predictor.name: evidence
        for predictor, x in zip(cohort.schema.predictors, columns, strict=True)
        if (evidence := _restates(x, target))
    }
    return [_RESTATED.finding(restated)]


def _coded_times(name: str, target: TimeToEvent) -> Iterator[Finding]:
    """Look for missing codes among the times.

    Only customary codes count, since administrative censoring also gives many equal, late times.
    """
    spikes = classify_values(ValueCounts.of(target.time)).codes.values
    if codes := [spell(code) for code in spikes.tolist() if code in CUSTOMARY_CODES]:
        message = (
            f"In {name!r}, {listed(codes)} stands apart from the times, like a code for missing."
        )
        repair = phrase(
            "If so, replace it by the time of the last contact or, failing that, {missing:use}.",
            missing={name: codes},
        )
        yield Finding(
            code="time-codes",
            status=Status.CONCERN,
            message=message,
            repair=repair,
            columns=(name,),
        )


def check_censoring(cohort: Cohort, apart_from: Container[str] = ()) -> list[Finding]:
    """Check whether censoring depends on the predictors, which would bias the IPCW estimates."""
    if not isinstance(cohort.target, TimeToEvent):
        return []
    rows = _sample_rows(cohort)
    terms = [
        (predictor.name, term)
        for predictor, x in zip(cohort.schema.predictors, cohort.values[rows].T, strict=True)
        if predictor.name not in apart_from
        for term in _terms(x, predictor.kind == "category")
    ]
    return [_dependence(terms, cohort.target.take(rows), cohort.patient[rows])]


def _sample_rows(cohort: Cohort) -> Ints:
    return np.random.default_rng(0).permutation(len(cohort.target))[:MAX_ROWS]


def _restates(x: Floats, target: TimeToEvent) -> str | None:
    """Describe how a predictor restates the follow-up time or the status, if it does.

    Times are compared only in uncensored rows, since the year of entry fixes a censored time.
    """
    known = ~np.isnan(x)
    ended, values = known & (target.cause != CENSORED), np.unique(x[known])
    if min(len(np.unique(each[ended])) for each in (x, target.time)) >= MIN_ROWS:
        agreement = abs(scipy.stats.spearmanr(x[ended], target.time[ended]).statistic)
        if agreement >= RESTATING_CORRELATION:
            return f"rank correlation {agreement:.2f} with the time"
    flags = [(~known, np.ones_like(known))]
    flags += [(x == value, known) for value in values] if len(values) <= MAX_INTEGER_CODES else []
    endings = {EVENT: "the event", COMPETING: "the competing event", CENSORED: "censoring"}
    for cause, ending in endings.items():
        if any(_marks(flag[rows], target.cause[rows] == cause) for flag, rows in flags):
            return f"marks {ending}"
    return None


def _marks(flag: Bools, ending: Bools) -> bool:
    if min(flag.sum(), (~flag).sum(), ending.sum(), (~ending).sum()) < MIN_ROWS:
        return False
    return bool(abs(np.corrcoef(flag, ending)[0, 1]) >= RESTATING_CORRELATION)


def _terms(x: Floats, is_category: bool) -> list[Floats]:
    """Code a predictor as indicators of its levels or as ranks, which resist outliers.

    An indicator of missingness is added if any value is missing.
    """
    missing = np.isnan(x)
    terms = [missing.astype(float)] if missing.any() else []
    if is_category:
        levels, rows = np.unique(x[~missing], return_counts=True)
        return terms + [(x == level) * 1.0 for level in levels[np.argsort(-rows)[:MAX_LEVELS]]]
    rank = scipy.stats.rankdata(x, nan_policy="omit")
    return [*terms, np.nan_to_num(rank, nan=((~missing).sum() + 1) / 2)]


def _dependence(terms: list[tuple[str, Floats]], target: TimeToEvent, patient: Ints) -> Finding:
    """Fit a Cox model for censoring. It is a concern if its score also predicts the event."""
    code, follow_up = "dependent-censoring", target.follow_up(patient, max(target.horizons))
    censored = np.sum((target.cause == CENSORED) & (target.time < follow_up.horizon))
    if censored < CENSORED_SHARE * len(target):
        message = "Too few were censored before the horizon for their weights to matter."
        return Finding(code=code, status=Status.PASS, message=message)
    message = "There is too little to tell whether censoring depends on the predictors."
    unknown = Finding(code=code, status=Status.NOT_ASSESSED, message=message)
    if censored < MIN_CENSORED or not terms:
        return unknown
    try:
        names, design = zip(*terms, strict=True)
        found = censoring_dependence(follow_up, np.column_stack(design), np.random.default_rng(0))
    except NotEstimable:
        return unknown
    censoring_c, event = found.for_censoring, found.for_event
    if censoring_c.value < STRONG_C or censoring_c.side_of(0.5) <= 0:
        message = (
            f"Censoring does not depend strongly on the predictors (C {censoring_c.value:.2f})."
        )
        return Finding(code=code, status=Status.PASS, message=message)
    size = np.abs(found.coefficients)
    leading = tuple(dict.fromkeys(names[i] for i in np.argsort(-size) if size[i] >= size.max() / 2))
    message = f"Censoring depends strongly on {quoted(leading, 4)} (C {censoring_c.value:.2f})"
    if abs(event.value - 0.5) < MIN_EVENT_C_EXCESS or not event.side_of(0.5):
        message += ", but in a way that says little about the event, so the weights should hold."
        return Finding(code=code, status=Status.PASS, message=message, columns=leading)
    higher = event.value > 0.5
    message += (
        f", and patients at {'higher' if higher else 'lower'} risk leave sooner. The weights "
        f"assume otherwise, so the observed risk is probably too {'low' if higher else 'high'}, "
        "and every measure of performance is biased."
    )
    repair = phrase(
        "{}Trace those who were lost, or choose an earlier {horizon}. Otherwise report it, with "
        "results by {subgroup}, whose weights are their own.",
        KEEP,
        subgroup=leading[:1],
    )
    return Finding(
        code=code, status=Status.CONCERN, message=message, repair=repair, columns=leading
    )
