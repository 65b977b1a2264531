"""Start the app: claim its folder, listen on loopback, and open a browser."""

import os
import secrets
import shutil
import webbrowser
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from filelock import FileLock, Timeout
from starlette.exceptions import HTTPException

from posterisk.app.guard import Guard
from posterisk.app.pages import AppContext
from posterisk.app.routes import downloads, drafts, home, projects, results
from posterisk.app.running.queues import running_queues
from posterisk.app.workspace import Workspace
from posterisk.core.errors import PosteriskError
from posterisk.core.files import remove, write_atomically
from posterisk.core.phrases import Face
from posterisk.service.app import NO_TELEMETRY
from posterisk.service.server import listen

_PRIVATE = 0o700
# The browser opens this file, since other users could read the token on a command line.
_OPENER = "open-posterisk.html"


def create_app(context: AppContext) -> Guard:
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=NO_TELEMETRY)
    for kind in (HTTPException, PosteriskError, OSError):
        app.add_exception_handler(kind, _refused)
    app.state.context = context
    for routes in (home, results, downloads, projects, drafts):
        app.include_router(routes.router)
    return Guard(app, context.token)


async def _refused(request: Request, error: Exception) -> Response:
    status, message = 422, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, OSError):
        subject = f"{error.filename}: " if error.filename else ""
        status, message = 507, f"{subject}{error.strerror}. Put that right, and try again."
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(message, status)
    context: AppContext = request.app.state.context
    # A study whose own page fails can still be deleted.
    entry = context.workspace.entries.get(request.path_params.get("name", ""))
    return context.page("refusal.html", status, said=message, entry=entry)


def serve(folder: Path, port: int, as_flag: Face, *, open_browser: bool) -> None:
    """Serve until interrupted. Port 0 takes any free port."""
    workspace = Workspace(folder.expanduser().resolve())
    context, opener = (
        AppContext(workspace, secrets.token_hex(24), as_flag),
        workspace.root / _OPENER,
    )
    with listen("127.0.0.1", port) as listener, _claim(workspace):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{context.url()}"
        remove(opener)
        opener.touch(0o600)
        page = context.page("opener.html", address=url)
        write_atomically(opener, bytes(page.body))
        print(
            f"posterisk is at {url}\nIts studies are in {workspace.root}. Ctrl-C stops it.",
            flush=True,
        )
        if open_browser:
            Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
        config = uvicorn.Config(
            create_app(context),
            access_log=False,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        os.umask(0o777 - _PRIVATE)
        try:
            with running_queues(workspace):
                uvicorn.Server(config).run(sockets=[listener])
        finally:
            with suppress(OSError):  # its token is of no use any more
                remove(opener)


def _claim(workspace: Workspace) -> AbstractContextManager[object]:
    try:
        workspace.root.mkdir(_PRIVATE, parents=True, exist_ok=True)
        workspace.own.mkdir(_PRIVATE, exist_ok=True)
        held = FileLock(workspace.own / "app.lock", mode=0o600).acquire(blocking=False)
    except Timeout as error:
        raise PosteriskError(
            f"The app is already running in this folder. Open {workspace.root / _OPENER}."
        ) from error
    except OSError as error:
        raise PosteriskError(
            f"Cannot keep studies in {workspace.root}: {error.strerror}. Choose another folder."
        ) from error
    # A crash may have left part of an upload.
    shutil.rmtree(workspace.own / "uploads", ignore_errors=True)
    (workspace.own / "scratch").mkdir(_PRIVATE, exist_ok=True)
    for entry in workspace.begun.values():
        with suppress(OSError):  # without a mark, only a folder that is renamed loses its answers
            if entry.has_results and not entry.mark:
                entry.set_mark()
    return held
