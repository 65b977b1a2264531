"""Find the table in rows of text: its header, and the titles and notes around it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from typing import Any, final

import numpy as np
import pyarrow as pa

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.wording import counted
from posterisk.tables.cells import name_key, tidy
from posterisk.tables.numerals import Marks, parse
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import CHUNK_ROWS, Cells, Table, check_size, matching

FileRow = tuple[int, list[str]]  # the line number, and the cells

HEAD_ROWS = 100
MOST_NOTE_ROWS = 100
CHUNK_CELLS = 500_000


def filled_rows(rows: Iterable[FileRow], options: ReadOptions) -> Iterator[FileRow]:
    """The rows that hold anything, and are not to be skipped."""
    skip = set(options.skip_rows)
    return (row for row in rows if row[0] not in skip and any(map(str.strip, row[1])))


def header_position(
    head: Sequence[FileRow], options: ReadOptions, wanted: Sequence[str]
) -> int | None:
    """The first row that is about as full as any, or a row of names under it with these columns."""
    if options.header_row is not None:
        return next((at for at, (line, _) in enumerate(head) if line == options.header_row), None)
    filled = [[at for at, cell in enumerate(cells) if cell.strip()] for _, cells in head]
    first = min(positions[0] for positions in filled)
    # An index column may have no name.
    widths = [len(positions) + (positions[0] == first + 1 < positions[-1]) for positions in filled]
    # The runner-up, so that one row with stray cells does not raise the bar.
    full = sorted(widths)[-2:][0]
    rows = [at for at, width in enumerate(widths) if width > 0.7 * full]
    for at in takewhile(lambda at: not _share_of_numbers(head[at][1]), rows[:3]):
        if has_columns(head[at], wanted):
            return at
    return rows[0]


def has_columns(header: FileRow, wanted: Sequence[str]) -> bool:
    return all(matching(name, header[1]) for name in wanted)


def _share_of_numbers(cells: Sequence[str]) -> float:
    numerals = [parse(tidy(cell), Marks()) for cell in cells if cell.strip()]
    return sum(numeral is not None and not numeral.unit for numeral in numerals) / len(numerals)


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
        body = _without_notes(chain(head[position + 1 :], remaining), header, skipped)
        size = min(CHUNK_ROWS, max(1_000, CHUNK_CELLS // len(header)))
        names = [tidy(name) for name in header]
        while True:
            lines: list[int] = []
            flat: list[str] = []
            for at, cells in islice(body, size):
                lines.append(at)
                flat += cells if len(cells) == len(names) else self._fit(at, cells, names, usual)
            text = pa.array(flat, pa.string())
            columns = tuple(
                Cells(
                    name or f"column {at + 1}",
                    pa.chunked_array([text.take(np.arange(at, len(flat), len(names)))]),
                    unnamed=not name,
                )
                for at, name in enumerate(names)
            )
            decided = {**self.decided, "header_row": line}
            yield Table(self.source, columns, np.array(lines, int), self.unit, decided, skipped)
            if len(lines) < size:
                return

    def _header(self, head: Sequence[FileRow]) -> int:
        if not head:
            raise PosteriskError(f"{self.source} is empty. It needs a header and a row a patient.")
        position = header_position(head, self.options, self.wanted)
        if position is None:
            problem = phrase("nothing here, where {header_row} says that the columns' names are.")
            raise self._refusal(self.options.header_row, problem)
        line, cells = head[position]
        named = self.options.header_row or (
            self.wanted and has_columns(head[position], self.wanted)
        )
        if not named and _share_of_numbers(cells) >= 0.5:
            message = (
                "there seems to be no header, as the row holds numbers where the columns' names "
                "should be. Add a row of names, or say where they are with {header_row}."
            )
            raise self._refusal(line, phrase(message))
        return position

    def _fit(self, line: int, cells: list[str], names: list[str], usual: int) -> list[str]:
        """A row at the header's length, unless its cells may have shifted."""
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
        message += " or leave it out with {skip_rows}."
        found = counted(len(cells), "cell")
        raise self._refusal(line, phrase(message, found, width, pad_rows=True, skip_rows=[line]))

    def _refusal(self, line: int | None, message: str) -> PosteriskError:
        return PosteriskError(phrase("{}, {} {}: {}", self.source, self.unit, line, message))


def _without_notes(
    rows: Iterable[FileRow], header: list[str], skipped: list[int]
) -> Iterator[FileRow]:
    """Leave out comments, the header repeated, and footnotes that no data row follows."""
    names = [name_key(name) for name in header]
    named = [at for at, name in enumerate(header) if name.strip()]
    first, last = named[0], named[-1]
    notes: list[FileRow] = []
    previous = 0
    for line, cells in rows:
        set_apart, previous = bool(notes) or line > previous + 1 > 1, line
        end = cells[last] if len(cells) > last else ""
        alone = not (end or last == first or any(map(str.strip, cells[first + 1 :])))
        if (alone and cells[0].startswith("# ")) or (
            end == header[last] and [name_key(cell) for cell in cells] == names
        ):
            skipped.append(line)
        elif alone and len("".join(cells).split()) > 2 - set_apart and len(notes) < MOST_NOTE_ROWS:
            notes.append((line, cells))
        else:
            yield from notes
            notes.clear()
            yield line, cells
    skipped += [line for line, _ in notes]
