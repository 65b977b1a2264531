"""The entry point for reading: any file or data frame becomes tables of untyped cells."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterisk.core.errors import PosteriskError
from posterisk.tables.formats import format_of
from posterisk.tables.layout.summary_rows import refuse_summary_rows
from posterisk.tables.options import ReadOptions
from posterisk.tables.readers.frames import frame_table, read_parquet
from posterisk.tables.table import MAX_CELL_LENGTH, Cells, Table, check_size

Source = str | PathLike[str] | pd.DataFrame


def read_chunks(
    source: Source,
    options: ReadOptions,
    wanted: Sequence[str],
    words: Collection[str] = (),
    whole: bool = False,
) -> Iterator[Table]:
    """Read the source in chunks of consecutive rows.

    `wanted` lists expected columns, which help to find the sheet and the header. `words` lists
    other expected text, which helps to find the encoding.

    """
    if isinstance(source, pd.DataFrame):
        yield _without_skipped(frame_table(source), options)
        return
    if not isinstance(source, str | PathLike):
        raise PosteriskError(f"Expected a path or a pandas DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise PosteriskError(f"{path} {problem}. Give the path of the file that holds the table.")
    try:
        found = format_of(path)
        if found == "workbook":
            from posterisk.tables.readers.workbook import read_workbook

            yield from read_workbook(path, options, wanted)
        elif found in ("spss", "por", "stata", "sas", "xport"):
            from posterisk.tables.readers.statistical import read_statistical

            yield _without_skipped(read_statistical(path, found, options), options)
        elif found == "parquet":
            yield from (_without_skipped(table, options) for table in read_parquet(path, whole))
        else:
            from posterisk.tables.readers.delimited import read_delimited

            yield from read_delimited(path, found, options, wanted, words)
    except OSError as error:
        raise PosteriskError(f"{path} cannot be read: {error.strerror or error}.") from error


def read_table(
    source: Source, options: ReadOptions, wanted: Sequence[str], words: Collection[str] = ()
) -> Table:
    """Read the whole table. Raise if it is too large, or has a row of units or totals."""
    chunks, rows = [], 0
    for table in read_chunks(source, options, wanted, words, whole=True):
        chunks.append(table)
        rows += len(table.lines)
        check_size(table.source, rows, len(table.columns))
    columns = tuple(map(_joined, zip(*(chunk.columns for chunk in chunks), strict=True)))
    table = replace(table, columns=columns, lines=np.concatenate([c.lines for c in chunks]))
    for cells in columns:
        if cells.data.type == pa.string():
            row = pc.index(pc.greater(pc.utf8_length(cells.data), MAX_CELL_LENGTH), True).as_py()
            if row >= 0:
                raise replace(table, keep=None).refusal(
                    f"a cell of {cells.name!r} is longer than the limit of {MAX_CELL_LENGTH:,} "
                    "characters. Remove that column.",
                    row,
                )
    if not len(table.rows):
        raise no_rows(table.source)
    refuse_summary_rows(table)
    return table


def _joined(parts: Sequence[Cells]) -> Cells:
    def whole(arrays: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
        return pa.chunked_array([each for array in arrays for each in array.chunks], arrays[0].type)

    stored = None if parts[-1].stored is None else whole([part.stored for part in parts])
    return replace(parts[-1], data=whole([part.data for part in parts]), stored=stored)


def no_rows(source: str) -> PosteriskError:
    return PosteriskError(f"{source} has a header but no rows. Add a row for each patient.")


def _without_skipped(table: Table, options: ReadOptions) -> Table:
    return table.where(~np.isin(table.lines, options.skip_rows))
