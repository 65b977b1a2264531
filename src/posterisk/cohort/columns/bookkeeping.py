"""Recognise the bookkeeping columns that REDCap and Stata's `stset` add to an export."""

import re

from posterisk.cohort.columns.inference import LeftOut
from posterisk.tables.cells import key
from posterisk.tables.table import Cells, Table

_FORM_STATUS = {"", "0", "1", "2", "incomplete", "unverified", "complete"}
_LABELS = {"event name", "repeat instrument", "repeat instance", "data access group"}
_LABELS |= {"survey identifier", "survey timestamp"}
_STSET = re.compile(r"X?_(st|d|t|t0|origin)", re.IGNORECASE)  # R puts an X before each


def is_checkbox(name: str) -> bool:
    """One option of a checkbox field, such as `drug___2` or `Drug (choice=Aspirin)`."""
    return bool(re.search(r".___\w+$|\(choice=.*\)$", name))


def bookkeeping(table: Table, cells: Cells) -> LeftOut | None:
    """Say why a column should be left out, if a program added it for its own use."""
    if _STSET.fullmatch(cells.name):
        siblings = sum(bool(_STSET.fullmatch(each.name)) for each in table.columns)
        return LeftOut.STSET if siblings > 1 else None
    return LeftOut.REDCAP if _is_about_forms(table, cells) else None


def _is_about_forms(table: Table, cells: Cells) -> bool:
    name = cells.name.lower()
    if name.endswith("_complete") or name == "complete?":
        tally = table.tally(cells)
        if len(tally.counts) <= len(_FORM_STATUS) and set(map(key, tally.texts())) <= _FORM_STATUS:
            return True
    # Elsewhere, "Event Name" may well be about the patient.
    return name.startswith("redcap_") or (name in _LABELS and _has_labels(table))


def _has_labels(table: Table) -> bool:
    names = [cells.name for cells in table.columns]
    return names[0] == "Record ID" or "Complete?" in names or any(map(is_checkbox, names))
