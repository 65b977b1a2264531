"""The worker process that runs one entry. Once started, it does not depend on the app."""

import os
import signal
import sys
import time
from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event, Thread, Timer
from typing import Any

from filelock import FileLock

from posterisk.api import single_files, studies
from posterisk.app.drafts.equations import TypedEquation
from posterisk.app.drafts.mapping import mapping_of
from posterisk.app.guard import without_values
from posterisk.app.running.progress import READING, SCORING, ProgressReporter
from posterisk.app.running.queues import LANES
from posterisk.app.running.runs import Ending, Run, Ticket
from posterisk.app.workspace import (
    BOOKKEEPING,
    EQUATION,
    EQUATION_FILE,
    SCORES,
    WORKBOOK,
    Draft,
    Entry,
    Workspace,
    discard,
)
from posterisk.cohort.mapping.files import mapping_text
from posterisk.core.errors import PosteriskError, StudyInterrupted
from posterisk.core.files import write_atomically
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.scoring.matching.misfit import Misfit

_SECONDS_TO_STOP = 3  # some stages take no notice of being cancelled
_NICENESS = 5  # a lower priority, so that the pages and the user's other work come first


def main(entry: Entry) -> None:
    run, draft, cancel = Run(entry), entry.draft, Event()
    ticket = run.ticket
    if draft is None or ticket is None:
        return
    if sys.platform != "win32":
        os.nice(_NICENESS)
    signal.signal(signal.SIGTERM, lambda *_: cancel.set())
    Thread(target=_watch, args=(run, ticket, cancel), daemon=True).start()
    # After a crash of the app, the process that it had started may still be at work.
    with FileLock(entry.workspace.own / f"{LANES[draft.task]}.lock", mode=0o600):
        if run.ticket == ticket:
            with run.lock:
                if ending := _attempt(run, draft, ticket, cancel):
                    run.end(ticket, ending)


def _watch(run: Run, ticket: Ticket, cancel: Event) -> None:
    while run.ticket == ticket and not cancel.is_set():
        time.sleep(0.2)
    cancel.set()
    Timer(_SECONDS_TO_STOP, os._exit, [1]).run()


def _attempt(run: Run, draft: Draft, ticket: Ticket, cancel: Event) -> Ending | None:
    """Do the work. Return None to keep the ticket, so that the run is tried again."""
    try:
        return _work(run, draft, ticket, cancel)
    except (CancelledError, StudyInterrupted, MemoryError):
        return None
    except Misfit:  # its own message is about a mapping file
        return Ending(stopped=phrase("A column could not be read as the model's. See {mapping}."))
    except PosteriskError as error:
        return Ending(stopped=error.message)
    except OSError as error:
        return Ending(stopped=f"{error.strerror}. Put that right, and run it again.")
    except Exception as error:  # noqa: BLE001
        fault = run.entry.own / "fault.txt"
        fault.write_text(without_values(error), encoding="utf-8")
        return Ending(stopped=f"posterisk has a fault. {fault} says where, and holds no data.")


def _work(run: Run, draft: Draft, ticket: Ticket, cancel: Event) -> Ending:
    entry, options, reporter = run.entry, dict(ticket.options), ProgressReporter(run, ticket)
    reporter.report(READING, 0, 1)
    entry.set_mark()
    path = entry.data(str(draft.file))
    if draft.has_equation:
        text = TypedEquation(draft.answers[EQUATION]).text
        write_atomically(entry.own / EQUATION_FILE, text.encode())
    if "mapping" in options:
        text = mapping_text(mapping_of(draft.answers), {})
        write_atomically(entry.mapping, text.encode())
    if draft.task == "score":
        return _score(entry, path, ticket, reporter)
    # The folder is this entry's own, and may hold the fits of a run that was cancelled.
    controls: dict[str, Any] = {"out": entry.out, "overwrite": True, "cancel": cancel}
    not_done: list[Finding] = []
    controls["not_done"] = not_done.append
    if draft.task == "validate":
        result = studies.validate(
            entry.given_model, path, **options, **controls, progress=reporter.report
        )
    else:
        result = studies.run_study(path, **options, **controls, progress=reporter.report)
    conclusion = result.study.results.conclusion
    return Ending(options=ticket.options, conclusion=conclusion, findings=tuple(not_done))


def _score(entry: Entry, path: Path, ticket: Ticket, reporter: ProgressReporter) -> Ending:
    options = dict(ticket.options)
    explain, horizons = options.pop("explain", False), options.pop("horizon", ())
    carry = options.pop("carry", ())
    # A worker that was killed leaves hidden files, and a workbook's rows in a hidden folder.
    for unfinished in entry.out.glob(".*"):
        if unfinished.name != BOOKKEEPING:
            discard(unfinished)

    def report(rows: int) -> None:
        reporter.report(SCORING, rows, 0)

    report(0)
    # The first is closed last, and marks the entry as finished.
    outs = [entry.out / SCORES, entry.out / WORKBOOK]
    model = entry.given_model
    scored = single_files.write_scores(model, path, options, explain, outs, horizons, carry, report)
    return Ending(options=ticket.options, findings=scored.findings, tally=scored.tally)


if __name__ == "__main__":
    main(Entry(Workspace(Path(sys.argv[1])), sys.argv[2]))
