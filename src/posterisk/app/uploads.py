"""A file from the browser, written to disk as it arrives."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from uuid import uuid4

from fastapi import HTTPException, Request

from posterisk.app.drafts.answers import for_another_file
from posterisk.app.workspace import Draft, Entry, Workspace, discard, safe_name
from posterisk.core.errors import PosteriskError
from posterisk.core.files import remove, retried
from posterisk.tables.formats import format_of

MAX_BYTES = 2_000_000_000
TOO_LARGE = (
    f"The file is larger than the limit of {MAX_BYTES / 1e9:g} GB. Save a copy with only the "
    "rows and columns that you need."
)


@asynccontextmanager
async def received(request: Request, name: str, workspace: Workspace) -> AsyncIterator[Path]:
    """Save the request's body, check its format and yield its path. It is deleted unless moved."""
    # The server reads no more than the stated length, so this is the only check on size.
    stated = request.headers.get("content-length")
    if stated is None or "transfer-encoding" in request.headers:
        raise HTTPException(411, "State the file's length.")
    if int(stated) > MAX_BYTES:
        raise HTTPException(413, TOO_LARGE)
    if int(stated) > shutil.disk_usage(workspace.root).free:
        raise HTTPException(507, "The disk has no room for this file. Free some space.")
    path = workspace.own / "uploads" / uuid4().hex / safe_name(name)
    if path.suffix.lower() == ".toml":
        raise PosteriskError(
            f"{path.name} is a plan or an equation. Choose the file that holds the patients."
        )
    path.parent.mkdir(parents=True)
    try:
        with path.open("wb") as file:
            async for part in request.stream():
                file.write(part)
        if not path.stat().st_size:
            raise PosteriskError(f"{path.name} is empty. Save it again, with the patients' rows.")
        format_of(path)
        yield path
    finally:
        discard(path.parent)


def attach_file(entry: Entry, path: Path) -> Draft:
    """Make this the entry's file. The answers are kept, except those that give row numbers."""
    draft = entry.draft
    assert draft is not None
    entry.data("").mkdir(exist_ok=True)
    kept = retried(partial(path.replace, entry.data(path.name)))
    answers = for_another_file(draft.answers) if draft.file else draft.answers
    draft = draft.model_copy(update={"file": path.name, "answers": answers, "changed": None})
    entry.save(draft)
    for other in kept.parent.iterdir():
        if not other.samefile(kept):
            remove(other)
    return draft
