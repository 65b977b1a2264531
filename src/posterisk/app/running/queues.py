"""The queues of runs. Each queue runs one entry at a time, in a separate process."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import final

from posterisk.app.running.runs import Ending, Progress, Run, Ticket
from posterisk.app.workspace import Entry, Workspace
from posterisk.core.phrases import phrase

# Scoring is quick, and does not wait for a study.
LANES = {"study": "studies", "validate": "studies", "score": "scores"}
_MAX_STARTS = 3
_POLL_SECONDS = 0.25
_KEPT_STOPPING = phrase(
    "It was stopped {} times, most likely for want of memory. Close other programs or lower "
    "{jobs}, and run it again.",
    _MAX_STARTS,
)


def queue(workspace: Workspace, lane: str) -> list[tuple[Ticket, Entry]]:
    """List a queue's entries in order, starting with the one that is running."""
    waiting = [
        (ticket, entry)
        for entry in workspace.begun.values()
        if (ticket := Run(entry).ticket) and (draft := entry.draft) and LANES[draft.task] == lane
    ]
    return sorted(waiting, key=lambda each: each[0].number)


@contextmanager
def running_queues(workspace: Workspace) -> Iterator[None]:
    """Work through the queues during the block.

    An unfinished run keeps its ticket, so it resumes when the app next starts.
    """
    stop = Event()
    threads = [Thread(target=_Lane(workspace, lane, stop).serve) for lane in {*LANES.values()}]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


@final
class _Lane:
    def __init__(self, workspace: Workspace, name: str, stop: Event) -> None:
        self._workspace, self._name, self._stop = workspace, name, stop
        self._starts: Counter[int] = Counter()

    def serve(self) -> None:
        while not self._stop.wait(_POLL_SECONDS):
            with suppress(OSError):  # after a failed start or a disconnected drive, try again
                for ticket, entry in queue(self._workspace, self._name)[:1]:
                    self._starts[ticket.number] += 1
                    if self._starts[ticket.number] > _MAX_STARTS:
                        Run(entry).end(ticket, Ending(stopped=_KEPT_STOPPING))
                    else:
                        self._run(entry)

    def _run(self, entry: Entry) -> None:
        own = self._workspace.own
        places = {
            "TMPDIR": own / "scratch",
            "JAX_COMPILATION_CACHE_DIR": own / "programs",
            "MPLCONFIGDIR": own / "fonts",
        }
        # A library's warning may quote a cell, so nothing that the run prints is kept.
        with subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "posterisk.app.running.worker",
                self._workspace.root,
                entry.name,
            ],
            env=os.environ | {name: str(path) for name, path in places.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            while process.poll() is None:
                if self._stop.wait(_POLL_SECONDS):
                    process.terminate()
                    break
        Run(entry).clear(Progress)
