"""Read a time-to-event outcome: each row's follow-up time and status."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import says_death, unit_of_time
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.outcomes.binary import Outcomes
from posterisk.cohort.loading.outcomes.horizons import require_horizons
from posterisk.cohort.loading.outcomes.missing_start import missing_start
from posterisk.cohort.loading.outcomes.statuses import read_statuses
from posterisk.cohort.loading.outcomes.two_columns import (
    refuse_times_missing_by_status,
    says_alive_or_dead,
)
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.options import FOLLOW_UP_KEYS, CohortOptions
from posterisk.cohort.schema import Outcome, TimeFrame
from posterisk.cohort.target import TimeToEvent
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Option, phrase
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import counted, duration, listed, quoted, when
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT
from posterisk.tables.table import Table, matching

# As a share of the typical time. It is the default tolerance of R's `survival::aeqSurv`.
TIED = float(np.sqrt(np.finfo(float).eps))
# As a share of the horizon: five minutes in a year. Stata keeps ages in single precision.
AT_THE_HORIZON = 1e-5


def follow_up_options(options: CohortOptions) -> str:
    """List the time-to-event options that were given, for a message."""
    given = options.model_dump(include=set(FOLLOW_UP_KEYS), exclude_defaults=True)
    return listed(Option(key) for key in FOLLOW_UP_KEYS if key in given)


def with_saved_follow_up(table: Table, saved: Outcome, options: CohortOptions) -> CohortOptions:
    """Fill in a saved model's time column and horizons, unless the options give others."""
    frame = saved.follow_up
    if frame is None:
        if given := follow_up_options(options):
            message = (
                "The model predicts a yes-or-no outcome, so it does not take {}. If its risks are "
                "by a fixed time, score the patients, then evaluate those scores with {time} and "
                "{horizon}."
            )
            raise PosteriskError(phrase(message, given))
        return options
    if not options.time and not table.matches(frame.time):
        message = "the model predicts a time to event, and there is no column {!r}. Name the "
        raise table.refusal(phrase(message + "column of follow-up times with {time}.", frame.time))
    last = max(frame.horizons)
    if max(options.horizon, default=0) > last:
        message = "The model gives no risk beyond {}. Give an earlier {horizon}, or leave it out."
        raise PosteriskError(phrase(message, duration(last, frame.unit)))
    chosen = {"time": options.time or frame.time, "horizon": options.horizon or frame.horizons}
    # Another column of times may count from the start already.
    is_same_clock = not options.time or matching(frame.time, [options.time])
    if frame.start and not options.start and is_same_clock and table.matches(frame.start.name):
        chosen["start"] = frame.start.name
    return options.model_copy(update=chosen)


def read_follow_up(reader: Reader, status: str, name: str) -> Outcomes:
    """Read the rows that have both a status and a time. `name` is the column of times."""
    coded = read_times(reader, name)
    unit, horizons = _unit(reader, coded), tuple(dict.fromkeys(reader.options.horizon))
    outcome, competing, censored, cause = read_statuses(reader, status)
    known = ~np.isnan(cause) & ~np.isnan(coded.values)
    _refuse_wrong_times(reader, coded, cause)
    confirmed = tuple(missing_start(reader, coded.values, cause))
    target = TimeToEvent(coded.values[known], cause[known].astype(np.int64), horizons)
    if EVENT not in target.cause:
        raise reader.table.refusal(f"no row has the event, {status!r} = {outcome.event!r}.")
    if not target.time.any():
        raise reader.table.refusal(phrase("time {!r} is 0 in every row. Correct {time}.", name))
    require_horizons(reader, target, unit)
    frame = TimeFrame(
        time=name,
        horizons=horizons,
        unit=unit,
        competing=competing,
        censored=censored,
        start=reader.starts and reader.starts.column,
        has_visits=bool(reader.starts and reader.starts.are_visits),
    )
    findings = (
        *confirmed,
        *_zero_times(name, target),
        *_status_doubts(reader, status, frame, target),
    )
    return Outcomes(outcome.model_copy(update={"follow_up": frame}), target, known, findings)


def read_times(reader: Reader, name: str) -> Coded:
    if reader.infer(reader.table.find(name)) == LeftOut.DATES:
        message = (
            "time {!r} holds dates or clock times. Name the date from which follow-up counts with "
            "{start}."
        )
        raise reader.table.refusal(phrase(message, name))
    coded = reader.require(name, "the follow-up time", "number")
    tied = np.empty_like(coded.distinct)
    tied[coded.tally.index] = with_ties(coded.values, reader.options.horizon)
    return replace(coded, distinct=tied)


def _unit(reader: Reader, coded: Coded) -> str | None:
    """Find the unit of time from the option, or else the cells, or else the column's name."""
    column, stated = coded.column, reader.options.time_unit
    unit = unit_of_time(stated) or stated or unit_of_time(column.unit, column.name, column.label)
    if (in_cells := unit_of_time(column.unit)) not in (None, unit):
        message = "the cells of {!r} are in {}. Give {horizon} in that unit, and {time_unit}."
        raise reader.table.refusal(phrase(message, column.name, in_cells, time_unit=in_cells))
    if unit is None and column.name in reader.derived:
        unit = reader.derived[column.name].time_unit
    frame = reader.schema.outcome.follow_up if reader.schema else None
    if frame is None or frame.unit is None:
        return unit
    if unit not in (None, frame.unit):
        message = "time {!r} is in {}, but the model's is in {}. Convert it, and give {time_unit}."
        text = phrase(message, column.name, unit, frame.unit, time_unit=frame.unit)
        raise reader.table.refusal(text)
    return frame.unit


