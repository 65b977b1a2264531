"""The questions that a study was planned to answer: does a marker add, and is a score beaten?"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, final

from posterisk.core.records import Record
from posterisk.evidence.comparisons import Comparison, compare
from posterisk.evidence.performance import Assessment
from posterisk.evidence.predictions import AssessedRows
from posterisk.evidence.tallies import Proportion, Proportions, tally

Topic = Literal["added", "score"]


class Question(NamedTuple):
    topic: Topic
    columns: tuple[str, ...]  # those that were added, or the score's
    model: str
    rival: str  # the model without them, or the score


@final
class Crossings(Proportions):
    """The rows that the model puts on the other side of the threshold from its rival."""

    cases_up: Proportion
    cases_down: Proportion
    controls_up: Proportion
    controls_down: Proportion


@final
class Contrast(Record):
    """Its paired differences are among the comparisons."""

    topic: Topic
    columns: tuple[str, ...]
    model: str
    rival: str
    crossings: Crossings | None  # none against a score that is no risk


def contrasts(
    questions: Sequence[Question], models: Mapping[str, Assessment], tested: AssessedRows
) -> tuple[Contrast, ...]:
    return tuple(
        Contrast(
            **each._asdict(), crossings=_crossings(models[each.model], models[each.rival], tested)
        )
        for each in questions
    )


def planned_comparisons(
    questions: Sequence[Question],
    models: Mapping[str, Assessment],
    tested: AssessedRows,
    focus: str,
) -> tuple[Comparison, ...]:
    """Each topic is a family of its own, and so is the main model within it."""

    def family(question: Question) -> tuple[str, bool]:
        return question.topic, question.model != focus

    families = (list(each) for _, each in groupby(sorted(questions, key=family), family))
    pairs = ([(each.model, each.rival) for each in members] for members in families)
    return tuple(found for members in pairs for found in compare(members, models, tested))


def _crossings(model: Assessment, rival: Assessment, tested: AssessedRows) -> Crossings | None:
    if rival.performance.ranks_only:
        return None
    pairs, y = list(zip(model.forecasts, rival.forecasts, strict=True)), tested.observed.event
    up = [own.positive & ~other.positive for own, other in pairs]
    down = [other.positive & ~own.positive for own, other in pairs]
    return Crossings(
        **{
            f"{who}_{way}": tally(tested.observed, ((moved, among) for moved in repeats))
            for who, among in (("cases", y), ("controls", ~y))
            for way, repeats in (("up", up), ("down", down))
        }
    )
