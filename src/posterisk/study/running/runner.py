"""Getting jobs done on the workers, with the fits that an earlier run kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from operator import call
from pathlib import Path
from typing import Any, cast, final

from posterisk.core.errors import StudyInterrupted
from posterisk.core.files import retried
from posterisk.core.phrases import phrase
from posterisk.models.devices import CPU, Device, best_device, device_for
from posterisk.models.registry import MODELS
from posterisk.study.jobs.all_rows import AllRowsJob
from posterisk.study.jobs.base import AnyJob, StudyData
from posterisk.study.jobs.folds import FoldJob, RivalJob
from posterisk.study.jobs.joints import Joints
from posterisk.study.running.fit_names import SAMPLED, name_of_job
from posterisk.study.running.store import Store
from posterisk.study.running.tasks import Task, run_task
from posterisk.study.running.workers import map_locally, run_locally, run_on_cluster

# Called with a stage, the steps done and their total, even while jobs run. Raising stops the study.
Progress = Callable[[str, int, int], None]


@final
class FittingStage(str):
    """A stage's name, with the effort spent on it and the effort left in all stages."""

    spent: int
    left: int


def effort_of(job: AnyJob) -> int:
    return MODELS[job.key.reference.model].effort if job.key.model in MODELS else 1


def no_progress(stage: str, done: int, total: int) -> None:
    """Show no progress."""


def device_of(data: StudyData) -> Device:
    """The one device for a study's sampler.

    A cluster's machines may differ, and no result may depend on which has a job, so it uses CPUs.
    """
    plan = data.plan
    if plan.scheduler or not any(key.reference.model == SAMPLED for key in plan.keys):
        return CPU

    def ask_a_worker() -> Device:
        return map_locally(call, [best_device], plan.jobs, lambda: None)[0]

    max_rows = cast(int | None, plan.settings.get(SAMPLED, {}).get("max_rows"))
    return device_for(data.everyone.values.shape, max_rows, ask_a_worker)


@final
@dataclass(frozen=True)
class Runner:
    data: StudyData
    name_of_fits: str
    store: Store | None
    progress: Progress
    device: Device = CPU

    def finish(
        self, jobs: Sequence[AnyJob], stage: str, later: Sequence[AnyJob] = ()
    ) -> dict[AnyJob, Any]:
        """Run the jobs, and return each one's result or `Failure`.

        `later` holds the jobs of later stages, which count only towards the effort left.
        """
        if not jobs:
            return {}
        # Jobs that start from one fit make one task, so that no two workers make that fit.
        groups: dict[AnyJob, list[AnyJob]] = {}
        for job in jobs:
            *_, first = _with_needs(job)
            groups.setdefault(first, []).append(job)
        to_fit = [group[0] for group in groups.values() if not all(map(self._kept, group))]
        kept = len(groups) - len(to_fit)
        if not to_fit:
            stage += f": all {kept} kept from an earlier run"
        elif kept:
            stage += f" ({kept} kept from an earlier run)"
        whole = sum(map(effort_of, [*to_fit, *later]))
        results: dict[AnyJob, Any] = {}
        joints: dict[object, Joints] = {}  # by `_rows_of`

        def heartbeat() -> None:
            status = FittingStage(stage)
            status.spent = sum(effort_of(job) for job in to_fit if job in results)
            status.left = whole - status.spent
            self.progress(status, kept + sum(job in results for job in to_fit), len(groups))

        heartbeat()
        # Lazily, so that only the running tasks' fits are in memory.
        plan, tasks = self.data.plan, (self._task(group, joints) for group in groups.values())
        running = (
            run_on_cluster(run_task, self.data, tasks, plan.scheduler, heartbeat)
            if plan.scheduler
            else run_locally(run_task, self.data, tasks, plan.jobs, heartbeat)
        )
        try:
            with closing(running):
                for task, reply in running:
                    results |= reply.results
                    if reply.joints and (rows := _rows_of(task.jobs[0])):
                        joints[rows] = reply.joints
                    for job, archive in reply.fitted.items():
                        if self.store:
                            self.store.put(self._name(job), archive)
        except MemoryError as error:
            raise StudyInterrupted(phrase("Memory ran out; lower {jobs}.")) from error
        return results

    def _task(self, group: list[AnyJob], joints: dict[object, Joints]) -> Task:
        paths = {each: self._kept(each) for job in group for each in _with_needs(job)}
        kept = {job: retried(path.read_bytes) for job, path in paths.items() if path}
        return Task(tuple(group), kept, self.device, joints.get(_rows_of(group[0]), {}))

    def _kept(self, job: AnyJob) -> Path | None:
        return self.store.find(self._name(job)) if self.store else None

    def _name(self, job: AnyJob) -> str:
        return f"{self.name_of_fits}-{name_of_job(job, self.data, self.device)}"


def _rows_of(job: AnyJob) -> object:
    """What names the rows that the job shares with other models' jobs, if there are any."""
    *_, first = _with_needs(job)
    if isinstance(first, FoldJob | RivalJob | AllRowsJob):
        return getattr(first, "split", "all"), first.key.tag
    return None


def _with_needs(job: AnyJob) -> Iterator[AnyJob]:
    """The job, then the one that it needs, and so on."""
    yield job
    if job.needs:
        yield from _with_needs(job.needs)
