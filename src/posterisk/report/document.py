"""What a report is made of, before it becomes a page and files."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from string import ascii_lowercase
from typing import TYPE_CHECKING, TypeVar, final

if TYPE_CHECKING:
    from matplotlib.figure import Figure

APPENDIX = "A"


@final
@dataclass(frozen=True)
class Cell:
    """A table cell. `text` is displayed, and `values` go unrounded to the CSV file.

    Each key of `values` is a suffix to the column's name.
    """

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

    @property
    def printed(self) -> str:
        return f"{self.text} ({self.aside})" if self.aside else self.text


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
    folded: bool = False  # moved to the appendix
    grouped: bool = False  # the first column becomes a heading over its run of rows

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @cached_property
    def cells(self) -> list[list[Cell]]:
        filled = ([row.get(column, "") for column in self.columns] for row in self.rows)
        return [[Cell(each) if isinstance(each, str) else each for each in row] for row in filled]

    @cached_property
    def footnotes(self) -> dict[str, str]:
        """Each distinct note's mark."""
        notes = dict.fromkeys(cell.note for row in self.cells for cell in row if cell.note)
        count = len(ascii_lowercase)
        return {note: ascii_lowercase[n % count] * (1 + n // count) for n, note in enumerate(notes)}

    def is_numeric(self, column: int) -> bool:
        return any(row[column].numeric for row in self.cells)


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
    series: str = ""  # the letter before the numbers of its tables and figures
    continues: str = ""  # the title of the section whose folded parts it holds

    @property
    def topic(self) -> str:
        return self.continues or self.title

    @property
    def in_appendix(self) -> bool:
        return self.series == APPENDIX


def references(sections: Sequence[Section]) -> dict[str, str]:
    """Map the name of each section, table and figure to the text of a link to it."""
    names = {section.name: section.title for section in sections}
    seen: Counter[str] = Counter()
    for section in sections:
        for part in section.parts:
            if isinstance(part, ReportTable | Chart):
                kind = f"{'Figure' if isinstance(part, Chart) else 'Table'} {section.series}"
                seen[kind] += 1
                names[part.name] = f"{kind}{seen[kind]}"
    return names


Panel = TypeVar("Panel")
_ROWS_ON_A_PAGE = 4


def paged(
    name: str,
    title: str,
    caption: str,
    draw: Callable[[Sequence[Panel], int], "Figure"],
    panels: Sequence[Panel],
    *,
    columns: int,
    folded: bool = False,
) -> Iterator[Chart]:
    """Split panels over as many figures as needed. `draw` takes some panels and a column count."""
    most = columns * _ROWS_ON_A_PAGE
    for page, start in enumerate(range(0, len(panels), most), start=1):
        drawing = partial(draw, panels[start : start + most], columns)
        if page == 1:
            yield Chart(name, title, caption, drawing, folded=folded)
        else:
            yield Chart(f"{name}-{page}", f"{title}, part {page}", caption, drawing, folded=True)


def exhibits_of(sections: Sequence[Section]) -> dict[str, ReportTable | Chart]:
    """The sections' tables and figures, by name."""
    parts = (part for section in sections for part in section.parts)
    return {part.name: part for part in parts if isinstance(part, ReportTable | Chart)}


def has_content(part: Part) -> bool:
    return bool(part.rows if isinstance(part, ReportTable | Listing) else part)
