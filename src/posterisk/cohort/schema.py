"""What a cohort's columns mean: decided once, saved with the model and reused when scoring.

Past this package a table is a *coded matrix* of floats, shaped (row, predictor). A number is
itself, a category is the index of its level, a missing value is NaN and a level that the schema
does not list is `UNSEEN`.
"""

from typing import Literal, final

from posterisk.records import Record

UNSEEN = -1


@final
class Predictor(Record):
    """One column of the coded matrix."""

    name: str
    kind: Literal["number", "category"]
    levels: tuple[str, ...] = ()
    label: str | None = None


@final
class Outcome(Record):
    name: str
    event: str
    non_event: str
    label: str | None = None


@final
class Schema(Record):
    predictors: tuple[Predictor, ...]
    outcome: Outcome
    id: str | None = None
    site: str | None = None
