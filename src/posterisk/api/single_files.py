"""The commands that write one file. They replace any file but a model or their own input."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from posterisk.core.errors import PosteriskError
from posterisk.core.files import replacing
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import duration
from posterisk.scoring.graph.threads import all_cores
from posterisk.scoring.matching.reading import batch_for
from posterisk.scoring.model import RiskModel, load
from posterisk.scoring.model_file import MANIFEST
from posterisk.scoring.scores import conclusion_notes
from posterisk.tables.writing import write_csv

# The last bits of a matrix product depend on the batch's shape, so they are not shown.
_DIGITS = "%.12g"


def one_horizon(horizons: Sequence[float], verb: str) -> float | None:
    if len(set(horizons)) > 1:
        raise PosteriskError(phrase("Scores are by one time. {} once for each {horizon}.", verb))
    return horizons[0] if horizons else None


def score(
    model_file: Path,
    patients: Path,
    options: Mapping[str, Any],
    explain: bool,
    out: Path | None,
    horizons: Sequence[float] = (),
) -> tuple[Finding, ...]:
    """Write the scores a part at a time, and return what was noticed of the whole batch."""
    options, horizon = dict(options), one_horizon(horizons, "Score")
    model = load(model_file).at(horizon)
    model = model.with_blanks(options.pop("blanks", None))
    batch = batch_for(model, patients, options, out)
    stream = model.with_unrecorded(batch.unrecorded).stream(explain)
    inputs = (patients, *(options.get(key) for key in ("mapping", "dictionary")))
    files = (Path(each).expanduser() for each in inputs if isinstance(each, str | Path))
    if out is not None and out.is_file() and any(f.exists() and out.samefile(f) for f in files):
        raise PosteriskError(phrase("{out} would replace the input {}. Choose another name.", out))
    with _text_output(out) as file, all_cores():
        for number, part in enumerate(batch.parts):
            write_csv(stream.table(part), file, header=number == 0, float_format=_DIGITS)
    # The stream gives a recorded conclusion. A person is also told when there is none.
    found = stream.findings()
    return (*found, *(note for note in conclusion_notes(model.about) if note not in found))


def calculator(model_file: Path, out: Path) -> tuple[Finding, ...]:
    """Write the model as one web page, and return what its readers will be told or will lack."""
    from posterisk.service.calculator import render_calculator

    page = render_calculator(model := load(model_file))
    with _text_output(out) as file:
        file.write(page)
    return _notes_for_sharing(model, "page")


def export(
    model: RiskModel | str | PathLike[str], out: str | PathLike[str], horizon: float | None = None
) -> tuple[Finding, ...]:
    """Write a model as code that runs without posterisk.

    Parameters
    ----------
    model : RiskModel or path
    out : path
        A file ending in .R gets a function in base R. One ending in .sql gets a query for SQLite
        and PostgreSQL, which needs an additive model.
    horizon : float, optional
        With a time to event, any time up to the model's last horizon; by default its first.

    Returns
    -------
    tuple
        The notes that the command prints, each with a `code` and a `message`.

    Raises
    ------
    PosteriskError
        If the model cannot be written in that language. The message says what to save instead.
    """
    from posterisk.exporting.formats import writer_for

    write = writer_for(path := Path(out).expanduser())
    model = (model if isinstance(model, RiskModel) else load(model)).at(horizon)
    text, findings = write(model, path.name)
    with _text_output(path) as file:
        file.write(text)
    return (*findings, *_notes_for_sharing(model, "file"))


def _notes_for_sharing(model: RiskModel, what: str) -> tuple[Finding, ...]:
    notes = tuple(conclusion_notes(model.about))
    if (frame := model.schema.outcome.follow_up) is None or frame.unit:
        return notes
    by = duration(frame.horizons[0], None)
    said = f'The model has no unit of time, so the {what} can only say "by {by}".'
    repair = phrase("Before sharing it, run the study again with {time_unit}.")
    no_unit = Finding(code="no-time-unit", status=Status.CONCERN, message=said, repair=repair)
    return (no_unit, *notes)


def simulate(seed: int, out: Path, *, visits: bool) -> int:
    """Write a simulated cohort, and return its number of rows."""
    from posterisk.replications.simulator import simulate_teddy
    from posterisk.replications.visit_simulator import simulate_teddy_visits

    with _text_output(out) as file:
        write_csv(table := (simulate_teddy_visits if visits else simulate_teddy)(seed), file)
    return len(table)


@contextmanager
def _text_output(out: Path | None) -> Iterator[IO[str]]:
    """A file whose text reaches `out`, or standard output, only if the block finishes."""
    if out is not None and _is_model_file(out):
        said = "{} is a model file, and is never replaced. Give {out} another name."
        raise PosteriskError(phrase(said, out))
    with ExitStack() as stack:
        file: IO[str] = sys.stdout
        if out is not None:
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
