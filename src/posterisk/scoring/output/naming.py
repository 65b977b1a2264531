"""What says whose each score is: the id, the columns that are carried over, or a number."""

from collections.abc import Sequence
from dataclasses import replace
from typing import final

import numpy as np
import pandas as pd

from posterisk.cohort.cohort import Patients
from posterisk.core.phrases import Option
from posterisk.core.records import Texts
from posterisk.scoring.scores import ScoreStream
from posterisk.tables.cells import key
from posterisk.tables.table import Cells, Table

ROW = "row"


@final
class RowNames:
    """Names the rows of one batch, a part at a time."""

    def __init__(self, carry: Sequence[str], id_name: str | None) -> None:
        self._carry, self._id, self._rows = carry, id_name, 0

    def added(self, stream: ScoreStream, patients: Patients) -> pd.DataFrame:
        """A part's scores. A row's number comes last, so that no column of a CSV moves."""
        carried = self._carried(patients)
        scores = stream.table(replace(patients, after_gap=None) if carried else patients)
        for name, texts in carried.items():
            at = list(scores).index("risk")
            if name in list(scores)[:at] and np.array_equal(scores[name], texts):
                continue  # the time of a visit is there already
            scores.insert(at, f"carry:{name}" if name in scores else name, texts)
        if patients.ids is None and not carried:
            scores[ROW] = self._rows + 1 + np.arange(len(scores))
        self._rows += len(scores)
        return scores

    def _carried(self, patients: Patients) -> dict[str, Texts]:
        if (table := patients.cells) is None:
            return {}
        shown = [each.name for each in table.matches(self._id)] if self._id else []
        found = (table.find(name, Option("carry")) for name in self._carry)
        return {
            cells.name: _as_written(table, cells)
            for cells in found
            if patients.ids is None or cells.name not in shown
        }


def _as_written(table: Table, cells: Cells) -> Texts:
    """Nothing is read as missing, since "Na" may be a name. A code gives way to its label."""
    tally, labels = table.tally(cells), cells.labels_by_key()
    texts = [labels.get(key(text), text) for text in tally.texts()] if labels else tally.texts()
    return np.array(texts, dtype=object)[tally.index]
