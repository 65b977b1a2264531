"""CSV files that are safe to open in a spreadsheet."""

import re
from os import PathLike
from pathlib import Path
from typing import IO

import pandas as pd

from posterisk.core.files import write_atomically

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# A spreadsheet that splits on semicolons or tabs starts a new cell in the middle of ours.
_INNER_FORMULA = re.compile(r"""([;\t\r\n][ "]*)(?=[=@]|[-+](?![\d.]+\s*(?:;|$)))""")


def _escaped(text: str) -> str:
    if _NUMBER.fullmatch(text):
        return text
    return ("'" if _FORMULA.match(text) else "") + _INNER_FORMULA.sub(r"\1'", text)


def write_csv(
    frame: pd.DataFrame,
    target: str | PathLike[str] | IO[str],
    header: bool = True,
    float_format: str | None = None,
    for_excel: bool = False,
) -> None:
    """Write UTF-8 without the index, putting an apostrophe before text that reads as a formula.

    Excel on Windows garbles UTF-8 that has no byte-order mark. Some other readers fail on one,
    so `for_excel` adds it only if the text is not all ASCII.
    """
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biufmM":
            cells = column.tolist()
            texts = {text: _escaped(text) for text in {c for c in cells if isinstance(c, str)}}
            cells = [texts[cell] if isinstance(cell, str) else cell for cell in cells]
            safe.isetitem(position, pd.Series(cells, dtype=object).array)
        elif float_format and column.dtype == float:  # pandas takes four times as long over this
            cells = [float_format % cell if cell == cell else "" for cell in column.tolist()]
            safe.isetitem(position, pd.Series(cells, dtype=object).array)
    safe.columns = pd.Index([_escaped(str(name)) for name in frame.columns])
    text = safe.to_csv(index=False, header=header, float_format=float_format, lineterminator="\n")
    if for_excel and not text.isascii():
        text = "\ufeff" + text
    if isinstance(target, str | PathLike):
        write_atomically(Path(target), text.encode())
    else:
        target.write(text)
