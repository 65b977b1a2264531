"""Routes for the home page, for starting a study, and for the sample size calculator."""

from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from posterisk.app import sizing
from posterisk.app.drafts import creation
from posterisk.app.drafts.fields import SIZE_FIELDS
from posterisk.app.drafts.review import Obstacle
from posterisk.app.pages import TheContext, TheProjects
from posterisk.app.uploads import received

router = APIRouter()

_ASSETS = {
    "shared.css": ("posterisk.report", "templates", "text/css"),
    "app.css": ("posterisk.app", "static", "text/css"),
    "app.js": ("posterisk.app", "static", "text/javascript"),
}


@router.get("/")
def home(context: TheContext, projects: TheProjects) -> Response:
    return context.page("home.html", projects=projects.all())


@router.get("/assets/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    package, folder, kind = _ASSETS[name]
    return Response(files(package).joinpath(folder, name).read_bytes(), media_type=kind)


@router.put("/studies")
async def begin(request: Request, file: str, context: TheContext) -> dict[str, str]:
    async with received(request, file, context.workspace) as path:
        entry = await run_in_threadpool(creation.from_file, context.workspace, path, context.cache)
    return {"next": context.url(entry, "data")}


@router.post("/demo")
def demo(context: TheContext) -> Response:
    return context.redirect(creation.from_the_demo(context.workspace), "data")


@router.post("/equation")
def equation(context: TheContext) -> Response:
    return context.redirect(creation.for_an_equation(context.workspace))


@router.get("/size")
def size(request: Request, context: TheContext) -> Response:
    """Show the sample size page. Its answers are in the URL, so they survive a reload."""
    answers = sizing.typed_answers(request.query_params)
    found = sizing.sized(answers)
    size, obstacle = (None, found) if isinstance(found, Obstacle) else (found, None)
    return context.page(
        "size.html",
        fields=SIZE_FIELDS,
        answers=answers,
        typed=request.query_params,
        unit=sizing.unit_of(answers),
        size=size,
        obstacle=obstacle,
    )
