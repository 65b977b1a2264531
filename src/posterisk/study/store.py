"""Finished jobs on disk, so that an interrupted study goes on from where it stopped.

Each is one NumPy archive of JSON and arrays. There is no pickle: a study's folder gets passed on.
"""

import json
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, final
from zipfile import BadZipFile

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from posterisk.core.files import replacing
from posterisk.study.jobs import Done, Job


@cache
def _adapter() -> TypeAdapter[Done]:
    return TypeAdapter(Done, config=ConfigDict(arbitrary_types_allowed=True))


@final
@dataclass(frozen=True)
class Store:
    folder: Path
    fingerprint: str  # of the data, the plan and the version

    def _path(self, job: Job) -> Path:
        return self.folder / f"{sha256(f'{self.fingerprint} {job}'.encode()).hexdigest()}.npz"

    def put(self, job: Job, done: Done) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(part: bytes | np.ndarray[Any, Any]) -> dict[str, str]:
            name, is_bytes = str(len(arrays)), isinstance(part, bytes)
            arrays[name] = np.frombuffer(part, np.uint8) if is_bytes else part
            return {"\0bytes" if is_bytes else "\0array": name}

        outline = json.dumps(_adapter().dump_python(done, round_trip=True), default=set_aside)
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._path(job)) as scratch, scratch.open("wb") as file:
            np.savez(file, outline=np.frombuffer(outline.encode(), np.uint8), **arrays)

    def get(self, job: Job) -> Done | None:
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
