"""The counts and first rows of a batch's scores, for a page that cannot show them all."""

from collections import Counter
from typing import Self, final

import pandas as pd

from posterisk.core.records import Record
from posterisk.scoring.output.columns import DECISION, readable_columns
from posterisk.scoring.scores import Scorer

_FIRST_ROWS = 10


@final
class ScoreTally(Record):
    """The first rows are patients' data, so this belongs beside the scores and nowhere else."""

    rows: int = 0
    flagged: int = 0
    without_risk: int = 0
    decisions: dict[str, int] = {}  # in the workbook's words
    headings: tuple[str, ...] = ()  # of the workbook's main columns
    first_rows: tuple[tuple[str, ...], ...] = ()

    def plus(self, model: Scorer, scores: pd.DataFrame) -> Self:
        columns = [each for each in readable_columns(model, scores) if each.is_main]
        decided = [each.cells(scores) for each in columns if each.name == DECISION]
        first = scores.head(_FIRST_ROWS - len(self.first_rows))
        texts = (map(each.text, each.cells(first)) for each in columns)
        return type(self)(
            rows=self.rows + len(scores),
            flagged=self.flagged + int((scores["flags"] != "").sum()),
            without_risk=self.without_risk + int(scores["risk"].isna().sum()),
            decisions=Counter(self.decisions) + Counter(filter(None, *decided) if decided else ()),
            headings=tuple(each.heading for each in columns),
            first_rows=(*self.first_rows, *zip(*texts, strict=True)),
        )
