"""The status column of a time to event: which values are the event, compete with it or censor."""

from typing import NamedTuple

import numpy as np

from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import MANY_LEVELS, LeftOut
from posterisk.cohort.columns.names import names_censoring, says_death, says_no_event
from posterisk.cohort.loading.outcomes.binary import BLANK, level_named, plain_event, with_counts
from posterisk.cohort.loading.outcomes.two_columns import refuse_mixed_status
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.schema import UNSEEN, Outcome
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.core.records import Floats
from posterisk.core.wording import quoted
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT

Causes = dict[str, int]  # by level


class Statuses(NamedTuple):
    outcome: Outcome  # still without its time frame
    competing: tuple[str, ...]
    censored: tuple[str, ...]
    cause: Floats  # of each row, and NaN where it is not recorded


def causes_by_rules(reader: Reader, outcome: Outcome) -> Floats:
    """Code each row of any table by an outcome of either kind that is already defined.

    A row is EVENT, COMPETING, CENSORED (which is also "no") or NaN. A value that the definition
    lacks, because a filter removed all its rows, is coded as COMPETING.
    """
    column = outcome.rules
    coded = reader.apply(column, reader.table.find(outcome.name))
    competing = outcome.follow_up.competing if outcome.follow_up else ()
    cause = np.where(np.isnan(coded.values), np.nan, CENSORED)
    cause[np.isin(coded.values, [UNSEEN, *map(column.levels.index, competing)])] = COMPETING
    cause[coded.values == column.levels.index(outcome.event)] = EVENT
    if outcome.blank_is_no:
        cause[coded.rows(CellKind.BLANK)] = CENSORED
    return cause


def read_statuses(reader: Reader, name: str) -> Statuses:
    """Read the status by a saved model's codes if they fit the column, or else by the options."""
    saved = reader.schema.outcome if reader.schema else None
    as_saved = _as_saved(reader, name, saved) if saved else None
    blank_is_no = reader.options.blank_is_no or bool(as_saved and saved and saved.blank_is_no)
    coded, causes = as_saved or _inferred(reader, name)
    by_level = np.array([*(causes[level] for level in coded.column.levels), np.nan])
    cause = by_level[np.nan_to_num(coded.values, nan=-1).astype(np.int64)]
    if blank_is_no:
        cause[coded.rows(CellKind.BLANK)] = CENSORED
    elif coded.count(CellKind.BLANK) and CENSORED not in cause:
        problem = "has blanks, and no value for censoring. If a blank means censored, give {}."
        raise _refusal(reader, name, problem, Option("blank_is_no", True))
    censored, (event,), competing = (
        tuple(level for level in coded.column.levels if causes[level] == each)
        for each in (CENSORED, EVENT, COMPETING)
    )
    outcome = Outcome(
        name=name,
        event=event,
        non_event=(*censored, BLANK)[0],
        label=coded.column.label,
        column=coded.column,
        blank_is_no=blank_is_no,
    )
    return Statuses(outcome, competing, censored, cause)


def _refusal(reader: Reader, name: str, problem: str, *values: object) -> PosteriskError:
    return reader.table.refusal(phrase("status {!r} " + problem, name, *values))


def _stated(reader: Reader) -> list[tuple[str, str, int]]:
    """Each value that an option names, with the option's key and the cause."""
    options = reader.options
    return [
        *([] if options.event is None else [(options.event, "event", EVENT)]),
        *((value, "competing", COMPETING) for value in options.competing),
        *((value, "censored", CENSORED) for value in options.censored),
    ]


def _as_saved(reader: Reader, name: str, saved: Outcome) -> tuple[Coded, Causes] | None:
    """A model's own codes, if the column has no others and the options agree with them."""
    column, frame = saved.column, saved.follow_up
    if column is None or frame is None or name in reader.options.merge:
        return None
    causes = dict.fromkeys(column.levels, CENSORED) | dict.fromkeys(frame.competing, COMPETING)
    causes[saved.event] = EVENT
    if any(causes.get(level_named(column, v) or "") != cause for v, _, cause in _stated(reader)):
        return None
    coded = reader.apply(column, reader.table.find(name))
    # A file that codes censoring as 1 and the event as 2 also fits a model's 0, 1 and 2.
    censors = np.isin(coded.distinct, [column.levels.index(level) for level in frame.censored])
    fits = UNSEEN not in coded.distinct and (
        censors.any() or not (frame.censored and frame.competing)
    )
    return (coded, causes) if fits else None


def _inferred(reader: Reader, name: str) -> tuple[Coded, Causes]:
    """Assign a cause to each value.

    The user may leave one unnamed only if its meaning is certain, since codes differ between
    cohorts.
    """
    coded = reader.infer(reader.table.find(name), "category")
    if isinstance(coded, LeftOut) or len(coded.column.levels) > MANY_LEVELS:
        state = "is blank in every row" if coded == LeftOut.EMPTY else "has too many values"
        problem = "{}. Give {outcome} the column that says how each patient's follow-up ended."
        raise _refusal(reader, name, problem, state)
    column, causes = coded.column, _named(reader, name, coded)
    if EVENT not in causes.values():
        causes[_unnamed_event(reader, name, coded, causes)] = EVENT
    refuse_mixed_status(reader, coded, next(x for x, cause in causes.items() if cause == EVENT))
    rest = [level for level in column.levels if level not in causes]
    if len(rest) > 1 or (rest and (reader.options.censored or says_death(rest[0]))):
        problem = (
            "has the values {}. Say what {} {}: give {censored} for follow-up that ended without "
            "an event, and {competing} for an event that rules out the one predicted, as death can."
        )
        means = "means" if len(rest) == 1 else "each mean"
        raise _refusal(reader, name, problem, with_counts(coded), quoted(rest), means)
    return coded, causes | dict.fromkeys(rest, CENSORED)


def _named(reader: Reader, name: str, coded: Coded) -> Causes:
    causes: Causes = {}
    for value, key, cause in _stated(reader):
        level = level_named(coded.column, value)
        if level is None:
            problem = "has no value {!r}, which {} names. It has {}."
            raise _refusal(reader, name, problem, value, Option(key), with_counts(coded))
        if causes.setdefault(level, cause) != cause:
            problem = "has {!r} in more than one of {event}, {competing} and {censored}. Keep one."
            raise _refusal(reader, name, problem, level)
    return causes


def _unnamed_event(reader: Reader, name: str, coded: Coded, causes: Causes) -> str:
    column = coded.column
    rest = tuple(level for level in column.levels if level not in causes)
    event = None
    if len(rest) == 1 and (reader.options.censored or not causes):
        event = rest[0]
    elif len(rest) == 2 and not names_censoring(name, column.label):
        event = plain_event(column.changed(levels=rest, aliases={}) if causes else column)
    saved = reader.schema and reader.schema.outcome
    if saved is None or saved.column is None:  # an equation does not say how its event is coded
        if event is not None and not says_no_event(event):
            return event
        problem = "has the values {}. Say which is the event with {event}."
        raise _refusal(reader, name, problem, with_counts(coded))
    problem = "has {}, unlike the model's {!r}, whose event is {!r}. Name this file's with {event}."
    raise _refusal(reader, name, problem, with_counts(coded), saved.name, saved.event)
