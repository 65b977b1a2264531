"""Existing scores that a model is compared with."""

from collections.abc import Iterator, Mapping

import numpy as np

from posterisk.cohort.cohort import Score
from posterisk.cohort.columns.level_order import level_order
from posterisk.cohort.loading.findings import note
from posterisk.cohort.loading.reader import Reader
from posterisk.core.findings import Finding
from posterisk.core.phrases import Counted, phrase
from posterisk.core.wording import quoted
from posterisk.tables.cells import spell

_ROLE = "a score"
# A blank score is replaced by the average, which is unfair to the score if it happens often.
_MAX_BLANK = 0.01


def read_score(reader: Reader, name: str) -> Score:
    coded = reader.require(name, _ROLE)
    column, values = coded.column, coded.values
    if column.kind == "category":
        order = level_order(column)
        if order is None:
            message = (
                "{compare} names {!r}, whose levels show no order: {}. Put a number before each, "
                "lowest first, and list any that means unknown with {missing}."
            )
            raise reader.table.refusal(phrase(message, name, quoted(column.levels, 12)))
        places = np.append(np.argsort(order), np.nan)
        values = places[np.nan_to_num(values, nan=-1).astype(int)]
        return Score(values, column.label, tuple(column.levels[at] for at in order))
    reader.refuse_enormous(name, values)
    return Score(values / 100 if column.unit == "%" else values, column.label)


def score_findings(reader: Reader, scores: Mapping[str, Score]) -> Iterator[Finding]:
    """Report blanks in the scores. Raise if a score cannot be compared fairly."""
    for name, score in scores.items():
        blank = np.isnan(score.values)
        if len(np.unique(score.values[~blank])) < 2:
            message = "{!r} is the same for every patient. Take it out of {compare}."
            raise reader.table.refusal(phrase(message, name))
        count = Counted(int(blank.sum()), "row", share=float(blank.mean()))
        if blank.mean() > _MAX_BLANK:
            message = (
                "{!r} is missing in {}, so a comparison would be unfair to it. Fill it in, or "
            )
            message += "compare in the patients who have it, with {where}."
            recorded = {name: _recorded(reader, name)}
            raise reader.table.refusal(phrase(message, name, count, where=recorded))
        if blank.any():
            message = phrase(
                "{!r} is missing in {}, and was taken to be average there.", name, count
            )
            yield note("missing-score", message, [name])


def _recorded(reader: Reader, name: str) -> list[str]:
    """Build the `where` conditions that keep exactly the rows in which the score is recorded."""
    column, values = reader.variable(name, _ROLE)
    return list(column.levels) or [f">={spell(min(np.floor(np.nanmin(values)), 0.0))}"]
