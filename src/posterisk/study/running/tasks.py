"""What a worker does: the jobs that start from one fit, with whichever of their fits were kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, final

from posterisk.core.errors import PosteriskError, StudyInterrupted
from posterisk.models.devices import CPU, Device, assigned
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.missing.joint import Joint
from posterisk.study.jobs.base import AnyJob, Dependency, ModelJob, StudyData
from posterisk.study.jobs.joints import Joints, remember, to_pass_on
from posterisk.study.jobs.kept_fits import KeptFit, RiskNotRecorded
from posterisk.study.jobs.results import Failure
from posterisk.study.running.memory import stop_if_exhausted
from posterisk.study.running.store import DAMAGE, Archive, pack, unpack

Done = TypeVar("Done")


@final
@dataclass(frozen=True)
class Task:
    jobs: tuple[AnyJob, ...]
    kept: Mapping[AnyJob, bytes] = field(default_factory=dict)
    device: Device = CPU
    joints: Joints = field(default_factory=dict)  # which earlier tasks fitted on the same rows


@final
@dataclass(frozen=True)
class Reply:
    results: dict[AnyJob, Any]  # each job's result, or its `Failure`
    fitted: dict[AnyJob, Archive]  # the new fits, to be kept
    joints: Joints  # those of the new fits


def run_task(data: StudyData, task: Task) -> Reply:
    fits = _Fits(data, task.kept)
    remember(task.joints)
    with assigned(task.device):
        results = {job: _caught(partial(fits.result, job)) for job in task.jobs}
    return Reply(results, fits.new, fits.joints)


@final
class _Fits:
    """A task's fits. Each is loaded or fitted once, when it is first needed."""

    def __init__(self, data: StudyData, kept: Mapping[AnyJob, bytes]) -> None:
        self._data, self._kept = data, kept
        self._fits: dict[AnyJob, Any] = {}
        self._dependencies: dict[AnyJob, Dependency] = {}
        self.new: dict[AnyJob, Archive] = {}
        self.joints: dict[str, Joint] = {}

    def result(self, job: AnyJob) -> Any:
        try:
            return self._evaluated(job, self._fit(job))
        except RiskNotRecorded:
            return self._evaluated(job, self._fit_afresh(job))

    def _evaluated(self, job: AnyJob, fit: Any) -> Any:
        return fit if isinstance(fit, Failure) else job.evaluate(fit, self._data)

    def _fit(self, job: AnyJob) -> Any:
        if job not in self._fits:
            self._fits[job] = self._read(job) or _caught(partial(self._fit_afresh, job))
        return self._fits[job]

    def _read(self, job: AnyJob) -> Any:
        try:
            return unpack(self._kept[job], job.kept_as) if job in self._kept else None
        except DAMAGE:
            return None

    def _fit_afresh(self, job: AnyJob) -> Any:
        needed = self._dependency(job.needs) if job.needs else None
        if isinstance(needed, Failure):
            return needed
        fit = job.fit(self._data, needed)
        holds_risks = isinstance(fit, KeptFit) and fit.holds_risks
        if holds_risks and not isinstance(fit.model.posterior, FrozenPosterior):
            job.evaluate(fit, self._data)  # which records them
        if isinstance(fit, KeptFit):
            self.joints |= to_pass_on(fit.model.joint)
        self.new[job] = Archive(pack(fit), holds_risks)
        # A first run goes on from the kept form too, so that a rerun cannot differ from it.
        return unpack(self.new[job].content, job.kept_as)

    def _dependency(self, job: ModelJob[Any]) -> Dependency | Failure:
        fit = self._fit(job)
        if isinstance(fit, Failure):
            return fit
        return self._dependencies.setdefault(job, Dependency(job, fit, self._data))


def _caught(work: Callable[[], Done]) -> Done | Failure:
    """Turn a model's error into a `Failure`. Errors of memory or disk stop the study instead."""
    try:
        return work()
    except (MemoryError, OSError, StudyInterrupted):
        raise
    except PosteriskError as error:
        return Failure(error.message)
    except Exception as error:  # noqa: BLE001 - it is reported, and the other models finish
        stop_if_exhausted(error)
        return Failure(f"{type(error).__name__}: {error}")
