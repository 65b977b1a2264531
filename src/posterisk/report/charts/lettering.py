"""Labels of any length, made to fit the room that they have. Lengths are in inches."""

from bisect import bisect_left
from functools import lru_cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

SIZE = 8.0
LINE = 1.25 * SIZE / 72
# Hinting, kerning and a browser's substitute font each shift a width a little.
_SLACK = 1.05


@lru_cache(maxsize=4096)
def _advance(letter: str) -> float:
    font = FontProperties(family="DejaVu Sans", size=SIZE)
    return text_to_path.get_text_width_height_descent(letter, font, ismath=False)[0] / 72


def width_of(text: str) -> float:
    return _SLACK * max(sum(map(_advance, line)) for line in text.split("\n"))


def _fitting(text: str, room: float) -> int:
    """How many leading letters fit."""
    return bisect_left(range(len(text)), True, key=lambda end: width_of(text[: end + 1]) > room)


def _shortened(text: str, room: float) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    if width_of(text) <= room:
        return text
    half = (room - width_of("…")) / 2
    return f"{text[: _fitting(text, half)]}…{text[len(text) - _fitting(text[::-1], half) :]}"


def fitted(text: str, room: float, lines: int = 1) -> str:
    """Wrapped to at most `lines`, and shortened if that is not enough."""
    # Control characters are not allowed in SVG.
    rest = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    wrapped: list[str] = []
    while len(wrapped) < lines - 1 and width_of(rest) > room:
        end = _fitting(rest, room)
        space = rest.rfind(", ", end // 2, end + 1) + 1 or rest.rfind(" ", end // 3, end + 1)
        end = space if space > 0 else end
        wrapped.append(rest[:end])
        rest = rest[end:].lstrip()
    return "\n".join([*wrapped, _shortened(rest, room)])
