"""A file of scores, which is written a part at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pandas as pd

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.scoring.output.files import check_output, text_output
from posterisk.scoring.scores import Scorer, ScoreStream
from posterisk.tables.writing import write_csv

# The last bits of a matrix product depend on the batch's shape, so they are not shown.
_DIGITS = "%.12g"
_OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods")


@contextmanager
def score_file(
    out: Path | None, model: Scorer, stream: ScoreStream, inputs: Iterable[object]
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that adds rows to a workbook, a CSV file or, for None, standard output."""
    suffix = out.suffix.lower() if out else ""
    if suffix in _OTHER_WORKBOOKS:
        said = "Scores cannot be written as {}. End {out} in .xlsx, or in .csv."
        raise PosteriskError(phrase(said, suffix))
    if out and suffix == ".xlsx":
        from posterisk.scoring.output.workbook import score_workbook

        check_output(out, inputs)
        with score_workbook(out, model, stream) as write:
            yield write
    else:
        parts = count()
        with text_output(out, inputs) as file:
            yield lambda table: write_csv(table, file, not next(parts), _DIGITS)
