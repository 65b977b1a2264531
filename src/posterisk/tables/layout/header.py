"""Find the header among a file's first rows, and read the column names from it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest

from posterisk.tables.cells import means_no_number, name_key, tidy
from posterisk.tables.numerals import Marks, parse
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import matching

FileRow = tuple[int, list[str]]  # the line number, and the cells

HEAD_ROWS = 100
_MAX_CANDIDATES = 5
_CONVINCING_ROWS = 20  # this many distinct cells are unlikely to be a coincidence
_AN_ID = re.compile(r"(id|no|nr|num|number|mrn|code|name|patient|subject|record)$")


def filled_rows(rows: Iterable[FileRow], options: ReadOptions) -> Iterator[FileRow]:
    """The rows that hold anything, and are not to be skipped."""
    skip = set(options.skip_rows)
    return (row for row in rows if row[0] not in skip and any(map(str.strip, row[1])))


def header_position(
    head: Sequence[FileRow], options: ReadOptions, wanted: Sequence[str]
) -> int | None:
    """Find the header among the first rows that are nearly as full as the fullest."""
    if options.header_row is not None:
        return next((i for i, (line, _) in enumerate(head) if line == options.header_row), None)
    if comments := _leading_comments(head, wanted):
        return comments + (header_position(head[comments:], options, wanted) or 0)
    filled = [[i for i, cell in enumerate(cells) if cell.strip()] for _, cells in head]
    first = min(positions[0] for positions in filled)
    # An index column may have no name.
    widths = [len(positions) + (positions[0] == first + 1 < positions[-1]) for positions in filled]
    # Take the second widest row, so that one row with stray cells does not set the width.
    full = sorted(widths)[-2:][0]
    rows = [i for i, width in enumerate(widths) if width > 0.7 * full]
    last_of_words = [
        i
        for i in range(min(len(head) - 1, rows[0] + _MAX_CANDIDATES))
        if not share_of_numbers(head[i][1]) and share_of_numbers(head[i + 1][1])
    ]
    for i in last_of_words[:1]:
        if _is_two_level_header(head, i):
            return i
    for i in rows[:_MAX_CANDIDATES]:
        if wanted and not share_of_numbers(head[i][1]) and has_columns(head, i, wanted):
            return i
    # Notes can be wide too, but they leave gaps where a header has none.
    whole = next(i for i in rows if widths[i] >= full)
    notes = all(share_of_numbers(cells) < 0.5 for _, cells in head[rows[0] : whole])
    return whole if notes and whole in last_of_words else rows[0]


def _leading_comments(head: Sequence[FileRow], wanted: Sequence[str]) -> int:
    """Count the leading rows that start with #, not including a header such as "#id"."""
    count = next((i for i, (_, cells) in enumerate(head) if not cells[0].startswith("#")), 0)
    if not count or share_of_numbers(head[count][1]):
        return 0
    has_data = any(share_of_numbers(cells) for _, cells in head[count + 1 : count + 3])
    if wanted and has_columns(head, count, wanted):
        return count
    # A first data row without numbers still has blanks, whereas a header names every column.
    names, below = ([tidy(cell) for cell in head[i][1]] for i in (0, 1))
    has_gaps = all(names) and len(names) == len(below) and any(map(means_no_number, below))
    is_header = count == 1 and (has_columns(head, 0, wanted) if wanted else has_gaps)
    return count if has_data and not is_header else 0


def has_columns(head: Sequence[FileRow], position: int, wanted: Sequence[str]) -> bool:
    """Whether the row, as a header, names each of these columns."""
    names = column_names(head, position)
    return all(matching(name, names) for name in wanted)


def share_of_numbers(cells: Sequence[str]) -> float:
    """The share of the non-blank cells that are numbers."""
    numerals = [parse(tidy(cell), Marks()) for cell in cells if cell.strip()]
    return sum(numeral is not None and not numeral.unit for numeral in numerals) / len(numerals)


def column_names(head: Sequence[FileRow], position: int) -> list[str]:
    """Read the names in a row. A repeated name is prefixed by its group from the row above."""
    names = [tidy(cell) for cell in head[position][1]]
    repeats = _repeated(names)
    if not repeats or not position:
        return names
    above = [tidy(cell) for cell in head[position - 1][1]]
    above += [""] * (len(names) - len(above))
    groups: Iterable[str] = accumulate(above, lambda group, cell: cell or group)
    joined = [
        f"{group} {name}".strip() if name in repeats else name or own
        for name, own, group in zip(names, above, groups, strict=False)
    ]
    return names if _repeated(joined) else joined


def _repeated(names: Iterable[str]) -> set[str]:
    return {name for name, uses in Counter(names).items() if name and uses > 1}


def _is_two_level_header(head: Sequence[FileRow], position: int) -> bool:
    """Whether this is the lower row of a two-level header.

    Its names repeat, and the row above tells them apart but is not a complete header itself.
    """
    names = [tidy(cell) for cell in head[position][1]]
    if column_names(head, position) == names:
        return False
    repeats, pairs = _repeated(names), zip_longest(names, head[position - 1][1], fillvalue="")
    above = [tidy(group) for name, group in pairs if name in repeats]
    return "" in above or bool(_repeated(above))


def has_row_names(names: Sequence[str], rows: Sequence[list[str]]) -> bool:
    """Whether each row starts with a row name that has no header cell, as R writes tables."""
    if len(rows) < 3 or any(len(cells) != len(names) + 1 for cells in rows):
        return False
    first, second = ({cells[i].strip() for cells in rows} - {""} for i in (0, 1))
    # If the first name looks like an id, it is more likely that the last name is missing.
    if _AN_ID.search(name_key(names[0])) and len(second) < max(len(rows), _CONVINCING_ROWS):
        return False
    counted = first == {str(number + 1) for number in range(len(rows))}
    measured = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in first)
    named = len(first) == len(rows) >= _CONVINCING_ROWS and not measured
    return (counted or named) and any(cells[-1].strip() for cells in rows)
