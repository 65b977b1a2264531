"""Atomic file writes, which never widen a file's mode.

Windows will not replace, move or remove a file that is open, and a virus scanner or a search index
may open any for a moment. So each of these waits a little before it gives up.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import TypeVar

Result = TypeVar("Result")

# Paths such as /dev/stdout stand for a file that another program holds open.
_OPEN_FILES = (Path("/dev"), Path("/dev/fd"))
PATIENCE, _PAUSE_SECONDS = 3.0, 0.02


def retried(action: Callable[[], Result], seconds: float = PATIENCE) -> Result:
    """Repeat an action while it is refused. A refusal that outlasts these seconds is raised."""
    for _ in range(round(seconds / _PAUSE_SECONDS)):
        try:
            return action()
        except PermissionError:
            time.sleep(_PAUSE_SECONDS)
    return action()


@contextmanager
def replacing(path: Path, seconds: float = PATIENCE) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block finishes without an error.

    If `path` is a link, its target is replaced. A pipe or a device cannot be replaced, so it is
    yielded itself and written directly.
    """
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and (not path.is_file() or path.parent in _OPEN_FILES):
        yield path
        return
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{token_hex(8)}.partial")
    try:
        replaced = target.stat() if target.exists() else None
        scratch.touch(0o600 if replaced else 0o666)
        wanted = replaced or scratch.stat()
        _set_mode(scratch, 0o600)
        yield scratch
        give_access(scratch, wanted)
        retried(partial(scratch.replace, target), seconds)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        # If the folder cannot be written to, that error has been raised already.
        with suppress(OSError):
            remove(scratch)


@contextmanager
def moving(moves: Iterable[tuple[Path, Path]]) -> Iterator[None]:
    """Move each file to a free path. If a move or the block fails, move them all back."""
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(_move_back, source, target)  # first, since Ctrl-C may come at any point
            retried(partial(source.replace, target))
        yield
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not os.path.lexists(source):
        retried(partial(target.replace, source))


def is_held_open(path: Path) -> bool:
    """Whether another program keeps a file from being moved, as Excel and Word do on Windows."""
    try:
        retried(partial(path.replace, path), PATIENCE / 3)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def remove(path: Path) -> None:
    """Remove a file if it is there, even a read-only one, which Windows would otherwise keep."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if path.is_file() and not os.access(path, os.W_OK):
            _set_mode(path, 0o600)
        retried(partial(path.unlink, missing_ok=True))


def give_access(path: Path, like: os.stat_result) -> None:
    """Copy a file's group and mode. If the group cannot be set, its rights are removed."""
    mode = stat.S_IMODE(like.st_mode)
    if path.stat().st_gid != like.st_gid:
        try:
            os.chown(path, -1, like.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG
    _set_mode(path, mode)


def _set_mode(path: Path, mode: int) -> None:
    # Memory sticks and some network drives do not support file modes.
    with suppress(OSError):
        path.chmod(mode)


def write_atomically(path: Path, data: bytes, seconds: float = PATIENCE) -> None:
    with replacing(path, seconds) as scratch:
        scratch.write_bytes(data)
