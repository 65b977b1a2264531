"""Flags of events during follow-up, which leak the outcome even without a column of their times.

A predictor from baseline changes how soon patients have the event, and leaves the survivors to be
censored like anyone else. A flag that is set during follow-up marks patients who were seen to have
the event, however late, so that hardly any of them is censored.
"""

import numpy as np
import scipy

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.names import names_a_later_event
from posterisk.cohort.target import TimeToEvent
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT, tail_sums

MAX_STATES = 5  # the most values that a status column is taken to have
MIN_ROWS = 10
MIN_EVENT_SHARE = 0.9
# These are hazard ratios of the flagged rows against the rest, for censoring and for the event.
# Early recruits are also seldom censored, but they do not have the event sooner.
MAX_CENSORING_RATIO, MIN_EVENT_RATIO = 0.25, 1.5
MAX_P, MAX_P_IF_NAMED = 1e-5, 0.003
_ENDINGS = {EVENT: "the event", COMPETING: "a competing event"}


def later_event_flags(cohort: Cohort) -> dict[str, str]:
    """Return each predictor that seems to flag a later event, with the evidence for it."""
    target = cohort.target
    found: dict[str, str] = {}
    cause = target.cause if isinstance(target, TimeToEvent) else target.event
    expected = _cumulative_hazards(target) if isinstance(target, TimeToEvent) else {}
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        values = np.unique(x[~np.isnan(x)])
        if len(values) > MAX_STATES:
            continue
        states = [np.isnan(x), *(x == value for value in values)]
        states = [rows for rows in states if min(rows.sum(), (~rows).sum()) >= MIN_ROWS]
        for ending in _ENDINGS if expected else ():
            if any(_marks_ending(rows, cause, ending, expected) for rows in states):
                message = f"marks patients who have {_ENDINGS[ending]} and are seldom censored"
                found.setdefault(predictor.name, message)
        is_named = names_a_later_event(predictor.name, predictor.label)
        if is_named and any(_is_associated(rows, cause == EVENT) for rows in states):
            found.setdefault(predictor.name, "its name")
    return found


def _cumulative_hazards(target: TimeToEvent) -> dict[int, Floats]:
    """By cause, the Nelson-Aalen cumulative hazard at each row's time, as in the log-rank test."""
    step = np.unique(target.time, return_inverse=True)[1]
    at_risk = tail_sums(np.bincount(step).astype(np.float64))
    return {
        cause: (np.bincount(step, target.cause == cause) / at_risk).cumsum()[step]
        for cause in (CENSORED, EVENT, COMPETING)
    }


def _marks_ending(rows: Bools, cause: Ints, ending: int, expected: dict[int, Floats]) -> bool:
    def against_the_rest(kind: int) -> tuple[float, float]:
        """The observed number of such endings, and the number expected at the others' rate."""
        ended, hazard = cause == kind, expected[kind]
        rate = ended[~rows].sum() / max(hazard[~rows].sum(), 1)
        return ended[rows].sum(), rate * hazard[rows].sum()

    if np.mean(cause[rows] == ending) < MIN_EVENT_SHARE:
        return False
    censored, censored_otherwise = against_the_rest(CENSORED)
    events, events_otherwise = against_the_rest(ending)
    return bool(
        censored <= MAX_CENSORING_RATIO * censored_otherwise
        and events >= MIN_EVENT_RATIO * events_otherwise
        and scipy.stats.poisson.cdf(censored, censored_otherwise) < MAX_P
    )


def _is_associated(rows: Bools, event: Bools) -> bool:
    table = np.bincount(2 * rows + event, minlength=4).reshape(2, 2)
    return bool(scipy.stats.fisher_exact(table).pvalue < MAX_P_IF_NAMED)
