"""Rows that a filter excluded only for a blank, which may be blank because of the outcome."""

from typing import NamedTuple

import numpy as np
import scipy

from posterisk.cohort.columns.coding import CellKind
from posterisk.cohort.columns.names import names_follow_up
from posterisk.cohort.loading.findings import concern
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.schema import Outcome
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Bools

BY_CHANCE = 0.001
# The shares of two outcomes that are blank must differ by this much to move a risk materially.
MATERIAL = 0.1

_EVENT = "the event"
_FILL_IN = "Fill in the blanks, or choose rows by a column that was recorded whatever happened."
_GIVE_TIMES = (
    "Give each patient the time of their event or last contact. If these had the event before "
    "the moment of prediction, take them out of the file."
)


class BlankExclusion(NamedTuple):
    column: str
    among: Reader  # the rows that the filter was applied to
    blank: Bools  # of those rows; for the follow-up time, those at 0 or less


def blank_exclusion_findings(exclusion: BlankExclusion, outcome: Outcome) -> list[Finding]:
    """Raises if a column that is only filled in during follow-up seems to choose the rows."""
    name, reader, blank = exclusion
    is_time = name == reader.options.time
    known, endings = _endings(reader, outcome)
    findings = []
    for ending, rows in endings.items():
        groups = rows, known & ~rows
        table = [[int(np.sum(each & blank)), int(np.sum(each & ~blank))] for each in groups]
        if not all(map(np.any, groups)) or scipy.stats.fisher_exact(table).pvalue > BY_CHANCE:
            continue
        lost, others_lost = (float(blank[each].mean()) for each in groups)
        if abs(lost - others_lost) < MATERIAL:
            continue
        said = phrase(
            "{} in {!r} excludes {} with {} and {} without, so the risks would be too {}.",
            *("A time of 0 or less" if is_time else "A blank", name),
            *(Counted(table[0][0], "row", share=lost), ending),
            Counted(table[1][0], "row", share=others_lost),
            "low" if (lost > others_lost) == (ending == _EVENT) else "high",
        )
        repair = _GIVE_TIMES if is_time else _FILL_IN
        is_later = is_time or names_follow_up(name) or (lost > 0.5 and others_lost < MATERIAL)
        if is_later and max(lost, others_lost) > 0.5:
            raise reader.table.refusal(phrase("{} {}", said, repair))
        if not is_time:  # a few events before the start are rightly left out
            repair += " Otherwise report that the results do not cover such patients."
            findings.append(concern("excluded-blanks", said, repair, [name]))
    return findings[:1]


def _endings(reader: Reader, outcome: Outcome) -> tuple[Bools, dict[str, Bools]]:
    """The rows whose outcome is known, and those with each kind of event at any time."""
    column = outcome.rules
    coded = reader.apply(column, reader.table.find(outcome.name))
    known = ~np.isnan(coded.values) | (outcome.blank_is_no & coded.rows(CellKind.BLANK))

    def having(*levels: str) -> Bools:
        return np.isin(coded.values, [column.levels.index(level) for level in levels])

    endings = {_EVENT: having(outcome.event)}
    if outcome.follow_up:
        # A status that no kept row has is one that the filter removed whole.
        removed = coded.rows(CellKind.UNSEEN)
        endings["a competing event"] = having(*outcome.follow_up.competing) | removed
    return known, endings
