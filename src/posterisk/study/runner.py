"""Getting jobs done: from the store where an earlier run left them, else on workers."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import final

from posterisk.core.errors import StudyInterrupted
from posterisk.core.phrases import phrase
from posterisk.study.fit_names import name_of_job
from posterisk.study.job_results import Failure, FoldResult, JobResult
from posterisk.study.jobs import Job, StudyData, attempt
from posterisk.study.revision import Revision, is_current, lean
from posterisk.study.store import Store
from posterisk.study.workers import run_locally, run_on_cluster

# Called with a stage, the steps done and their total, even while jobs run. Raising stops the study.
Progress = Callable[[str, int, int], None]


def quietly(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@final
@dataclass(frozen=True)
class Runner:
    data: StudyData
    name_of_fits: str
    store: Store | None
    progress: Progress

    def finish(self, jobs: Sequence[Job], stage: str) -> dict[Job, JobResult | Failure]:
        finished: dict[Job, JobResult | Failure] = {}
        waiting: list[Job | Revision] = []
        for job in jobs:
            stored = self.store.get(self._name(job)) if self.store else None
            if stored and is_current(stored, self.data.plan):
                finished[job] = self._lean(stored)
            else:
                waiting.append(Revision(job, stored) if stored else job)
        if not waiting:
            if jobs:
                self.progress(f"{stage}: all {len(jobs)} kept from an earlier run", 1, 1)
            return finished
        if kept := len(finished) + sum(isinstance(task, Revision) for task in waiting):
            stage += f" ({kept} kept from an earlier run)"

        def pulse() -> None:
            self.progress(stage, len(finished), len(jobs))

        pulse()
        plan = self.data.plan
        running = (
            run_on_cluster(attempt, self.data, waiting, plan.scheduler, pulse)
            if plan.scheduler
            else run_locally(attempt, self.data, waiting, plan.jobs, pulse)
        )
        try:
            with closing(running):
                for task, done in running:
                    job = task.job if isinstance(task, Revision) else task
                    finished[job] = self._lean(done)
                    if self.store and not isinstance(done, Failure):
                        self.store.put(self._name(job), done)
        except MemoryError as error:
            raise StudyInterrupted(phrase("Memory ran out; lower {jobs}.")) from error
        return finished

    def keep(self, job: Job, done: JobResult) -> None:
        """Store a result that another job gave along the way."""
        if self.store and not self.store.get(self._name(job)):
            self.store.put(self._name(job), done)

    def _name(self, job: Job) -> str:
        return f"{self.name_of_fits}-{name_of_job(job, self.data)}"

    def _lean(self, done: JobResult | Failure) -> JobResult | Failure:
        return lean(done, self.data.plan) if isinstance(done, FoldResult) else done
