"""Routes that add to a project, compare its runs, and rename or delete its entries."""

from typing import Literal
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from posterisk.app.drafts import creation
from posterisk.app.drafts.answers import with_field_shown, with_repair
from posterisk.app.drafts.steps import page_of
from posterisk.app.finished import files_of, title_of
from posterisk.app.pages import TheContext, TheEntry, TheProjects
from posterisk.app.projects import has_same_file
from posterisk.app.routes.results import cancel
from posterisk.app.running.runs import Run
from posterisk.app.uploads import received

router = APIRouter(prefix="/studies/{name}")


@router.put("/use/{task}")
async def use_model(
    request: Request,
    task: Literal["score", "validate"],
    file: str,
    entry: TheEntry,
    context: TheContext,
) -> dict[str, str]:
    if entry.model is None:
        raise HTTPException(404, "This study saved no model.")
    async with received(request, file, context.workspace) as path:
        begun = await run_in_threadpool(creation.using_model_of, entry, task, path, context.cache)
    return {"next": context.url(begun)}


@router.post("/again")
def again(
    entry: TheEntry,
    context: TheContext,
    projects: TheProjects,
    field: str | None = None,
    repair: str = "",
) -> Response:
    """Open a copy for changing, at a field or with a repair applied. One not yet run is reused."""
    copies = (each for each in projects.runs(entry) if projects.original(each) == entry)
    unrun = (each for each in copies if Run(each).state == "draft")
    copy = next(unrun, None) or creation.copy_of(entry)
    draft = copy.draft
    assert draft is not None
    answers = with_repair(draft.answers, repair) if repair else draft.answers
    copy.save(draft.model_copy(update={"answers": with_field_shown(answers, field or "")}))
    if draft.file is None:
        return context.redirect(copy)
    if repair:
        return context.redirect(copy, "run")
    return context.redirect(copy, page_of(field or "outcome", draft), to=field)


@router.get("/compare")
def compare(other: str, entry: TheEntry, context: TheContext, projects: TheProjects) -> Response:
    first = context.workspace.entries.get(other)
    if not (first and first.has_results and entry.has_results):
        raise HTTPException(404, "Only two finished runs can be set side by side.")
    return context.page(
        "compare.html",
        pair=projects.members([first, entry]),
        differences=projects.differences(entry, first),
        files_of=files_of,
    )


@router.post("/rename")
async def rename(request: Request, entry: TheEntry, context: TheContext) -> Response:
    if not entry.has_results:
        raise HTTPException(409, "It can be renamed once it has been run.")
    typed = parse_qs((await request.body()).decode(errors="replace"))
    entry.rename(" ".join(typed.get("title", [""])[0].split()))
    return context.redirect(entry)


@router.get("/delete")
def ask_before_deleting(entry: TheEntry, context: TheContext, projects: TheProjects) -> Response:
    made = projects.made_from(entry)
    others = (each for each in context.workspace.begun.values() if each not in (entry, *made))
    same_file = (each for each in others if any(has_same_file(each, x) for x in (entry, *made)))
    return context.page(
        "delete.html",
        entry=entry,
        draft=entry.draft,
        title=title_of(entry),
        contents=sorted(path.name for path in entry.out.glob("[!.]*")),
        made=projects.members(made),
        same_file=projects.members(same_file),
    )


@router.post("/delete")
def delete(
    entry: TheEntry, context: TheContext, projects: TheProjects, everything: bool = False
) -> Response:
    """The entry itself goes last, so that the rest can still be found if a file is in use."""
    above = projects.maker(entry) or projects.original(entry)
    for each in reversed([entry, *(projects.made_from(entry) if everything else ())]):
        cancel(each, context)
        context.cache.clear()
        each.delete()
        projects.unlink(each)
    return context.redirect(above) if above else context.redirect()
