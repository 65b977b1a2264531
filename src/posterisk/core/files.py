"""Writing files whole or not at all, and for no more readers than before."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

# Where /dev/stdout and its like stand for a file that another program holds open.
_OPEN_FILES = (Path("/dev"), Path("/dev/fd"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private scratch path that takes the place of `path` only if the block finishes.

    A link's target is what is replaced. A pipe or a device cannot be, so it is yielded itself.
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
        # The folder's own fault, if it has one, is already on its way to the user.
        with suppress(OSError):
            scratch.unlink()


def give_access(path: Path, like: os.stat_result) -> None:
    """Give a file another's group and mode. A different group inherits no rights."""
    mode = stat.S_IMODE(like.st_mode)
    if path.stat().st_gid != like.st_gid:
        try:
            os.chown(path, -1, like.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG
    _set_mode(path, mode)


def _set_mode(path: Path, mode: int) -> None:
    # Memory sticks and some network drives have no modes.
    with suppress(OSError):
        path.chmod(mode)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)
