"""Rows that are not patients: units or labels under the header, and totals at the foot."""

import re
from collections.abc import Collection

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.tables.cells import key, means_no_number, spell, tidy
from posterisk.tables.numerals import is_number
from posterisk.tables.table import Table

SAMPLE_ROWS = 30
FOOT_ROWS = 8
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|median|overall|summe|gesamt|totaal|totale)"
    r"\s*(:|\(.*\))?"
)


def refuse_summary_rows(table: Table, first: bool = True, levels: Collection[str] = ()) -> None:
    """Raise at a row of units or totals, which only text files and workbooks can have.

    `levels` holds the keys of known categories, so that a level named "Total" is not refused.
    """
    if "header_row" in table.decided:
        if first:
            _refuse_units_row(table)
        _refuse_total_row(table, levels)


def _texts(table: Table, start: int) -> list[list[str]]:
    return [
        [tidy(spell(cell)) for cell in cells.data.slice(start, SAMPLE_ROWS).to_pylist()]
        for cells in table.columns
    ]


def _is_word(text: str) -> bool:
    return not (means_no_number(key(text)) or is_number(text))


def _refuse_units_row(table: Table) -> None:
    if len(table.lines) < 3:
        return
    tops = [
        first
        for first, *rest in _texts(table, 0)
        if any(map(is_number, rest)) and sum(map(_is_word, rest)) <= len(rest) // 10
    ]
    words = sum(map(_is_word, tops))
    others_blank = sum(bool(cells.data[0].as_py().strip()) for cells in table.columns) == 1
    if not any(map(is_number, tops)) and words >= (1 if others_blank else 2):
        raise _not_a_patient(table, 0, "has words above columns of numbers, like units or labels")


def _refuse_total_row(table: Table, levels: Collection[str]) -> None:
    start = max(1, len(table.lines) - FOOT_ROWS)
    for row, texts in enumerate(zip(*_texts(table, start), strict=True), start):
        words = [i for i, text in enumerate(texts) if _is_word(text)]
        word = key(texts[words[0]]) if len(words) == 1 else ""
        if _SUMMARY.fullmatch(word) and word not in levels:
            # A real value, such as a "Total" hip replacement, would occur in other rows too.
            data = table.columns[words[0]].data
            if data.to_pylist().count(data[row].as_py()) == 1:
                raise _not_a_patient(table, row, f"is marked {texts[words[0]]!r}, like a summary")


def _not_a_patient(table: Table, row: int, sign: str) -> PosteriskError:
    message = "the row {}, and may not be a patient. {skip_rows:Use}, or correct it."
    return table.refusal(phrase(message, sign, skip_rows=[table.line(row)]), row)
