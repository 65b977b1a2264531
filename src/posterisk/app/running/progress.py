"""Record a run's progress, and estimate the time left."""

import time
from collections.abc import Sequence
from typing import final

from posterisk.app.running.runs import Progress, Run, Ticket
from posterisk.core.wording import counted
from posterisk.study.running.runner import FittingStage

READING, SCORING, _WRITING = "Reading the file", "Scoring", "Writing the report"
# Only a study's fits can be timed. The other runs show which of these steps they have reached.
STEPS = {
    "validate": (READING, "Assessing", _WRITING),
    "score": (READING, SCORING),
}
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


def step_reached(progress: Progress, steps: Sequence[str]) -> tuple[int, float]:
    """The step's position and the share of all steps done. A stage not listed is in the second.

    >>> at = Progress(ticket=1, stage="Updating the model", done=2, total=4, share=0, ends=None)
    >>> step_reached(at, STEPS["validate"])
    (1, 0.5)
    """
    position = steps.index(progress.stage) if progress.stage in steps else 1
    within = progress.done / progress.total if progress.total > 1 else 0.1
    return position, (position + max(within, 0.1)) / len(steps)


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
