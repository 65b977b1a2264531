"""What the pages say of finished results, whether the app or a command made them."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, final

from posterisk.app.figures import MainFigures, main_figures
from posterisk.app.running.runs import Run
from posterisk.app.workspace import EQUATION, EQUATION_FILE, RESULTS, SCORES, WORKBOOK, Draft, Entry
from posterisk.core.phrases import Face, Option
from posterisk.core.records import Record
from posterisk.core.shell import command_line
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.conclusion import Conclusion
from posterisk.scoring.model import RiskModel, load
from posterisk.study.folder import Folder

_TASKS = {"validate": "Validation in", "score": "Scores for"}
_FILES = ("report.html", "predictions.csv", "plan.toml", RESULTS, SCORES, WORKBOOK)


@final
class Summary(Record):
    command: str = "study"
    title: str | None = None
    outcome: str | None = None
    conclusion: Conclusion | None = None  # the first release gave none
    verdict: dict[str, Answer] = {}
    words: dict[str, Any] = {}
    is_external: bool = True  # of a validation: its patients were new to the model
    keys: tuple[str, ...] = ()  # of its models
    figures: MainFigures | None = None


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
        given["keys"] = (*results.get("models", ()), *results.get("failed", ()))
        with suppress(ValueError, KeyError, TypeError):
            given["figures"] = main_figures(results)
        return Summary.model_validate(given | {"outcome": results["outcome"]["name"]})
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return Summary()


def model_in(path: Path) -> RiskModel:
    return _model(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _model(path: Path, version: int) -> RiskModel:
    return load(path)


def title_of(entry: Entry) -> str:
    draft = entry.draft
    number = f", run {draft.run}" if draft and draft.run > 1 else ""
    return entry.given_name or _usual_title(entry, draft) + number


def _usual_title(entry: Entry, draft: Draft | None) -> str:
    if draft and draft.has_equation:
        return f"Validation of {draft.answers[EQUATION].get('title', 'a published equation')}"
    if draft and draft.task != "study":
        return f"{_TASKS[draft.task]} {draft.file}"
    summary = summary_of(entry)
    answers = draft.answers if draft else {}
    outcome = answers.get("outcome_label") or answers.get("outcome") or summary.outcome
    plain = f"Predicting {outcome}" if outcome else "A new study" if draft else entry.name
    return str(answers.get("title") or summary.title or plain)


def files_of(entry: Entry) -> dict[str, Path]:
    """Those that may be downloaded, by what they are."""
    manuscript = Folder(entry.out, "").manuscript
    found = {name: entry.result(name) for name in _FILES}
    found["manuscript"] = manuscript and entry.result(manuscript.name)
    found["calibration.png"] = entry.result("figures/calibration-plot.png")
    found["equation"] = entry.own / EQUATION_FILE if (entry.own / EQUATION_FILE).exists() else None
    return {name: path for name, path in found.items() if path}


def command_of(entry: Entry, as_flag: Face) -> str | None:
    """The command that repeats it. Only a study's folder says, if the app did not run it."""
    again, draft, ending = f"{entry.out.name}-again", entry.draft, Run(entry).ending
    if plan := entry.result("plan.toml"):
        return command_line(["posterisk", "study", str(plan), "--out", again])
    if not (draft and draft.file and ending) or draft.task == "study":
        return None
    files = map(str, (entry.given_model, entry.data(draft.file)))
    out = f"{again}.csv" if draft.task == "score" else again
    options = {k: str(entry.mapping) if k == "mapping" else x for k, x in ending.options.items()}
    flags = (as_flag(Option(key, value)) for key, value in options.items())
    return " ".join([command_line(["posterisk", draft.task, *files, "--out", out]), *flags])
