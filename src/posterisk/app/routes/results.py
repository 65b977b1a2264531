"""Routes for an entry that has been started: its progress, its results and the next steps."""

import time
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from filelock import Timeout
from starlette.concurrency import run_in_threadpool

from posterisk.app.drafts import creation
from posterisk.app.drafts.answers import with_field_shown, with_repair
from posterisk.app.drafts.planning import place_of
from posterisk.app.finished import command_of, files_of, summary_of, title_of
from posterisk.app.pages import TheContext, TheEntry
from posterisk.app.routes.drafts import FIRST_PAGE, page_of
from posterisk.app.running.progress import time_left
from posterisk.app.running.queues import LANES, queue
from posterisk.app.running.runs import Ending, Run
from posterisk.app.uploads import received
from posterisk.scoring.model import load
from posterisk.service.calculator import render_calculator

router = APIRouter(prefix="/studies/{name}")

# A folder may have come from anyone, so its report may run no script in the app's name.
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'"
_CANCELLED = "It was cancelled. Any fits that had finished are kept for the next run."
_SECONDS_TO_STOP = 15


@router.get("")
def overview(entry: TheEntry, context: TheContext) -> Response:
    run, draft = Run(entry), entry.draft
    state, shared = run.state, {"entry": entry, "draft": draft, "title": title_of(entry)}
    if draft and state == "draft":
        return context.redirect(entry, "run" if run.ending else FIRST_PAGE[draft.task])
    if draft and state != "finished":
        waiting = [each for _, each in queue(context.workspace, LANES[draft.task])]
        ahead = waiting[: waiting.index(entry)] if entry in waiting else []
        progress = run.progress
        return context.page(
            "progress.html",
            **shared,
            progress=progress,
            time_left=progress and time_left(progress.ends, time.time()),
            ahead=[(each, title_of(each)) for each in ahead],
        )
    return context.page(
        "results.html",
        **shared,
        place_of=lambda field: place_of(field, draft) if draft else field,
        summary=summary_of(entry),
        ending=run.ending,
        files=files_of(entry),
        command=command_of(entry, context.as_flag),
    )


@router.get("/files/{what}")
def file(what: str, entry: TheEntry, download: bool = False) -> Response:
    files = files_of(entry)
    if what == "calculator.html" and "model" in files:
        # The page's own policy allows its script and style alone, by their hashes.
        headers = {"Content-Security-Policy": "connect-src 'none'"}
        headers |= {"Content-Disposition": f"attachment; filename={what}"} if download else {}
        return HTMLResponse(render_calculator(load(files["model"])), headers=headers)
    if what not in files:
        raise HTTPException(404, "This study has no such file.")
    if what == "report.html" and not download:
        return FileResponse(files[what], headers={"Content-Security-Policy": _REPORT_POLICY})
    return FileResponse(files[what], filename=files[what].name)


@router.put("/use/{task}")
async def use_model(
    request: Request,
    task: Literal["score", "validate"],
    file: str,
    entry: TheEntry,
    context: TheContext,
) -> dict[str, str]:
    if "model" not in files_of(entry):
        raise HTTPException(404, "This study saved no model.")
    async with received(request, file, context.workspace) as path:
        begun = await run_in_threadpool(creation.using_model_of, entry, task, path)
    return {"next": context.url(begun)}


@router.post("/again")
def again(
    entry: TheEntry, context: TheContext, field: str | None = None, repair: str = ""
) -> Response:
    """Copy an entry for changing, and open the copy at a field or with a repair applied."""
    if not (entry.draft or entry.result("plan.toml")):
        raise HTTPException(404, "This folder has no plan to change.")
    copy = creation.copy_of(entry)
    draft = copy.draft
    assert draft is not None
    answers = with_repair(draft.answers, repair) if repair else draft.answers
    copy.save(draft.model_copy(update={"answers": with_field_shown(answers, field or "")}))
    if draft.file is None:
        return context.redirect(copy)
    if repair:
        return context.redirect(copy, "run")
    return context.redirect(copy, page_of(field or "outcome", draft.task), to=field)


@router.post("/cancel")
def cancel(entry: TheEntry, context: TheContext) -> Response:
    run = Run(entry)
    if ticket := run.ticket:
        run.end(ticket, Ending(stopped=_CANCELLED))
    # Until its process is gone, it could still write results under answers that have changed.
    try:
        if entry.draft:
            run.lock.acquire(_SECONDS_TO_STOP).lock.release()
    except Timeout:
        raise HTTPException(409, "Its run has not stopped yet. Try again in a moment.") from None
    return context.redirect(entry)


@router.get("/delete")
def ask_before_deleting(entry: TheEntry, context: TheContext) -> Response:
    draft = entry.draft
    same_file = [
        (other, title_of(other))
        for other in context.workspace.begun.values()
        if draft and draft.file and other != entry and other.data(draft.file).exists()
    ]
    contents = sorted(path.name for path in entry.out.glob("[!.]*"))
    return context.page(
        "delete.html",
        entry=entry,
        draft=draft,
        title=title_of(entry),
        contents=contents,
        same_file=same_file,
    )


@router.post("/delete")
def delete(entry: TheEntry, context: TheContext) -> Response:
    cancel(entry, context)
    context.cache.clear()
    entry.delete()
    return context.redirect()
