"""Check for selection bias when a filter excludes rows only because a cell is blank.

The cell may be blank because of the outcome.
"""

from typing import NamedTuple

import numpy as np
import scipy

from posterisk.cohort.columns.names import names_follow_up
from posterisk.cohort.loading.findings import concern
from posterisk.cohort.loading.outcomes.statuses import causes_by_rules
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.schema import Outcome
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Bools
from posterisk.stats.survival.follow_up import COMPETING, EVENT

MAX_P = 0.001
# The shares of two outcomes that are blank must differ by this much to move a risk materially.
MIN_DIFFERENCE = 0.1

_EVENT = "the event"
_FILL_IN = "Fill in the blanks, or choose rows by a column that was recorded whatever happened."
_GIVE_TIMES = (
    "Give each patient the time of their event or last contact. If these had the event before "
    "the moment of prediction, take them out of the file."
)


class BlankExclusion(NamedTuple):
    column: str
    among: Reader  # the rows that the filter was applied to
    blank: Bools  # which of those rows are blank, or have a follow-up time of 0 or less


def blank_exclusion_findings(exclusion: BlankExclusion, outcome: Outcome) -> list[Finding]:
    """Compare the share of blanks between outcomes, by Fisher's exact test.

    Raises if the filter seems to use a column that is only filled in during follow-up.
    """
    name, reader, blank = exclusion
    is_time = name == reader.options.time
    cause = causes_by_rules(reader, outcome)
    known, endings = ~np.isnan(cause), {_EVENT: cause == EVENT}
    if outcome.follow_up:
        endings["a competing event"] = cause == COMPETING
    findings = []
    for ending, rows in endings.items():
        groups = rows, known & ~rows
        table = [[int(np.sum(each & blank)), int(np.sum(each & ~blank))] for each in groups]
        if not all(map(np.any, groups)) or scipy.stats.fisher_exact(table).pvalue > MAX_P:
            continue
        lost, others_lost = (float(blank[each].mean()) for each in groups)
        if abs(lost - others_lost) < MIN_DIFFERENCE:
            continue
        message = phrase(
            "{} in {!r} excludes {} with {} and {} without, so the risks would be too {}.",
            *("A time of 0 or less" if is_time else "A blank", name),
            *(Counted(table[0][0], "row", share=lost), ending),
            Counted(table[1][0], "row", share=others_lost),
            "low" if (lost > others_lost) == (ending == _EVENT) else "high",
        )
        repair = _GIVE_TIMES if is_time else _FILL_IN
        is_later = is_time or names_follow_up(name) or (lost > 0.5 and others_lost < MIN_DIFFERENCE)
        if is_later and max(lost, others_lost) > 0.5:
            raise reader.table.refusal(phrase("{} {}", message, repair))
        if not is_time:  # a few events before the start are rightly left out
            repair += " Otherwise report that the results do not cover such patients."
            findings.append(concern("excluded-blanks", message, repair, [name]))
    return findings[:1]
