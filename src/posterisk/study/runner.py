"""Getting jobs done: from the store where an earlier run left them, else on workers."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import final

from posterisk.core.errors import StudyInterrupted
from posterisk.core.phrases import phrase
from posterisk.models.registry import MODELS
from posterisk.study.fit_names import name_of_job
from posterisk.study.job_results import Failure, FoldResult, JobResult
from posterisk.study.jobs import Job, StudyData, attempt
from posterisk.study.revision import Revision, is_current, lean
from posterisk.study.shortening import host_of
from posterisk.study.store import Store
from posterisk.study.workers import run_locally, run_on_cluster

# Called with a stage, the steps done and their total, even while jobs run. Raising stops the study.
Progress = Callable[[str, int, int], None]


@final
class Fitting(str):
    """A stage's name, which also knows the effort that it has spent and that all fits have left."""

    spent: int
    left: int


def effort_of(job: Job) -> int:
    return MODELS[host_of(job.key).model].effort if job.key.model in MODELS else 1


def quietly(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@final
@dataclass(frozen=True)
class Runner:
    data: StudyData
    name_of_fits: str
    store: Store | None
    progress: Progress

    def finish(
        self, jobs: Sequence[Job], stage: str, later: Sequence[Job] = ()
    ) -> dict[Job, JobResult | Failure]:
        """`later` are those of the stages to come."""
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

        efforts = {job: effort_of(job) for job in waiting if not isinstance(job, Revision)}
        whole = sum(efforts.values()) + sum(map(effort_of, later))

        def pulse() -> None:
            told = Fitting(stage)
            told.spent = sum(efforts.get(job, 0) for job in finished)
            told.left = whole - told.spent
            self.progress(told, len(finished), len(jobs))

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
