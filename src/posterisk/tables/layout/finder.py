"""Find the table in rows of text, among the titles and notes around it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, final

import numpy as np
import pyarrow as pa

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.wording import counted
from posterisk.tables.cells import means_no_number, name_key, tidy
from posterisk.tables.layout.header import (
    HEAD_ROWS,
    FileRow,
    column_names,
    filled_rows,
    has_columns,
    has_row_names,
    header_position,
    share_of_numbers,
)
from posterisk.tables.numerals import is_number
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import CHUNK_ROWS, Cells, Table, check_size

MAX_NOTE_ROWS = 100
_MAX_NOTE_CELLS = 10
_TYPED_ROWS = 20
CHUNK_CELLS = 500_000

_COMMENT = re.compile(r"#+( |$|(?!n/a)[a-z]+[ :=])", re.IGNORECASE)  # but not the id #1024
# A footnote mark, or a lead-in such as "Source:".
_FOOTNOTE_MARK = re.compile(r"[*†‡§]+|[^\W\d][^\d:]*:( |$)")


@final
@dataclass(frozen=True)
class TableFinder:
    source: str
    unit: str
    options: ReadOptions
    wanted: Sequence[str]
    decided: Mapping[str, Any]

    def tables(self, rows: Iterable[FileRow]) -> Iterator[Table]:
        """The rows under the header, in chunks; always at least one chunk."""
        remaining = filled_rows(rows, self.options)
        head = list(islice(remaining, HEAD_ROWS + (self.options.header_row or 0)))
        position = self._header(head)
        line, header = head[position]
        check_size(self.source, 0, len(header))
        skipped = [title for title, _ in head[:position]]
        # A rule of dashes under the header.
        if len(head) > position + 2 and not "".join(head[position + 1][1]).strip("-–—=: "):
            skipped.append(head.pop(position + 1)[0])
        lengths = Counter(len(cells) for _, cells in head[position + 1 :])
        usual = lengths.most_common(1)[0][0] if lengths else len(header)
        numeric = _numeric_columns([cells for _, cells in head[position + 1 :]])
        body = _without_notes(chain(head[position + 1 :], remaining), header, numeric, skipped)
        size = min(CHUNK_ROWS, max(1_000, CHUNK_CELLS // len(header)))
        names, own_names = column_names(head, position), [tidy(name) for name in header]
        sample = [cells for _, cells in _without_notes(head[position + 1 :], header, numeric, [])]
        if row_names := has_row_names(names, sample):
            names, own_names = ["", *names], ["", *own_names]
        while True:
            lines: list[int] = []
            flat: list[str] = []
            for i, cells in islice(body, size):
                lines.append(i)
                flat += cells if len(cells) == len(names) else self._fit(i, cells, names, usual)
            text = pa.array(flat, pa.string())
            columns = tuple(
                Cells(
                    name or f"column {i + 1}",
                    pa.chunked_array([text.take(np.arange(i, len(flat), len(names)))]),
                    unnamed=not name,
                    name_in_group=None if own_names[i] == name else own_names[i],
                )
                for i, name in enumerate(names)
            )
            decided = {**self.decided, "header_row": line}
            table = Table(self.source, columns, np.array(lines, int), self.unit, decided, skipped)
            yield replace(table, has_row_names=row_names)
            if len(lines) < size:
                return

    def _header(self, head: Sequence[FileRow]) -> int:
        if not head:
            raise PosteriskError(
                f"{self.source} is empty. It needs a header and a row for each patient."
            )
        position = header_position(head, self.options, self.wanted)
        if position is None:
            problem = phrase("{header_row} points to this row, but it is empty.")
            raise self._refusal(self.options.header_row, problem)
        line, cells = head[position]
        named = self.options.header_row or (
            self.wanted and has_columns(head, position, self.wanted)
        )
        if not named and share_of_numbers(cells) >= 0.5:
            message = (
                "there seems to be no header, as the row holds numbers where the columns' names "
                "should be. Add a row of names, or say where they are with {header_row}."
            )
            raise self._refusal(line, phrase(message))
        return position

    def _fit(self, line: int, cells: list[str], names: list[str], usual: int) -> list[str]:
        """Pad or trim a row to the header's length. Raise if its cells may have shifted."""
        width = len(names)
        if len(cells) < width:
            if self.options.pad_rows or not any(names[len(cells) :]):
                return cells + [""] * (width - len(cells))
            repair = "Complete it, say that its last cells are blank with {pad_rows},"
        elif (len(cells) == usual or self.options.pad_rows) and not "".join(cells[width:]).strip():
            return cells[:width]
        else:
            repair = "Put quotes around any cell that holds the separator, name every column,"
        message = "the row has {} but the header has {}. " + repair
        message += " or {skip_rows:use}."
        found = counted(len(cells), "cell")
        raise self._refusal(line, phrase(message, found, width, pad_rows=True, skip_rows=[line]))

    def _refusal(self, line: int | None, message: str) -> PosteriskError:
        return PosteriskError(phrase("{}, {} {}: {}", self.source, self.unit, line, message))


