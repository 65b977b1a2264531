"""The outcome column: its two values, and which of them is the event."""

import numpy as np

from posterisk.cohort.columns.categories import yes_or_no
from posterisk.cohort.columns.coding import Coded, Verdict
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.schema import Column, Outcome
from posterisk.core.errors import PosteriskError
from posterisk.core.records import Floats
from posterisk.core.wording import counted, listed, quoted

BLANK = "(blank)"


def read_outcome(reader: Reader, name: str) -> tuple[Outcome, Floats]:
    """The outcome of each row: 1 for the event, 0 for none and NaN where it is not recorded."""
    outcome, coded = _as_saved(reader, name) or _inferred(reader, name)
    levels = coded.column.levels
    event = levels.index(outcome.event) if outcome.event in levels else None
    happened = np.where(np.isnan(coded.values), np.nan, coded.values == event)
    if outcome.blank_is_no:
        happened[coded.rows(Verdict.BLANK)] = 0.0
    for value, level in ((1, outcome.event), (0, outcome.non_event)):
        if not (happened == value).any():
            raise PosteriskError(
                f"{reader.table.source}: outcome {name!r} has only one value, as no row is "
                f"{level!r}. Patients with and without the event are both needed."
            )
    return outcome, happened


def _as_saved(reader: Reader, name: str) -> tuple[Outcome, Coded] | None:
    """A model's own outcome, if this column is written in the same way."""
    if reader.schema is None or name in reader.options.merge:
        return None
    saved = reader.schema.outcome
    column = saved.column or Column(
        name=name, kind="category", levels=(saved.non_event, saved.event)
    )
    stated = reader.options.event
    if stated is not None and _level_named(column, stated) != saved.event:
        return None
    coded = reader.code(column, reader.tally(name))
    if coded.rows(Verdict.UNSEEN).any():
        return None
    blank_is_no = saved.blank_is_no or reader.options.blank_is_no
    return saved.model_copy(update={"name": name, "blank_is_no": blank_is_no}), coded


def _inferred(reader: Reader, name: str) -> tuple[Outcome, Coded]:
    options, subject = reader.options, f"{reader.table.source}: outcome {name!r}"
    coded = reader.infer(reader.table.find(name, "--outcome"), "category")
    if isinstance(coded, LeftOut):
        state = "is blank in every row" if coded == LeftOut.EMPTY else f"has {coded}"
        raise PosteriskError(f"{subject} {state}. Name a column with two values.")
    column = coded.column
    if len(column.levels) > 2:
        raise _too_many_values(reader, subject, coded)
    if len(column.levels) == 1 and not options.blank_is_no:
        blanks = int(coded.rows(Verdict.BLANK).sum())
        raise PosteriskError(
            f"{subject} has only one value, {column.levels[0]!r}. "
            + (
                f"If its {counted(blanks, 'blank cell')} mean no event, say so with --blank-is-no."
                if blanks
                else "Patients with and without the event are both needed."
            )
        )
    event = _plain_event(coded) if options.event is None else _level_named(column, options.event)
    values = " and ".join(_with_counts(coded))
    saved = reader.schema.outcome if reader.schema and options.event is None else None
    if saved and not (yes_or_no([saved.event]) or {}).get(saved.event):
        raise PosteriskError(
            f"{subject} has the values {values}, but the model predicts {saved.name!r} = "
            f"{saved.event!r}. Say which value means that with --event."
        )
    if event is None:
        raise PosteriskError(
            f"{subject} has the values {values}. Say which is the event with --event."
            if options.event is None
            else f"{subject} has no value {options.event!r}, which --event names. It has {values}."
        )
    outcome = Outcome(
        name=name,
        event=event,
        non_event=next((level for level in column.levels if level != event), BLANK),
        label=column.label,
        column=column,
        blank_is_no=options.blank_is_no,
    )
    return outcome, coded


def _level_named(column: Column, text: str) -> str | None:
    position = column.known.get(column.key(text), -1.0)
    if position >= 0:
        return column.levels[int(position)]
    answers, asked = yes_or_no(column.levels) or {}, yes_or_no([text])
    return next((level for level, yes in answers.items() if asked and asked[text] == yes), None)


def _plain_event(coded: Coded) -> str | None:
    """The event, when it is yes, true, or the 1 of 0 and 1. It is never chosen by order."""
    column = coded.column
    answers = yes_or_no(column.levels)
    if answers is None and column.labelled and column.aliases.keys() == {"0", "1"}:
        answers = {column.aliases["1"]: True, column.aliases["0"]: False}
    if answers is None and len(column.levels) == 1:
        return column.levels[0]
    return next((level for level, yes in (answers or {}).items() if yes), None)


def _counts(coded: Coded) -> list[int]:
    return [
        int(coded.tally.counts[coded.distinct == at].sum())
        for at in range(len(coded.column.levels))
    ]


def _with_counts(coded: Coded) -> list[str]:
    pairs = zip(coded.column.levels, _counts(coded), strict=True)
    return [f"{quoted([level])} ({counted(count, 'row')})" for level, count in pairs]


def _too_many_values(reader: Reader, subject: str, coded: Coded) -> PosteriskError:
    levels, counts = coded.column.levels, _counts(coded)
    values = listed(_with_counts(coded), 6)
    message = f"{subject} has {len(levels):,} values, and must have two: {values}. "
    if len(levels) > 10:
        return PosteriskError(message + "Name a column that says whether the event happened.")
    rarest = int(np.argmin(counts))
    row = int((coded.values == rarest).argmax())
    return PosteriskError(
        f"{message}The rarest is first in {reader.table.place(row)}. If it means unknown, add "
        f"--missing '{coded.column.name}={levels[rarest]}'; if that row is not a patient, add "
        f"--skip-row {reader.table.line(row)}; or join values with `merge` in a plan."
    )
