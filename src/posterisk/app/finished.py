"""What the pages say of finished results, whether the app or a command made them."""

import json
import shlex
from functools import lru_cache
from pathlib import Path
from typing import Any, final

from posterisk.app.running.runs import Run
from posterisk.app.workspace import RESULTS, SCORES, Entry
from posterisk.core.phrases import Face, Option
from posterisk.core.records import Record
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.conclusion import Conclusion
from posterisk.study.folder import Folder

TASKS = {"validate": "Validation", "score": "Scores"}
_FILES = ("report.html", "predictions.csv", "plan.toml", RESULTS, SCORES)


@final
class Summary(Record):
    command: str = "study"
    title: str | None = None
    outcome: str | None = None
    conclusion: Conclusion | None = None  # the first release gave none
    verdict: dict[str, Answer] = {}
    words: dict[str, Any] = {}


def summary_of(entry: Entry) -> Summary:
    if (path := entry.result(RESULTS)) is None:
        return Summary(command="score")
    summary, ending = _summary(path, path.stat().st_mtime_ns), Run(entry).ending
    # The same words, with their options as data, unless a command has replaced the results.
    if ending and ending.conclusion == summary.conclusion:
        return summary.model_copy(update={"conclusion": ending.conclusion})
    return summary


@lru_cache(maxsize=1024)
def _summary(path: Path, version: int) -> Summary:
    """Results that another release wrote, or that are damaged, are still listed."""
    try:
        results = json.loads(path.read_bytes())
        given = {key: results[key] for key in Summary.model_fields if key in results}
        return Summary.model_validate(given | {"outcome": results["outcome"]["name"]})
    except (OSError, ValueError, KeyError, TypeError):
        return Summary()


def title_of(entry: Entry) -> str:
    draft = entry.draft
    summary = summary_of(entry) if entry.has_results else Summary()
    if draft and draft.task != "study":
        return f"{TASKS[draft.task]}: {draft.source}"
    answers = draft.answers if draft else {}
    outcome = answers.get("outcome_label") or answers.get("outcome") or summary.outcome
    plain = f"Predicting {outcome}" if outcome else "A new study" if draft else entry.name
    return str(answers.get("title") or summary.title or plain)


def files_of(entry: Entry) -> dict[str, Path]:
    """Those that may be downloaded, by what they are."""
    manuscript = Folder(entry.out, "").manuscript
    found = {name: entry.result(name) for name in _FILES}
    found["manuscript"] = manuscript and entry.result(manuscript.name)
    found["model"] = entry.result("model.posterisk") or entry.result("updated.posterisk")
    return {name: path for name, path in found.items() if path}


def command_of(entry: Entry, as_flag: Face) -> str | None:
    """The command that repeats it. Only a study's folder says, if the app did not run it."""
    again, draft, ending = f"{entry.out.name}-again", entry.draft, Run(entry).ending
    if plan := entry.result("plan.toml"):
        return shlex.join(["posterisk", "study", str(plan), "--out", again])
    if not (draft and draft.file and ending) or draft.task == "study":
        return None
    files = map(str, (entry.given_model, entry.data(draft.file)))
    out = f"{again}.csv" if draft.task == "score" else again
    options = {k: str(entry.mapping) if k == "mapping" else x for k, x in ending.options.items()}
    flags = (as_flag(Option(key, value)) for key, value in options.items())
    return " ".join([shlex.join(["posterisk", draft.task, *files, "--out", out]), *flags])
