"""The steps of a draft, from its file to its run."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from posterisk.api.preview import notes_on
from posterisk.app.drafts import planning
from posterisk.app.drafts.answers import CODING, CONTROLS, changed, predictor_rules, with_repair
from posterisk.app.drafts.fields import EQUATION_FIELDS, FIELDS
from posterisk.app.drafts.review import Review
from posterisk.app.drafts.steps import page_for_file, page_of, pages_of
from posterisk.app.finished import title_of
from posterisk.app.pages import TheContext, TheEntry, TheProjects
from posterisk.app.running.runs import Ending, Run
from posterisk.app.uploads import attach_file, received
from posterisk.app.wording import described
from posterisk.app.workspace import EQUATION, Draft, Entry
from posterisk.core.options.table import OPTIONS
from posterisk.core.phrases import Option
from posterisk.models.registry import MODELS, default_models

router = APIRouter(prefix="/studies/{name}")

# Answers that the pages show, though not as a field of their own.
_SHOWN = {*FIELDS, *CODING, "columns", "drop"}


def _open_draft(entry: Entry) -> Draft:
    draft = entry.draft
    if draft is None or Run(entry).state != "draft":
        raise HTTPException(409, "This has been started, so it cannot be changed. Reload the page.")
    return draft


# These two do not yield to the event loop between reading a draft and saving it.
@router.post("/answers", status_code=204)
async def answer(
    entry: TheEntry, field: Annotated[str, Body()], values: Annotated[list[str], Body()]
) -> None:
    draft = _open_draft(entry)
    key = field.partition(":")[0]
    if key not in (*FIELDS, *CONTROLS) or key in (
        "merge",
        "mapping",
        *[EQUATION] * (not draft.has_equation),
    ):
        raise HTTPException(422, "There is no such field.")
    if key == "repair":
        answers = with_repair(draft.answers, values[0])
    else:
        answers = changed(draft.answers, field, values)
    last = "event" if key in CODING else CONTROLS.get(key, key)
    entry.save(draft.model_copy(update={"answers": answers, "changed": last}))
    Run(entry).clear(Ending)


@router.put("/file")
async def replace_file(
    request: Request, file: str, entry: TheEntry, context: TheContext
) -> dict[str, str]:
    async with received(request, file, context.workspace) as path:
        await run_in_threadpool(context.cache.clear)
        first = page_for_file(_open_draft(entry))
        attach_file(entry, path)
    return {"next": context.url(entry, first)}


@router.post("/run")
def run(entry: TheEntry, context: TheContext, anyway: bool = False) -> Response:
    """Start the run. If the checks find a severe concern, show it first unless `anyway` is set."""
    if Run(entry).state == "draft":
        review = Review(entry, _open_draft(entry), context.cache, wait=True)
        if review.options is None or (review.checks and review.checks.is_void and not anyway):
            return context.redirect(entry, "run")
        # The checks take time, in which another tab or press may have changed it or started it.
        if entry.draft == review.draft and Run(entry).state == "draft":
            Run(entry).request(review.options)
    return context.redirect(entry)


@router.get("/{page}")
def step(
    page: str, entry: TheEntry, context: TheContext, projects: TheProjects, wait: bool = False
) -> Response:
    """Render a step at once, with what is cached. The page's script then asks again with `wait`."""
    draft = entry.draft
    if draft is None or page not in pages_of(draft) or Run(entry).state != "draft":
        return context.redirect(entry)
    review = Review(entry, draft, context.cache, wait=wait)
    if page != EQUATION and review.obstacle and page_of(review.obstacle.field, draft) == EQUATION:
        return context.redirect(entry, EQUATION)
    kind = planning.outcome_kind(draft)
    models = draft.answers.get("models", default_models(kind.name))
    if draft.answers.get("short"):
        models = [*models, MODELS["short"].projects]
    return context.page(
        "score.html" if (draft.task, page) == ("score", "run") else f"{page}.html",
        entry=entry,
        title=title_of(entry),
        projects=projects,
        page=page,
        pages=pages_of(draft),
        page_of=lambda field: page_of(field, draft),
        place_of=lambda field: planning.place_of(field, draft),
        would_change=lambda repair: with_repair(draft.answers, repair) != draft.answers,
        draft=draft,
        fields=FIELDS,
        equation_fields=EQUATION_FIELDS,
        answers=draft.answers | {"models": [*dict.fromkeys(models)]},
        others={
            k: described(Option(k, v))
            for k, v in draft.answers.items()
            if k in OPTIONS.keys() - _SHOWN
        },
        review=review,
        obstacle=review.obstacle,
        file_notes=notes_on(review.table) if review.table else (),
        meanings=planning.meanings(draft, review.values),
        role_columns=planning.role_columns(draft),
        rules=predictor_rules(planning.in_use(draft)) if page == "predictors" else None,
        answered_by_match=planning.answered_by_match(draft),
        outcome_kind=kind,
        models={
            key: model.label
            for key, model in MODELS.items()
            if key in models or (model.takes(kind.name) and not model.projects)
        },
        ending=Run(entry).ending,
    )
