"""Count each row's follow-up from its start, to the end of its patient's follow-up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterisk.cohort.checks.confirmations import stop_unless_confirmed
from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.columns.units import DAYS_IN
from posterisk.cohort.expressions.tree import quoted_name
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.outcomes.follow_up import with_ties
from posterisk.cohort.loading.outcomes.statuses import read_statuses
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.visits import read_clock, with_numbers, with_rows_from
from posterisk.cohort.visits import Visits
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import counted, quoted
from posterisk.stats.survival.follow_up import CENSORED

_MOST_AFTER_THE_END = 0.5  # of the visits
_LEAST_SPAN = 0.02  # of the follow-up; visits in years beside an end in days span far less
_FEW_TIES = 0.01  # of the visits
_FEWEST = 5


class FromStart(NamedTuple):
    reader: Reader  # its times count from each start, and its rows are those that were at risk
    after_end: int = 0
    findings: tuple[Finding, ...] = ()


def from_start(reader: Reader) -> FromStart:
    """It reads the rows that a filter has left out too, since one may hold a patient's event."""
    options, starts, chosen = reader.options, reader.starts, reader.table.rows
    if not (starts and options.start and options.time and options.outcome):
        return FromStart(reader)
    table = replace(reader.table, keep=starts.patient >= 0)
    reader = replace(reader, table=table)
    start, time = (_times(reader, name) for name in (options.start, options.time))
    visits, status = starts.visits(table), table.find(options.outcome)
    unit, per_unit = _unit(reader, start, time)
    ending, findings = np.arange(len(table.rows)), []
    if starts.are_visits:
        _refuse_remaining_times(reader, visits, time.values)
        ending = _endings(reader, visits, time.values, read_statuses(reader, status.name).cause)
    duration = with_ties((time.values[ending] - visits.start) / per_unit, options.horizon)
    if starts.are_visits:
        # A row without a start is no visit, if it only records how follow-up ended.
        is_record = np.isnan(visits.start) & (ending == np.arange(len(ending)))
        is_record &= np.isin(visits.patient, visits.patient[duration > 0])
        at_risk = ~(duration <= 0) & ~is_record
        findings += _other_clock(reader, start, time, visits, duration)
    else:
        at_risk = np.ones(len(duration), dtype=bool)
        _refuse_early_ends(reader, duration < 0)
        findings += _other_units(reader, start, time)
    changed = {
        options.time: with_numbers(table, time.tally.cells, duration),
        status.name: with_rows_from(table, status, ending),
    }
    table = replace(table, columns=tuple(changed.get(c.name, c) for c in table.columns))
    timed = replace(reader, table=table, options=options.model_copy(update={"time_unit": unit}))
    timed = timed.where(at_risk)
    findings += _about_visits(timed, visits, at_risk) if starts.are_visits else ()
    timed = timed.where(np.isin(timed.table.rows, chosen))
    return FromStart(timed, int(np.sum(~at_risk)), tuple(findings))


def _times(reader: Reader, name: str) -> Coded:
    coded = read_clock(reader, name)
    wrong = coded.rows(CellKind.UNREADABLE) | coded.rows(CellKind.NO_DATE)
    if (wrong := wrong | coded.rows(CellKind.LIMIT)).any():
        message = (
            "{!r} is not a {} in {}. Correct those cells or, if one means unknown, list it with "
            "{missing}."
        )
        kind, rows = "date" if coded.column.dates else "number", counted(int(wrong.sum()), "row")
        raise reader.table.refusal(phrase(message, name, kind, rows), int(wrong.argmax()))
    reader.refuse_enormous(name, coded.values)
    return coded


def _named_unit(reader: Reader, coded: Coded) -> str | None:
    column, made = coded.column, reader.derived.get(coded.column.name)
    return unit_of_time(column.unit, column.name, column.label) or (made and made.time_unit)


def _unit(reader: Reader, start: Coded, time: Coded) -> tuple[str | None, float]:
    """The unit of the horizons, and its size on the file's clock."""
    stated = unit_of_time(reader.options.time_unit) or reader.options.time_unit
    if bool(start.column.dates) != bool(time.column.dates):
        dates, numbers = (
            each.column.name for each in (start, time)[:: 1 if start.column.dates else -1]
        )
        message = (
            "{!r} holds dates and {!r} numbers, but {start} and {time} must be on the same clock. "
            "If the time already counts from the start, leave out {start}. Otherwise turn the "
            "dates into numbers with {derive}, as in days(from, to)."
        )
        raise reader.table.refusal(phrase(message, dates, numbers))
    if not start.column.dates:
        return stated or _named_unit(reader, time) or _named_unit(reader, start), 1.0
    unit = stated or (reader.schema and reader.schema.outcome.time_unit) or "days"
    if DAYS_IN.get(unit, 0) < 1:
        message = "dates are read to the day, so {time_unit} must be days, weeks, months or years."
        raise reader.table.refusal(phrase(message))
    return unit, DAYS_IN[unit]


