"""What the commands print. Progress and warnings go to standard error."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from posterisk.core.options.flags import as_flag, in_flags

if TYPE_CHECKING:
    from posterisk.api.checking import CheckResults
    from posterisk.api.results import StudyResult
    from posterisk.core.findings import Finding
    from posterisk.study.running.runner import Progress

_STYLES = {"concern": "yellow", "not-assessed": "dim", "pass": "green"}


def _console(*, stderr: bool = False) -> Console:
    # Column names and file names are users' text, never markup.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def watch(command: Callable[..., StudyResult], *inputs: Any, out: Path, **options: Any) -> None:
    """Run a command that fills a folder, showing its progress and then its summary."""
    from posterisk.evidence.verdicts.steps import voiding

    console = _console(stderr=True)

    def warn_early(findings: Sequence[Finding]) -> None:
        """Print the concerns that would invalidate the study, so that the user can stop it."""
        _print_findings(console, voiding(findings, has_visits=bool(options.get("id"))))

    not_done: list[Finding] = []
    options |= {"checked": warn_early, "not_done": not_done.append}
    with _progress(console) as progress:
        result = command(*inputs, out=out, progress=progress, **options)
    for finding in not_done:
        console.print(f"Error: {in_flags(finding.message)}", style="bold red")
    # This import is late because it loads the charting library.
    from posterisk.cli.summary import show_summary

    show_summary(_console(), result.study.results, out)
    if not_done:
        sys.exit(1)


@contextmanager
def saying_if_replaced(out: Path | None) -> Iterator[None]:
    before = out.stat() if out and out.is_file() else None
    yield
    if out and before and not os.path.samestat(before, out.stat()):
        _console(stderr=True).print(f"Replaced the earlier {out}.")


def say_written(message: str, out: Path) -> None:
    """Print to standard output, or to standard error if the file itself went there."""
    _console(stderr=os.path.samestat(out.stat(), os.fstat(1))).print(message)


def warn(findings: Iterable[Finding]) -> None:
    console = _console(stderr=True)
    for finding in findings:
        kind = "Warning" if finding.status == "concern" else "Note"
        console.print(f"{kind}: {_with_repair(finding)}")


def show_checks(results: CheckResults, as_json: bool) -> None:
    if as_json:
        print(results.model_dump_json(indent=1, context=as_flag))
        return
    console, cohort = _console(), results.cohort
    console.print(f"{cohort.size}, {cohort.events:,} events, {cohort.predictors} predictors")
    _print_findings(console, results.findings)


def _with_repair(finding: Finding) -> str:
    return " ".join(in_flags(text) for text in (finding.message, finding.repair) if text)


def _print_findings(console: Console, findings: Iterable[Finding]) -> None:
    for finding in findings:
        status = "confirmed" if finding.confirmed else finding.status
        console.print(f"{status} [{finding.code}]", style=_STYLES[finding.status], end=" ")
        console.print(_with_repair(finding))


@contextmanager
def _progress(console: Console) -> Iterator[Progress]:
    """Show progress as a bar on a terminal, or in a log as a line for each tenth of a stage."""
    from rich import progress

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task, logged = bar.add_task("Reading", total=None), ("", 0)

    def show(stage: str, done: int, total: int) -> None:
        nonlocal logged
        bar.update(task, description=stage, completed=done, total=total)
        if not console.is_terminal and (stage, 10 * done // total) != logged:
            logged = (stage, 10 * done // total)
            console.print(f"{stage}: {done}/{total}" if total > 1 else stage)

    with bar:
        yield show
