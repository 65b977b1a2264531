"""Delimited text: .csv, .tsv and .txt."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from posterisk.core.errors import PosteriskError
from posterisk.tables.grid import Grid, Row
from posterisk.tables.limits import LONGEST_CELL, LONGEST_LINE
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import Table

BLOCK_BYTES = 1 << 22
SAMPLE_CHARACTERS = 30_000


def read_delimited(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    encoding = options.encoding or _encoding(path)
    unreadable = PosteriskError(
        f"{path.name} cannot be read as {encoding!r} text. "
        "Name its encoding with --encoding, such as utf-8, utf-16 or cp1252."
    )
    try:
        file = path.open(encoding=encoding, newline="")
    except LookupError as error:
        raise unreadable from error
    with file:
        try:
            separator = options.separator or _separator(file)
            file.seek(0)
            decided = {"encoding": encoding, "separator": separator}
            grid = Grid(path.name, "line", options, wanted, decided)
            yield from grid.tables(_rows(file, path.name, separator))
        except UnicodeError as error:
            raise unreadable from error


def _encoding(path: Path) -> str:
    # ASCII says nothing about the encoding, and the first accent may come late in a long file.
    with path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK_BYTES), b"")
        raw = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
    if raw is None:
        return "utf-8"
    import chardet

    known = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    encoding = chardet.detect(raw, max_bytes=len(raw), include_encodings=known)["encoding"]
    if encoding is None:
        raise PosteriskError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with "
            "--encoding or, if it is in another format, give it that format's extension."
        )
    return encoding.lower()


def _separator(file: IO[str]) -> str:
    sample = "".join(file.readline(SAMPLE_CHARACTERS) for _ in range(3))
    sample += "".join(file.read(SAMPLE_CHARACTERS).splitlines(keepends=True)[:100])
    candidates = [separator for separator in ",;\t|" if separator in sample]
    if len(candidates) < 2:  # which spares one patient's score the detector's slow import
        return "".join(candidates) or ","
    import clevercsv

    # Its time grows with the square of a cell's length, and it cannot read a NUL.
    sample = re.sub(r'[^,;\t|"\r\n]{50,}', "text", sample.replace("\0", ""))
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    except clevercsv.Error:  # the strict reader will name the line
        return ","
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def _lines(file: IO[str], source: str) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), start=1):
        if len(line) == LONGEST_LINE:
            raise PosteriskError(
                f"{source}, line {number}: longer than the limit of {LONGEST_LINE:,} characters. "
                "Check that the file is a table with one row on each line."
            )
        yield line.removeprefix("\ufeff")


def _rows(file: IO[str], source: str, separator: str) -> Iterator[Row]:
    # Strict, since a lenient reader lets an unclosed quote swallow the rows after it.
    reader = csv.reader(
        _lines(file, source), delimiter=separator, strict=True, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            if len("".join(cells)) > LONGEST_CELL and max(map(len, cells)) > LONGEST_CELL:
                raise csv.Error("field limit")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = (
            f"a cell is longer than the limit of {LONGEST_CELL:,} characters, or a quote is never "
            "closed. Shorten the cell or close the quote."
            if "field limit" in str(error)
            else "a quote is not closed where its cell ends. Close it, and double any quote "
            "inside the cell."
        )
        raise PosteriskError(f"{source}, line {line}: {cause}") from error
