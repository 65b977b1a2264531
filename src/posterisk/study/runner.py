"""Getting a list of jobs done: from the store where possible, else on the workers."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import final

from posterisk.core.errors import StudyInterrupted
from posterisk.study.jobs import Done, Failure, Job, Materials, attempt
from posterisk.study.store import Store
from posterisk.study.workers import run_locally, run_on_cluster

# Called with a stage's name, the steps done and their total.
Progress = Callable[[str, int, int], None]
Finished = dict[Job, Done | Failure]


def quietly(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@final
@dataclass(frozen=True)
class Runner:
    materials: Materials
    store: Store | None
    progress: Progress

    def finish(self, jobs: Sequence[Job], stage: str) -> Finished:
        finished: Finished = {}
        for job in jobs:
            if self.store and (stored := self.store.get(job)):
                finished[job] = stored
        waiting, plan = [job for job in jobs if job not in finished], self.materials.plan
        if not waiting:
            return finished
        if finished:
            stage += f" ({len(finished)} kept from an interrupted run)"
        self.progress(stage, len(finished), len(jobs))
        running = (
            run_on_cluster(attempt, self.materials, waiting, plan.scheduler)
            if plan.scheduler
            else run_locally(attempt, self.materials, waiting, plan.jobs)
        )
        try:
            with closing(running):
                for job, done in running:
                    finished[job] = done
                    if self.store and not isinstance(done, Failure):
                        self.store.put(job, done)
                    self.progress(stage, len(finished), len(jobs))
        except MemoryError as error:
            raise StudyInterrupted("Memory ran out; lower --jobs.") from error
        return finished
