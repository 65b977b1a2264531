"""What a fitted model can tell about itself, as aggregates for the report."""

from typing import final

from posterisk.models.learned import Learned
from posterisk.records import Record


@final
class Importance(Record):
    method: str
    by_predictor: dict[str, float]


@final
class Diagnostics(Record):
    importance: Importance | None = None
    learned: Learned | None = None
