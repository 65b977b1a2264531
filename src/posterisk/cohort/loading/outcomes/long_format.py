"""Exports with a row for each event or form, where a patient's outcome has a row of its own."""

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

_MOST_ROWS_A_PATIENT = 10  # beyond it, an id that was not named may be a study's or a site's


def refuse_split_patients(reader: Reader, outcome: str, predictors: Iterable[Cells]) -> bool:
    """Stop if predictors would be lost. Say whether blank outcomes are mostly filled elsewhere."""
    recorded = _filled(reader, reader.table.find(outcome))
    if recorded.all() or not recorded.any() or (patient := _patients(reader)) is None:
        return False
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
            "what was known at the time of prediction."
        )
        raise reader.table.refusal(phrase(message, outcome, quoted(stranded, 6)))
    return True


def _filled(reader: Reader, cells: Cells) -> Bools:
    filled: Bools = read_ids(reader.table.tally(cells)) != ""
    return filled


def _patients(reader: Reader) -> Ints | None:
    """By the id or, failing that, the finest column named like one. REDCap's id is its first."""
    table, name = reader.table, reader.options.id
    if name or table.matches("redcap_event_name"):
        return rank_patients(read_ids(table.tally(table.find(name) if name else table.columns[0])))
    named = (
        table.tally(cells) for cells in table.columns if names_a_patient(cells.name, cells.label)
    )
    finest = max(named, key=lambda tally: len(tally.counts), default=None)
    if finest is None or finest.counts.mean() > _MOST_ROWS_A_PATIENT:
        return None
    return rank_patients(read_ids(finest))
