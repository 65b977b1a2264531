"""Follow-up that a registry spreads over two columns, with the expression that joins them."""

import numpy as np
import scipy

from posterisk.cohort.columns.coding import Coded
from posterisk.cohort.columns.names import (
    names_a_date,
    names_a_duration,
    names_follow_up,
    says_death,
    says_no_event,
    words_of,
)
from posterisk.cohort.expressions.tree import Text, quoted_name, written
from posterisk.cohort.loading.reader import Reader
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Bools, Floats
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT
from posterisk.tables.table import Cells

_WHO = {EVENT: "had the event", COMPETING: "had a competing event", CENSORED: "were censored"}
_EXCESS, _LEVEL = 0.1, 0.001  # of one status's share of missing times over the others'
_NEARLY_ALL = 0.9


def refuse_times_missing_by_status(reader: Reader, times: Coded, cause: Floats) -> None:
    known, blank, name = ~np.isnan(cause), np.isnan(times.values), times.column.name
    for code, who in _WHO.items():
        rows, others = cause == code, known & (cause != code)
        if not _lacks_more(blank, rows, others):
            continue
        message = phrase(
            "time {!r} is missing in {}, and {} of them {}. Leaving them out would bias every "
            "risk. ",
            name,
            Counted(int(np.sum(blank & known)), "row"),
            "most" if (blank & others).any() else "all",
            who,
        )
        repair = "Give each patient the time of their event or, without one, of their last contact."
        if other := _other_times(reader, blank & rows):
            # Where both are filled in, a last contact may be older than the event.
            order = (name, other.name) if code == CENSORED else (other.name, name)
            joined = {"follow_up": f"coalesce({', '.join(map(quoted_name, order))})"}
            said = "{!r} holds their times. Join the two with {derive}, and give {time}."
            repair = phrase(said, other.name, derive=joined, time="follow_up")
        raise reader.table.refusal(phrase("{}{}", message, repair), int((blank & rows).argmax()))


def _lacks_more(blank: Bools, rows: Bools, others: Bools) -> bool:
    lacking = int(np.sum(blank & rows))
    if lacking <= 2 or lacking > rows.sum() / 2:
        return lacking > 2
    everyone, drawn = rows | others, int(np.sum(blank & (rows | others)))
    p = scipy.stats.hypergeom.sf(lacking - 1, everyone.sum(), rows.sum(), drawn)
    return bool(p < _LEVEL and blank[rows].mean() - blank[others].mean() > _EXCESS)


def _other_times(reader: Reader, lacking: Bools) -> Cells | None:
    for cells in _others(reader):
        names = cells.name, cells.label
        if names_a_duration(*names) or names_follow_up(*names) or names_a_date(cells.name):
            coded = reader.infer(cells, "category")
            is_filled = isinstance(coded, Coded) and ~np.isnan(coded.values)
            if np.mean(is_filled & lacking) >= _NEARLY_ALL * lacking.mean():
                return cells
    return None


def says_alive_or_dead(level: str) -> bool:
    """
    >>> [says_alive_or_dead(x) for x in ("Alive or dead of other cause", "No relapse or death")]
    [True, False]
    """
    parts = [part for words in words_of(level) for part in words.split(" or ")]
    return says_death(level) and any(map(says_no_event, parts))


def refuse_mixed_status(reader: Reader, status: Coded, event: str) -> None:
    """Stop if one value holds the living and other deaths, and another column tells them apart."""
    name, levels = status.column.name, status.column.levels
    for level in (each for each in levels if each != event and says_alive_or_dead(each)):
        rows = status.values == levels.index(level)
        for cells in _others(reader):
            vital = reader.infer(cells)
            if not (isinstance(vital, Coded) and len(vital.column.levels) == 2):
                continue
            dead = [each for each in vital.column.levels if says_death(each)]
            if len(dead) != 1 or not set(vital.values[rows].tolist()) >= {0, 1}:
                continue
            own, other = quoted_name(name), quoted_name(cells.name)
            rest = f"if({other} = {written(Text(value=dead[0]))}, 'other death', 'alive')"
            message = phrase(
                "status {!r} has the value {!r}, which holds both the living and other deaths. "
                "Neither censoring nor a competing event is right for both, and {!r} tells them "
                "apart. Combine them with {derive}, and give {outcome}, {event} and {competing}.",
                *(name, level, cells.name),
                derive={"ending": f"if({own} = {written(Text(value=event))}, 'event', {rest})"},
                outcome="ending",
                event="event",
                competing=["other death"],
            )
            raise reader.table.refusal(message)


def _others(reader: Reader) -> list[Cells]:
    roles = {*reader.options.roles, reader.options.start, *reader.identifiers}
    return [cells for cells in reader.table.columns if not (cells.derived or cells.name in roles)]
