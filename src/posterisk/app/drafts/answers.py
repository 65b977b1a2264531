"""Update a draft's answers after a change on the page, or after a repair button."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from posterisk.app.drafts.fields import FIELDS, split
from posterisk.app.drafts.mapping import MATCHED, answered, matched
from posterisk.app.drafts.visits import EPISODES, STOPS
from posterisk.app.workspace import EQUATION, Answers
from posterisk.cohort.conditions import by_column, signed
from posterisk.cohort.expressions import parse
from posterisk.cohort.loading.roles import ROLES
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.predictor_rules import PredictorRules
from posterisk.cohort.visits import ELAPSED
from posterisk.core.errors import PosteriskError
from posterisk.core.options.validation import validated
from posterisk.models.keys import Key
from posterisk.tables.cells import key as value_key
from posterisk.tables.cells import tidy

# Each of these fields is shown only when another has this answer. A hidden answer is kept, unused.
SHOWN_IF = {
    **dict.fromkeys(
        ("time", "start", "time_unit", "horizon", "competing", "censored"), ("followed", "varies")
    ),
    "prevalence": ("sampled", "case-control"),
    **dict.fromkeys(("weight", "survey_strata", "survey_clusters"), ("sampled", "weighted")),
    "site": ("centres", "several"),
    "control": ("randomised", True),
}
# The answers that say what each of the outcome's values means.
CODING = ("meanings", "event", "competing", "censored")
TYPES = {"number": "numeric", "category": "categorical"}
# The controls that are no rows of `FIELDS`, each with the field that a change to it counts for.
CONTROLS = {
    **dict.fromkeys(("repair", "label", "unit", "kind", "forget", "unconfirm")),
    "meanings": "event",
    "levels": "merge",
    "underive": "derive",
    "timing": "predictor",
    "hold_out": "site",
    EQUATION: None,
    **dict.fromkeys(("match", "unmatch"), "mapping"),
}
# These decide whether a derived column and its sources are predictors.
_DERIVING = ("derive", "compare", "subgroup", "numeric", *ROLES)
MAY_BE_A_SHARE = "threshold_may_be_a_share"  # as when 0.2 is typed for 20%
_OTHER_OUTCOMES = "other_outcomes"  # what was said of each column that was once the outcome
# Answers that no longer hold once another has changed.
_OUTDATED = {
    "sheet": ("header_row", "skip_rows", "confirm", _OTHER_OUTCOMES),
    "outcome": (*CODING, "blank_is_no", "outcome_label", "confirm"),
    "threshold": ("trade_off", "sensitivity", "specificity", MAY_BE_A_SHARE),
    "treatment": ("control",),
    "recalibrate_unweighted": ("save",),
}


def changed(answers: Answers, name: str, values: Sequence[str]) -> Answers:
    """Apply a change to the control `name`. One that belongs to a column is named "key:column"."""
    new = _changed(answers, name, values)
    if name in ("time", "start") or (name, *values) == ("repeated", "visits"):
        new = _without_confirmed_stops(new)
    # A column that the outcome or the time now comes from may hold the answer.
    if "predictor" in new and (lost := withheld(new) - withheld(answers)):
        return new | {"predictor": [each for each in new["predictor"] if each not in lost]}
    return new


def _changed(answers: Answers, name: str, values: Sequence[str]) -> Answers:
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
    if key == "levels":
        return _with_names(answers, column, dict(zip(values[::2], values[1::2], strict=True)))
    if key == "derive":
        return _with(answers, {key: _definitions(values) or None})
    if key == "underive":
        return _with(answers, {"derive": _with(answers.get("derive", {}), {text: None}) or None})
    if key in ("match", "unmatch"):
        return _with_match(answers, column or values[0], values if column else None)
    if key == "unconfirm":
        return answers | {"confirm": [x for x in answers.get("confirm", ()) if x != values[0]]}
    if key == "timing":
        # Without `predictor`, a list to drop would tick every other column.
        ticks: Answers = {} if "drop" in answers else {"predictor": []}
        dropped = [each for each in answers.get("drop", ()) if each != column]
        return ticks | answers | {"drop": dropped + [column] * (not values)}
    if key == "hold_out":
        return _with(answers, {"design": "sites" if values else None})
    if key == EQUATION:
        return _with_equation(answers, column, text)
    if key == "forget":
        return _with(answers, _outdated_by(text) | {text: None})
    answer = FIELDS[key].read(values)
    if (key, answer) == SHOWN_IF["time"]:
        return with_field_shown(answers, "time")
    if (key, answer) == ("repeated", "visits"):
        answers = with_field_shown(answers, "start")
    if key == "trade_off" and not isinstance(answer, str):
        key, answer = "threshold", answer and float(f"{1 / answer:.4g}")
    if key == "outcome":
        return _with_outcome(answers, answer)
    if name == "threshold" and isinstance(answer, float) and answer < 0.01 and "%" not in text:
        return _with(answers, _outdated_by(key) | {key: answer, MAY_BE_A_SHARE: True})
    if (key, answer) == ("design", "sites"):
        answers = with_field_shown(answers, "site")
    if key == "models":
        named = {each: Key.parse(answers[each]) for each in ("save", "focus") if each in answers}
        answers = _with(answers, {each: None for each in named if named[each].model not in answer})
    return _with(answers, _outdated_by(key) | {key: answer})


def _with_outcome(answers: Answers, outcome: str | None) -> Answers:
    """Set aside what was said of the old outcome, since an arrow key passes through each column."""
    others, old = dict(answers.get(_OTHER_OUTCOMES, {})), answers.get("outcome")
    said = {key: answers[key] for key in _OUTDATED["outcome"] if key in answers}
    if old is not None and said:
        others[old] = said
    # The event's words may have been typed before any column was chosen.
    kept = others.pop(outcome, {}) | (said if old is None else {})
    changes = {"outcome": outcome, _OTHER_OUTCOMES: others or None}
    return _with(answers, _outdated_by("outcome") | kept | changes)


def _with_equation(answers: Answers, part: str, text: str) -> Answers:
    """The equation says whether follow-up varies. Matches for names that it has lost go too."""
    typed = _with(answers[EQUATION], {part: text or None})
    is_timed = typed.get("form") == "log_hazard_ratio" or "horizon" in typed
    answers = with_field_shown(answers, "time") if is_timed else answers | {"followed": "same"}
    used = {"outcome", *["time"] * is_timed}
    with suppress(PosteriskError):
        used |= {*parse(typed.get("formula", "")).columns}
        kept = {name: row for name, row in answers.get(MATCHED, {}).items() if name in used}
        answers = _with(answers, {MATCHED: kept or None})
    return _with(answers, {EQUATION: typed} | ({"confirm": None} if part == "formula" else {}))


def _without_confirmed_stops(answers: Answers) -> Answers:
    """What was confirmed of one time and start does not hold for another."""
    kept = [each for each in answers.get("confirm", ()) if each.partition("=")[0] not in STOPS]
    return _with(answers, {"confirm": kept or None})


def _with_names(answers: Answers, column: str, typed: Mapping[str, str]) -> Answers:
    """Name a column's values. Those that are given one name are joined into one category."""
    names = {value: tidy(name) or value for value, name in typed.items()}
    groups: dict[str, list[str]] = {}
    for value, name in names.items():
        groups.setdefault(value_key(name), []).append(value)
    joined = {
        names[each[0]]: each
        for each in groups.values()
        if len(each) > 1 and any(typed[value].strip() for value in each)
        if column not in answers.get("derive", {})
    }
    apart = names.keys() - {value for each in joined.values() for value in each}
    levels = {value: name for value, name in names.items() if value in apart and name != value}
    words = answers.get("columns", {})
    words = words | {column: _with(words.get(column, {}), {"levels": levels or None})}
    merge = _with(answers.get("merge", {}), {column: joined or None})
    answers = _typed(answers, [column], None) if joined else answers
    return _with(answers, {"columns": words, "merge": merge or None})


