"""Tables and listings as CSV files: unrounded for scripts, and as printed for people."""

import io
from collections.abc import Mapping, Sequence

import pandas as pd

from posterisk.report.document import Cell, Listing, ReportTable
from posterisk.tables.writing import write_csv

_ALWAYS = ("", "low", "high")  # even when empty, so that a script finds its columns


def _unrounded(table: ReportTable) -> Sequence[Mapping[str, object]]:
    """A column of cells becomes one column for each kind of value that any of them holds."""
    columns: dict[str, list[object]] = {}
    for name, cells in zip(table.columns, zip(*table.cells, strict=True), strict=True):
        held = [cell.values or ({"": cell.text} if cell.text else {}) for cell in cells]
        for kind in dict.fromkeys(kind for each in held for kind in each):
            values = [each.get(kind) for each in held]
            if kind in _ALWAYS or any(value is not None for value in values):
                columns[f"{name} {kind}".strip()] = values
        if any(cell.note for cell in cells):
            columns[f"{name} note"] = [cell.note for cell in cells]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def csv_of(part: ReportTable | Listing, *, simulated: bool) -> bytes:
    return _file(_unrounded(part) if isinstance(part, ReportTable) else part.rows, simulated)


def printed_csv(table: ReportTable, *, simulated: bool) -> bytes:
    rows = [
        {name: cell.printed for name, cell in zip(table.columns, row, strict=True)}
        | ({"Note": _notes(row)} if table.footnotes else {})
        for row in table.cells
    ]
    return _file(rows, simulated)


def _notes(row: Sequence[Cell]) -> str:
    return " ".join(dict.fromkeys(cell.note for cell in row if cell.note))


def _file(rows: Sequence[Mapping[str, object]], simulated: bool) -> bytes:
    # As objects, so that a count stays whole in a column with gaps.
    frame = pd.DataFrame(list(rows), dtype=object)
    if simulated:
        frame["Data"] = "simulated"
    text = io.StringIO()
    write_csv(frame, text, for_excel=True)
    return text.getvalue().encode()
