"""How far a run has come, and when it should end."""

import time
from typing import final

from posterisk.app.runs import Progress, Run, Ticket


@final
class Pace:
    def __init__(self, run: Run, ticket: Ticket) -> None:
        self._run, self._ticket, self._began = run, ticket, time.time()

    def tell(self, stage: str, done: int, total: int) -> None:
        progress = Progress(
            ticket=self._ticket.number, stage=stage, done=done, total=total, share=done / total,
            began=self._began, ends=None,
        )  # fmt: skip
        self._run.write(progress)


def time_left(progress: Progress, now: float) -> str:
    return "Working out the time left"
