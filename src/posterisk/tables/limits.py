"""The largest inputs that are read. Each is well above real use."""

import pyarrow as pa
import pyarrow.compute as pc

from posterisk.core.errors import PosteriskError
from posterisk.tables.table import Table

MOST_ROWS = 5_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 500_000_000
MOST_SHEET_CELLS = 50_000_000
LONGEST_CELL = 32_767
LONGEST_LINE = 2_000_000
MOST_UNPACKED_BYTES = 2_000_000_000
MOST_LEVELS = 1_000


def check_size(source: str, rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    for count, most, what in (
        (columns, MOST_COLUMNS, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, most_cells, "cells"),
    ):
        if count > most:
            raise PosteriskError(
                f"{source} has more than the limit of {most:,} {what}. "
                "Save a copy with only the rows and columns that you need."
            )


def check_cell_lengths(table: Table) -> None:
    for cells in table.columns:
        if pa.types.is_string(cells.data.type):
            row = pc.index(pc.greater(pc.utf8_length(cells.data), LONGEST_CELL), True).as_py()
            if row >= 0:
                raise PosteriskError(
                    f"{table.source}, {table.unit} {table.lines[row]}: a cell of {cells.name!r} is "
                    f"longer than the limit of {LONGEST_CELL:,} characters. Remove that column."
                )
