"""Small pieces of English that messages, captions and sentences share."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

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
