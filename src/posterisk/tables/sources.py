"""The one way in: any file or data frame becomes untyped tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterisk.core.errors import PosteriskError
from posterisk.tables.options import ReadOptions
from posterisk.tables.summary_rows import refuse_summary_rows
from posterisk.tables.table import LONGEST_CELL, Table, check_size
from posterisk.tables.typed import frame_table, read_parquet

Source = str | PathLike[str] | pd.DataFrame

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICAL = (".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")
PARQUET = (".parquet", ".pq")
UNREAD = (".rds", ".rda", ".rdata", ".json", ".jsonl", ".xml", ".gz", ".zip", ".posterisk")


def read_chunks(
    source: Source, options: ReadOptions, wanted: Sequence[str], whole: bool = False
) -> Iterator[Table]:
    """Consecutive runs of rows. `wanted` names columns that tell which sheet is meant."""
    if isinstance(source, pd.DataFrame):
        yield _without_skipped(frame_table(source), options)
        return
    if not isinstance(source, str | PathLike):
        raise PosteriskError(f"Expected a path or a pandas DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise PosteriskError(f"{path} {problem}. Give the path of the file that holds the table.")
    if suffix in UNREAD:
        raise PosteriskError(
            f"{path.name} is not in a format that can be read. "
            "Save the table as CSV, Excel, Parquet, SPSS, Stata or SAS."
        )
    try:
        if suffix in WORKBOOKS:
            from posterisk.tables.workbook import read_workbook

            yield from read_workbook(path, options, wanted)
        elif suffix in STATISTICAL:
            from posterisk.tables.statistical import read_statistical

            yield _without_skipped(read_statistical(path, options), options)
        elif suffix in PARQUET:
            yield from (_without_skipped(table, options) for table in read_parquet(path, whole))
        else:
            from posterisk.tables.delimited import read_delimited

            yield from read_delimited(path, options, wanted)
    except OSError as error:
        raise PosteriskError(f"{path} cannot be read: {error.strerror}.") from error


def read_table(source: Source, options: ReadOptions, wanted: Sequence[str]) -> Table:
    """The whole table, refused if it is too large or a row is not a patient's."""
    chunks, rows = [], 0
    for table in read_chunks(source, options, wanted, whole=True):
        chunks.append(table)
        rows += len(table.lines)
        check_size(table.source, rows, len(table.columns))
    columns = []
    lines = np.concatenate([chunk.lines for chunk in chunks])
    for parts in zip(*(chunk.columns for chunk in chunks), strict=True):
        data = pa.chunked_array([a for part in parts for a in part.data.chunks], parts[0].data.type)
        columns.append(replace(parts[-1], data=data))
        if data.type == pa.string() and (pc.max(pc.utf8_length(data)).as_py() or 0) > LONGEST_CELL:
            limit = f"is longer than the limit of {LONGEST_CELL:,} characters. Remove that column."
            raise table.refusal(f"a cell of {parts[0].name!r} {limit}")
    table = replace(table, columns=tuple(columns), lines=lines)
    if not len(table.rows):
        raise no_rows(table.source)
    refuse_summary_rows(table)
    return table


def no_rows(source: str) -> PosteriskError:
    return PosteriskError(f"{source} has a header but no rows. It needs a row a patient.")


def _without_skipped(table: Table, options: ReadOptions) -> Table:
    return table.where(~np.isin(table.lines, options.skip_rows))
