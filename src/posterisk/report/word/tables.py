"""A table as Word's markup. python-docx takes seconds to fill a long one cell by cell."""

from collections.abc import Iterator, Sequence

import numpy as np
from docx.oxml.ns import nsdecls

from posterisk.core.wording import when
from posterisk.report.document import Cell, ReportTable
from posterisk.report.word.runs import run
from posterisk.report.word.styles import TABLE_SIZE, TEXT_WIDTH, WIDE_TABLE_SIZE

_TWIPS = round(1440 * TEXT_WIDTH)
_LETTERS = 72 * TEXT_WIDTH / (0.5 * TABLE_SIZE)  # across the page
_PADDING, _LONGEST_WORD, _LONGEST_LINE = 2, 18, 60  # letters
_ON_ONE_PAGE = 24  # rows


def table_markup(table: ReportTable) -> str:
    first = int(table.grouped)
    columns = range(first, len(table.columns))
    # An interval goes to the next line whole, unless even small type leaves it no room.
    for whole in (True, False):
        least, most = np.transpose([_needs(table, column, whole) for column in columns])
        if least.sum() <= _LETTERS * TABLE_SIZE / WIDE_TABLE_SIZE:
            break
    style = "WideTableText" if least.sum() > _LETTERS else "TableText"
    share = np.clip((_LETTERS - least.sum()) / max(1, (most - least).sum()), 0, 1)
    widths = least + share * (most - least)
    grid = "".join(f'<w:gridCol w:w="{each:.0f}"/>' for each in _TWIPS * widths / widths.sum())
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblStyle w:val="JournalTable"/>'
        f'<w:tblW w:w="{_TWIPS}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
        f'<w:tblLook w:val="0020" w:firstRow="1"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
        f"{''.join(_rows(table, columns, style, whole))}</w:tbl>"
    )


def _needs(table: ReportTable, column: int, whole: bool) -> tuple[int, int]:
    """In letters: the width at which no word or interval breaks, and that at which no line does."""
    cells, heading = [row[column] for row in table.cells], table.columns[column]
    words = heading.split()
    for cell in cells:
        words += [cell.text, f"({cell.aside})"] if cell.numeric and whole else cell.printed.split()
    lines = [*heading.split("\n"), *(cell.printed for cell in cells)]
    least = min(max(map(len, words), default=0), _LONGEST_WORD)
    return least + _PADDING, max(least, min(max(map(len, lines)), _LONGEST_LINE)) + _PADDING


def _rows(table: ReportTable, columns: Sequence[int], style: str, whole: bool) -> Iterator[str]:
    centred, short = [table.is_numeric(at) for at in columns], len(table.rows) <= _ON_ONE_PAGE

    def cell(runs: str, *, keep: bool, place: str = "", span: int = 1) -> str:
        across = when(span > 1, f'<w:tcPr><w:gridSpan w:val="{span}"/></w:tcPr>')
        look = f'<w:pStyle w:val="{style}"/>{when(keep, "<w:keepNext/>")}{place}'
        return f"<w:tc>{across}<w:p><w:pPr>{look}</w:pPr>{runs}</w:p></w:tc>"

    def row(cells: Sequence[str], *, repeated: bool = False) -> str:
        rules = f"<w:cantSplit/>{when(repeated, '<w:tblHeader/>')}"
        return f"<w:tr><w:trPr>{rules}</w:trPr>{''.join(cells)}</w:tr>"

    places = [when(each, '<w:jc w:val="center"/>') for each in centred]
    headings = zip(
        (table.columns[at].replace(" (n = ", "\n(n = ") for at in columns), places, strict=True
    )
    yield row([cell(run(h, "strong"), keep=True, place=p) for h, p in headings], repeated=True)
    group = None
    for cells in table.cells:
        if table.grouped and group != (group := cells[0].text):
            yield row([cell(run(cells[0].text, "strong"), keep=True, span=len(columns))])
        yield row(
            [
                cell(
                    _content(cells[at], table, whole),
                    keep=short,
                    place='<w:ind w:left="170"/>' if cells[at].indented else place,
                )
                for at, place in zip(columns, places, strict=True)
            ]
        )


def _content(cell: Cell, table: ReportTable, whole: bool) -> str:
    aside = cell.aside.replace(" ", "\u00a0") if cell.numeric and whole else cell.aside
    text = cell.text + when(aside, f" ({aside})")
    marked = run(text, "prompt" if cell.tone == "doubt" and table.name == "checklist" else "plain")
    return marked + run(table.footnotes.get(cell.note or "", ""), "raised")
