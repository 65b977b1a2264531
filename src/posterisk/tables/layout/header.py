"""Which of a file's first rows is the header, and what it calls each column."""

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
_MOST_CANDIDATES = 5
_TELLING_ROWS = 20  # so many different cells are no chance
_AN_ID = re.compile(r"(id|no|nr|num|number|mrn|code|name|patient|subject|record)$")


def filled_rows(rows: Iterable[FileRow], options: ReadOptions) -> Iterator[FileRow]:
    """The rows that hold anything, and are not to be skipped."""
    skip = set(options.skip_rows)
    return (row for row in rows if row[0] not in skip and any(map(str.strip, row[1])))


def header_position(
    head: Sequence[FileRow], options: ReadOptions, wanted: Sequence[str]
) -> int | None:
    """Of the first rows that are about as full as any, the one that names the columns."""
    if options.header_row is not None:
        return next((at for at, (line, _) in enumerate(head) if line == options.header_row), None)
    if comments := _leading_comments(head, wanted):
        return comments + (header_position(head[comments:], options, wanted) or 0)
    filled = [[at for at, cell in enumerate(cells) if cell.strip()] for _, cells in head]
    first = min(positions[0] for positions in filled)
    # An index column may have no name.
    widths = [len(positions) + (positions[0] == first + 1 < positions[-1]) for positions in filled]
    # The runner-up, so that one row with stray cells does not raise the bar.
    full = sorted(widths)[-2:][0]
    rows = [at for at, width in enumerate(widths) if width > 0.7 * full]
    last_of_words = [
        at
        for at in range(min(len(head) - 1, rows[0] + _MOST_CANDIDATES))
        if not share_of_numbers(head[at][1]) and share_of_numbers(head[at + 1][1])
    ]
    for at in last_of_words[:1]:
        if _is_under_groups(head, at):
            return at
    for at in rows[:_MOST_CANDIDATES]:
        if wanted and not share_of_numbers(head[at][1]) and has_columns(head, at, wanted):
            return at
    # Notes can be wide too, but they leave gaps where a header has none.
    whole = next(at for at in rows if widths[at] >= full)
    notes = all(share_of_numbers(cells) < 0.5 for _, cells in head[rows[0] : whole])
    return whole if notes and whole in last_of_words else rows[0]


def _leading_comments(head: Sequence[FileRow], wanted: Sequence[str]) -> int:
    """How many first rows start with #, unless the last of them is the header, as "#id" is."""
    count = next((at for at, (_, cells) in enumerate(head) if not cells[0].startswith("#")), 0)
    if not count or share_of_numbers(head[count][1]):
        return 0
    has_data = any(share_of_numbers(cells) for _, cells in head[count + 1 : count + 3])
    if wanted and has_columns(head, count, wanted):
        return count
    # A first patient without a number has gaps, where a header has names.
    names, below = ([tidy(cell) for cell in head[at][1]] for at in (0, 1))
    has_gaps = all(names) and len(names) == len(below) and any(map(means_no_number, below))
    is_header = count == 1 and (has_columns(head, 0, wanted) if wanted else has_gaps)
    return count if has_data and not is_header else 0


def has_columns(head: Sequence[FileRow], position: int, wanted: Sequence[str]) -> bool:
    """Whether the row, as a header, names each of these columns."""
    names = column_names(head, position)
    return all(matching(name, names) for name in wanted)


def share_of_numbers(cells: Sequence[str]) -> float:
    """Of the cells that hold anything."""
    numerals = [parse(tidy(cell), Marks()) for cell in cells if cell.strip()]
    return sum(numeral is not None and not numeral.unit for numeral in numerals) / len(numerals)


def column_names(head: Sequence[FileRow], position: int) -> list[str]:
    """The row's names. One that repeats follows its group's name, if the row above has groups."""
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


def _is_under_groups(head: Sequence[FileRow], position: int) -> bool:
    """Names repeat, and the row above tells them apart but could not name them by itself."""
    names = [tidy(cell) for cell in head[position][1]]
    if column_names(head, position) == names:
        return False
    repeats, pairs = _repeated(names), zip_longest(names, head[position - 1][1], fillvalue="")
    above = [tidy(group) for name, group in pairs if name in repeats]
    return "" in above or bool(_repeated(above))


def has_row_names(names: Sequence[str], rows: Sequence[list[str]]) -> bool:
    """As R writes a table: each row starts with a name of its own, which the header omits."""
    if len(rows) < 3 or any(len(cells) != len(names) + 1 for cells in rows):
        return False
    first, second = ({cells[at].strip() for cells in rows} - {""} for at in (0, 1))
    # If the first name is an id's, it is more likely the last name that is lacking.
    if _AN_ID.search(name_key(names[0])) and len(second) < max(len(rows), _TELLING_ROWS):
        return False
    counted = first == {str(number + 1) for number in range(len(rows))}
    measured = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in first)
    named = len(first) == len(rows) >= _TELLING_ROWS and not measured
    return (counted or named) and any(cells[-1].strip() for cells in rows)
