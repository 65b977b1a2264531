"""Detect exports in long format, in which the outcome is not on the row of the predictors."""

from collections.abc import Iterable

import numpy as np

from posterisk.cohort.columns.bookkeeping import bookkeeping
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import names_a_patient
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.rows.groups import rank_patients, read_ids
from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Ints
from posterisk.core.wording import quoted
from posterisk.tables.table import Cells

_MAX_ROWS_A_PATIENT = 10  # with more rows than this, an unnamed id may be a site's or a study's


def refuse_split_patients(reader: Reader, outcome: str, predictors: Iterable[Cells]) -> bool:
    """Raise if predictors would be lost because they are on other rows than the outcome.

    Otherwise, return whether most rows with a blank outcome belong to a patient who has one
    elsewhere.
    """
    recorded = _filled(reader, reader.table.find(outcome))
    if recorded.all() or not recorded.any():
        return False
    found = likely_patients(reader)
    if found is None:
        return False
    patient = found[1]
    followed = np.unique(patient[recorded])
    elsewhere = ~recorded & np.isin(patient, followed)
    if 2 * len(np.unique(patient[elsewhere])) <= len(followed):
        return bool(2 * elsewhere.sum() > (~recorded).sum())

    def is_stranded(cells: Cells) -> bool:
        filled = _filled(reader, cells)
        known = len(np.unique(patient[filled & elsewhere]))
        if filled[recorded].mean() > 0.1 or 2 * known <= len(followed):
            return False
        return not (bookkeeping(reader.table, cells) or isinstance(reader.infer(cells), LeftOut))

    if stranded := [cells.name for cells in predictors if is_stranded(cells)]:
        message = (
            "each patient is spread over several rows, as in REDCap's export by event, and the "
            "row with {!r} lacks {}. Make one row for each patient, with the outcome and only "
            "what was known at the time of prediction. For a time to event, name each visit's "
            "time with {start} instead."
        )
        raise reader.table.refusal(phrase(message, outcome, quoted(stranded, 6)))
    return True


def _filled(reader: Reader, cells: Cells) -> Bools:
    filled: Bools = read_ids(reader.table.tally(cells)) != ""
    return filled


def likely_patients(reader: Reader) -> tuple[str, Ints] | None:
    """The id, or else the id-like column with the most values, and each row's patient by it.

    In a REDCap export the id is the first column.
    """
    table, name = reader.table, reader.options.id
    if name or table.matches("redcap_event_name"):
        cells = table.find(name) if name else table.columns[0]
        return cells.name, rank_patients(read_ids(table.tally(cells)))
    named = (
        table.tally(cells) for cells in table.columns if names_a_patient(cells.name, cells.label)
    )
    finest = max(named, key=lambda tally: len(tally.counts), default=None)
    if finest is None or finest.counts.mean() > _MAX_ROWS_A_PATIENT:
        return None
    return finest.cells.name, rank_patients(read_ids(finest))
