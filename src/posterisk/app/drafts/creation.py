"""Create a draft from a file, from the demo, or from a finished study."""

import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from posterisk.api.results import csv_bytes
from posterisk.app.drafts.answers import conditions, with_field_shown
from posterisk.app.drafts.planning import OUTSIDE
from posterisk.app.finished import files_of, summary_of, title_of
from posterisk.app.uploads import attach_file
from posterisk.app.workspace import Answers, Draft, Entry, Task, Workspace, safe_name
from posterisk.core.errors import PosteriskError
from posterisk.core.files import replacing, write_atomically
from posterisk.core.migrations import migrated_options
from posterisk.core.options.validation import validated
from posterisk.scoring.model import load
from posterisk.study.folder import Folder
from posterisk.study.planning.plan import Plan


def from_file(workspace: Workspace, path: Path) -> Entry:
    with _new_entry(workspace, path.stem, Draft()) as entry:
        attach_file(entry, path)
    return entry


def from_the_demo(workspace: Workspace) -> Entry:
    from posterisk.replications import wdbc

    table, answers = wdbc.wdbc_table(), dict[str, object](wdbc.DEMO)
    answers["predictor"] = [name for name in table.columns if name != wdbc.OUTCOME]
    with _new_entry(workspace, "demo", Draft(file="cohort.csv", answers=answers)) as entry:
        write_atomically(entry.data("cohort.csv"), csv_bytes(table))
    return entry


def using_model_of(study: Entry, task: Task, path: Path) -> Entry:
    """Create a draft that uses a study's model to score a file, or to validate on it."""
    model = files_of(study)["model"]
    outcome = load(model).schema.outcome
    answers = with_field_shown(
        {"outcome": outcome.name}, "time" if outcome.follow_up else "outcome"
    )
    source = title_of(study)
    if summary_of(study).command == "validate":
        source = f"the model updated by “{source}”"
    draft = Draft(task=task, answers=answers if task == "validate" else {}, source=source)
    with _new_entry(study.workspace, f"{task} {path.stem}", draft) as entry:
        _copy(model, entry.given_model)
        attach_file(entry, path)
    return entry


def copy_of(earlier: Entry) -> Entry:
    """Copy an entry's file, answers and cached fits, so that only what changes is refitted."""
    workspace, draft = earlier.workspace, earlier.draft
    if draft:
        source = earlier.data(str(draft.file))
    else:
        source, answers = _from_plan(earlier)
        draft = Draft(answers=answers)
    # A command's cohort may lie outside the app's folder, and must then be chosen again.
    file = safe_name(source.name) if workspace.holds(source) else None
    about = source.stem if draft.task == "study" else f"{draft.task} {source.stem}"
    draft = draft.model_copy(update={"file": file, "changed": None})
    with _new_entry(workspace, about, draft) as entry:
        if file:
            _copy(source, entry.data(file))
        if draft.task != "study":
            _copy(earlier.given_model, entry.given_model)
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


def _copy(source: Path, target: Path) -> None:
    """Copy atomically, since a truncated cohort could pass for a smaller one."""
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)


def _from_plan(study: Entry) -> tuple[Path, Answers]:
    """Recover the cohort's path and the answers from the plan of a study that a command ran."""
    try:
        written = tomllib.loads(files_of(study)["plan.toml"].read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PosteriskError(f"This study's plan.toml cannot be read: {error}.") from error
    written = migrated_options(written)
    keys = {key: written[key] for key in written.keys() & Plan.model_fields.keys() - {*OUTSIDE}}
    answers = validated(Plan, keys).model_dump(mode="json", exclude_defaults=True)
    answers = {"drop": [], **answers}
    if "where" in answers:
        answers["where"] = conditions(answers["where"])
    if "dictionary" in written:
        answers["columns"] = summary_of(study).words
    if (model := files_of(study).get("model")) and load(model).schema.has_visits:
        answers["repeated"] = "visits"
    for key in list(answers):
        answers = with_field_shown(answers, key)
    return study.out / str(written.get("cohort", "cohort")), answers
