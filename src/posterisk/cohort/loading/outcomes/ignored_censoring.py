"""Signs that a yes-or-no outcome was censored, in any column of the file, dropped or not."""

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

FEWEST_ROWS = 5
FEWEST_TIMES = 30


class _Bar(NamedTuple):
    """An event ends follow-up. The vaguer a column's name, the more that must show in its times."""

    auc: float  # of a shorter time for the event
    ended_early: float  # as a share of the rows without the event


_FOLLOW_UP, _DURATION, _DROPPED = _Bar(0.0, 0.05), _Bar(0.6, 0.1), _Bar(0.85, 0.1)


class _Candidate(NamedTuple):
    auc: float
    ended_early: int
    name: str
    convincing: bool


def ignored_censoring(reader: Reader, happened: Floats, has_blanks: bool) -> Iterator[Finding]:
    """`happened` is 1, 0 or NaN for each row, since the censored are often left blank."""
    candidates = [
        candidate
        for cells in reader.table.columns
        if (bar := _bar(reader, cells)) and (candidate := _judged(reader, cells, happened, bar))
    ]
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
    said = phrase(message, name, Counted(rows, "row"))
    yield concern("censored", said, phrase(repair, name, time=name, blank_is_no=True), [name])


def _bar(reader: Reader, cells: Cells) -> _Bar | None:
    options, name = reader.options, cells.name
    if name in (options.outcome, options.id, options.site, options.date) or names_a_date(name):
        return None
    if names_follow_up(name, cells.label) or name.lower() == "time":
        return _FOLLOW_UP
    if names_a_duration(name, cells.label):
        return _DURATION
    return _DROPPED if name in options.drop else None


def _judged(reader: Reader, cells: Cells, happened: Floats, bar: _Bar) -> _Candidate | None:
    """None unless the column could be a time, and by it some follow-up ended early."""
    # Not by the reader's rules, since an odd cell in a dropped column must not stop a study.
    tally = reader.table.tally(cells)
    time = tally.plain_numbers(reader.notation.marks(cells.native, None).decimal)[tally.index]
    time, happened = time[time >= 0], happened[time >= 0]
    event, blank = happened == 1, np.isnan(happened)
    values = np.unique(time)
    if min(event.sum(), (~event).sum(), len(values)) < FEWEST_ROWS or values[-1] <= 1:
        return None
    runs_from_zero = len(values) >= FEWEST_TIMES and values[1] < values[-1] / 10
    late = np.quantile(time[event], 0.95)
    early = ~event & (time < late)
    # Events at the very start only, such as deaths in hospital, are not what this column times.
    many = late > np.quantile(time, 0.9) / 10 and early.sum() >= bar.ended_early * (~event).sum()
    many = many or np.sum(early & blank) >= FEWEST_ROWS
    if early.sum() < FEWEST_ROWS or not (runs_from_zero or bar == _FOLLOW_UP):
        return None
    shorter = auc(event, -time)
    if bar == _DROPPED and shorter < bar.auc:
        return None
    return _Candidate(shorter, int(early.sum()), cells.name, bool(many and shorter >= bar.auc))
