"""What a report is made of, before it becomes a page and files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, final

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@final
@dataclass(frozen=True)
class Cell:
    """`text` is for reading. `values` go unrounded to the CSV file, by the column name's suffix."""

    text: str
    values: Mapping[str, object] = field(default_factory=dict)
    _: KW_ONLY
    aside: str = ""  # in lighter type: an interval, a share or a key
    note: str | None = None  # a footnote, such as why there is no value
    numeric: bool = False
    indented: bool = False
    code: bool = False
    colour: str | None = None
    tone: str | None = None  # "good", "doubt", "bad" or "none"
    links: tuple[str, ...] = ()  # names of parts or sections


Row = Mapping[str, Cell | str]


@final
@dataclass(frozen=True)
class ReportTable:
    """Shown on the page, and written as tables/NAME.csv."""

    name: str
    title: str
    caption: str
    rows: Sequence[Row]
    _: KW_ONLY
    folded: bool = False
    grouped: bool = False  # the first column becomes a heading over its run of rows

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @cached_property
    def cells(self) -> list[list[Cell]]:
        filled = ([row.get(column, "") for column in self.columns] for row in self.rows)
        return [[Cell(each) if isinstance(each, str) else each for each in row] for row in filled]


@final
@dataclass(frozen=True)
class Listing:
    """Numbers too many for the page, such as a curve's points. Written as tables/NAME.csv."""

    name: str
    title: str
    rows: Sequence[Mapping[str, object]]


@final
@dataclass(frozen=True)
class Chart:
    """Shown on the page, and written as figures/NAME.svg and .png."""

    name: str
    title: str
    caption: str
    draw: Callable[[], "Figure"]
    _: KW_ONLY
    folded: bool = False


@final
@dataclass(frozen=True)
class Quotation:
    """Text for the reader to copy."""

    text: str


Part = str | Quotation | ReportTable | Listing | Chart  # text is a paragraph


@final
@dataclass(frozen=True)
class Section:
    name: str
    title: str
    parts: tuple[Part, ...]


def references(sections: Sequence[Section]) -> dict[str, str]:
    """What a link to each section, table and figure reads."""
    names = {section.name: section.title for section in sections}
    tables, figures = count(1), count(1)
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, ReportTable):
            names[part.name] = f"Table {next(tables)}"
        elif isinstance(part, Chart):
            names[part.name] = f"Figure {next(figures)}"
    return names
