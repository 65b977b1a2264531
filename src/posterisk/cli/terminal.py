"""What the commands print. Progress and warnings go to standard error."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from posterisk.cli.options import as_flag, in_flags

if TYPE_CHECKING:
    from posterisk.api.checking import CheckResults
    from posterisk.api.results import StudyResult
    from posterisk.core.findings import Finding
    from posterisk.study.results import Results
    from posterisk.study.runner import Progress

_HEADLINE = {"auc": "AUC", "log_loss": "Log loss", "calibration_slope": "Calibration slope"}
# Findings that answer something that the user asked for, and so are shown even when all is well.
_RESULTS = ("stratum", "eligibility", "split-in-time", "sampling", "drift", "supported-update")
_STYLES = {"concern": "yellow", "not-assessed": "dim", "pass": "green"}


def _console(*, stderr: bool = False) -> Console:
    # Column names and file names are users' text, never markup.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def watch(command: Callable[..., StudyResult], *inputs: Any, out: Path, **options: Any) -> None:
    """Run a command that fills a folder, showing its progress, its concerns and its results."""
    console, shown = _console(stderr=True), set()

    def show_concerns(findings: Sequence[Finding]) -> None:
        concerns = [f for f in findings if f.status == "concern" and f not in shown]
        shown.update(concerns)
        _print_findings(console, concerns)

    with _progress(console) as progress:
        result = command(*inputs, out=out, progress=progress, checked=show_concerns, **options)
    show_concerns(result.study.results.findings)
    _show_results(result.study.results, out)


@contextmanager
def saying_if_replaced(out: Path | None) -> Iterator[None]:
    before = out.stat() if out and out.is_file() else None
    yield
    if out and before and not os.path.samestat(before, out.stat()):
        _console(stderr=True).print(f"Replaced the earlier {out}.")


def say_written(message: str, out: Path) -> None:
    """On standard output, unless that is where the file itself went."""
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
    console.print(f"{cohort.rows:,} rows, {cohort.events:,} events, {cohort.predictors} predictors")
    _print_findings(console, results.findings)


def _with_repair(finding: Finding) -> str:
    return " ".join(in_flags(text) for text in (finding.message, finding.repair) if text)


def _print_findings(console: Console, findings: Iterable[Finding]) -> None:
    for finding in findings:
        console.print(f"{finding.status} [{finding.code}]", style=_STYLES[finding.status], end=" ")
        console.print(_with_repair(finding))


@contextmanager
def _progress(console: Console) -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line for each stage and for each tenth of it."""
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


def _show_results(results: Results, out: Path) -> None:
    from posterisk.core.numbers import with_limits
    from posterisk.replications.agreement import ReplicationResults
    from posterisk.report.sampled_methods import population_risk
    from posterisk.report.subject import by_horizon
    from posterisk.stats.metrics import METRICS
    from posterisk.study.external import ValidationResults

    console, cohort, outcome = _console(), results.cohort, results.outcome
    console.print(
        f"\n{cohort.rows:,} {'simulated ' * results.simulated}rows, {cohort.events:,} events "
        f"({outcome.name} = {outcome.event}){by_horizon(results)}{population_risk(results)}.\n"
    )
    shown = {key: model for key, model in results.models.items() if results.is_main(key)}
    rest = " The report adds the recalibrated outputs." * (len(shown) < len(results.models))
    shown |= {f"{x.focus} in {name}": x.models[x.focus] for name, x in results.external.items()}
    validates = results.external or results.command == "validate"
    columns = _HEADLINE | ({"oe_ratio": "O:E"} if validates else {})
    rows = [["Model", *columns.values()]] + [
        [key, *(with_limits(performance.headline(name), METRICS[name].style) for name in columns)]
        for key, performance in shown.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        console.print(line.rstrip(), style=None if number else "bold")
    for key in results.failed:
        console.print(f"{key.ljust(widths[0])}  failed")
    over = "Means over held-out sites" if results.assessed.sites_held_out else "Estimates"
    console.print(f"{over}, with 95% intervals.{rest}\n")
    if isinstance(results, ReplicationResults):
        console.print(f"{results.replication.summary} {results.replication.statement}\n")
    if notes := [f for f in results.findings if f.code in _RESULTS and f.status != "concern"]:
        console.print("".join(f"{in_flags(finding.message)}\n" for finding in notes))
    console.print(f"Report: {out / 'report.html'}")
    if results.command != "validate" and results.saved_model:
        console.print(f"Model:  {out / 'model.posterisk'} ({results.saved_model})")
    if isinstance(results, ValidationResults) and results.update:
        console.print(f"Model:  {out / 'updated.posterisk'} ({results.update.key})")
    if results.command == "study" and results.plan:
        if not (results.plan.dictionary or results.plan.columns):
            words = out / "dictionary.csv"
            console.print(
                f"Words:  fill in {words} and run again with --dictionary; nothing is refitted."
            )
        console.print("Patients' risks are in predictions.csv and the hidden folder .posterisk.")
