"""Sources whose columns already have types: Parquet files and data frames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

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
            start = 1
            for batch in batches:
                columns = map(_arrow_cells, names, batch.columns)
                # pandas saves a filtered frame's row numbers under such a name.
                kept = (cells for cells in columns if not cells.name.startswith("__index_level_"))
                yield Table(path.name, tuple(kept), np.arange(start, start + len(batch)))
                start += len(batch)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise PosteriskError(
            f"{path.name} cannot be read as Parquet ({error}). Export it again."
        ) from error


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
        return replace(_arrow_cells(name, texts), native=True, categorical=True)
    if column.dtype != object:
        with suppress(pa.ArrowException, TypeError):
            return _arrow_cells(name, pa.array(column, from_pandas=True))
    values = column.astype(object).where(column.notna(), None).tolist()
    native = any(isinstance(value, float | Decimal) for value in values)
    return replace(_arrow_cells(name, pa.array(map(spell, values), pa.string())), native=native)


def _arrow_cells(name: str, data: pa.Array | pa.ChunkedArray) -> Cells:
    data = pa.chunked_array([data]) if isinstance(data, pa.Array) else data
    categorical = pa.types.is_dictionary(data.type)
    if categorical:
        data = data.cast(data.type.value_type)
    native = pa.types.is_floating(data.type) or pa.types.is_decimal(data.type)
    if native:
        # Through its shortest text, a 32-bit 7.4 stays 7.4 and does not become 7.400000095.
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
        data = pa.chunked_array([pa.array(map(spell, data.to_pylist()), pa.string())])
    return Cells(tidy(name), data, native=native, categorical=categorical)
