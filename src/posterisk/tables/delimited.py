"""Delimited text: .csv, .tsv and .txt."""

import csv
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
import clevercsv

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.tables.layout import HEAD_ROWS, FileRow, TableFinder
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import LONGEST_CELL, Table

BLOCK_BYTES = 1 << 22
LONGEST_LINE = 2_000_000
# The detector's time grows with the square of a cell's length.
SAMPLE_CHARACTERS = 5_000


def read_delimited(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    """The file in chunks, by the encoding and separator that are given or else detected."""
    encoding = options.encoding or _encoding(path)
    message = "{} cannot be read as {!r} text. Name another with {encoding}, such as cp1252."
    unreadable = PosteriskError(phrase(message, path.name, encoding))
    try:
        file = path.open(encoding=encoding, newline="")
    except LookupError as error:
        raise unreadable from error
    try:
        with file:
            separator = options.separator or _separator(file, path.name)
            file.seek(0)
            decided = {"encoding": encoding, "separator": separator}
            finder = TableFinder(path.name, "line", options, wanted, decided)
            yield from finder.tables(_rows(file, path.name, separator))
    except UnicodeError as error:
        raise unreadable from error


def _encoding(path: Path) -> str:
    # ASCII says nothing about the encoding, and the first accent may come late in a long file.
    with path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK_BYTES), b"")
        raw = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    known = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    encoding = chardet.detect(raw, max_bytes=BLOCK_BYTES, include_encodings=known)["encoding"]
    if encoding is None:
        message = (
            "{} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with {encoding} "
            "or, if it is in another format, give it that format's extension."
        )
        raise PosteriskError(phrase(message, path.name))
    return encoding.lower()


def _separator(file: IO[str], source: str) -> str | None:
    """None for a single column."""
    sample = "".join(islice(_lines(file, source), HEAD_ROWS))[:SAMPLE_CHARACTERS]
    dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|")
    if dialect is None:
        message = "{} has no clear separator between its cells. Name it with {separator}."
        raise PosteriskError(phrase(message, source))
    return dialect.delimiter or None


def _lines(file: IO[str], source: str) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), start=1):
        if len(line) == LONGEST_LINE:
            raise PosteriskError(
                f"{source}, line {number}: longer than the limit of {LONGEST_LINE:,} characters. "
                "Check that the file is a table with one row on each line."
            )
        yield line.removeprefix("\ufeff").replace("\0", "")


def _rows(file: IO[str], source: str, separator: str | None) -> Iterator[FileRow]:
    # Strict, since a lenient reader lets an unclosed quote swallow the rows after it.
    lines = _lines(file, source)
    reader = csv.reader(lines, delimiter=separator or "\0", strict=True, skipinitialspace=True)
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
