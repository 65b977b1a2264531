"""The columns that REDCap adds to an export, whether it has raw names or labels."""

import re

from posterisk.tables.cells import key
from posterisk.tables.table import Cells, Table

_FORM_STATUS = {"", "0", "1", "2", "incomplete", "unverified", "complete"}
_LABELS = {"event name", "repeat instrument", "repeat instance", "data access group"}
_LABELS |= {"survey identifier", "survey timestamp"}


def is_checkbox(name: str) -> bool:
    """One option of a checkbox field, such as `drug___2` or `Drug (choice=Aspirin)`."""
    return bool(re.search(r".___\w+$|\(choice=.*\)$", name))


def is_bookkeeping(table: Table, cells: Cells) -> bool:
    """A column about the forms, and not about the patient."""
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
