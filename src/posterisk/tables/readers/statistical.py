"""SPSS, Stata and SAS files, with their labels and declared missing codes."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.tables.cells import spell, tidy
from posterisk.tables.options import ReadOptions
from posterisk.tables.readers.frames import frame_table
from posterisk.tables.readers.statistical_dates import as_dates, date_format
from posterisk.tables.table import Cells, Table, check_size

# SPSS's declared codes are kept, so that they can be counted and saved with the model.
_READERS: dict[str, tuple[str, Any]] = {
    "spss": ("SPSS", partial(pyreadstat.read_sav, user_missing=True)),
    "por": ("portable SPSS", lambda path, encoding, **more: pyreadstat.read_por(path, **more)),
    "stata": ("Stata", pyreadstat.read_dta),
    "sas": ("SAS", pyreadstat.read_sas7bdat),
    "xport": ("SAS transport", pyreadstat.read_xport),
}


def read_statistical(path: Path, file_format: str, options: ReadOptions) -> Table:
    """Read the whole file. Dates are converted here, since pyreadstat knows only some formats."""
    kind, reader = _READERS[file_format]
    read = partial(reader, str(path), encoding=options.encoding, disable_datetime_conversion=True)
    try:
        _, declared = read(metadataonly=True)
        check_size(path.name, declared.number_rows or 0, declared.number_columns or 0)
        frame, declared = read()
    except UnicodeError as error:
        message = "{} has text that is not UTF-8. Name its encoding, such as {}."
        raise PosteriskError(phrase(message, path.name, Option("encoding", "cp1252"))) from error
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        message = (
            "{} cannot be read as a {} file ({}). Export it again or, if its text is at fault, "
            "name the encoding with {encoding}."
        )
        raise PosteriskError(phrase(message, path.name, kind, error)) from error
    for name, storage in declared.readstat_variable_types.items():
        if storage == "float" and frame[name].dtype.kind == "f":
            frame[name] = frame[name].astype(np.float32)
    table = frame_table(frame, path.name)
    columns = (_described(cells, declared, file_format) for cells in table.columns)
    return replace(table, columns=tuple(columns))


def _described(cells: Cells, declared: Any, file_format: str) -> Cells:
    ranges = [(span["lo"], span["hi"]) for span in declared.missing_ranges.get(cells.name, ())]
    labels = declared.variable_value_labels.get(cells.name, {})
    form = date_format(file_format, declared.original_variable_types.get(cells.name))
    if form and cells.data.type != pa.string():
        values = cells.data.to_numpy().astype(float)
        for low, high in ranges:
            values[(low <= values) & (values <= high)] = np.nan
        dates = pa.chunked_array([as_dates(values, form)])
        cells = replace(cells, data=dates, shown_as="date", stored=cells.data, native=False)
    largest = sys.float_info.max
    return replace(
        cells,
        label=tidy(declared.column_names_to_labels.get(cells.name) or "") or None,
        value_labels={spell(code): tidy(text) for code, text in labels.items() if tidy(text)},
        missing=tuple(spell(low) for low, high in ranges if low == high),
        missing_ranges=tuple(
            (max(low, -largest), min(high, largest)) for low, high in ranges if low != high
        ),
    )
