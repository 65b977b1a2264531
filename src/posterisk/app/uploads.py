"""A file from the browser, written to disk as it arrives."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

from fastapi import HTTPException, Request

from posterisk.app.drafts.answers import for_other_rows
from posterisk.app.workspace import Entry, Workspace, safe_name
from posterisk.core.errors import PosteriskError
from posterisk.tables.formats import format_of

MOST_BYTES = 2_000_000_000
TOO_LARGE = (
    f"The file is larger than the limit of {MOST_BYTES / 1e9:g} GB. Save a copy with only the "
    "rows and columns that you need."
)


@asynccontextmanager
async def received(request: Request, name: str, workspace: Workspace) -> AsyncIterator[Path]:
    """The request's body as a file of a format that can be read. It is gone unless it is moved."""
    # The server reads no more than the stated length, so this is the only check on size.
    stated = request.headers.get("content-length")
    if stated is None or "transfer-encoding" in request.headers:
        raise HTTPException(411, "State the file's length.")
    if int(stated) > MOST_BYTES:
        raise HTTPException(413, TOO_LARGE)
    if int(stated) > shutil.disk_usage(workspace.root).free:
        raise HTTPException(507, "The disk has no room for this file. Free some space.")
    path = workspace.own / "uploads" / uuid4().hex / safe_name(name)
    if path.suffix.lower() == ".toml":
        raise PosteriskError(f"{path.name} is a plan. Choose the file that holds the patients.")
    path.parent.mkdir(parents=True)
    try:
        with path.open("wb") as file:
            async for part in request.stream():
                file.write(part)
        if not path.stat().st_size:
            raise PosteriskError(f"{path.name} is empty. Save it again, with a row a patient.")
        format_of(path)
        yield path
    finally:
        shutil.rmtree(path.parent)


def adopt(entry: Entry, path: Path) -> None:
    """Make it the entry's file, in place of any other. The answers stay, but for rows by number."""
    draft = entry.draft
    assert draft is not None
    entry.data("").mkdir(exist_ok=True)
    kept = path.replace(entry.data(path.name))
    answers = for_other_rows(draft.answers) if draft.file else draft.answers
    entry.save(draft.model_copy(update={"file": path.name, "answers": answers, "changed": None}))
    for other in kept.parent.iterdir():
        if not other.samefile(kept):
            other.unlink()
