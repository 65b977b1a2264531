"""Read a mapping file, and write a proposed one."""

import io
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import pandas as pd

from posterisk.cohort.dictionary.reading import BAR, PAIRS, side_tables, unguarded
from posterisk.cohort.mapping.rows import MappingRow, Rows, row_of
from posterisk.core.wording import quoted, suggest
from posterisk.tables.cells import name_key
from posterisk.tables.table import Table
from posterisk.tables.writing import write_csv

MARK = "check"  # the column in which a proposed row says what to check
_HEADINGS = ("name", "from", "levels", MARK)


def read_mapping(given: str | Rows | None) -> Rows:
    """The rows of a mapping, which is given as a file or as those rows."""
    if not isinstance(given, str):
        return given or {}
    rows: Rows = {}
    for table in side_tables(Path(given).expanduser(), "mapping", ["name", "from"]):
        records = _records(table)
        if marked := [each["name"] for each in records if each.get(MARK)]:
            raise table.refusal(
                f"the proposals for {quoted(marked)} are still marked. Check each row against "
                f"what you know of the file, correct it, and then clear its {MARK!r} cell."
            )
        for position, record in enumerate(records):
            name = record["name"]
            row = row_of(record.get("from", ""), _levels(table, position, record))
            if not name and row != row_of():
                raise table.refusal("the row has no name. Give the model's column.", position)
            if name in rows:
                raise table.refusal(f"{name!r} has an earlier row too. Keep one.", position)
            if name:
                rows[name] = row
    return rows


def _records(table: Table) -> list[dict[str, str]]:
    columns: dict[str, list[str]] = {}
    # Another column may be a misspelt heading, unless none is lacking.
    is_whole = all(map(table.matches, _HEADINGS[:3]))
    for cells in table.columns:
        tally, heading = table.tally(cells), name_key(cells.name)
        texts = [re.sub(r"[\r\n]+", "|" if heading == "levels" else " ", text.strip())
                 for text in tally.texts(tally.index)]  # fmt: skip
        if cells.unnamed and (table.has_row_names or not any(texts)):
            continue
        if is_whole and heading not in _HEADINGS:
            continue
        if heading not in _HEADINGS or heading in columns:
            hint = "Keep one." if heading in columns else suggest(cells.name, _HEADINGS)
            raise table.refusal(
                f"a mapping has the columns 'name', 'from' and 'levels', and this one has "
                f"{'a second ' * (heading in columns)}{quoted([cells.name])}. {hint}"
            )
        # R writes NA for a blank.
        columns[heading] = ["" if text == "NA" else unguarded(text) for text in texts]
    if "name" not in columns or not columns.keys() & {"from", "levels"}:
        raise table.refusal("a mapping needs the column 'name', and 'from' or 'levels'.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _levels(table: Table, position: int, record: Mapping[str, str]) -> dict[str, str]:
    """Parse "M = Male | F = Female"."""
    levels: dict[str, str] = {}
    for piece in filter(None, map(str.strip, re.split(BAR, record.get("levels", "")))):
        pair = next(filter(None, (re.fullmatch(form, piece) for form in PAIRS[:2])), None)
        if pair is None or re.search(r"[,;].*[^<>]=", pair[2] or ""):
            raise table.refusal(
                f"the levels of {record['name']!r} have {quoted([piece])}. Write the file's value "
                "and then the model's, with bars between pairs, as in M = Male | F = Female.",
                position,
            )
        theirs, ours = ((text or "").strip().replace("\\|", "|") for text in pair.groups())
        if levels.setdefault(theirs, ours) != ours:
            message = f"the levels of {record['name']!r} list {theirs!r} twice. Keep one."
            raise table.refusal(message, position)
    return levels


def levels_text(row: MappingRow) -> str:
    pairs = (f"{theirs} = {ours}".replace("|", "\\|") for theirs, ours in row.levels.items())
    return " | ".join(pair.strip() for pair in pairs)


def mapping_text(rows: Rows, marks: Mapping[str, str]) -> str:
    """As CSV. `marks` says what to check, for each row that is only proposed."""
    cells = [(n, row.source, levels_text(row), marks.get(n, "")) for n, row in rows.items()]
    text = io.StringIO()
    write_csv(pd.DataFrame(cells, columns=_HEADINGS), text, for_excel=True)
    return text.getvalue()


def write_proposal(text: str, folder: Path, stem: str) -> Path:
    """Write under a name that is free, or that holds this very text. Nothing is ever replaced."""
    content = text.encode()
    for number in count(1):
        path = folder / f"{stem}-mapping{f'-{number}' * (number > 1)}.csv"
        try:
            with path.open("xb") as file:
                file.write(content)
        except FileExistsError:
            if not path.is_file() or path.read_bytes() != content:
                continue
        break
    return path
