"""Writing one file whole or not at all, and never over a model or the command's own input."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile

from posterisk.core.errors import PosteriskError
from posterisk.core.files import replacing
from posterisk.core.phrases import phrase
from posterisk.scoring.model_file import MANIFEST


def check_output(out: Path, inputs: Iterable[object]) -> None:
    """Refuse a path that holds a model, or any of the `inputs` that are files."""
    if _is_model_file(out):
        said = "{} is a model file, and is never replaced. Give {out} another name."
        raise PosteriskError(phrase(said, out))
    files = (Path(each).expanduser() for each in inputs if isinstance(each, str | PathLike))
    if out.is_file() and any(file.exists() and out.samefile(file) for file in files):
        raise PosteriskError(phrase("{out} would replace the input {}. Choose another name.", out))


@contextmanager
def text_output(out: Path | None, inputs: Iterable[object] = ()) -> Iterator[IO[str]]:
    """A file whose text reaches `out`, or standard output, only if the block finishes."""
    with ExitStack() as stack:
        file: IO[str] = sys.stdout
        if out is not None:
            check_output(out, inputs)
            scratch = stack.enter_context(replacing(out))
            # Appending, since /dev/stdout may stand for a file that the shell is adding to.
            file = stack.enter_context(scratch.open("a", encoding="utf-8", newline=""))
            if scratch != out:
                yield file
                return
        # A stream cannot take text back, so the text waits on disk, in a file without a name.
        yield (waiting := stack.enter_context(TemporaryFile("w+", encoding="utf-8", newline="")))
        waiting.seek(0)
        copyfileobj(waiting, file)


def _is_model_file(path: Path) -> bool:
    """By its name, as it may be damaged, or by its contents, as it may have been renamed."""
    if not path.is_file():
        return False
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        if MANIFEST in archive.namelist():
            return True
    return path.resolve().suffix.lower() == ".posterisk"
