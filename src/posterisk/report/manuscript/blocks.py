"""What a manuscript is made of. Its tables and figures are of the report's own kinds."""

from dataclasses import dataclass
from typing import final

from posterisk.report.document import Chart, ReportTable


@final
@dataclass(frozen=True)
class Prompt:
    """What only the authors can write. It is highlighted, and keeps its TRIPOD+AI item open."""

    text: str
    item: str | None = None


@final
@dataclass(frozen=True)
class Reported:
    """The place of a TRIPOD+AI item that needs no more, with the authors' own words if any."""

    item: str
    text: str = ""


@final
@dataclass(frozen=True)
class Cite:
    source: str  # its key among the references


@final
@dataclass(frozen=True)
class See:
    """A bracket that points to whichever of these tables and figures the manuscript has."""

    names: tuple[str, ...]
    sentence: str = ""  # to go before it, and only if there is any of them
    in_bracket: bool = False  # it goes at the end of one that is open already


@final
@dataclass(frozen=True)
class Lead:
    """Bold words that open a paragraph."""

    text: str


Piece = str | Prompt | Reported | Cite | See | Lead
Sentence = Piece | tuple[Piece, ...]


@final
@dataclass(frozen=True)
class Paragraph:
    pieces: tuple[Piece, ...]
    style: str = "BodyText"


@final
@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    new_page: bool = False


Block = Heading | Paragraph | ReportTable | Chart


def paragraph(*sentences: Sentence, style: str = "BodyText") -> Paragraph:
    """With a space between sentences. One that is empty takes no room."""
    pieces: list[Piece] = []
    for sentence in filter(None, sentences):
        own = sentence if isinstance(sentence, tuple) else (sentence,)
        if any(map(is_visible, pieces)) and any(map(is_visible, own)):
            pieces.append(" ")
        pieces += own
    return Paragraph(tuple(pieces), style)


def is_visible(piece: Piece) -> bool:
    return bool(piece.text if isinstance(piece, Reported) else piece)


def pointing(sentence: str, *names: str) -> Sentence:
    """The sentence, with its tables and figures named before its full stop."""
    if sentence.endswith(")."):
        return sentence.removesuffix(")."), See(names, in_bracket=True), ")."
    return sentence and (sentence.removesuffix("."), See(names), ".")
