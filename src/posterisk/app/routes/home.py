"""Routes for the home page, for starting a study, and for the sample size calculator."""

from importlib.resources import files
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from posterisk.api import sizing
from posterisk.app.drafts import creation
from posterisk.app.drafts.fields import SIZE_FIELDS
from posterisk.app.drafts.review import Obstacle
from posterisk.app.finished import summary_of, title_of
from posterisk.app.pages import TheContext
from posterisk.app.running.runs import Run
from posterisk.app.uploads import received
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, pieces_of
from posterisk.evidence.cohort.study_size import StudySize

router = APIRouter()

_ASSETS = {
    "shared.css": ("posterisk.report", "templates", "text/css"),
    "app.css": ("posterisk.app", "static", "text/css"),
    "app.js": ("posterisk.app", "static", "text/javascript"),
}


@router.get("/")
def home(context: TheContext) -> Response:
    entries = sorted(context.workspace.entries.values(), key=lambda entry: -entry.modified)
    listed = [(each, title_of(each), Run(each).state, summary_of(each)) for each in entries]
    return context.page("home.html", listed=listed)


@router.get("/assets/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    package, folder, kind = _ASSETS[name]
    return Response(files(package).joinpath(folder, name).read_bytes(), media_type=kind)


@router.put("/studies")
async def begin(request: Request, file: str, context: TheContext) -> dict[str, str]:
    async with received(request, file, context.workspace) as path:
        return {"next": context.url(creation.from_file(context.workspace, path), "data")}


@router.post("/demo")
def demo(context: TheContext) -> Response:
    return context.redirect(creation.from_the_demo(context.workspace), "data")


@router.get("/size")
def size(request: Request, context: TheContext) -> Response:
    """Show the sample size page. Its answers are in the URL, so they survive a reload."""
    typed = {
        key: field.read(request.query_params.getlist(key)) for key, field in SIZE_FIELDS.items()
    }
    answers = {key: answer for key, answer in typed.items() if answer is not None}
    unit = answers.get("time_unit", "years")
    found = _sized(answers | {"time_unit": unit})
    size, obstacle = (None, found) if isinstance(found, Obstacle) else (found, None)
    return context.page(
        "size.html", fields=SIZE_FIELDS, answers=answers, unit=unit, size=size, obstacle=obstacle
    )


def _sized(answers: dict[str, Any]) -> StudySize | Obstacle:
    needed, optional = ["event_rate"], ["auc"]
    if answers.get("purpose") != "validate":
        needed, optional = [*needed, "parameters"], [*optional, "r2"]
    if answers.get("followed") == "varies":
        needed, optional = [*needed, "horizon", "follow_up"], [*optional, "time_unit"]
    given = {key: answers[key] for key in (*needed, *optional) if key in answers}
    for key, answer in given.items():
        if mistake := SIZE_FIELDS[key].mistake(answer):
            return Obstacle(mistake, key, True)
    if lacking := [key for key in needed if key not in given]:
        return Obstacle("The answer appears once this is filled in.", lacking[0], False)
    try:
        return sizing.size(**given)
    except PosteriskError as error:
        named = (piece.key for piece in pieces_of(error.message) if isinstance(piece, Option))
        return Obstacle(
            error.message, next((key for key in named if key in given), needed[0]), True
        )
