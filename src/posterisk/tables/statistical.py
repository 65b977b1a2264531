"""SPSS, Stata and SAS files, with their labels and declared missing codes."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.tables.cells import spell, tidy
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import Cells, Table, check_size
from posterisk.tables.typed import frame_table

# SPSS's declared codes are kept, so that they can be counted and saved with the model.
_SPSS = partial(pyreadstat.read_sav, user_missing=True)
_READERS: dict[str, Any] = {
    ".sav": _SPSS,
    ".zsav": _SPSS,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_FAULTS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError)


def read_statistical(path: Path, options: ReadOptions) -> Table:
    read = partial(_READERS[path.suffix.lower()], str(path), encoding=options.encoding)
    try:
        _, declared = read(metadataonly=True)
        check_size(path.name, declared.number_rows or 0, declared.number_columns or 0)
        frame, declared = read()
    except _FAULTS as error:
        message = (
            "{} cannot be read as a {} file ({}). Export it again or, if its text is at fault, "
            "name the encoding with {encoding}."
        )
        raise PosteriskError(phrase(message, path.name, path.suffix, error)) from error
    for name, storage in declared.readstat_variable_types.items():
        if storage == "float" and frame[name].dtype.kind == "f":
            frame[name] = frame[name].astype(np.float32)
    table = frame_table(frame, path.name)
    return replace(table, columns=tuple(_described(cells, declared) for cells in table.columns))


def _described(cells: Cells, declared: Any) -> Cells:
    ranges = [(span["lo"], span["hi"]) for span in declared.missing_ranges.get(cells.name, ())]
    labels = declared.variable_value_labels.get(cells.name, {})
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
