"""Recognise numbers that may really be non-answers, dates or lists of codes."""

import re

import numpy as np

from posterisk.cohort.columns.coding import CellKind, Coded
from posterisk.cohort.columns.contents import MAX_CODES
from posterisk.tables.cells import key

_LIST = re.compile(r"\d+(,\d+)+")
_SERIAL_DATES = (29_221, 51_136)  # the years 1980 to 2039, as a spreadsheet counts days


def labelled_non_answers(coded: Coded) -> dict[str, str]:
    """Find a measurement's labelled codes, other than the anchors of a scale.

    The labels' wording is not used, so this works in any language.
    """
    labels = coded.tally.cells.labels_by_key()
    values = np.unique(coded.distinct[coded.kinds == CellKind.VALUE]) if labels else np.empty(0)
    labelled = {value: key(str(value)) for value in values.tolist() if key(str(value)) in labels}
    rest = values[~np.isin(values, list(labelled))]
    if not labelled or not len(rest):
        return {}
    reach = max(np.diff(rest).max(initial=1), np.ptp(rest) / 4)
    low, high = values[[0, -1]].tolist()
    ends = [end for end in (low, high) if end in labelled and abs(rest - end).min() <= reach]
    anchors = [*ends, (low + high) / 2] if len(ends) == 2 else []
    # Such as 0 for "Never", and 90 for "90 or older".
    anchors += [e for e in ends if e == 0 or labelled[e] in re.findall(r"\d+", labels[labelled[e]])]
    return {code: labels[code] for value, code in labelled.items() if value not in anchors}


def holds_serial_dates(coded: Coded) -> bool:
    """Whether the numbers look like a spreadsheet's dates that have lost their format."""
    values, (first, last) = coded.distinct[coded.kinds == CellKind.VALUE], _SERIAL_DATES
    if coded.column.unit or len(values) <= MAX_CODES or not (values % 10).any():
        return False
    return bool(((first <= values) & (values < last)).mean() > 0.95)


def holds_lists_of_codes(coded: Coded) -> bool:
    """Whether cells such as 1,3 list ticked options.

    In such a list no code occurs twice, and most codes also occur alone in other cells.
    """
    if coded.tally.distinct.type != "string" or len(coded.tally.counts) > 1_000:
        return False
    texts = {text.replace(" ", "") for text in coded.tally.texts()}
    lists = [text.split(",") for text in texts if _LIST.fullmatch(text)]
    codes = {code for ticked in lists for code in ticked}
    if any(len(set(ticked)) < len(ticked) for ticked in lists) or any(c[0] == "0" for c in codes):
        return False
    halves = all(ticked[1:] == ["5"] for ticked in lists)
    return not halves and 2 * len(codes & texts) > len(codes)
