"""Stop at a file whose follow-up needs a start that was not named: visits, intervals or ages.

Timing every row from 0 would give such a file a confident and wrong risk.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from posterisk.cohort.checks.confirmations import stop_unless_confirmed
from posterisk.cohort.columns.coding import Coded
from posterisk.cohort.columns.names import names_a_visit_time, names_an_age
from posterisk.cohort.loading.findings import concern
from posterisk.cohort.loading.outcomes.long_format import likely_patients
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.visits import Visits
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import when
from posterisk.stats.survival.follow_up import CENSORED

_FEWEST = 5  # patients who show a pattern
_NEARLY_ALL = 0.9
_LEAST_REPEATED = 0.05  # of the patients; fewer are slips, which another check names
_LATE = 0.1  # the shortest of some ages, as a share of the longest


def missing_start(reader: Reader, time: Floats, cause: Floats) -> Iterator[Finding]:
    """Raise, unless the user has confirmed the doubt. `cause` and `time` are NaN if not known."""
    known = ~np.isnan(time) & ~np.isnan(cause)
    if known.sum() < _FEWEST or (reader.starts and reader.options.id):
        return
    ended = known & (cause != CENSORED)
    doubts = list(_visits(reader, np.where(known, time, np.nan), ended))
    doubts += () if reader.starts or doubts else _ages(reader, time[known], known)
    for doubt in doubts:
        yield stop_unless_confirmed(doubt, reader.table.source, reader.options.confirm)


def _visits(reader: Reader, time: Floats, ended: Bools) -> Iterator[Finding]:
    if (found := likely_patients(reader)) is None:
        return
    name, patient = found
    rows = np.bincount(patient)
    if np.sum(rows > 1) < max(_FEWEST, _LEAST_REPEATED * len(rows)):
        return
    if reader.starts:
        if Visits(patient, reader.starts.values[reader.table.rows]).repeat:
            message = "Patients seem to have several visits, and each would count as a patient."
            repair = phrase("Name the column that identifies a patient with {id}.", id=name)
            yield concern("episodes", message, repair, [name])
    elif layout := _layout(reader, patient, time, ended):
        message = (
            f"Patients have several rows, {layout[0]}. Counting every row's follow-up from 0 would "
            "give wrong risks."
        )
        also = when(not reader.options.id, ", and the patient's with {id}")
        said = "Name the column with the time of each visit with {start}" + also + "."
        yield concern("episodes", message, phrase(said, start=layout[1], id=name), [name])


def _layout(
    reader: Reader, patient: Ints, time: Floats, ended: Bools
) -> tuple[str, str | None] | None:
    """What the rows look like, and the column that is plainly their start."""
    rows = np.bincount(patient)
    in_time = Visits(patient, time)
    later = in_time.elapsed > 0
    for name, x in _numbers(reader) if later.sum() >= _FEWEST else ():
        if np.mean(np.isclose(x, time[in_time.previous])[later]) >= _NEARLY_ALL:
            return f"each of which starts in {name!r} where the one before it ends", name
    varies = np.bincount(patient, later) > 0
    # Two eyes that stay well share their censoring time too, so the events decide if they can.
    with_event = np.bincount(patient, ended) > 0
    judged = (rows > 1) & (with_event if np.sum((rows > 1) & with_event) >= _FEWEST else True)
    # If only the first row has an outcome, the rest are left out, and it is timed from its start.
    is_baseline = (
        np.bincount(patient, ~np.isnan(time) & ~Visits(patient, np.zeros(len(time))).is_first) == 0
    )
    if np.mean((~varies & ~is_baseline)[judged]) >= _NEARLY_ALL:
        return f"which share one end of follow-up in {reader.options.time!r}", _visit_time(
            reader, patient
        )
    is_last = Visits(patient, -time).is_first
    closing = ended & varies[patient]
    if closing.sum() >= 4 * _FEWEST and is_last[closing].all():
        return f"with a rising {reader.options.time!r} and an event only on the last", None
    return None


def _numbers(
    reader: Reader, is_named: Callable[[str, str | None], bool] = lambda name, label: True
) -> Iterator[tuple[str, Floats]]:
    for cells in reader.table.columns:
        if cells.name in reader.options.roles or not is_named(cells.name, cells.label):
            continue
        with suppress(PosteriskError):  # an unused column's faults are no reason to stop
            coded = reader.infer(cells)
            if isinstance(coded, Coded) and coded.column.kind == "number":
                yield cells.name, coded.values


def _visit_time(reader: Reader, patient: Ints) -> str | None:
    """The only column that is named like a time and rises down each patient's rows."""
    in_file = Visits(patient, np.zeros(len(patient)))
    rising = [
        name
        for name, x in _numbers(reader, names_a_visit_time)
        if np.mean((x > x[in_file.previous])[~in_file.is_first]) >= _NEARLY_ALL
    ]
    return rising[0] if len(rising) == 1 else None


def _ages(reader: Reader, time: Floats, known: Bools) -> Iterator[Finding]:
    cells = reader.table.find(str(reader.options.time))
    is_named = names_an_age(cells.name, cells.label)
    entries = [
        name
        for name, x in _numbers(reader, names_an_age)
        if _precedes(x[known], time, 0.0 if is_named else 0.5)
    ]
    if entries or (is_named and time.min() > _LATE * time.max()):
        message = phrase("{!r} looks like an age, and not a length of follow-up.", cells.name)
        repair = phrase(
            "Name the age at which follow-up began with {start}, and give {horizon} as a time "
            "from then.",
            start=entries[0] if len(entries) == 1 else None,
        )
        yield concern("time-origin", message, repair, [cells.name])


def _precedes(entry: Floats, time: Floats, correlation: float) -> bool:
    """Whether these could be the ages at entry of patients who left at those times."""
    both = ~np.isnan(entry)
    if both.sum() < _FEWEST or not (np.ptp(entry[both]) and np.ptp(time[both])):
        return False
    is_earlier = np.mean(entry[both] <= time[both]) >= 0.99
    return bool(is_earlier and np.corrcoef(entry[both], time[both])[0, 1] > correlation)
