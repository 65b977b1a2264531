"""Recover the answers of a study that a command ran, from its plan."""

import tomllib
from contextlib import suppress
from pathlib import Path

from posterisk.app.drafts.answers import conditions, with_field_shown
from posterisk.app.drafts.planning import OUTSIDE
from posterisk.app.finished import model_in, summary_of
from posterisk.app.workspace import Answers, Draft, Entry
from posterisk.core.errors import PosteriskError
from posterisk.core.migrations import migrated_options
from posterisk.core.options.validation import validated
from posterisk.study.planning.plan import Plan


def draft_of(entry: Entry) -> Draft | None:
    """The entry's draft, or else the one that its plan stands for, if that can be read."""
    if draft := entry.draft:
        return draft
    with suppress(PosteriskError):
        return Draft(answers=from_plan(entry)[1])
    return None


def from_plan(study: Entry) -> tuple[Path, Answers]:
    """The cohort's path and the answers."""
    if (plan := study.result("plan.toml")) is None:
        raise PosteriskError("This folder has no plan to change.")
    try:
        written = tomllib.loads(plan.read_text(encoding="utf-8-sig"))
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
    if study.model and model_in(study.model).schema.has_visits:
        answers["repeated"] = "visits"
    for key in list(answers):
        answers = with_field_shown(answers, key)
    return study.out / str(written.get("cohort", "cohort")), answers
