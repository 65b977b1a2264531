"""Finished jobs on disk, each under a name that changes with all that its fit depends on."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, final
from zipfile import BadZipFile

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from posterisk.core.files import replacing
from posterisk.study.job_results import JobResult


@cache
def _adapter() -> TypeAdapter[JobResult]:
    return TypeAdapter(JobResult, config=ConfigDict(arbitrary_types_allowed=True))


@final
@dataclass(frozen=True)
class Store:
    """Each is a NumPy archive of JSON and arrays. No pickle: folders get passed on."""

    folder: Path

    def put(self, name: str, done: JobResult) -> None:
        arrays: dict[str, Any] = {}
        names: dict[int, str] = {}

        def set_aside(part: bytes | np.ndarray[Any, Any]) -> dict[str, str]:
            # A recalibrated model shares most of its arrays with the raw one.
            own, is_bytes = names.setdefault(id(part), str(len(names))), isinstance(part, bytes)
            arrays[own] = np.frombuffer(part, np.uint8) if is_bytes else part
            return {"\0bytes" if is_bytes else "\0array": own}

        outline = json.dumps(_adapter().dump_python(done, round_trip=True), default=set_aside)
        with replacing(self.folder / f"{name}.npz") as scratch, scratch.open("wb") as file:
            np.savez(file, outline=np.frombuffer(outline.encode(), np.uint8), **arrays)

    def get(self, name: str) -> JobResult | None:
        """None if the job has not finished, or a power cut damaged its file."""

        def restore(part: dict[str, Any]) -> Any:
            if "\0bytes" in part:
                return archive[part["\0bytes"]].tobytes()
            return archive[part["\0array"]] if "\0array" in part else part

        try:
            with (self.folder / f"{name}.npz").open("rb") as file, np.load(file) as archive:
                outline = json.loads(archive["outline"].tobytes(), object_hook=restore)
            return _adapter().validate_python(outline)
        except (FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError):
            return None
