"""Getting jobs done: from the store where an earlier run left them, else on workers."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, final
from zipfile import BadZipFile

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from posterisk.core.errors import StudyInterrupted
from posterisk.core.files import replacing
from posterisk.core.phrases import phrase
from posterisk.study.job_results import Failure, JobResult
from posterisk.study.jobs import Job, StudyData, attempt
from posterisk.study.workers import run_locally, run_on_cluster

# Called with a stage, the steps done and their total, even while jobs run. Raising stops the study.
Progress = Callable[[str, int, int], None]


def quietly(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@cache
def _adapter() -> TypeAdapter[JobResult]:
    return TypeAdapter(JobResult, config=ConfigDict(arbitrary_types_allowed=True))


@final
@dataclass(frozen=True)
class Store:
    """Finished jobs, each a NumPy archive of JSON and arrays. No pickle: folders get passed on."""

    folder: Path
    fingerprint: str  # of the data, the plan and the version

    def _path(self, job: Job) -> Path:
        return self.folder / f"{self.fingerprint}-{sha256(str(job).encode()).hexdigest()[:16]}.npz"

    def put(self, job: Job, done: JobResult) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(part: bytes | np.ndarray[Any, Any]) -> dict[str, str]:
            name, is_bytes = str(len(arrays)), isinstance(part, bytes)
            arrays[name] = np.frombuffer(part, np.uint8) if is_bytes else part
            return {"\0bytes" if is_bytes else "\0array": name}

        outline = json.dumps(_adapter().dump_python(done, round_trip=True), default=set_aside)
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._path(job)) as scratch, scratch.open("wb") as file:
            np.savez(file, outline=np.frombuffer(outline.encode(), np.uint8), **arrays)

    def get(self, job: Job) -> JobResult | None:
        """None if the job has not finished, or a power cut damaged its file."""

        def restore(part: dict[str, Any]) -> Any:
            if "\0bytes" in part:
                return archive[part["\0bytes"]].tobytes()
            return archive[part["\0array"]] if "\0array" in part else part

        try:
            with self._path(job).open("rb") as file, np.load(file) as archive:
                outline = json.loads(archive["outline"].tobytes(), object_hook=restore)
            return _adapter().validate_python(outline)
        except (FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError):
            return None


@final
@dataclass(frozen=True)
class Runner:
    data: StudyData
    store: Store | None
    progress: Progress

    def finish(self, jobs: Sequence[Job], stage: str) -> dict[Job, JobResult | Failure]:
        finished: dict[Job, JobResult | Failure] = {}
        for job in jobs:
            if self.store and (stored := self.store.get(job)):
                finished[job] = stored
        waiting, plan = [job for job in jobs if job not in finished], self.data.plan
        if not waiting:
            if jobs:
                self.progress(f"{stage}: all {len(jobs)} kept from an earlier run", 1, 1)
            return finished
        if finished:
            stage += f" ({len(finished)} kept from an interrupted run)"

        def pulse() -> None:
            self.progress(stage, len(finished), len(jobs))

        pulse()
        running = (
            run_on_cluster(attempt, self.data, waiting, plan.scheduler, pulse)
            if plan.scheduler
            else run_locally(attempt, self.data, waiting, plan.jobs, pulse)
        )
        try:
            with closing(running):
                for job, done in running:
                    finished[job] = done
                    if self.store and not isinstance(done, Failure):
                        self.store.put(job, done)
        except MemoryError as error:
            raise StudyInterrupted(phrase("Memory ran out; lower {jobs}.")) from error
        return finished
