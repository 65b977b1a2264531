"""Routes for an entry that has been started: its progress and its results."""

import time
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from filelock import Timeout

from posterisk.app.drafts.description import answers_in_words
from posterisk.app.drafts.planning import place_of
from posterisk.app.drafts.recovery import draft_of
from posterisk.app.drafts.steps import first_page
from posterisk.app.finished import command_of, files_of, model_in, summary_of, title_of
from posterisk.app.pages import TheContext, TheEntry, TheProjects
from posterisk.app.running.progress import STEPS, step_reached, time_left
from posterisk.app.running.queues import LANES, queue
from posterisk.app.running.runs import Ending, Run
from posterisk.app.workspace import SCORES
from posterisk.core.errors import PosteriskError
from posterisk.models.registry import MODELS
from posterisk.scoring.model import RiskModel

router = APIRouter(prefix="/studies/{name}")

_CANCELLED = "It was cancelled. Any fits that had finished are kept for the next run."
_SECONDS_TO_STOP = 15


@router.get("")
def overview(entry: TheEntry, context: TheContext, projects: TheProjects) -> Response:
    run, draft = Run(entry), entry.draft
    state = run.state
    shared = {"entry": entry, "draft": draft, "title": title_of(entry), "projects": projects}
    if draft and state == "draft":
        return context.redirect(entry, "run" if run.ending else first_page(draft))
    if draft and state != "finished":
        waiting = [each for _, each in queue(context.workspace, LANES[draft.task])]
        ahead = waiting[: waiting.index(entry)] if entry in waiting else []
        progress, steps = run.progress, STEPS.get(draft.task, ())
        return context.page(
            "progress.html",
            **shared,
            progress=progress,
            time_left=progress and time_left(progress.ends, time.time()),
            ahead=ahead,
            steps=steps,
            model_keys=MODELS,
            reached=step_reached(progress, steps) if progress and steps else None,
        )
    answered = draft_of(entry)
    return context.page(
        "results.html",
        **shared,
        place_of=lambda field: place_of(field, draft) if draft else field,
        summary=summary_of(entry),
        given=answers_in_words(answered) if answered else {},
        ending=run.ending,
        scores=entry.result(SCORES),
        model=_readable(entry.model),
        files=files_of(entry),
        command=command_of(entry, context.as_flag),
    )


def _readable(model: Path | None) -> RiskModel | None:
    """The rest of a folder is still shown if its model's file is damaged."""
    with suppress(PosteriskError):
        return model_in(model) if model else None
    return None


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
