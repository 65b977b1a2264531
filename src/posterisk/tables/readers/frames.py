"""Sources whose columns already have types: Parquet files and data frames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterisk.core.errors import PosteriskError
from posterisk.tables.cells import spell, tidy
from posterisk.tables.table import CHUNK_ROWS, Cells, Table, check_size


def read_parquet(path: Path, whole: bool) -> Iterator[Table]:
    """The file as one table if `whole`, and otherwise in chunks."""
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            names = file.schema_arrow.names
            check_size(path.name, file.metadata.num_rows if whole else 0, len(names))
            streamed = file.metadata.num_rows and not whole
            batches = (
                file.iter_batches(CHUNK_ROWS, use_threads=False) if streamed else [file.read()]
            )
            saved = file.schema_arrow.pandas_metadata or {}
            ranges = _named_ranges(saved, names, file.metadata.num_rows)
            # Parquet itself keeps only text as categories.
            described = saved.get("columns", ())
            categories = {
                str(c.get("name")) for c in described if c.get("pandas_type") == "categorical"
            }
            start = 0
            for batch in batches:
                rows = np.arange(start, start + len(batch))
                index = [(name, pa.array(r.start + r.step * rows)) for name, r in ranges.items()]
                columns = (
                    _arrow_cells(name, data, name in categories)
                    for name, data in (*index, *zip(names, batch.columns, strict=True))
                    # pandas saves a filtered frame's row numbers under such a name.
                    if not name.startswith("__index_level_")
                )
                yield Table(path.name, tuple(columns), rows + 1)
                start += len(batch)
    except (pa.ArrowException, OSError, UnicodeError, JSONDecodeError) as error:
        raise PosteriskError(
            f"{path.name} cannot be read as Parquet ({error}). Export it again."
        ) from error


def _named_ranges(saved: dict[str, Any], names: Sequence[str], rows: int) -> dict[str, range]:
    """Recover a named range index, which pandas saves as its bounds and not as a column."""
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in saved.get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None
    }
    return {name: ids for name, ids in ranges.items() if len(ids) == rows and name not in names}


def frame_table(frame: pd.DataFrame, source: str = "The table") -> Table:
    """A named index, such as the patient's id, counts as a column."""
    check_size(source, 0, frame.shape[1])
    index: Sequence[tuple[object, pd.Series]] = [
        (name, pd.Series(frame.index.get_level_values(level)))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    columns = (_series_cells(spell(name), column) for name, column in (*index, *frame.items()))
    return Table(source, tuple(columns), np.arange(1, len(frame) + 1))


def _series_cells(name: str, column: pd.Series) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = pa.array(["", *map(spell, column.cat.categories)], pa.string())
        texts = levels.take(column.cat.codes.to_numpy(np.int64) + 1)
        return replace(_arrow_cells(name, texts, categorical=True), native=True)
    if column.dtype != object:
        with suppress(pa.ArrowException, TypeError):
            return _arrow_cells(name, pa.array(column, from_pandas=True))
    values = column.astype(object).where(column.notna(), None).tolist()
    native = any(isinstance(value, float | Decimal | timedelta) for value in values)
    return replace(_arrow_cells(name, pa.array(map(spell, values), pa.string())), native=native)


def _arrow_cells(name: str, data: pa.Array | pa.ChunkedArray, categorical: bool = False) -> Cells:
    data = pa.chunked_array([data]) if isinstance(data, pa.Array) else data
    if pa.types.is_dictionary(data.type):
        data, categorical = data.cast(data.type.value_type), True
    native = pa.types.is_floating(data.type) or pa.types.is_decimal(data.type)
    if native:
        # Converting through text keeps a 32-bit 7.4 as 7.4, and not 7.400000095.
        data = data if data.type == pa.float64() else data.cast(pa.string()).cast(pa.float64())
        data = pc.if_else(pc.is_nan(data), None, data)
    elif pa.types.is_boolean(data.type):
        data = pc.if_else(data, "TRUE", "FALSE")
    elif data.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        data = data.cast(pa.string())
    elif data.type in (pa.binary(), pa.large_binary()):
        texts = (cell and cell.decode(errors="replace") for cell in data.to_pylist())
        data = pa.chunked_array([pa.array(texts, pa.string())])
    elif not pa.types.is_integer(data.type):
        native = pa.types.is_duration(data.type)
        data = pa.chunked_array([pa.array(map(spell, data.to_pylist()), pa.string())])
    return Cells(tidy(name), data, native=native, categorical=categorical)