def _numeric_columns(rows: Sequence[list[str]]) -> set[int]:
    """The positions at which most of the first rows' filled cells are numbers."""
    votes: Counter[int] = Counter()
    for cells in rows[:_TYPED_ROWS]:
        for i, cell in enumerate(cells):
            if not means_no_number(tidy(cell)):
                votes[i] += 1 if is_number(cell) else -1
    return set(+votes)


def _is_footnote(cells: list[str], numeric: Collection[int], set_apart: bool) -> bool:
    """Whether a row is a footnote: it has words in several cells, and no measurement.

    It must also show some sign of not being a patient, such as a mark, prose or a gap above it.
    """
    words: dict[int, str] = {}
    for i, cell in enumerate(cells):
        if (i in numeric and is_number(cell)) or len(words) > _MAX_NOTE_CELLS:
            return False
        if cell and not means_no_number(tidy(cell)):
            words[i] = tidy(cell)
    if len(words) < 2:
        return False
    misplaced = any(i in numeric for i in words)
    is_prose = any(len(text.split()) > 2 for text in words.values())
    if _FOOTNOTE_MARK.match(next(iter(words.values()))):
        return set_apart or misplaced or is_prose
    return set_apart and is_prose and (misplaced or 2 * len(words) <= len(cells))


def _without_notes(
    rows: Iterable[FileRow], header: list[str], numeric: Collection[int], skipped: list[int]
) -> Iterator[FileRow]:
    """Leave out comments, the header repeated, and footnotes that no data row follows."""
    names = [name_key(name) for name in header]
    named = [i for i, name in enumerate(header) if name.strip()]
    first, last = named[0], named[-1]
    notes: list[FileRow] = []
    previous = 0
    for line, cells in rows:
        set_apart, previous = bool(notes) or line > previous + 1 > 1, line
        end = cells[last] if len(cells) > last else ""
        patient = last == first or (end and cells[first])
        filled = [] if patient else [i for i, cell in enumerate(cells) if cell.strip()]
        alone = len(filled) == 1 or (filled and filled[-1] <= first)
        # Outside the first column, a few words may be all that is known of a patient.
        most_words = 1 if set_apart else 2 if filled and filled[0] <= first else 4
        is_note = (alone and len("".join(cells).split()) > most_words) or (
            (set_apart or not patient) and _is_footnote(cells, numeric, set_apart)
        )
        if ((alone or len(cells) != len(header)) and _COMMENT.match(cells[0])) or (
            end == header[last] and [name_key(cell) for cell in cells] == names
        ):
            skipped.append(line)
        elif is_note and len(notes) < MAX_NOTE_ROWS:
            notes.append((line, cells))
        else:
            yield from notes
            notes.clear()
            yield line, cells
    skipped += [line for line, _ in notes]
