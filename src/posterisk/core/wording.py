"""Small pieces of English that messages, captions and sentences share."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from math import inf

from posterisk.core.phrases import Counted, Phrase, Piece, phrase


def when(condition: object, text: str) -> str:
    return text if condition else ""


def counted(number: int, noun: str) -> str:
    """Count things other than patients, rows or cells, for which a finding uses `Counted`."""
    return str(Counted(number, noun))


def duration(time: float, unit: str | None) -> str:
    """Format a time with its unit.
    >>> duration(1826.0, "days"), duration(1, "years"), duration(2.5, None)
    ('1,826 days', '1 year', 'time 2.5')
    """
    if unit is None:
        return f"time {time:,.10g}"
    return f"{time:,.10g} {unit.removesuffix('s') if time == 1 else unit}"


def listed(items: Iterable[Piece], most: int = 8) -> Phrase:
    """Join items as in a sentence, showing at most `most` of them.
    >>> listed(["a"]), listed(["a", "b", "c"]), listed("abcde", most=3)
    ('a', 'a, b and c', 'a, b, c and 2 more')
    """
    shown = list(items)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most} more"]
    joins = [*[", "] * (len(shown) - 2), *[" and "] * (len(shown) > 1), ""]
    return Phrase(*(piece for pair in zip(shown, joins, strict=False) for piece in pair))


def quoted(names: Iterable[str], most: int = 40) -> str:
    """Quote and join names for a message, shortening any that is very long."""
    return listed((repr(name if len(name) <= 60 else f"{name[:57]}...") for name in names), most)


def detailed(details: Mapping[str, Piece]) -> Phrase:
    """Quote and join names for a message, each with its detail in brackets."""
    return listed((phrase("{!r} ({})", *pair) for pair in details.items()), most=40)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or listing some when none is near."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {quoted(by_folded.values(), most=12)}."


IN_A_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0}
_SMALL_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def whole_years(time: float, unit: str | None) -> int:
    """The number of years that a time in a smaller unit was chosen to be, or else 0.

    >>> [whole_years(days, "days") for days in (365, 1825, 1826, 1850, 3650, 30)]
    [1, 5, 5, 0, 10, 0]
    """
    years = time / IN_A_YEAR.get(unit or "", inf)
    return round(years) if abs(years - round(years)) < 0.005 * years else 0


def spelt(number: float, noun: str) -> str:
    """With a number up to ten in words, as in a paper's prose.

    >>> spelt(1, "site"), spelt(4, "site"), spelt(1200, "site")
    ('one site', 'four sites', '1,200 sites')
    """
    word = _SMALL_NUMBERS[int(number) - 1] if number in range(1, 11) else f"{number:,.10g}"
    return f"{word} {noun}{'s' * (number != 1)}"


def period(time: float, unit: str | None) -> str:
    """A horizon as an author would say it.

    >>> period(1826, "days"), period(30, "days"), period(6, "months"), period(2.5, None)
    ('five years', '30 days', 'six months', 'time 2.5')
    """
    if years := whole_years(time, unit):
        return spelt(years, "year")
    return spelt(time, unit[:-1]) if unit and unit.endswith("s") else duration(time, unit)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]
