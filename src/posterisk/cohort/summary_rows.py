"""Rows that are not patients: units or labels under the header, and totals at the foot."""

import re

from posterisk.cohort.cells import MISSING_WORDS, NO_NUMBER_WORDS, key, spell, tidy
from posterisk.cohort.numerals import Marks, parse
from posterisk.cohort.table import Table
from posterisk.errors import PosteriskError

SAMPLE_ROWS = 30
FOOT_ROWS = 8
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|median|overall|summe|gesamt|totaal|totale)"
    r"\s*(:|\(.*\))?"
)


def refuse_summary_rows(table: Table, first: bool = True) -> None:
    """Only a file that was typed or exported for the eye can have them."""
    if "header_row" in table.decided:
        if first:
            _refuse_units_row(table)
        _refuse_total_row(table)


def _texts(table: Table, start: int) -> list[list[str]]:
    return [
        [tidy(spell(cell)) for cell in cells.data.slice(start, SAMPLE_ROWS).to_pylist()]
        for cells in table.columns
    ]


def _is_word(text: str) -> bool:
    return key(text) not in MISSING_WORDS | NO_NUMBER_WORDS and parse(text, Marks()) is None


def _is_number(text: str) -> bool:
    return parse(text, Marks()) is not None


def _refuse_units_row(table: Table) -> None:
    if len(table.lines) < 3:
        return
    tops = [
        first
        for first, *rest in _texts(table, 0)
        if any(map(_is_number, rest)) and sum(map(_is_word, rest)) <= len(rest) // 10
    ]
    words = sum(map(_is_word, tops))
    others_blank = sum(bool(cells.data[0].as_py().strip()) for cells in table.columns) == 1
    if not any(map(_is_number, tops)) and words >= (1 if others_blank else 2):
        raise _not_a_patient(table, 0, "has words above columns of numbers, like units or labels")


def _refuse_total_row(table: Table) -> None:
    start = max(0, len(table.lines) - SAMPLE_ROWS)
    columns = _texts(table, start)
    for row in range(len(columns[0]))[-FOOT_ROWS:]:
        cells, texts = next(
            (pair for pair in zip(table.columns, columns, strict=True) if _is_word(pair[1][row])),
            (None, []),
        )
        if cells is None or not _SUMMARY.fullmatch(texts[row].lower()):
            continue
        # A "Total" hip replacement, or "Average" health, is shared by other patients.
        if cells.data.to_pylist().count(cells.data[start + row].as_py()) == 1 < len(texts) - 1:
            raise _not_a_patient(table, start + row, f"is marked {texts[row]!r}, like a summary")


def _not_a_patient(table: Table, row: int, sign: str) -> PosteriskError:
    return PosteriskError(
        f"{table.source}, {table.place(row)}: the row {sign}, and may not be a patient. "
        f"Leave it out with --skip-row {table.line(row)}, or correct it."
    )
