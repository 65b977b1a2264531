"""The order of a category's levels, where their names or codes show one."""

import re
from collections.abc import Sequence

from posterisk.cohort.schema import POOLED, Column
from posterisk.tables.cells import NO_WORDS, YES_WORDS, key, natural_order

_SCALES = (
    (*NO_WORDS, "f", *YES_WORDS, "t"),
    ("no", "none", "absent", "normal", "trace", "minimal", "mild", "moderate", "severe", "present"),
    (
        "none",
        "very low",
        "low",
        "normal",
        "medium",
        "intermediate",
        "moderate",
        "high",
        "very high",
    ),
    ("never", "former", "ex", "quit", "past", "current"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("very poor", "poor", "fair", "good", "very good", "excellent"),
    ("underweight", "normal", "overweight", "obese"),
    ("small", "medium", "large"),
    ("normal", "borderline", "abnormal"),
    ("negative", "neg", "-", "trace", "+", "++", "+++", "++++", "pos", "positive"),
)
_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_ROMAN = re.compile(rf"\b({'|'.join(_NUMERALS)})(?=[a-d]?\b)")


def level_order(column: Column) -> tuple[int, ...] | None:
    """The levels' positions, lowest first. Two levels that show no order keep the listed one.

    >>> level_order(Column(name="x", kind="category", levels=("high", "low", "medium")))
    (1, 2, 0)
    >>> level_order(Column(name="x", kind="category", levels=("A", "AB", "B", "O"))) is None
    True
    """
    # The pool of rare labels comes last, and has no place in the order.
    levels = column.levels[:-1] if column.other == POOLED else column.levels
    names = [key(level) for level in levels]
    ranks = _on_a_scale(names) or _numbered(names) or _coded(column, levels)
    if ranks is None:
        return tuple(range(len(names))) if len(names) <= 2 else None
    return tuple(sorted(range(len(names)), key=ranks.__getitem__))


def _on_a_scale(names: Sequence[str]) -> list[float] | None:
    scale = next((scale for scale in _SCALES if set(names) <= set(scale)), None)
    return None if scale is None else [scale.index(name) for name in names]


def _numbered(names: Sequence[str]) -> list[float] | None:
    """Rank levels that have a number after the same words, as in "stage IIb" or "≥65"."""
    arabic = [
        name
        if re.search(r"\d", name)
        else _ROMAN.sub(lambda m: str(_NUMERALS.index(m[1]) + 1), name)
        for name in names
    ]
    stems = {
        found and found[1] for name in arabic for found in [re.match(r"(.*?)[<≤>≥= -]*\d", name)]
    }
    if len(stems) > 1 or None in stems:
        return None
    ordered = sorted(arabic, key=natural_order)
    return [ordered.index(name) for name in arabic]


def _coded(column: Column, levels: Sequence[str]) -> list[float] | None:
    """Rank levels by the numeric codes behind a statistical file's value labels."""
    codes = {
        level: float(code)
        for code, level in column.aliases.items()
        if re.fullmatch(r"-?\d+(\.\d+)?", code)
    }
    is_whole = column.labelled and set(codes) == set(levels)
    return [codes[level] for level in levels] if is_whole else None
