"""Kept fits on disk, each under a name that changes with all that it depends on."""

import json
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, final
from zipfile import BadZipFile

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from posterisk.core.files import write_atomically

_MODEL, _RISKS = ".npz", ".patient-risks.npz"
# What a file that was cut short or garbled, as by a power cut, raises when it is read.
DAMAGE = (BadZipFile, EOFError, KeyError, ValueError)

Kept = TypeVar("Kept")


@final
class Archive(NamedTuple):
    content: bytes
    holds_risks: bool  # of patients, in place of a model


@final
@dataclass(frozen=True)
class Store:
    folder: Path

    def put(self, name: str, archive: Archive) -> None:
        ending = _RISKS if archive.holds_risks else _MODEL
        write_atomically(self.folder / f"{name}{ending}", archive.content)

    def find(self, name: str) -> Path | None:
        paths = (self.folder / f"{name}{ending}" for ending in (_MODEL, _RISKS))
        return next((path for path in paths if path.exists()), None)

    def write(self, name: str, kept: object) -> None:
        """Keep a dataclass that holds nothing about any patient."""
        self.put(name, Archive(pack(kept), holds_risks=False))

    def read(self, name: str, kind: type[Kept]) -> Kept | None:
        try:
            kept: Kept = unpack((self.folder / f"{name}{_MODEL}").read_bytes(), kind)
        except (OSError, *DAMAGE):
            return None
        return kept

    @property
    def holds_risks(self) -> bool:
        """Whether the folder is patient data, if only through an earlier plan's fits."""
        return any(self.folder.glob(f"*{_RISKS}"))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # Within a tuple, since pydantic takes no configuration for a bare dataclass.
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))


def pack(fit: Any) -> bytes:
    """A NumPy archive of JSON and arrays. No pickle: folders get passed on."""
    arrays: dict[str, Any] = {}

    def set_aside(part: bytes | np.ndarray[Any, Any]) -> dict[str, str]:
        name, is_bytes = str(len(arrays)), isinstance(part, bytes)
        arrays[name] = np.frombuffer(part, np.uint8) if is_bytes else part
        return {"\0bytes" if is_bytes else "\0array": name}

    parts = _adapter(fit.__class__).dump_python((fit,), round_trip=True)
    outline = json.dumps(parts, default=set_aside)
    file = BytesIO()
    np.savez(file, outline=np.frombuffer(outline.encode(), np.uint8), **arrays)
    return file.getvalue()


def unpack(content: bytes, kind: type) -> Any:
    def restore(part: dict[str, Any]) -> Any:
        if "\0bytes" in part:
            return archive[part["\0bytes"]].tobytes()
        return archive[part["\0array"]] if "\0array" in part else part

    with np.load(BytesIO(content)) as archive:
        outline = json.loads(archive["outline"].tobytes(), object_hook=restore)
    return _adapter(kind).validate_python(outline)[0]
