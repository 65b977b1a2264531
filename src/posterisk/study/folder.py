"""An output folder: locked before any work, and filled only when everything is ready."""

import errno
import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self, final

from filelock import FileLock, Timeout

from posterisk.core.errors import PosteriskError
from posterisk.core.files import (
    give_access,
    is_held_open,
    moving,
    remove,
    retried,
    write_atomically,
)
from posterisk.core.phrases import phrase
from posterisk.core.wording import listed

# Our bookkeeping: which study the folder holds, the files it wrote, and its fits.
_OWN = ".posterisk"
DICTIONARY = "dictionary.csv"
# The user is meant to edit these files, and an edited one is never replaced.
_EDITABLE = re.compile(r"dictionary\.csv|manuscript(-\d+)?\.docx")
# Left by file browsers in any folder that they open.
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
# Some fits hold patients' risks, so all are for their owner alone.
_PRIVATE = 0o700
# The most characters that we add to the folder's path. Windows allows a path 259 by default.
LONGEST_ADDITION = 80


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
        out: str | os.PathLike[str],
        fingerprint: str,
        *,
        overwrite: bool,
        fits: Collection[str] = (),
    ) -> Iterator[Self]:
        """Hold the folder against other runs. Refuse one that we may not, or cannot, fill."""
        folder = cls(Path(out).expanduser(), fingerprint, fits)
        folder._refuse_if_taken(overwrite)
        folder._refuse_if_too_long()
        with folder._lock():
            # Another run may have finished since.
            folder._refuse_if_taken(overwrite)
            folder._refuse_if_open()
            folder.finished_jobs.mkdir(_PRIVATE, exist_ok=True)
            folder.notes.mkdir(_PRIVATE, exist_ok=True)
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

    def _refuse_if_too_long(self) -> None:
        """Try the longest path that we may need, since the limit depends on the machine."""
        longest = self.path / f"/{_OWN}/".ljust(LONGEST_ADDITION, "x").lstrip("/")
        try:
            longest.parent.mkdir(parents=True, exist_ok=True)
            longest.touch()
            remove(longest)
        except OSError as error:
            # Windows says of a path that is too long that it does not exist.
            length = len(str(self.path.absolute()))
            if error.errno == errno.ENAMETOOLONG or (
                error.errno == errno.ENOENT and length + LONGEST_ADDITION > 259
            ):
                said = (
                    "The path of {} has {} characters, and its files need {} more, which is too "
                    "long for this computer. Give {out} a folder with a shorter path."
                )
                raise PosteriskError(phrase(said, self.path, length, LONGEST_ADDITION)) from error

    def _refuse_if_open(self) -> None:
        """Refuse if another program holds a file that we would replace."""
        names = []
        for name in self.written:
            with suppress(PermissionError):  # Word may not even let it be read
                if self._is_edited(name, ours=True):
                    continue
            if is_held_open(self.path / name):
                names.append(name)
        if names:
            verb, them = ("is", "it") if len(names) == 1 else ("are", "them")
            raise PosteriskError(
                f"{listed(names)} in {self.path} {verb} open in another program, or protected. "
                f"Close {them}, and run the study again. The earlier results are unchanged."
            )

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

    @property
    def notes(self) -> Path:
        """What spares a rerun some work other than fitting."""
        return self.path / _OWN / "notes"

    def fill(self, files: Mapping[str, bytes], inputs: Collection[Path] = ()) -> None:
        """Replace all the files that we wrote before, or none.

        Other files, and this run's inputs, are left alone.
        """
        self._refuse_if_open()
        protected = {path.resolve() for path in inputs}
        earlier = [n for n in self.written if (self.path / n).resolve() not in protected]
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
        self._replace(earlier, files)
        # Fits of the same rows stay, so that a changed plan refits only what it must.
        for job in self.finished_jobs.glob("*"):
            if job.name.partition("-")[0] not in self.fits:
                with suppress(PermissionError):  # the next run tries again
                    remove(job)
        for name in files:
            if _EDITABLE.fullmatch(Path(name).name):
                write_atomically(self._checksum_file(name), sha256(files[name]).digest())

    def _replace(self, earlier: list[str], files: Mapping[str, bytes]) -> None:
        """Stage the new files and set the earlier ones aside, so that any failure can be undone."""
        new, old = self.path / _OWN / "new", self.path / _OWN / "old"
        moves = [(self.path / n, old / n) for n in earlier if os.path.lexists(self.path / n)]
        moves += [(new / name, self.path / name) for name in files]
        held, recorded = self._contents()
        try:
            _make_staging(new)
            for name, content in files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).write_bytes(content)
                if (self.path / name).exists():
                    give_access(new / name, (self.path / name).stat())
            _make_staging(old)
            # If the process is killed, the next run must know every file here for one of ours.
            self._record(self.fingerprint, [*earlier, *files])
            with moving(moves):
                self._record(self.fingerprint, list(files))
        except BaseException as error:
            if not any(path.is_file() for path in old.rglob("*")):  # all was moved back
                with suppress(OSError):
                    self._record(held or self.fingerprint, recorded)
                if isinstance(error, PermissionError):
                    self._refuse_if_open()
            raise
        finally:
            _discard(new)
        _discard(old)

    @property
    def written(self) -> list[str]:
        """The files that the last run wrote, relative to the folder."""
        return self._contents()[1]

    @property
    def manuscript(self) -> Path | None:
        """The manuscript that the last run wrote."""
        names = (n for n in self.written if n.startswith("manuscript"))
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
            record = json.loads(retried((self.path / _OWN / "contents.json").read_bytes))
            inside = self.path.resolve()
            names = [n for n in record["files"] if (inside / n).resolve().is_relative_to(inside)]
            return record["study"], names
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None, []

    def _record(self, study: str, names: list[str]) -> None:
        record = {"study": study, "files": sorted(set(names))}
        write_atomically(self.path / _OWN / "contents.json", json.dumps(record, indent=1).encode())


def _make_staging(folder: Path) -> None:
    _discard(folder)
    # On Windows `mkdir(0o700)` sets an access list, which the results would keep when moved out, so
    # that no colleague could open them. `chmod` leaves them the list of the output folder.
    folder.mkdir(exist_ok=True)
    with suppress(OSError):  # not every drive has modes
        folder.chmod(_PRIVATE)


def _discard(folder: Path) -> None:
    for path in list(folder.rglob("*")):
        if not path.is_dir():
            with suppress(OSError):
                remove(path)
    shutil.rmtree(folder, ignore_errors=True)
