"""Detect censoring that a yes-or-no outcome ignores, from any column that looks like a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posterisk.cohort.columns.names import names_a_date, names_a_duration, names_follow_up
from posterisk.cohort.loading.findings import concern
from posterisk.cohort.loading.reader import Reader
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Floats
from posterisk.stats import auc
from posterisk.tables.table import Cells

MIN_ROWS = 5
MIN_TIMES = 30


class _Thresholds(NamedTuple):
    """The evidence that a column needs to count as a follow-up time. A vaguer name needs more."""

    auc: float  # for shorter times in the rows with the event
    ended_early: float  # as a share of the rows without the event


_FOLLOW_UP, _DURATION, _DROPPED = (
    _Thresholds(0.0, 0.05),
    _Thresholds(0.6, 0.1),
    _Thresholds(0.85, 0.1),
)


class _Candidate(NamedTuple):
    auc: float
    ended_early: int
    name: str
    convincing: bool


def ignored_censoring(reader: Reader, happened: Floats, has_blanks: bool) -> Iterator[Finding]:
    """Raise a concern if follow-up seems to have ended early for rows without the event.

    `happened` is 1, 0 or NaN for each row. Blanks are included, since censored rows are often
    blank.
    """
    candidates = []
    for cells in reader.table.columns:
        needed = _thresholds_for(reader, cells)
        candidate = _as_candidate(reader, cells, happened, needed) if needed else None
        if candidate:
            candidates.append(candidate)
    if not any(candidate.convincing for candidate in candidates):
        return
    _, rows, name, _ = max(candidates)
    message = (
        "The outcome looks censored: by {!r}, follow-up ended in {} without the event while "
        "others were still having it. Counting them as event-free understates the risk, and "
        "leaving them out overstates it."
    )
    repair = "If {!r} is this outcome's follow-up time, "
    if reader.schema:
        repair += "score these patients, and evaluate the scores with {time} and their {horizon}"
    else:
        repair += "give {time} and a {horizon}"
    repair += ", with {blank_is_no} if a blank means censored." if has_blanks else "."
    repair += " A competing event, such as death, needs a value of its own, and {competing}."
    text = phrase(message, name, Counted(rows, "row"))
    yield concern("censored", text, phrase(repair, name, time=name, blank_is_no=True), [name])


def _thresholds_for(reader: Reader, cells: Cells) -> _Thresholds | None:
    options, name = reader.options, cells.name
    if name in (options.outcome, options.id, options.site, options.date) or names_a_date(name):
        return None
    if names_follow_up(name, cells.label) or name.lower() == "time":
        return _FOLLOW_UP
    if names_a_duration(name, cells.label):
        return _DURATION
    return _DROPPED if name in options.drop else None


def _as_candidate(
    reader: Reader, cells: Cells, happened: Floats, needed: _Thresholds
) -> _Candidate | None:
    """Assess one column. Return None unless it could be a time by which some rows left early."""
    # The reader's rules are bypassed, since an odd cell in a dropped column must not stop a study.
    tally = reader.table.tally(cells)
    time = tally.plain_numbers(reader.notation.marks(cells.native, None).decimal)[tally.index]
    time, happened = time[time >= 0], happened[time >= 0]
    event, blank = happened == 1, np.isnan(happened)
    values = np.unique(time)
    if min(event.sum(), (~event).sum(), len(values)) < MIN_ROWS or values[-1] <= 1:
        return None
    runs_from_zero = len(values) >= MIN_TIMES and values[1] < values[-1] / 10
    late = np.quantile(time[event], 0.95)
    early = ~event & (time < late)
    # If all events come at the very start, as deaths in hospital do, this is not their time.
    many = late > np.quantile(time, 0.9) / 10 and early.sum() >= needed.ended_early * (~event).sum()
    many = many or np.sum(early & blank) >= MIN_ROWS
    if early.sum() < MIN_ROWS or not (runs_from_zero or needed == _FOLLOW_UP):
        return None
    shorter = auc(event, -time)
    if needed == _DROPPED and shorter < needed.auc:
        return None
    return _Candidate(shorter, int(early.sum()), cells.name, bool(many and shorter >= needed.auc))
