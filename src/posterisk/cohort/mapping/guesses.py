"""Guess from their words which of a file's names and levels mean the same as a model's."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from posterisk.cohort.columns.categories import yes_or_no
from posterisk.cohort.columns.names import words_of
from posterisk.cohort.mapping.rows import UNDECIDED
from posterisk.cohort.mapping.units import quantity_of
from posterisk.cohort.schema import Column
from posterisk.tables.cells import key, spell

ALIKE = 0.6  # the least likeness at which two names are proposed as one
_SYNONYMS = {"gender": "sex", "sbp": "systolic", "dbp": "diastolic", "tobacco": "smoking"}
_FILLERS = {"of", "at", "in", "the", "serum", "plasma", "total", "level", "value", "baseline"}


def _tokens(text: str) -> list[str]:
    """The words and numbers of a name, without a unit in brackets."""
    bare = re.sub(r"(?<=\S) ?[(\[].*[)\]]", "", text)
    words = [_SYNONYMS.get(word, word) for word in " ".join(words_of(bare)).split()]
    return [*(word for word in words if word not in _FILLERS), *re.findall(r"\d+", bare)]


def _abbreviates(one: str, other: str, shortest: int) -> bool:
    short, long = sorted((one, other), key=len)
    return one == other or (len(short) >= shortest and short.isalpha() and long.startswith(short))


def likeness(ours: Sequence[str | None], theirs: Sequence[str | None]) -> float:
    """From 0 to 1, for the most alike of two columns' names and labels.

    >>> [likeness(["chol"], [name]) >= ALIKE for name in ("Cholesterol (mmol/L)", "school")]
    [True, False]
    """
    pairs = [(one, other) for one in filter(None, ours) for other in filter(None, theirs)]
    return max((_likeness(*pair) for pair in pairs), default=0.0)


def _likeness(one: str, other: str) -> float:
    few, many = sorted((_tokens(one), _tokens(other)), key=len)
    if not few:
        return float(key(one) == key(other))
    if "".join(few) == "".join(many):
        return 1.0
    if all(any(_abbreviates(word, each, 3) for each in many) for word in few):
        return 0.7 + 0.2 * len(few) / len(many)
    is_initials = len(few) == 1 < len(many) and few[0] == "".join(word[0] for word in many)
    if is_initials or (quantity_of(one) and quantity_of(one) == quantity_of(other)):
        return 0.7
    if [word for word in few if word.isdigit()] != [word for word in many if word.isdigit()]:
        return 0.0
    ratio = SequenceMatcher(None, "".join(few), "".join(many)).ratio()
    return 0.8 * ratio if ratio > 0.8 else 0.0


def guess_levels(
    theirs: Mapping[str, str], rules: Column, codes: Sequence[float] = ()
) -> dict[str, str]:
    """Pair each of a file's values, which come with their labels, with one of the model's.

    `codes` are the values of a number that has only two. Bare codes are never paired by their
    order or by how common they are.

    >>> sex = Column(name="sex", kind="category", levels=("Female", "Male"))
    >>> guess_levels({"M": "M", "F": "F", "9": "9"}, sex)
    {'M': 'Male', 'F': 'Female', '9': '?'}
    """
    levels = rules.levels or tuple(map(spell, codes)) or tuple(rules.words.levels)
    names = {level: {key(level), key(rules.words.name_of(level))} for level in levels}
    our_answers = yes_or_no(map(rules.words.name_of, levels)) or yes_or_no(levels) or {}
    by_answer = dict(zip(our_answers.values(), levels, strict=False))
    answers = yes_or_no(theirs.values()) or {}

    def guess(label: str) -> str:
        if label in answers and answers[label] in by_answer:
            return by_answer[answers[label]]
        for is_alike in (str.__eq__, _is_short_for):
            found = [x for x in levels if any(is_alike(key(label), name) for name in names[x])]
            if len(found) == 1 and not key(label).isdigit():
                return found[0]
        return UNDECIDED

    return {value: guess(label) for value, label in theirs.items()}


def _is_short_for(one: str, other: str) -> bool:
    """As M is for Male. A Roman numeral is no abbreviation of a longer one."""
    if re.fullmatch(r"[ivx]+[abc]?", min(one, other, key=len)):
        return False
    few, many = sorted((re.findall(r"[^\W_]+", one), re.findall(r"[^\W_]+", other)), key=len)
    if len(few) == len(many):
        return bool(few) and all(_abbreviates(a, b, 1) for a, b in zip(few, many, strict=True))
    return few == ["".join(word[0] for word in many)]
