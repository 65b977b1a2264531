"""Errors that a user can act on, as opposed to faults of ours."""

from collections.abc import Iterable
from difflib import get_close_matches


class PosteriskError(ValueError):
    """Input that cannot be used. The message names the subject, the cause and the repair."""


class StudyInterrupted(RuntimeError):
    """The machine, not the input, stopped a study. Running it again can finish it."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or listing some when none is near."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    options = [repr(option) for option in by_folded.values()]
    rest = f" and {len(options) - 12} more" if len(options) > 12 else ""
    return f"Choose from {', '.join(options[:12])}{rest}."
