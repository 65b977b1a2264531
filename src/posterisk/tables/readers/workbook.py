"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.wording import quoted, suggest
from posterisk.tables.cells import spell
from posterisk.tables.layout.finder import TableFinder
from posterisk.tables.layout.header import (
    HEAD_ROWS,
    FileRow,
    filled_rows,
    has_columns,
    header_position,
)
from posterisk.tables.options import ReadOptions
from posterisk.tables.readers.xlsx_markup import SheetMarkup, column_number, read_markup
from posterisk.tables.table import Cells, Table, matching

MAX_SHEET_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d{1,3})?")
_DIMENSION = re.compile(rb'dimension ref="(?:[A-Z]+\d+:)?([A-Z]{1,3})(\d{1,7})"')
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, ParseError, KeyError)


def read_workbook(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    """The sheet in chunks, with its cells as a spreadsheet would export them."""
    markup = SheetMarkup()
    try:
        if zipped := zipfile.is_zipfile(path):
            _check_unpacked_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(book, path.name, options, wanted)
        if zipped:
            with zipfile.ZipFile(path) as archive:
                markup = read_markup(archive, sheet.name)
    except _DAMAGE as error:
        raise PosteriskError(
            f"{path.name} cannot be read as a workbook ({error}). It may be damaged, protected "
            "by a password or in another format; open it and save it again as .xlsx or .csv."
        ) from error
    finder = TableFinder(
        f"{path.name}, sheet {sheet.name!r}", "row", options, wanted, {"sheet": sheet.name}
    )
    native: set[int] = set()
    left = sheet.start[1] if sheet.start else 0
    for table in finder.tables(_rows(sheet, markup, native)):
        columns = (
            _marked_up(replace(cells, native=i in native), markup, left + i)
            for i, cells in enumerate(table.columns)
        )
        yield replace(table, columns=tuple(columns), hidden=markup.hidden)


def sheet_names(path: Path) -> tuple[str, ...]:
    """List a workbook's sheets. A damaged one gives none, and reading it reports the error."""
    with suppress(*_DAMAGE, PosteriskError):
        if zipfile.is_zipfile(path):
            _check_unpacked_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return tuple(book.sheet_names)
    return ()


def _marked_up(cells: Cells, markup: SheetMarkup, column: int) -> Cells:
    cells = replace(cells, uncalculated=frozenset(markup.uncalculated.get(column, ())))
    if column not in markup.percent_columns:
        return cells
    shown = [
        f"{Decimal(text).scaleb(2):f}%" if _NUMBER.fullmatch(text) else text
        for text in cells.data.to_pylist()
    ]
    data = pa.chunked_array([shown], pa.string())
    return replace(cells, data=data, shown_as="percent", stored=cells.data, native=True)


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise PosteriskError(
                f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. "
                "Save the sheet that you need as CSV."
            )
        for part in archive.infolist():
            if part.filename.startswith("xl/worksheets/") and not part.flag_bits & 1:
                with archive.open(part) as sheet:
                    corner = _DIMENSION.search(sheet.read(4096))
                # A sheet is held as a full rectangle, so one far-off cell can fill the memory.
                if corner and column_number(corner[1].decode()) * int(corner[2]) > MAX_SHEET_CELLS:
                    raise PosteriskError(
                        f"{path.name} has a sheet that reaches {(corner[1] + corner[2]).decode()}, "
                        f"beyond the limit of {MAX_SHEET_CELLS:,} cells. Copy the table alone "
                        "to a new workbook, or save it as CSV."
                    )


def _choose_sheet(
    book: CalamineWorkbook, source: str, options: ReadOptions, wanted: Sequence[str]
) -> CalamineSheet:
    """The sheet that is named, or the only one with cells, or the only one with these columns."""
    if options.sheet is not None:
        found = matching(options.sheet, book.sheet_names)
        if not found:
            hint = suggest(options.sheet, book.sheet_names)
            message = "{} has no sheet {!r}, which {sheet} names. {}"
            raise PosteriskError(phrase(message, source, options.sheet, hint))
        return book.get_sheet_by_index(found[0])
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height]
    if not sheets:
        raise PosteriskError(f"{source} is empty: no visible sheet has any cells.")
    fitting = [sheet for sheet in sheets if _fits(sheet, options, wanted)] or sheets
    if len(fitting) > 1:
        message = "{} has several sheets that may hold the patients: {}. Name one with {sheet}."
        raise PosteriskError(phrase(message, source, quoted(sheet.name for sheet in fitting)))
    return fitting[0]


def _fits(sheet: CalamineSheet, options: ReadOptions, wanted: Sequence[str]) -> bool:
    head = list(islice(filled_rows(_rows(sheet, SheetMarkup(), set()), options), HEAD_ROWS))
    position = header_position(head, options, wanted) if head else None
    return position is not None and sheet.width > 1 and has_columns(head, position, wanted)


def _rows(sheet: CalamineSheet, markup: SheetMarkup, native: set[int]) -> Iterator[FileRow]:
    """Yield rows as text, and add the columns that hold fractions to `native`.

    A merged cell is filled downwards.
    """
    if sheet.start is None:
        return
    left = sheet.start[1]
    merged: dict[int, list[int]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in range(top + 1, min(bottom + 1, sheet.start[0] + sheet.height)):
            merged.setdefault(row, []).append(column - left)
    above: list[str] = []
    for row, values in enumerate(sheet.iter_rows()):
        cells = [spell(value) for value in values]
        native.update(i for i, value in enumerate(values) if type(value) is float and value % 1)
        marked = {i: "" for i, lines in markup.uncalculated.items() if row + 1 in lines}
        # A row of nothing but errors is a formula copied down past the last patient.
        marked |= markup.errors.get(row + 1, {}) if any(cells) else {}
        for column, text in marked.items():
            if left <= column < left + len(cells):
                cells[column - left] = text
        for i in merged.get(row, ()):
            if 0 <= i < len(above):
                cells[i] = above[i]
        yield row + 1, cells
        above = cells
