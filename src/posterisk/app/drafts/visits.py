"""The answer to "Does a patient have several rows?", and what a start of follow-up adds."""

from collections.abc import Sequence
from itertools import takewhile

from posterisk.api.preview import ColumnPreview
from posterisk.app.workspace import Answers
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.visits import ELAPSED
from posterisk.core.phrases import Option, Phrase, phrase, pieces_of
from posterisk.core.wording import when

EPISODES = "episodes"
STOPS = (EPISODES, "time-origin", "other-clock")  # for a missing or a doubtful start
READ_AS_VISITS = phrase(
    "Some patients have rows with different starts, and such rows are always read as visits. If "
    "they are, {}. If each has its own outcome, leave {start} empty, and work out each row's "
    "length of follow-up under {derive}.",
    Option("repeated", "visits"),  # a question of the app's own, which has no flag
)


def has_visits(answers: Answers) -> bool:
    return answers.get("repeated") == "visits"


def times_of(answers: Answers, columns: Sequence[ColumnPreview]) -> dict[str, bool]:
    """The predictors that come with a start, each with whether the user has kept it."""
    start = next((each for each in columns if each.name == answers.get("start")), None)
    if start is None:
        return {}
    counts_days = has_visits(answers) and start.why_not == LeftOut.DATES
    has_days = counts_days or any(each.name == ELAPSED and each.kind for each in columns)
    names = [start.name] * bool(start.kind) + [ELAPSED] * has_days
    return {name: name not in answers.get("drop", ()) for name in names}


def stop_in(message: str) -> str | None:
    """The code of the stop that a message offers to confirm, if it is one of `STOPS`."""
    offered = (
        p.value or () for p in pieces_of(message) if isinstance(p, Option) and p.key == "confirm"
    )
    codes = (entry.partition("=")[0] for entries in offered for entry in entries)
    return next((code for code in codes if code in STOPS), None)


def with_one_repair(message: str) -> str:
    """Reword the stop for several rows, since naming only the start or the id would not end it."""
    pieces = pieces_of(message)
    given = {piece.key: piece.value for piece in pieces if isinstance(piece, Option)}
    opening = "".join(map(str, takewhile(lambda piece: not isinstance(piece, Option), pieces)))
    repair = phrase(
        "If they are visits, {repeated} {id}"
        + when(given.get("start"), " {start}")
        + ". If they are "
        "separate episodes, each timed from its own start, {confirm}.",
        **given | {"repeated": "visits", "id": given["confirm"][0].partition("=")[2]},
    )
    return Phrase(opening.rpartition(". ")[0], ". ", repair)
