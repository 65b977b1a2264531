"""Routes for the files that an entry offers."""

from functools import partial
from mimetypes import guess_type
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse

from posterisk.app import sharing
from posterisk.app.drafts.mapping import mapping_of
from posterisk.app.finished import files_of
from posterisk.app.pages import TheEntry, TheProjects
from posterisk.app.projects import Projects
from posterisk.app.workspace import MAPPING, Entry
from posterisk.cohort.mapping.files import mapping_text

router = APIRouter(prefix="/studies/{name}")

# A folder may have come from anyone, so its report may run no script in the app's name.
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'"
_SHOWN_IN_PLACE = ("report.html", "calibration.png")
_EVERYTHING = "to share.zip"


def _attached(entry: Entry, projects: Projects, content: bytes | str, file: str) -> Response:
    name = sharing.download_name(entry, file, projects)
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    kind = guess_type(file)[0] or "application/octet-stream"
    return Response(content, media_type=kind, headers=headers)


@router.get(f"/{MAPPING}")
def mapping(entry: TheEntry, projects: TheProjects) -> Response:
    """Download the mapping, as the commands take it."""
    rows = mapping_of(entry.draft.answers) if entry.draft else {}
    if not rows:
        raise HTTPException(404, "No column has been matched by hand.")
    return _attached(entry, projects, mapping_text(rows, {}), MAPPING)


@router.get("/files/{what}")
def file(what: str, entry: TheEntry, projects: TheProjects, download: bool = False) -> Response:
    attached = partial(_attached, entry, projects)
    files, model = files_of(entry), entry.model
    if what == "everything" and "results.json" in files:
        return attached(sharing.shareable(entry, projects), _EVERYTHING)
    if what == "model" and model:
        return attached(sharing.model_bytes(model, projects.failure(entry)), model.name)
    if what == sharing.CALCULATOR and model:
        page = sharing.calculator(model, projects.failure(entry))
        # The page's own policy allows its script and style alone, by their hashes.
        headers = {"Content-Security-Policy": "connect-src 'none'"}
        return attached(page, what) if download else HTMLResponse(page, headers=headers)
    if what not in files:
        raise HTTPException(404, "This study has no such file.")
    if what in _SHOWN_IN_PLACE and not download:
        return FileResponse(files[what], headers={"Content-Security-Policy": _REPORT_POLICY})
    name = sharing.download_name(entry, files[what].name, projects)
    return FileResponse(files[what], filename=name)
