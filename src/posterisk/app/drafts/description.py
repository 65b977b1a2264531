"""A draft's answers in words, to be read or to be compared with another's."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from posterisk.app.drafts import planning
from posterisk.app.drafts.fields import EQUATION_FIELDS, FIELDS
from posterisk.app.drafts.mapping import MATCHED, mapping_of
from posterisk.app.wording import label_of_option, value_in_words
from posterisk.app.workspace import EQUATION, Draft
from posterisk.core.options.table import OPTIONS
from posterisk.core.wording import listed

Words = str | tuple[str, ...]

_NOT_GIVEN = "not given"
# What these questions mean when they have no answer.
_USUAL = {"followed": "same", "repeated": "no", "sampled": "all"}
_BY_COLUMN = {"missing": "Codes for missing in", "derive": "Formula for", "merge": "Joined in"}
_WORDS = {
    "label": "Label",
    "unit": "Unit",
    "levels": "Values",
    "low": "Lowest value",
    "high": "Highest value",
    "value": "Trial value",
}


class Difference(NamedTuple):
    label: str
    before: Words
    after: Words

    @property
    def in_brief(self) -> str:
        """
        >>> Difference("Predictors", ("age", "sex"), ("age", "bmi")).in_brief
        'Predictors: with bmi, without sex'
        >>> Difference("Threshold", "10%", "20%").in_brief
        'Threshold: 10% → 20%'
        """
        before, after = self.before, self.after
        if isinstance(before, str) or isinstance(after, str):
            return f"{self.label}: {as_text(before)} → {as_text(after)}"
        changes = {
            "with": [each for each in after if each not in before],
            "without": [each for each in before if each not in after],
        }
        said = (f"{word} {listed(names, 4)}" for word, names in changes.items() if names)
        return f"{self.label}: {', '.join(said)}"


def as_text(words: Words) -> str:
    return words if isinstance(words, str) else ", ".join(words)


def answers_in_words(draft: Draft) -> dict[str, Words]:
    """Each answer that is in use under its question's label, in the order of the steps."""
    answers = planning.in_use(draft)
    pages = ["question", "predictors", "run", "match", "data"]
    keys = [key for key in answers if key in (*FIELDS, *OPTIONS, "meanings", MATCHED)]
    keys = [key for key in keys if key != "centres"]  # the site's column says as much
    keys.sort(key=lambda key: pages.index(FIELDS[key].page) if key in FIELDS else len(pages))
    given = (key for key in keys if answers[key] != _USUAL.get(key))
    rows = (row for key in given for row in _rows(key, draft))
    return {label: words for label, words in (*_equation_rows(draft), *rows) if words}


def differences(before: Draft, after: Draft) -> list[Difference]:
    ours, theirs = answers_in_words(before), answers_in_words(after)
    pairs = ((key, ours.get(key, _NOT_GIVEN), theirs.get(key, _NOT_GIVEN)) for key in theirs | ours)
    return [Difference(key, a, b) for key, a, b in pairs if _unordered(a) != _unordered(b)]


def _unordered(words: Words) -> set[str]:
    return {words} if isinstance(words, str) else {*words}


def _equation_rows(draft: Draft) -> Iterator[tuple[str, Words]]:
    for control, text in draft.answers.get(EQUATION, {}).items():
        part, _, column = control.partition(":")
        if column:
            yield f"{_WORDS[part]} of {column}", text
        else:
            field = EQUATION_FIELDS[part]
            yield field.label, field.choices.get(text, text)


def _rows(key: str, draft: Draft) -> Iterator[tuple[str, Words]]:
    answer = draft.answers[key]
    if key == "meanings":
        choices: Mapping[Any, str] = planning.outcome_kind(draft).choices
        for value, meaning in answer.items():
            yield f"Meaning of “{value}”", choices.get(meaning, "")
    elif key == MATCHED:
        for name, row in mapping_of(draft.answers).items():
            pairs = (f"{theirs} = {ours or 'missing'}" for theirs, ours in row.levels.items())
            yield f"Source of {name}", "; ".join([str(row.source), *pairs])
    elif key == "columns":
        for name, words in answer.items():
            for part, text in words.items():
                yield f"{_WORDS[part]} of {name}", value_in_words(part, text)
    elif key in _BY_COLUMN:
        for name, each in answer.items():
            yield f"{_BY_COLUMN[key]} {name}", value_in_words(key, each)
    elif isinstance(answer, list):
        yield label_of_option(key), tuple(value_in_words(key, each) for each in answer)
    else:
        yield label_of_option(key), value_in_words(key, answer)
