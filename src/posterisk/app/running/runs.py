"""The state of an entry's run. It is kept on disk, so it outlives the page and the app."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, final

from filelock import FileLock

from posterisk.app.workspace import Entry, read_record, write_record
from posterisk.core.files import remove
from posterisk.core.findings import Finding
from posterisk.core.records import Message, Record
from posterisk.evidence.verdicts.conclusion import Conclusion
from posterisk.scoring.output.tally import ScoreTally

State = Literal["draft", "waiting", "running", "finished"]


@final
class Ticket(Record):
    """A request to run. Deleting its file cancels the run."""

    number: int  # the time of the request, which orders the queue
    options: dict[str, Any]


@final
class Progress(Record):
    ticket: int
    stage: str
    done: int
    total: int
    share: float  # of all the work
    ends: float | None  # the expected finish, as a Unix time


@final
class Ending(Record):
    """How a run ended. Unlike results.json, it keeps the options in its messages as data."""

    stopped: Message | None = None  # why, if it did not finish
    options: dict[str, Any] = {}
    conclusion: Conclusion | None = None
    findings: tuple[Finding, ...] = ()
    tally: ScoreTally | None = None  # of a scoring


@final
@dataclass(frozen=True)
class Run:
    entry: Entry

    @property
    def ticket(self) -> Ticket | None:
        return read_record(Ticket, self._path(Ticket))

    @property
    def progress(self) -> Progress | None:
        ticket, progress = self.ticket, read_record(Progress, self._path(Progress))
        return progress if ticket and progress and progress.ticket == ticket.number else None

    @property
    def ending(self) -> Ending | None:
        return read_record(Ending, self._path(Ending))

    @property
    def state(self) -> State:
        if self.ticket:
            return "running" if self.progress else "waiting"
        return "finished" if self.entry.has_results else "draft"

    @property
    def lock(self) -> FileLock:
        """The lock that the worker process holds while it runs this entry."""
        return FileLock(self.entry.own / "lock", mode=0o600)

    def request(self, options: dict[str, Any]) -> None:
        self.clear(Ending)
        self.write(Ticket(number=time.time_ns(), options=options))

    def end(self, ticket: Ticket, ending: Ending) -> None:
        """Record the ending and remove the ticket, unless a newer request has replaced it."""
        if self.ticket in (None, ticket):
            with suppress(OSError):  # on a full disk too, a run must end and can be deleted
                self.write(ending)
            self.clear(Ticket)

    def write(self, record: Ticket | Ending) -> None:
        write_record(record, self._path(type(record)))

    def report(self, progress: Progress) -> None:
        """Record the progress if that can be done at once. It must never end or hold up a run."""
        with suppress(OSError):
            write_record(progress, self._path(Progress), seconds=0.1)

    def clear(self, kind: type[Record]) -> None:
        remove(self._path(kind))

    def _path(self, kind: type[Record]) -> Path:
        return self.entry.own / f"{kind.__name__.lower()}.json"
