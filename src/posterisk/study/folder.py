"""An output folder: locked before any work, and filled only when everything is ready."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self, final

from filelock import FileLock, Timeout

from posterisk.core.errors import PosteriskError
from posterisk.core.files import give_access, write_atomically
from posterisk.core.phrases import phrase

# Our bookkeeping: which study the folder holds, the files it wrote, and its fits.
_OWN = ".posterisk"
DICTIONARY = "dictionary.csv"
# The user is meant to edit these files, and an edited one is never replaced.
_EDITABLE = re.compile(r"dictionary\.csv|manuscript(-\d+)?\.docx")
# Left by file browsers in any folder that they open.
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
# Some fits hold patients' risks, so all are for their owner alone.
_PRIVATE = 0o700


@final
@dataclass(frozen=True)
class Folder:
    path: Path
    fingerprint: str  # of the data, the plan and the version
    fits: Collection[str] = ()  # how the names of the study's kept fits begin

    @classmethod
    @contextmanager
    def claim(
        cls,
        out: str | PathLike[str],
        fingerprint: str,
        *,
        overwrite: bool,
        fits: Collection[str] = (),
    ) -> Iterator[Self]:
        """Hold the folder against other runs. Refuse one that we may not, or cannot, fill."""
        folder = cls(Path(out).expanduser(), fingerprint, fits)
        folder._refuse_if_taken(overwrite)
        with folder._lock():
            # Another run may have finished since.
            folder._refuse_if_taken(overwrite)
            folder.finished_jobs.mkdir(_PRIVATE, exist_ok=True)
            yield folder

    def _refuse_if_taken(self, overwrite: bool) -> None:
        path = self.path
        existing = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not existing.is_dir():
            raise PosteriskError(phrase("{} is a file. Give {out} a folder.", existing))
        held, _ = self._contents()
        if held is None and path.exists():
            others = sorted({entry.name for entry in path.iterdir()} - _SYSTEM_FILES - {_OWN})
            if others:
                cause = f"{path} holds something else, such as {others[0]!r}, and is never replaced"
                raise PosteriskError(phrase("{}. Give {out} a new or empty folder.", cause))
        if held not in (None, self.fingerprint) and not overwrite:
            said = "{} holds a different study. Add {overwrite} to replace it, or change {out}."
            raise PosteriskError(phrase(said, path, overwrite=True))

    def _lock(self) -> AbstractContextManager[object]:
        """Lock the folder. The system releases the lock if the process dies."""
        try:
            (self.path / _OWN).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.path).close()
            return FileLock(self.path / _OWN / "lock", mode=0o600).acquire(blocking=False)
        except Timeout as error:
            said = phrase("Another run is using {}. Wait for it, or change {out}.", self.path)
            raise PosteriskError(said) from error
        except OSError as error:
            said = phrase("Cannot write to {}: {}. Change {out}.", self.path, error.strerror)
            raise PosteriskError(said) from error

    @property
    def finished_jobs(self) -> Path:
        return self.path / _OWN / "jobs"

    def fill(self, files: Mapping[str, bytes], inputs: Collection[Path] = ()) -> None:
        """Replace the files that we wrote before. Others, and this run's inputs, are left alone."""
        protected = {path.resolve() for path in inputs}
        earlier = [n for n in self._contents()[1] if (self.path / n).resolve() not in protected]
        files = {self._free_name(name, earlier): content for name, content in files.items()}
        edited = {n for n in (*files, *earlier) if self._is_edited(n, n in earlier)}
        earlier = [name for name in earlier if name not in edited]
        files = {name: content for name, content in files.items() if name not in edited}
        for name in files:
            if name not in earlier and (self.path / name).exists():
                raise PosteriskError(
                    f"{self.path / name} is an input or a file of your own, and is never "
                    "overwritten. Move it, and run the same command again."
                )
        # All is staged first, so that a full disk leaves the earlier results whole.
        staging = self.path / _OWN / "staging"
        try:
            staging.mkdir(_PRIVATE, exist_ok=True)
            for name, content in files.items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).write_bytes(content)
                if (self.path / name).exists():
                    give_access(staging / name, (self.path / name).stat())
            self._record([*earlier, *files])
            for name in earlier:
                (self.path / name).unlink(missing_ok=True)
            for name in files:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(self.path / name)
            self._record(list(files))
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        # Fits of the same rows stay, so that a changed plan refits only what it must.
        for job in self.finished_jobs.glob("*"):
            if job.name.partition("-")[0] not in self.fits:
                job.unlink(missing_ok=True)
        for name in files:
            if _EDITABLE.fullmatch(Path(name).name):
                write_atomically(self._checksum_file(name), sha256(files[name]).digest())

    @property
    def manuscript(self) -> Path | None:
        """The manuscript that the last run wrote."""
        names = (n for n in self._contents()[1] if n.startswith("manuscript"))
        return next((self.path / name for name in names), None)

    def _free_name(self, name: str, earlier: Collection[str]) -> str:
        """Number a new manuscript, so that it replaces none that the authors have edited."""
        stem, is_draft, _ = name.rpartition(".docx")
        names = (f"{stem}-{number}.docx" if number > 1 else name for number in count(1))
        return next(n for n in names if not self._is_edited(n, n in earlier)) if is_draft else name

    def _checksum_file(self, name: str) -> Path:
        """The file that holds an editable file's checksum from when we wrote it."""
        return self.path / _OWN / f"{name.replace('/', '-')}.sha256"

    def _is_edited(self, name: str, ours: bool) -> bool:
        """Whether the user has changed an editable file, or given it as an input."""
        if not _EDITABLE.fullmatch(Path(name).name) or not (self.path / name).is_file():
            return False
        written = (
            self._checksum_file(name).read_bytes()
            if ours and self._checksum_file(name).exists()
            else None
        )
        return sha256((self.path / name).read_bytes()).digest() != written

    def _contents(self) -> tuple[str | None, list[str]]:
        """The fingerprint of the study that the folder holds, if any, and its files."""
        try:
            record = json.loads((self.path / _OWN / "contents.json").read_bytes())
            inside = self.path.resolve()
            names = [n for n in record["files"] if (inside / n).resolve().is_relative_to(inside)]
            return record["study"], names
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None, []

    def _record(self, names: list[str]) -> None:
        record = {"study": self.fingerprint, "files": sorted(set(names))}
        write_atomically(self.path / _OWN / "contents.json", json.dumps(record, indent=1).encode())
