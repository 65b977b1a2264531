"""Read a yes-or-no outcome: its two values, and which of them is the event."""

import re
from typing import NamedTuple

import numpy as np

from posterisk.cohort.columns.categories import yes_or_no
from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.loading.findings import note
from posterisk.cohort.loading.outcomes.ignored_censoring import ignored_censoring
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.schema import UNSEEN, Column, Outcome
from posterisk.cohort.target import BinaryTarget, Target
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, Phrase, phrase
from posterisk.core.records import Bools, Ints
from posterisk.core.wording import counted, listed, quoted, when
from posterisk.tables.cells import NO_NUMBER_WORDS

BLANK = "(blank)"
_UNKNOWN_CODE = re.compile(r"-\d+|9+[789]?|77+|88+|un(sure|certain|clear)")
_NEEDS_BOTH = "Patients with and without the event are both needed."


class Outcomes(NamedTuple):
    definition: Outcome
    target: Target  # of the rows where it is known
    known: Bools
    findings: tuple[Finding, ...]


def read_outcome(reader: Reader, name: str) -> Outcomes:
    """A yes-or-no outcome."""
    outcome, coded = _as_saved(reader, name) or _inferred(reader, name)
    levels = coded.column.levels
    event = levels.index(outcome.event) if outcome.event in levels else None
    happened = np.where(np.isnan(coded.values), np.nan, coded.values == event)
    if outcome.blank_is_no:
        happened[coded.rows(CellKind.BLANK)] = 0.0
    for value, level in ((1, outcome.event), (0, outcome.non_event)):
        if not (happened == value).any():
            message = f"outcome {name!r} has only one value, as no row is {level!r}. {_NEEDS_BOTH}"
            raise reader.table.refusal(message)
    known = ~np.isnan(happened)
    has_blanks = bool(coded.rows(CellKind.BLANK)[~known].any())
    findings = tuple(ignored_censoring(reader, happened, has_blanks))
    return Outcomes(outcome, BinaryTarget(happened[known].astype(np.int64)), known, findings)


def outcome_note(outcome: Outcome, event: Ints) -> Finding:
    count = Counted(int(event.sum()), "row", len(event), float(event.mean()))
    blanks = when(outcome.blank_is_no, " A blank means no event.")
    message = phrase(
        "The event is {!r} = {!r}, in {}.{}", outcome.name, outcome.event, count, blanks
    )
    return note("outcome", message, [outcome.name])


def _as_saved(reader: Reader, name: str) -> tuple[Outcome, Coded] | None:
    """Read the column by a saved model's coding of its outcome, if that coding fits."""
    if reader.schema is None or name in reader.options.merge:
        return None
    saved = reader.schema.outcome
    column = saved.rules
    stated = reader.options.event
    if stated is not None and level_named(column, stated) != saved.event:
        return None
    coded = reader.apply(column, reader.table.find(name))
    if UNSEEN in coded.distinct:
        return None
    blank_is_no = saved.blank_is_no or reader.options.blank_is_no
    return saved.model_copy(update={"name": name, "blank_is_no": blank_is_no}), coded


def _inferred(reader: Reader, name: str) -> tuple[Outcome, Coded]:
    def refusal(problem: str, *values: object) -> PosteriskError:
        return reader.table.refusal(phrase("outcome {!r} " + problem, name, *values))

    options, coded = reader.options, reader.infer(reader.table.find(name), "category")
    if isinstance(coded, LeftOut):
        state = "is blank in every row" if coded == LeftOut.EMPTY else f"has {coded}"
        raise refusal("{}. Name a column with two values.", state)
    column, counts, values = coded.column, _counts(coded), with_counts(coded)
    if len(counts) > 2:
        repair = _to_two_values(reader, coded, counts)
        raise refusal("has {:,} values, and must have two: {}. {}", len(counts), values, repair)
    if len(counts) == 1 and not options.blank_is_no:
        blanks = phrase("If a blank means no event, say so with {blank_is_no}.", blank_is_no=True)
        advice = blanks if coded.count(CellKind.BLANK) else _NEEDS_BOTH
        raise refusal("has only one value, {!r}. {}", column.levels[0], advice)
    event = plain_event(column) if options.event is None else level_named(column, options.event)
    saved = reader.schema.outcome if reader.schema and options.event is None else None
    if saved and not (yes_or_no([saved.event]) or {}).get(saved.event):
        problem = "has {}, but the model predicts {!r} = {!r}. Say which means that with {event}."
        raise refusal(problem, values, saved.name, saved.event)
    if event is None and options.event is None:
        raise refusal("has the values {}. Say which is the event with {event}.", values)
    if event is None:
        raise refusal("has no value {!r}, which {event} names. It has {}.", options.event, values)
    outcome = Outcome(
        name=name,
        event=event,
        non_event=next((level for level in column.levels if level != event), BLANK),
        label=column.label,
        column=column,
        blank_is_no=options.blank_is_no,
    )
    return outcome, coded


def _counts(coded: Coded) -> list[int]:
    rows = coded.tally.counts
    return [int(rows[coded.distinct == i].sum()) for i in range(len(coded.column.levels))]


def with_counts(coded: Coded) -> str:
    """A column's levels for a message, each with its number of rows."""
    pairs = zip(coded.column.levels, _counts(coded), strict=True)
    return listed((f"{quoted([level])} ({counted(count, 'row')})" for level, count in pairs), 6)


def level_named(column: Column, text: str) -> str | None:
    """The level that a user means by a value, a value label, or any word for yes or no."""
    if level := column.level_of(text):
        return level
    answers, asked = yes_or_no(column.levels) or {}, yes_or_no([text])
    return next((level for level, yes in answers.items() if asked and asked[text] == yes), None)


def plain_event(column: Column) -> str | None:
    """Return the level that plainly means the event: yes, true, or the 1 of 0 and 1.

    The event is never chosen by the order of the levels.
    """
    answers = yes_or_no(column.levels)
    if answers is None and column.labelled and column.aliases.keys() == {"0", "1"}:
        answers = {column.aliases["1"]: True, column.aliases["0"]: False}
    if answers is None and len(column.levels) == 1:
        return column.levels[0]
    return next((level for level, yes in (answers or {}).items() if yes), None)


def _to_two_values(reader: Reader, coded: Coded, counts: list[int]) -> str:
    """Advise how to reduce an outcome to two values.

    Dropping rows is offered only for a single stray one, since dropping a competing event biases
    the risks.
    """
    column, advice = coded.column, []
    if len(counts) > 10:
        return "Name a column that says whether the event happened."
    if min(counts) == 1:
        row = int((coded.values == np.argmin(counts)).argmax())
        message = "The rarest is in {}; if that is not a patient, {skip_rows:use}. "
        advice.append(phrase(message, reader.table.place(row), skip_rows=[reader.table.line(row)]))
    if unknown := [level for level in column.levels if _says_unknown(level)]:
        message = "If {} means unknown, {missing:use}. "
        advice.append(phrase(message, quoted(unknown), missing={column.name: unknown}))
    rest = (
        "If one is censoring or a competing event, give {time}, {horizon} and {competing}; or "
        "join values with {merge}."
    )
    return Phrase(*advice, phrase(rest))


def _says_unknown(level: str) -> bool:
    return level.lower() in NO_NUMBER_WORDS - {"none"} or bool(
        _UNKNOWN_CODE.fullmatch(level.lower())
    )
