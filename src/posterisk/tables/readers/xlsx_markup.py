"""Read what an .xlsx sheet stores beside its values: errors, formulas, styles and hidden rows."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import final
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

_BUILT_IN_PERCENT = {"9", "10"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


@final
@dataclass(frozen=True)
class SheetMarkup:
    """Rows count from 1, and columns from 0."""

    hidden: set[int] = field(default_factory=set)
    errors: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))  # by row
    # By column: the rows whose formula has no saved result.
    uncalculated: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    # Columns with most numbers in a percent style.
    percent_columns: set[int] = field(default_factory=set)


@cache
def column_number(letters: str) -> int:
    """Convert a spreadsheet's column letters to a number.
    >>> column_number("A"), column_number("AB")
    (1, 28)
    """
    return reduce(lambda n, letter: 26 * n + ord(letter) - 64, letters, 0)


def read_markup(archive: ZipFile, sheet: str) -> SheetMarkup:
    """Read one sheet's markup in a single pass. It is empty for formats other than .xlsx."""
    book = _parsed(archive, "xl/workbook.xml")
    if not len(book):
        return SheetMarkup()
    markup, percent_styles = SheetMarkup(), _percent_styles(archive)
    balance: Counter[int] = Counter()
    zeros, calculated = [], False
    for line, row in _rows(archive, _part_of(archive, book, sheet)):
        if _is_set(row, "hidden"):
            markup.hidden.add(line)
        column, namespace = -1, row.tag.removesuffix("row")
        value_tag, formula_tag = namespace + "v", namespace + "f"
        for cell in row:
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_number(letters) - 1 if letters else column + 1
            kind, value = cell.get("t", "n"), cell.findtext(value_tag)
            if kind == "e" and value:
                markup.errors[line][column] = value
            elif kind == "n" and value:
                balance[column] += 1 if cell.get("s") in percent_styles else -1
            if cell.find(formula_tag) is None:
                continue
            if value == "0":
                zeros.append((column, line))
            elif value or (kind == "str" and value is not None):
                calculated = True
            else:
                markup.uncalculated[column].add(line)
    # Some programs save every result as 0, and ask the spreadsheet to work them out on opening.
    if not calculated and any(_is_set(e, "fullCalcOnLoad") for e in book.iterfind("{*}calcPr")):
        for column, line in zeros:
            markup.uncalculated[column].add(line)
    markup.percent_columns.update(column for column, lead in balance.items() if lead > 0)
    return markup


def _members(archive: ZipFile) -> dict[str, str]:
    """Index the archive's members by part name, in which letter case does not matter."""
    return {name.lower().replace("\\", "/"): name for name in archive.namelist()}


def _parsed(archive: ZipFile, part: str) -> Element:
    member = _members(archive).get(part)
    return fromstring(archive.read(member)) if member else Element("absent")


def _is_set(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("1", "true")


def _part_of(archive: ZipFile, book: Element, sheet: str) -> str:
    links = _parsed(archive, "xl/_rels/workbook.xml.rels")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = {entry.get("name"): entry for entry in book.iterfind("{*}sheets/{*}sheet")}
    by_name = {name.rpartition("}")[2]: value for name, value in entries[sheet].items()}
    return posixpath.normpath(posixpath.join("/xl", targets[by_name["id"]])).lstrip("/")


def _rows(archive: ZipFile, part: str) -> Iterator[tuple[int, Element]]:
    line = 0
    with archive.open(_members(archive)[part.lower()]) as file:
        for _, element in iterparse(file):
            if element.tag.endswith("}row") and "spreadsheetDrawing" not in element.tag:
                line = int(element.get("r", line + 1))
                yield line, element
                element.clear()


def _percent_styles(archive: ZipFile) -> set[str]:
    styles = _parsed(archive, "xl/styles.xml")
    formats = _BUILT_IN_PERCENT | {
        each.get("numFmtId")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", each.get("formatCode", ""))
    }
    used = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(i) for i, style in used if style.get("numFmtId") in formats}