def _definitions(values: Sequence[str]) -> dict[str, str]:
    """Read each derived column's name and formula. A name that is taken gets a number."""
    found: dict[str, str] = {}
    for name, text in zip(map(tidy, values[::2]), map(str.strip, values[1::2]), strict=True):
        if name or text:
            spellings = (f"{name or 'new'}_{n}" if n > 1 else name for n in count(1))
            found[next(each for each in spellings if each not in found)] = text
    return found


def _with_match(answers: Answers, name: str, values: Sequence[str] | None) -> Answers:
    """Set or remove a column's match. What was confirmed of its old values no longer holds."""
    answer = answered(values, matched(answers).get(name)) if values else None
    rows = _with(
        answers.get(MATCHED, {}), {name: answer and answer.model_dump(exclude_defaults=True)}
    )
    kept = [entry for entry in answers.get("confirm", ()) if entry.partition("=")[2] != name]
    return _with(answers, {MATCHED: rows or None, "confirm": kept or None})


def predictor_rules(answers: Answers) -> PredictorRules:
    """The rules for a study that names no predictor. A mistaken formula counts as none."""
    given = {key: answers[key] for key in _DERIVING if key in answers}
    with suppress(PosteriskError):
        return PredictorRules(validated(CohortOptions, given))
    return PredictorRules(validated(CohortOptions, given | {"derive": {}}))


def withheld(answers: Answers) -> set[str]:
    """The columns from which the outcome, the time or another role is derived."""
    return predictor_rules(answers).withheld if "derive" in answers else set()


def with_repair(answers: Answers, repair: str) -> Answers:
    """Apply the repair of an `Offer`, whose button was pressed."""
    try:
        changes = [(key, value) for key, value in json.loads(repair)]
    except (ValueError, TypeError) as error:
        raise PosteriskError("There is no such repair. Reload the page.") from error
    for key, value in changes:
        answers = repaired(answers, key, value)
    return answers


def repaired(answers: Answers, key: str, value: Any) -> Answers:
    """Set one option of a repair. As with flags, a list adds to the existing entries."""
    if key == "drop" and "predictor" in answers:
        kept = [name for name in answers["predictor"] if name not in value]
        times = [name for name in value if name in (answers.get("start"), ELAPSED)]
        dropped = [*dict.fromkeys([*answers.get("drop", ()), *times])]
        answers = _with(answers, {"predictor": kept, "drop": dropped or None})
        is_dropped = answers.get("treatment") in value and not answers.get("randomised")
        return _with(answers, {"treatment": None}) if is_dropped else answers
    if (key, value) == ("design", "sites"):
        answers = with_field_shown(answers, "site")
    if key == "repeated":
        return changed(answers, key, [value])
    # With a start, naming the id would make the rows visits after all.
    is_from_zero = "time" in answers and "start" not in answers
    if key == "confirm" and is_from_zero and value[0].startswith(f"{EPISODES}="):
        answers = {"id": value[0].partition("=")[2]} | answers | {"repeated": "separate"}
    if key in TYPES.values():
        return _typed(answers, value, key)
    if key == "missing":
        # The checks name the model's column, and the page lists codes under the file's.
        sources = {name: each.column for name, each in matched(answers).items()}
        value = {sources.get(name) or name: codes for name, codes in value.items()}
        value = {name: [*codes] for name, codes in by_column([answers.get(key, {}), value]).items()}
    elif key == "merge":
        value = _with(answers.get(key, {}), value) or None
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
