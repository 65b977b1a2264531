"""What leaves the app: a model with all that is known of it, and files named after their study."""

import io
import re
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from posterisk.app.finished import files_of, model_in, title_of
from posterisk.app.projects import Projects, Verdict
from posterisk.app.workspace import Entry, safe_name
from posterisk.scoring.about import StudyConclusion
from posterisk.scoring.model import from_bytes
from posterisk.scoring.model_file import to_bytes
from posterisk.service.calculator import render_calculator
from posterisk.study.folder import Folder

CALCULATOR = "calculator.html"
# Whatever else a folder holds, now or in a later release, may be patient data.
_SHAREABLE = re.compile(
    r"report\.html|manuscript(-\d+)?\.docx|results\.json|plan\.toml|dictionary\.csv"
    r"|figures/[^/]+\.(png|svg)|tables/[^/]+\.csv"
)


def model_bytes(path: Path, failure: Verdict | None) -> bytes:
    """A model's file. One that failed a validation gives that conclusion and not its study's."""
    if failure is None:
        return path.read_bytes()
    model, later = model_in(path), failure.conclusion
    conclusion = StudyConclusion(
        answer=later.answer,
        tone=later.tone,
        detail=f"A later validation in other patients found this. {later.detail}",
        do_not_act=bool(model.about.conclusion and model.about.conclusion.do_not_act),
    )
    return to_bytes(replace(model, about=model.about.model_copy(update={"conclusion": conclusion})))


def calculator(path: Path, failure: Verdict | None) -> str:
    return render_calculator(from_bytes(model_bytes(path, failure)))


def download_name(entry: Entry, file: str, projects: Projects) -> str:
    """A name that says whose file it is, such as "Predicting death - report.html"."""
    maker = projects.maker(entry)
    titles = (re.sub(r"[/\\: ]+", " ", title_of(each)) for each in (maker, entry) if each)
    return " - ".join([*map(safe_name, titles), file])


def shareable(entry: Entry, projects: Projects) -> bytes:
    """A zip archive of all that holds no patient's row, with the reports of its validations."""
    buffer, failure = io.BytesIO(), projects.failure(entry)
    with ZipFile(buffer, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in filter(_SHAREABLE.fullmatch, Folder(entry.out, "").written):
            if path := entry.result(name):
                archive.write(path, name)
        if model := entry.model:
            archive.writestr(model.name, model_bytes(model, failure))
            if not failure:
                archive.writestr(CALCULATOR, calculator(model, failure))
        for number, verdict in enumerate(projects.verdicts(entry), start=1):
            if report := files_of(verdict.validation).get("report.html"):
                archive.write(report, f"validation-{number}-report.html")
    return buffer.getvalue()
