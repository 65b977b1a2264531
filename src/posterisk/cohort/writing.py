"""CSV files that are safe to open in a spreadsheet."""

import re
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO

import pandas as pd

from posterisk.files import replacing

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# A spreadsheet that splits on semicolons or tabs starts a new cell in the middle of ours.
_INNER_FORMULA = re.compile(r"""([;\t\r\n][ "]*)(?=[=@]|[-+](?![\d.]+\s*(?:;|$)))""")


def _defused(cell: object) -> object:
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    text = _INNER_FORMULA.sub(r"\1'", cell)
    return f"'{text}" if _FORMULA.match(cell) else text


def write_csv(
    frame: pd.DataFrame,
    target: str | PathLike[str] | IO[str],
    header: bool = True,
    float_format: str | None = None,
) -> None:
    """Write UTF-8 without the index, putting an apostrophe before text that reads as a formula."""
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biufmM":
            cells = [_defused(cell) for cell in column.tolist()]
            safe.isetitem(position, pd.Series(cells, dtype=object).array)
    safe.columns = pd.Index([_defused(str(name)) for name in frame.columns])
    write = partial(
        safe.to_csv, index=False, header=header, float_format=float_format, lineterminator="\n"
    )
    if isinstance(target, str | PathLike):
        with replacing(Path(target)) as scratch:
            write(scratch)
    else:
        write(target)
