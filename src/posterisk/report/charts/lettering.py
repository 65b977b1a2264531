"""Labels of any length and script, made to fit their room. Lengths are in inches."""

import unicodedata
from bisect import bisect_left
from functools import lru_cache
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from posterisk.core.wording import listed

SIZE = 8.0
LINE = 1.25 * SIZE / 72
# Hinting, kerning and a browser's substitute font each shift a width a little.
_SLACK = 1.05
_FONT = "DejaVu Sans"
# Matplotlib and macOS each have a stand-in font, with a box for every letter.
_BOXES = "LastResort"


def _is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) in ("W", "F")


@lru_cache(maxsize=4096)
def _advance(letter: str) -> float:
    if _is_wide(letter):
        return SIZE / 72
    font = FontProperties(family=_FONT, size=SIZE)
    return text_to_path.get_text_width_height_descent(letter, font, ismath=False)[0] / 72


def width_of(text: str) -> float:
    """The width of the text's longest line."""
    return _SLACK * max(sum(map(_advance, line)) for line in text.split("\n"))


def _fitting(text: str, room: float) -> int:
    """How many leading letters fit."""
    return bisect_left(range(len(text)), True, key=lambda end: width_of(text[: end + 1]) > room)


def _shortened(text: str, room: float) -> str:
    """Cut out the middle of the text, since long names often differ only at their ends."""
    if width_of(text) <= room:
        return text
    half = (room - width_of("…")) / 2
    return f"{text[: _fitting(text, half)]}…{text[len(text) - _fitting(text[::-1], half) :]}"


def fit_text(text: str, room: float, lines: int = 1) -> str:
    """Wrap the text to at most `lines` lines, and shorten it if that is not enough."""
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


def _lacking(font_file: str, letters: set[str]) -> set[str]:
    font = get_font(font_file)
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


def add_fallback_fonts(figure: Figure) -> set[str]:
    """Add installed fonts for the letters that ours lacks, and return those that none has."""
    labels = figure.findobj(Text)
    letters = {letter for label in labels for letter in label.get_text() if letter.isprintable()}
    missing, families = _lacking(findfont(_FONT), letters), [_FONT]
    for font in sorted(fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name, f.fname)):
        if not missing:
            break
        # Matplotlib's list outlives a font that was removed.
        if _BOXES not in font.name.replace(" ", "") and Path(font.fname).exists():
            left = _lacking(font.fname, missing)
            if left != missing:
                missing, families = left, [*families, font.name]
    for label in labels:
        label.set_fontfamily(families)
    return missing


def font_advice(missing: set[str]) -> str:
    """What to tell the user when no font has these letters."""
    scripts = {
        "CJK" if _is_wide(letter) else unicodedata.name(letter, "CJK").split()[0].title()
        for letter in missing
        if letter.isalpha()
    }
    return (
        f"The PNG file has boxes for {listed(sorted(missing), most=5)}, which no installed font "
        "has. The SVG file is right. For the PNG, install the Noto Sans font for "
        f"{listed(sorted(scripts)) or 'these symbols'}, delete the fontlist files in Matplotlib's "
        "cache folder, and run again."
    )
