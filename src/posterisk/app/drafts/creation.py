"""Create a draft from a file, from the demo, or from a finished study."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from posterisk.api.results import csv_bytes
from posterisk.app.drafts.answers import with_field_shown
from posterisk.app.drafts.recovery import from_plan
from posterisk.app.drafts.review import Cache, Review
from posterisk.app.finished import model_in, summary_of, title_of
from posterisk.app.projects import Projects
from posterisk.app.sharing import model_bytes
from posterisk.app.uploads import attach_file
from posterisk.app.workspace import EQUATION, Draft, Entry, Task, Workspace, safe_name
from posterisk.core.errors import PosteriskError
from posterisk.core.files import replacing, write_atomically
from posterisk.study.folder import Folder


def from_file(workspace: Workspace, path: Path, cache: Cache) -> Entry:
    with _new_entry(workspace, path.stem, Draft()) as entry:
        _attach_readable(entry, path, cache)
    return entry


def from_the_demo(workspace: Workspace) -> Entry:
    from posterisk.replications import wdbc

    table, answers = wdbc.wdbc_table(), dict[str, object](wdbc.DEMO)
    answers["predictor"] = [name for name in table.columns if name != wdbc.OUTCOME]
    with _new_entry(workspace, "demo", Draft(file="cohort.csv", answers=answers)) as entry:
        write_atomically(entry.data("cohort.csv"), csv_bytes(table))
    return entry


def for_an_equation(workspace: Workspace) -> Entry:
    """A validation whose model is yet to be typed. One that is still empty is used again."""
    draft = Draft(task="validate", answers={EQUATION: {}, "centres": "several"})
    empty = (each for each in workspace.begun.values() if each.draft == draft)
    return next(empty, None) or workspace.begin("validate equation", draft)


def using_model_of(study: Entry, task: Task, path: Path, cache: Cache) -> Entry:
    """Create a draft that uses a study's model to score a file, or to validate on it."""
    model = study.model
    assert model is not None
    outcome = model_in(model).schema.outcome
    answers = with_field_shown(
        {"outcome": outcome.name, "centres": "several"}, "time" if outcome.follow_up else "outcome"
    )
    source = title_of(study)
    if summary_of(study).command == "validate":
        source = f"the model updated by “{source}”"
    answers = answers if task == "validate" else {}
    draft = Draft(task=task, answers=answers, source=source, model_from=study.name)
    with _new_entry(study.workspace, f"{task} {path.stem}", draft) as entry:
        _give_model(entry, task, model, study)
        _attach_readable(entry, path, cache)
    return entry


def copy_of(earlier: Entry) -> Entry:
    """Copy an entry's file, answers and cached fits, so that only what changes is refitted."""
    workspace, draft = earlier.workspace, earlier.draft
    if draft:
        source = earlier.data(str(draft.file))
    else:
        source, answers = from_plan(earlier)
        draft = Draft(answers=answers)
    # A command's cohort may lie outside the app's folder, and must then be chosen again.
    file = safe_name(source.name) if workspace.holds(source) else None
    about = source.stem if draft.task == "study" else f"{draft.task} {source.stem}"
    projects = Projects(workspace)
    runs = (each.draft for each in projects.runs(earlier))
    number = 1 + max(each.run if each else 1 for each in runs)
    answers = draft.answers
    if draft.task == "study" and earlier.given_name:
        answers = answers | {"title": earlier.given_name}
    changes = {"file": file, "answers": answers, "changed": None}
    draft = draft.model_copy(update=changes | {"copied_from": earlier.name, "run": number})
    with _new_entry(workspace, about, draft) as entry:
        if file:
            (_share if earlier.draft else _copy)(source, entry.data(file))
        if draft.task != "study" and not draft.has_equation:
            _give_model(entry, draft.task, earlier.given_model, projects.maker(earlier))
        kept = Folder(entry.out, "").finished_jobs
        for fit in filter(workspace.holds, Folder(earlier.out, "").finished_jobs.glob("*")):
            kept.mkdir(parents=True, exist_ok=True)
            _copy(fit, kept / fit.name)
    return entry


@contextmanager
def _new_entry(workspace: Workspace, about: str, draft: Draft) -> Iterator[Entry]:
    """Create an entry, and delete it again if the block raises."""
    entry = workspace.begin(about, draft)
    try:
        yield entry
    except BaseException:
        entry.delete()
        raise


def _give_model(entry: Entry, task: Task, model: Path, maker: Entry | None) -> None:
    """Scores repeat their model's latest conclusion. A validation gives its own."""
    failure = Projects(entry.workspace).failure(maker) if task == "score" else None
    write_atomically(entry.given_model, model_bytes(model, failure))


def _attach_readable(entry: Entry, path: Path, cache: Cache) -> None:
    """Refuse a first file that no answer could make readable. The next page reuses the reading."""
    draft = attach_file(entry, path)
    if reason := Review(entry, draft, cache, wait=True).unreadable:
        cache.clear()
        subject = "" if reason.startswith(path.name) else f"{path.name} could not be used. "
        raise PosteriskError(subject + reason)


def _share(source: Path, target: Path) -> None:
    """Give the app's own copy a second name, where the disk allows, so that it is stored once."""
    try:
        os.link(source, target)
    except OSError:
        _copy(source, target)


def _copy(source: Path, target: Path) -> None:
    """Copy atomically, since a truncated cohort could pass for a smaller one."""
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)
