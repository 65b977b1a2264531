"""The sample size page: its questions, and the answer to what has been typed."""

from collections.abc import Mapping
from math import log1p
from typing import Any

from starlette.datastructures import QueryParams

from posterisk.api import sizing
from posterisk.app.drafts.fields import SIZE_FIELDS
from posterisk.app.drafts.review import Obstacle
from posterisk.app.drafts.times import converted, has_unit
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, pieces_of
from posterisk.evidence.cohort.study_size import StudySize


def typed_answers(query: QueryParams) -> dict[str, Any]:
    """Read each field. A risk may bring its horizon with it, as in "20% by five years"."""
    typed = {key: query.get(key, "") for key in SIZE_FIELDS}
    risk, _, horizon = typed["risk"].partition(" by ")
    typed |= {"risk": risk, "horizon": horizon or typed["horizon"]}
    read = {key: SIZE_FIELDS[key].read([text]) for key, text in typed.items()}
    return {key: answer for key, answer in read.items() if answer is not None}


def unit_of(answers: Mapping[str, Any]) -> str:
    """That of the rate, and of any time that is typed without one. The horizon sets it."""
    return str(next(iter(answers["horizon"]))) if has_unit(answers.get("horizon")) else "years"


def sized(answers: Mapping[str, Any]) -> StudySize | Obstacle:
    is_timed, develops = answers.get("followed") == "varies", answers.get("purpose") != "validate"
    rate = "event_rate" if not is_timed else "incidence" if "incidence" in answers else "risk"
    needed = [rate, *["horizon", "follow_up"] * is_timed, *["parameters"] * develops]
    given = {key: answers[key] for key in (*needed, "auc", *["r2"] * develops) if key in answers}
    for key, answer in given.items():
        if mistake := SIZE_FIELDS[key].mistake(answer):
            return Obstacle(mistake, key, True)
    if rate == "incidence" and "risk" in answers:
        return Obstacle("Give the risk or the rate, and leave the other blank.", rate, True)
    if lacking := [key for key in needed if key not in given]:
        return Obstacle("The answer appears once this is filled in.", lacking[0], False)
    if is_timed:
        unit = unit_of(answers)
        given |= {key: converted(given[key], unit) for key in ("horizon", "follow_up")}
        stated = given.pop(rate)
        # The criteria assume a constant hazard.
        given["event_rate"] = stated if rate == "incidence" else -log1p(-stated) / given["horizon"]
        given["time_unit"] = unit
    try:
        return sizing.size(**given)
    except PosteriskError as error:
        named = (piece.key for piece in pieces_of(error.message) if isinstance(piece, Option))
        return Obstacle(error.message, next((key for key in named if key in answers), rate), True)