def _endings(reader: Reader, visits: Visits, time: Floats, cause: Floats) -> Ints:
    """For each row, the row of its patient's first event, or else of their latest time."""
    known = ~np.isnan(time) & ~np.isnan(cause)
    is_event = known & (cause != CENSORED)
    order = np.lexsort((np.where(is_event, time, -time), ~is_event, ~known, visits.patient))
    patients, first = np.unique(visits.patient[order], return_index=True)
    ending = order[first][np.searchsorted(patients, visits.patient)]
    end = time[ending]
    # An interval may end as censored where one of no length holds the event.
    follows_on = (time == end) & (visits.start[ending] == end) & (cause == CENSORED)
    outlasts = (time > end) & (cause == CENSORED) & ~(visits.start >= end)
    differs = (time == end) & (cause != cause[ending]) & ~follows_on
    if (conflicts := known & (differs | outlasts)).any():
        row = int(conflicts.argmax())
        message = (
            "the status in {!r} conflicts with that in {}. This affects {}. Follow-up can end "
            "in only one way. Give each of a patient's rows the same status and time, or give them "
            "in one row and leave the others blank, or end each row's time at the next visit."
        )
        count = counted(len(np.unique(visits.patient[conflicts])), "patient")
        other = reader.table.place(int(ending[row]))
        raise reader.table.refusal(phrase(message, reader.options.outcome, other, count), row)
    return np.where(known[ending], ending, np.arange(len(ending)))


def _refuse_remaining_times(reader: Reader, visits: Visits, time: Floats) -> None:
    """Such times fall by just as much as the starts rise."""
    later, step = visits.elapsed > 0, time[visits.previous] - time
    gap = visits.start - visits.start[visits.previous]
    later &= ~np.isnan(step)
    if later.sum() >= _FEWEST and np.mean(np.abs(step - gap)[later] <= 0.1 * gap[later]) > 0.5:
        start, name = str(reader.options.start), str(reader.options.time)
        message = (
            "{!r} counts from each visit, but {start} and {time} must be on the same clock. Add "
            "the end of follow-up with {derive}, and name that with {time}."
        )
        end = {"end": f"{quoted_name(start)} + {quoted_name(name)}"}
        raise reader.table.refusal(phrase(message, name, derive=end))


def _refuse_early_ends(reader: Reader, early: Bools) -> None:
    if early.any():
        message = (
            "{!r} is before {!r} in {}. Correct them, or take out patients whose follow-up had "
            "ended before it began. If the time already counts from the start, leave out {start}."
        )
        names, rows = (reader.options.time, reader.options.start), counted(int(early.sum()), "row")
        raise reader.table.refusal(phrase(message, *names, rows), int(early.argmax()))


def _other_clock(
    reader: Reader, start: Coded, time: Coded, visits: Visits, duration: Floats
) -> list[Finding]:
    late, whole = duration <= 0, duration[visits.is_first & (duration > 0)]
    if late.mean() > _MOST_AFTER_THE_END:
        count = Counted(int(late.sum()), "visit", share=late.mean())
        return [_clock_doubt(reader, phrase("{} come at or after the end of follow-up", count))]
    is_brief = len(whole) and np.nanmax(visits.elapsed) < _LEAST_SPAN * np.median(whole)
    if is_brief and not start.column.dates:
        return [_clock_doubt(reader, "every visit comes at the very beginning of follow-up")]
    return _other_units(reader, start, time)


def _other_units(reader: Reader, start: Coded, time: Coded) -> list[Finding]:
    units = [_named_unit(reader, each) for each in (start, time)]
    if start.column.dates or None in units or units[0] == units[1]:
        return []
    return [_clock_doubt(reader, f"one is named as {units[0]} and the other as {units[1]}")]


def _clock_doubt(reader: Reader, evidence: str) -> Finding:
    names = str(reader.options.start), str(reader.options.time)
    message = phrase("{!r} and {!r} seem to be on different clocks, as {}.", *names, evidence)
    repair = phrase("Give both one unit and one origin with {derive}.")
    doubt = concern("other-clock", message, repair, names[:1])
    return stop_unless_confirmed(doubt, reader.table.source, reader.options.confirm)


def _about_visits(reader: Reader, every: Visits, at_risk: Bools) -> Iterator[Finding]:
    assert reader.starts is not None
    name, rows, visits = (
        reader.starts.column.name,
        reader.table.rows,
        reader.starts.visits(reader.table),
    )
    patients = len(np.unique(visits.patient))
    message = phrase(
        "Each row is a visit, from which the risk is predicted: {} of {}, timed by {!r}.",
        *(Counted(len(rows), "visit"), Counted(patients, "patient"), name),
    )
    if not at_risk.all():
        said = "{} Left out {} at or after the end of follow-up"
        message = phrase(said, message, Counted(int(np.sum(~at_risk)), "row"))
        if gone := len(np.unique(every.patient)) - patients:
            message = phrase("{}, and with them {}", message, Counted(gone, "patient"))
        message = phrase("{}.", message)
    yield note("visits", message, [name])
    carried = [
        column
        for column, cells in reader.starts.carried.items()
        if cells[rows].any() and column not in reader.options.drop
    ]
    if carried:
        said = "A value that was not measured at a visit was carried forward in {}."
        yield note("carried-forward", phrase(said, quoted(carried, 12)), carried)
    if tied := int(np.sum(~visits.is_first & (visits.start == visits.start[visits.previous]))):
        message = phrase(
            "{} have the same {!r} as another of the patient's.", Counted(tied, "visit"), name
        )
        repair = (
            "Join the rows of one visit. As it is, each counts as a visit, in the file's order."
        )
        yield concern("same-visit", message, repair, [name], is_minor=tied < _FEW_TIES * len(rows))