def _refuse_wrong_times(reader: Reader, coded: Coded, cause: Floats) -> None:
    def refuse(rows: Bools, fault: str, repair: str) -> None:
        rows = rows & ~np.isnan(cause)
        if rows.any():
            count, place = counted(int(rows.sum()), "row"), reader.table.place(int(rows.argmax()))
            message = "time {!r} is {} in {}, first in {}. {}"
            raise reader.table.refusal(phrase(message, name, fault, count, place, repair))

    name, time = coded.column.name, coded.values
    reader.refuse_enormous(name, time)
    correct = phrase("Correct those cells or, if one means unknown, list it with {missing}.")
    refuse(coded.rows(CellKind.UNREADABLE) | coded.rows(CellKind.LIMIT), "not a number", correct)
    refuse(time < 0, "negative", correct)
    refuse_times_missing_by_status(reader, coded, cause)


def _rows(chosen: Bools) -> Counted:
    return Counted(int(chosen.sum()), "row")


def follow_up_note(outcome: Outcome, frame: TimeFrame, target: TimeToEvent) -> Finding:
    horizon = frame.horizons[0]
    by_horizon = phrase("{} had the event", _rows(target.event == 1))
    competing = phrase(
        "{} a competing event ({})",
        _rows((target.cause == COMPETING) & (target.time <= horizon)),
        quoted(frame.competing),
    )
    censoring = listed([*map(repr, frame.censored), *["blank"] * outcome.blank_is_no])
    censored = phrase("{} had been censored ({})", _rows(target.strata < 0), censoring)
    message = phrase(
        "The event is {!r} = {!r}, timed by {!r}{}. By {}: {}.",
        *(outcome.name, outcome.event, frame.time),
        f" from {frame.start.name!r}" if frame.start else "",
        duration(horizon, frame.unit),
        listed(
            filter(None, [by_horizon, when(frame.competing, competing), when(censoring, censored)])
        ),
    )
    return note("outcome", message, [outcome.name, frame.time])


def _zero_times(time: str, target: TimeToEvent) -> Iterator[Finding]:
    if (target.time == 0).any():
        message = phrase("Kept {} with a follow-up time of 0.", _rows(target.time == 0))
        repair = phrase(
            "That is right if follow-up ended on the day of prediction. If the event had already "
            "happened, exclude such rows with {where}. If 0 means unknown, give the true time.",
            where={time: [">0"]},
        )
        yield concern("zero-time", message, repair, [time])


def _status_doubts(
    reader: Reader, status: str, frame: TimeFrame, target: TimeToEvent
) -> Iterator[Finding]:
    """Check that censoring and competing events were not confused.

    Treating censoring as a competing event understates the risk, and the reverse overstates it.
    """
    if mixed := list(filter(says_alive_or_dead, (*frame.censored, *frame.competing))):
        message = phrase("{} holds both the living and other deaths.", quoted(mixed))
        repair = (
            "As censoring it overstates the risk, and as a competing event it understates it. Give "
            "other deaths a value of their own, or report that the risk ignores them."
        )
        yield concern("status-codes", message, repair, [status])
    elif frame.competing and CENSORED not in target.cause:
        message = phrase("Every row has the event or a competing one, and none is censored.")
        repair = phrase(
            "If {} means that follow-up ended without an event, give it to {censored} instead of "
            "{competing}, or every risk is too low.",
            quoted(frame.competing),
        )
        yield concern("status-codes", message, repair, [status])
    if deaths := [level for level in frame.censored if says_death(level) and level not in mixed]:
        message = phrase("{} counts as censoring, which overstates the risk.", quoted(deaths))
        repair = phrase(
            "If it rules the event out, give {competing} instead of {censored}.", competing=deaths
        )
        yield concern("status-codes", message, repair, [status])
    saved = reader.schema.outcome.follow_up if reader.schema else None
    if saved and saved.competing and COMPETING not in target.cause:
        message = phrase("The model allows for a competing event, and no row here has one.")
        repair = phrase(
            "If such events were recorded as censoring, the observed risk is too high: give them "
            "a status of their own, and name it with {competing}."
        )
        yield concern("no-competing-event", message, repair, [status])


def with_ties(time: Floats, horizons: Sequence[float]) -> Floats:
    """Tie times that differ only by rounding error, and snap those next to 0 or a horizon.

    >>> with_ties(np.array([64.4 - 61.4, 2.0, 2.0, 64.1 - 62.1, -7e-15, np.nan]), [3]).tolist()
    [3.0, 2.0, 2.0, 2.0, 0.0, nan]
    """
    known, tied = ~np.isnan(time), time.copy()
    if not known.any():
        return tied
    values, position, counts = np.unique(time[known], return_inverse=True, return_counts=True)
    tolerance = TIED * np.median(np.abs(values))
    group = np.r_[0, np.cumsum(np.diff(values) > tolerance)]
    by_count = np.lexsort((-counts, group))
    commonest = values[by_count[np.unique(group, return_index=True)[1]]]
    tied[known] = commonest[group][position]
    tied[np.abs(tied) <= tolerance] = 0.0
    for horizon in horizons:
        tied[np.abs(tied - horizon) <= AT_THE_HORIZON * horizon] = horizon
    return tied
