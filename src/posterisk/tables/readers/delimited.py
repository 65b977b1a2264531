"""Delimited text, plain or compressed."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.tables.layout.finder import TableFinder
from posterisk.tables.layout.header import HEAD_ROWS, FileRow
from posterisk.tables.options import ReadOptions
from posterisk.tables.table import MAX_CELL_LENGTH, Table

BLOCK_BYTES = 1 << 22
MAX_LINE_LENGTH = 2_000_000
# The detector's time grows with the square of a cell's length.
SAMPLE_CHARACTERS = 5_000

_OPENERS: dict[str, Callable[..., IO[Any]]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}
_UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
_WESTERN = "cp1252"
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030"]
# Western text has an accent here and there, and other scripts have whole words outside ASCII.
_FOREIGN_WORD = re.compile(rb"[\xb0-\xff]{3}")


def read_delimited(
    path: Path,
    file_format: str,
    options: ReadOptions,
    wanted: Sequence[str],
    words: Collection[str],
) -> Iterator[Table]:
    """Read the file in chunks, detecting the encoding and separator unless they are given."""
    opened = partial(_OPENERS.get(file_format, open), path)
    try:
        with opened("rb") as raw:
            encoding = options.encoding or _encoding(raw, path.name, {*wanted, *words})
        message = "{} cannot be read as {!r} text. Name another with {encoding}, such as cp1252."
        unreadable = PosteriskError(phrase(message, path.name, encoding))
        try:
            "".encode(encoding)
        except LookupError as error:
            raise unreadable from error
        with opened("rt", encoding=encoding, newline="") as file:
            separator = options.separator or _separator(file, path.name)
            file.seek(0)
            decided = {"encoding": encoding, "separator": separator}
            finder = TableFinder(path.name, "line", options, wanted, decided)
            yield from finder.tables(_rows(file, path.name, separator))
    except UnicodeError as error:
        raise unreadable from error
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise PosteriskError(f"{path.name} is damaged ({error}). Compress it again.") from error


def _encoding(file: IO[bytes], source: str, words: Collection[str]) -> str:
    # ASCII says nothing about the encoding, and the first accent may come late in a long file.
    blocks = iter(partial(file.read, BLOCK_BYTES), b"")
    raw = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    # The detector mistakes text for binary if it starts like a file signature, as "BMI" does.
    raw = b"\n\n" + raw if raw[:2].isalnum() else raw
    known = _UNICODE + _code_pages(raw, words)
    encoding = chardet.detect(raw, max_bytes=BLOCK_BYTES, include_encodings=known)["encoding"]
    if encoding is None:
        message = (
            "{} is not text in an encoding that can be recognised. Name its encoding with "
            "{encoding} or, if it is in another format, save the table as CSV."
        )
        raise PosteriskError(phrase(message, source))
    return encoding.lower()


def _code_pages(raw: bytes, words: Collection[str]) -> list[str]:
    """The code pages to try. If an expected word is found in one, only that one is tried."""
    non_ascii = [word for word in words if not word.isascii()]
    for page in (_WESTERN, *_OTHER_SCRIPTS):
        writable = (w for w in non_ascii if w.encode(page, "ignore").decode(page) == w)
        if any(word.encode(page) in raw for word in writable):
            return [page]
    return [_WESTERN, *_OTHER_SCRIPTS] if _FOREIGN_WORD.search(raw) else [_WESTERN]


def _separator(file: IO[str], source: str) -> str | None:
    """Detect the separator. Return None for a file with a single column."""
    lines = (line for line in _lines(file, source) if not re.match(r"#\D", line))
    sample = "".join(islice(lines, HEAD_ROWS))[:SAMPLE_CHARACTERS]
    # R puts a space between quoted names. In other files a space is part of a cell.
    known = ",;\t| " if re.match(r'"[^"\n]*" "', sample) else ",;\t|"
    dialect = clevercsv.Detector().detect(sample, delimiters=known)
    if dialect is None:
        message = "{} has no clear separator between its cells. Name it with {separator}."
        raise PosteriskError(phrase(message, source))
    return dialect.delimiter or None


def _lines(file: IO[str], source: str) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), start=1):
        if len(line) == MAX_LINE_LENGTH:
            raise PosteriskError(
                f"{source}, line {number}: longer than the limit of {MAX_LINE_LENGTH:,} "
                "characters. Check that the file is a table with one row on each line."
            )
        yield line.removeprefix("\ufeff").replace("\0", "")


def _rows(file: IO[str], source: str, separator: str | None) -> Iterator[FileRow]:
    # Strict, since a lenient reader lets an unclosed quote swallow the rows after it.
    lines = _lines(file, source)
    reader = csv.reader(lines, delimiter=separator or "\0", strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if len("".join(cells)) > MAX_CELL_LENGTH and max(map(len, cells)) > MAX_CELL_LENGTH:
                raise csv.Error("field limit")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = (
            f"a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters, or a quote is "
            "never closed. Shorten the cell or close the quote."
            if "field limit" in str(error)
            else "a quote is not closed where its cell ends. Close it, and double any quote "
            "inside the cell."
        )
        raise PosteriskError(f"{source}, line {line}: {cause}") from error
