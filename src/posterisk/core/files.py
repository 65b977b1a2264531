"""Atomic file writes, which never widen a file's permissions."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

# Paths such as /dev/stdout stand for a file that another program holds open.
_OPEN_FILES = (Path("/dev"), Path("/dev/fd"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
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
    scratch = target.with_name(f".{uuid4().hex}.partial")
    try:
        replaced = target.stat() if target.exists() else None
        scratch.touch(0o600 if replaced else 0o666)
        wanted = replaced or scratch.stat()
        _set_mode(scratch, 0o600)
        yield scratch
        give_access(scratch, wanted)
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        # If the folder cannot be written to, that error has been raised already.
        with suppress(OSError):
            scratch.unlink()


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


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)
