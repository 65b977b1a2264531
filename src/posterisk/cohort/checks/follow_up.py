"""Checks for a time to event: restated outcomes, coded times and dependent censoring."""

from collections.abc import Iterable, Iterator

import numpy as np

from posterisk.cohort.checks.censoring import check_censoring, with_censoring
from posterisk.cohort.checks.confirmations import with_confirmations
from posterisk.cohort.checks.impossible_values import classify_values
from posterisk.cohort.checks.per_column import MAX_INTEGER_CODES, ColumnCheck, ValueCounts
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.contents import CUSTOMARY_CODES
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import listed
from posterisk.stats.ranks import average_ranks
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT
from posterisk.tables.cells import spell

MAX_ROWS = 20_000
MIN_ROWS = 10
RESTATING_CORRELATION = 0.95  # no real predictor correlates this well with the time or the status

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


def check_follow_up(cohort: Cohort, earlier: Iterable[Finding]) -> list[Finding]:
    """Check a time to event. A yes-or-no outcome gives no findings.

    Columns that the `earlier` findings take to be from follow-up are not used to model censoring.
    """
    if not isinstance(cohort.target, TimeToEvent):
        return []
    (restated,) = check_restated(cohort)
    return [
        restated,
        *_coded_times(str(cohort.options.time), cohort.target),
        *check_censoring(with_censoring(cohort, with_confirmations([*earlier, restated], cohort))),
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


def _sample_rows(cohort: Cohort) -> Ints:
    return np.random.default_rng(0).permutation(len(cohort.target))[:MAX_ROWS]


def _restates(x: Floats, target: TimeToEvent) -> str | None:
    """Describe how a predictor restates the follow-up time or the status, if it does.

    Times are compared only in uncensored rows, since the year of entry fixes a censored time.
    """
    known = ~np.isnan(x)
    ended, values = known & (target.cause != CENSORED), np.unique(x[known])
    if min(len(np.unique(each[ended])) for each in (x, target.time)) >= MIN_ROWS:
        ranks = average_ranks(x[ended]), average_ranks(target.time[ended])
        agreement = abs(np.corrcoef(*ranks)[0, 1])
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
