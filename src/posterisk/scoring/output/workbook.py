"""Scores as an Excel workbook, with a sheet that explains them. No cell is ever a formula."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import wrap
from typing import Any, final

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from posterisk.core.files import replacing
from posterisk.scoring.output.columns import (
    DECISION,
    GUIDE,
    CellKind,
    ReadableColumn,
    readable_columns,
)
from posterisk.scoring.output.guide import Section, guide
from posterisk.scoring.scores import Scorer, ScoreStream

ROWS_IN_A_SHEET = 2**20 - 1  # Excel's limit, less the headings
_FORMATS: dict[CellKind, str] = {
    "text": "@",
    "remark": "@",
    "count": "0",
    "risk": '[<0.001]"<0.1%";[>0.999]">99.9%";0.0%',
    "share": "0%",
    "points": "+0.0;-0.0;0.0",
}
_NARROWEST, _WIDEST = 13, 60  # characters
_GUIDE_WIDTHS = (30, 95)
_LINE_HEIGHT, _TALLEST = 15, 409  # points
_NEAR = 0.0005  # a risk this near the threshold could be rounded across it
_HEADING = {"bold": True, "text_wrap": True, "valign": "top", "bg_color": "#E4EAF0"}


@contextmanager
def score_workbook(
    out: Path, model: Scorer, stream: ScoreStream
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that adds rows. They wait on disk, so memory does not grow with them.

    They wait beside the workbook, so that a killed run leaves no patient anywhere else.
    """
    with replacing(out) as scratch, TemporaryDirectory(prefix=".", dir=scratch.parent) as waiting:
        book = Workbook(scratch, {"constant_memory": True, "tmpdir": waiting, "use_zip64": True})
        sheets = _ScoreSheets(book, model)
        try:
            yield sheets.add
            _write_guide(book, guide(model, sheets.columns, stream.findings(), sheets.count))
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():  # Windows cannot remove a file that is open
                sheet.row_data_fh.close()


@final
class _ScoreSheets:
    """Rows past a sheet's limit go on in another."""

    def __init__(self, book: Any, model: Scorer) -> None:
        self._book, self._model, self._rows = book, model, 0
        self.columns: Sequence[ReadableColumn] = ()
        self._styles = {kind: book.add_format(_style(kind)) for kind in _FORMATS}

    @property
    def count(self) -> int:
        return -(-self._rows // ROWS_IN_A_SHEET)

    def add(self, scores: pd.DataFrame) -> None:
        self.columns = readable_columns(self._model, scores)
        cells = [column.cells(scores) for column in self.columns]
        styles = [self._styles[column.kind] for column in self.columns]
        for values in zip(*cells, strict=True):
            row = self._rows % ROWS_IN_A_SHEET + 1
            if row == 1:
                self._sheet = self._new_sheet(cells)
            for at, cell in enumerate(values):
                if isinstance(cell, str):
                    _write_text(self._sheet, row, at, cell, styles[at])
                elif cell == cell:
                    self._sheet.write_number(row, at, cell, styles[at])
            self._rows += 1

    def _new_sheet(self, cells: Sequence[Sequence[Any]]) -> Any:
        book, columns = self._book, self.columns
        sheet = book.add_worksheet(f"Scores {self.count + 1}" if self.count else "Scores")
        widths = list(map(_width, columns, cells))
        sheet.set_row(0, _height([each.heading for each in columns], [x - 3 for x in widths]))
        for at, column in enumerate(columns):
            sheet.set_column(at, at, widths[at])
            side = {"align": _style(column.kind)["align"]}
            _write_text(sheet, 0, at, column.heading, book.add_format(_HEADING | side))
        places = {column.name: at for at, column in enumerate(columns)}
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, ROWS_IN_A_SHEET, len(columns) - 1)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.repeat_rows(0)

        def restyle(name: str, test: dict[str, Any], style: dict[str, str]) -> None:
            rule = {"type": "cell", "format": book.add_format(style), **test}
            sheet.conditional_format(1, places[name], ROWS_IN_A_SHEET, places[name], rule)

        if DECISION in places:
            line = self._model.threshold
            near = {"criteria": "between", "minimum": line - _NEAR, "maximum": line + _NEAR}
            restyle("risk", near, {"num_format": "0.000%"})
            restyle(DECISION, {"criteria": "==", "value": '"Uncertain"'}, {"bg_color": "#FFF2CC"})
        return sheet


def _style(kind: CellKind) -> dict[str, Any]:
    side, wraps = "left" if _FORMATS[kind] == "@" else "center", kind == "remark"
    return {"num_format": _FORMATS[kind], "align": side, "valign": "top", "text_wrap": wraps}


def _width(column: ReadableColumn, cells: Sequence[Any]) -> int:
    if column.kind == "remark":
        return _WIDEST
    texts = [*column.words.values(), *(cell for cell in cells if isinstance(cell, str))]
    words = (len(word) + 2 for word in column.heading.split())
    return min(max([_NARROWEST, *map(len, texts), *words]) + 2, _WIDEST)


def _height(texts: Sequence[str], widths: Sequence[int]) -> int:
    """A spreadsheet does not always fit a row to its wrapped text."""
    lines = max(len(wrap(text, width)) for text, width in zip(texts, widths, strict=True))
    return min(_LINE_HEIGHT * max(lines, 1) + 3, _TALLEST)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text:
        # XlsxWriter would take such text for its own markup.
        is_markup = text.startswith("<r>") and text.endswith("</r>")
        sheet.write_string(row, column, f"{text} " if is_markup else text, style)


def _write_guide(book: Any, sections: Sequence[Section]) -> None:
    sheet, row = book.add_worksheet(GUIDE), 0
    title = book.add_format(_HEADING | {"text_wrap": False, "font_size": 13})
    plain = {"text_wrap": True, "valign": "top", "num_format": "@"}
    styles = book.add_format(plain | {"bold": True}), book.add_format(plain)
    for at, width in enumerate(_GUIDE_WIDTHS):
        sheet.set_column(at, at, width)
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    for section in sections:
        sheet.write_string(row, 0, section.title, title)
        sheet.write_blank(row, 1, None, title)
        for texts in section.rows:
            row += 1
            sheet.set_row(row, _height(texts, _GUIDE_WIDTHS))
            for at, text in enumerate(texts):
                _write_text(sheet, row, at, text, styles[at])
        row += 2
