"""Update a draft's answers after a change on the page, or after a repair button."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from posterisk.app.drafts.fields import FIELDS, split
from posterisk.app.workspace import Answers
from posterisk.cohort.conditions import by_column, signed
from posterisk.models.keys import Key

# Each of these fields is shown only when another has this answer. A hidden answer is kept, unused.
SHOWN_IF = {
    **dict.fromkeys(
        ("time", "time_unit", "horizon", "competing", "censored"), ("followed", "varies")
    ),
    "prevalence": ("sampled", "case-control"),
    **dict.fromkeys(("weight", "survey_strata", "survey_clusters"), ("sampled", "weighted")),
}
# The answers that say what each of the outcome's values means.
CODING = ("meanings", "event", "competing", "censored")
TYPES = {"number": "numeric", "category": "categorical"}
# Answers that no longer hold once another has changed.
_OUTDATED = {
    "sheet": ("header_row", "skip_rows", "confirm"),
    "outcome": (*CODING, "blank_is_no", "outcome_label", "confirm"),
    "threshold": ("trade_off", "sensitivity", "specificity"),
    "recalibrate_unweighted": ("save",),
}


def changed(answers: Answers, name: str, values: Sequence[str]) -> Answers:
    """Apply a change to the control `name`. One that belongs to a column is named "key:column"."""
    key, _, column = name.partition(":")
    text = values[0].strip() if values else ""
    if key in ("label", "unit"):
        words = answers.get("columns", {})
        return answers | {"columns": words | {column: words.get(column, {}) | {key: text}}}
    if key == "kind":
        return _typed(answers, [column], TYPES.get(text))
    if key == "missing":
        return answers | {key: _with(answers.get(key, {}), {column: split(text) or None})}
    if key == "meanings":
        return answers | {key: dict(zip(values[::2], values[1::2], strict=True))}
    if key == "forget":
        return _with(answers, _outdated_by(text) | {text: None})
    answer = FIELDS[key].read(values)
    if (key, answer) == SHOWN_IF["time"]:
        return with_field_shown(answers, "time")
    if key == "trade_off" and not isinstance(answer, str):
        key, answer = "threshold", answer and float(f"{1 / answer:.4g}")
    if key == "outcome" and key not in answers:  # its words may have been typed first
        return _with(answers, {key: answer})
    if key == "models":
        named = {each: Key.parse(answers[each]) for each in ("save", "focus") if each in answers}
        answers = _with(answers, {each: None for each in named if named[each].model not in answer})
    return _with(answers, _outdated_by(key) | {key: answer})


def with_repair(answers: Answers, repair: str) -> Answers:
    """Apply the repair of an `Offer`, whose button was pressed."""
    for key, value in json.loads(repair):
        answers = repaired(answers, key, value)
    return answers


def repaired(answers: Answers, key: str, value: Any) -> Answers:
    """Set one option of a repair. As with flags, a list adds to the existing entries."""
    if key == "drop" and "predictor" in answers:
        return answers | {"predictor": [name for name in answers["predictor"] if name not in value]}
    if key in TYPES.values():
        return _typed(answers, value, key)
    if key == "missing":
        value = {name: [*codes] for name, codes in by_column([answers.get(key, {}), value]).items()}
    elif key == "where":
        value = [*dict.fromkeys([*answers.get("where", ()), *conditions(value)])]
    elif key in ("skip_rows", "subgroup", "drop", "confirm") and isinstance(answers.get(key), list):
        value = [*dict.fromkeys([*answers[key], *value])]
    elif key in ("competing", "censored") and "meanings" in answers:
        meaning = "none" if key == "censored" else key
        key, value = "meanings", answers["meanings"] | dict.fromkeys(value, meaning)
    return with_field_shown(_with(answers, _outdated_by(key) | {key: value}), key)


def with_field_shown(answers: Answers, key: str) -> Answers:
    """Set whichever answer is needed for this field to be shown."""
    if key not in SHOWN_IF or answers.get(SHOWN_IF[key][0]) == SHOWN_IF[key][1]:
        return answers
    answered = answers.get("meanings", {})
    without_event = [value for value in answered if answered[value] == "none"]
    if SHOWN_IF[key][0] == "followed" and len(without_event) > 1:
        # With a follow-up time these must be asked again, as one may censor and another compete.
        answers = answers | {"meanings": answered | dict.fromkeys(without_event, "")}
    return answers | dict([SHOWN_IF[key]])


def for_another_file(answers: Answers) -> Answers:
    """Forget row numbers and confirmations, which do not hold in another file or sheet."""
    return _with(answers, _outdated_by("sheet"))


def conditions(where: object) -> list[str]:
    """Format conditions as the page shows them.
    >>> conditions({"age": [">=40"], "sex": ["F"]})
    ['age >= 40', 'sex = F']
    """
    return [
        " ".join((name, *signed(each))) for name, kept in by_column(where).items() for each in kept
    ]


def _outdated_by(key: str) -> dict[str, None]:
    return dict.fromkeys(_OUTDATED.get(key, ()))


def _typed(answers: Answers, columns: Sequence[str], wanted: str | None) -> Answers:
    lists = {key: [n for n in answers.get(key, ()) if n not in columns] for key in TYPES.values()}
    return answers | lists | ({wanted: [*lists[wanted], *columns]} if wanted else {})


def _with(given: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge in the changes. A value of None removes its key."""
    return {key: value for key, value in {**given, **changes}.items() if value is not None}
