"""Commands that turn a saved model into one file."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from posterisk.cohort.loading.patients import read_patients
from posterisk.core.errors import PosteriskError
from posterisk.core.files import replacing, write_atomically
from posterisk.core.findings import Finding
from posterisk.core.options import validated
from posterisk.core.phrases import phrase
from posterisk.scoring.model import load
from posterisk.tables.options import ReadOptions
from posterisk.tables.writing import write_csv

# The last bits of a matrix product depend on the batch's shape, so they are not shown.
_DIGITS = "%.12g"


def score(
    model_file: Path, patients: Path, options: Mapping[str, Any], explain: bool, out: Path | None
) -> tuple[Finding, ...]:
    """Write the scores a part at a time, and return what was noticed of the whole batch."""
    model = load(model_file)
    stream = model.stream(explain)
    parts = read_patients(patients, model.schema, validated(ReadOptions, options))
    if out is not None:
        _refuse_to_replace(out, model_file, patients)
    with _text_output(out) as file:
        for number, part in enumerate(parts):
            write_csv(stream.table(part), file, header=number == 0, float_format=_DIGITS)
    return stream.findings()


def calculator(model_file: Path, out: Path) -> None:
    """Write the model as one web page."""
    from posterisk.service.calculator import render_calculator

    page = render_calculator(load(model_file))
    _refuse_to_replace(out, model_file)
    write_atomically(out, page.encode())


@contextmanager
def _text_output(out: Path | None) -> Iterator[IO[str]]:
    if out is None:
        yield sys.stdout
        return
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield file


def _refuse_to_replace(out: Path, *inputs: Path) -> None:
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise PosteriskError(phrase("{out} would replace the input {}. Choose another name.", out))
