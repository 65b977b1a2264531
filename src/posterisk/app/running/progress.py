"""Record a run's progress, and estimate the time left."""

import time
from typing import final

from posterisk.app.running.runs import Progress, Run, Ticket
from posterisk.core.wording import counted
from posterisk.study.running.runner import FittingStage

# The first fits include start-up and compilation, so the estimate waits for a few to finish.
_MIN_SHARE, _MIN_SECONDS = 0.15, 120
# Assessing and writing take this share of the fitting's time, and at least these seconds.
_CLOSING_SHARE, _CLOSING_SECONDS = 0.15, 10


@final
class ProgressReporter:
    def __init__(self, run: Run, ticket: Ticket) -> None:
        self._run, self._ticket, self._began = run, ticket, time.monotonic()
        self._stage, self._stage_began = "", self._began
        self._share = 0.0
        self._ends: float | None = None

    def report(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()  # this clock does not count time during which a laptop slept
        if stage != self._stage:
            self._stage, self._stage_began = stage, now
        if isinstance(stage, FittingStage) and stage.spent:
            self._ends = self._expected(stage, now)
        if self._ends:
            # The bar never goes back, and is never full.
            share = (now - self._began) / (max(self._ends, now + 2) - self._began)
            self._share = max(self._share, share)
        progress = Progress(
            ticket=self._ticket.number, stage=str(stage), done=done, total=total,
            share=self._share, ends=self._ends and time.time() + self._ends - now,
        )  # fmt: skip
        self._run.report(progress)

    def _expected(self, stage: FittingStage, now: float) -> float | None:
        taken = now - self._stage_began
        if stage.spent < _MIN_SHARE * (stage.spent + stage.left) and taken < _MIN_SECONDS:
            return self._ends
        fitted = now + taken * stage.left / stage.spent
        return fitted + max(_CLOSING_SECONDS, _CLOSING_SHARE * (fitted - self._began))


def time_left(ends: float | None, now: float) -> str:
    """Word the time left, rounded to suit the estimate's precision.

    >>> [time_left(ends, 0) for ends in (-5, 40, 70, 200, 9000)]
    ['Nearly done', 'Under a minute left', 'About 1 minute left', 'About 3 minutes left', \
'About 2.5 hours left']
    """
    if ends is None:
        return ""
    seconds = ends - now
    if seconds < 50:
        return "Nearly done" if seconds < 15 else "Under a minute left"
    if seconds < 5400:
        return f"About {counted(round(seconds / 60), 'minute')} left"
    return f"About {round(seconds / 1800) / 2:g} hours left"
