"""Render a message for a page, where each option that it names becomes a button or a link."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

from posterisk.app.drafts.answers import conditions
from posterisk.app.drafts.fields import FIELDS, SIZE_FIELDS
from posterisk.app.drafts.visits import EPISODES
from posterisk.cohort.expressions.tree import ExpressionError
from posterisk.core.finding_catalogue import CONCERNS
from posterisk.core.options.table import OPTIONS
from posterisk.core.phrases import Idiom, Option, Phrase, Piece, pieces_of
from posterisk.core.wording import capitalised, counted, listed
from posterisk.models.keys import label_of

_FIELDS = {**SIZE_FIELDS, **FIELDS}
_BUTTONS = {
    "drop": "Leave out {}",
    "confirm": "Confirm {}",
    "repeated": "Read them as visits",
    "start": "Start: {}",
    "treatment": "Mark {} as a treatment",
    "categorical": "Read {} as categories",
    "numeric": "Read {} as numbers",
    "missing": "Read {} as missing",
    "blank_is_no": "Read a blank outcome as no event",
    "pad_rows": "Read them as blank",
    "skip_rows": "Leave out row {}",
    "recalibrate_unweighted": "Recalibrate the models",
    "save": "Save {}",
    "focus": "Lead with {}",
}
# The field that stands in for an option that has none of its own.
_PLACES = {"drop": "predictor"}
_ELSEWHERE = {
    "dictionary": "a dictionary, which the command takes",
    "recalibrate_unweighted": "“Recalibrate the models”, under Other settings",
}
_LABELS = {
    "below_limit": "A result below a limit is read as",
    "drop": "Left out",
    "left_out": "Left out by the study",
    "randomised": "Randomised to a treatment",
    "followed": "Followed for the same time",
    "recalibrate_unweighted": "Recalibrate the models",
}
_OF_MODELS = ("models", "save", "focus", "settings", "grid", "stability_of")
_IDIOMS = {
    "validate": "validate it",
    "validation": "a validation",
    "separately": "with semicolons between",
}
_QUOTED = r"""(?:'[^']*'|"[^"]*")"""
_MAX_NAMED = 3


class Offer(NamedTuple):
    label: str
    field: str | None  # where it can be set by hand
    repair: str | None = None  # as JSON, the keys and values to set, if those are known


def with_offers(message: str) -> list[str | Offer]:
    """Split a message into text and offers.

    Options that are advised together become one button, since either alone may do harm.
    """
    parts: list[str | Offer] = []
    for piece in _pieces(message):
        match [*parts[-2:], piece]:
            case [Offer() as first, " " | " and ", Offer() as last] if first.repair and last.repair:
                label = f"{first.label}; {last.label[0].lower()}{last.label[1:]}"
                repair = json.dumps([*json.loads(first.repair), *json.loads(last.repair)])
                parts[-2:] = [Offer(label, first.field, repair)]
            case _:
                parts.append(piece)
    return parts


def _pieces(message: str) -> Iterator[str | Offer]:
    pieces = [piece for piece in pieces_of(message) if piece != ""]
    for piece, following in zip_longest(pieces, pieces[1:]):
        # The app never replaces results, so "and overwrite" goes.
        if "overwrite" in (getattr(each, "key", None) for each in (piece, following)):
            continue
        if isinstance(piece, Option):
            yield offer(piece)
            continue
        if not isinstance(piece, Idiom):
            yield str(piece)
        elif piece.name in _IDIOMS:
            yield _IDIOMS[piece.name]
        elif not _is_button(following):  # a button's label starts with its own verb
            yield str(piece)


def _is_button(piece: Piece | None) -> bool:
    return isinstance(piece, Option) and piece.key in _BUTTONS and piece.value is not None


def is_for_a_validation(repair: str) -> bool:
    """Whether a repair advises a validation, so that its options do not apply to this study."""
    return any(Idiom(name) in pieces_of(repair) for name in ("validate", "validation"))


def without_source(message: str, file: str | None) -> str:
    """Remove the file's name from a message, since the page shows it. A row number stays.

    >>> without_source("a.xlsx, sheet 'B', row 7: it is short.", "a.xlsx")
    'Row 7: it is short.'
    """
    source = re.match(rf"{re.escape(file or '')}(?:, sheet {_QUOTED})?[,:] ", message)
    if not (file and source):
        return message
    pieces, left = [*pieces_of(message)], source.end()
    while left >= len(str(pieces[0])):
        left -= len(str(pieces.pop(0)))
    first = pieces[0]
    if isinstance(first, str):
        pieces[0] = first[left].upper() + first[left + 1 :]
    return Phrase(*pieces)


def marked(error: Exception) -> tuple[str, str, str, str] | None:
    """Split a mistaken formula into what is before, at and after the place, and add the problem."""
    found = error if isinstance(error, ExpressionError) else error.__cause__
    if not isinstance(found, ExpressionError):
        return None
    before, rest = found.text[: found.at], found.text[found.at :]
    word = re.split(r"(?<=.)\b|(?<=\W)", rest, maxsplit=1)[0]
    return before, word, rest.removeprefix(word), found.problem


def offer(option: Option) -> Offer:
    key = _PLACES.get(option.key, option.key)
    field = key if key in _FIELDS else None
    # A unit only labels the times. A button would relabel them without converting them.
    if option.value is not None and key != "time_unit":
        return Offer(described(option), field, json.dumps([[option.key, option.value]]))
    if field:
        return Offer(_FIELDS[field].label, field)
    return Offer(_ELSEWHERE.get(key) or f"“{label_of_option(key)}”, in a plan file", None)


def offers_by_column(message: str, can_drop: bool = True) -> dict[str, list[Offer]]:
    """Split a repair for several columns into one for each, since their needs may differ."""
    given = {piece.key: piece.value for piece in pieces_of(message) if isinstance(piece, Option)}
    asked = {entry.partition("=")[2]: entry for entry in given.get("confirm") or ()}
    if "drop" in given and not given["drop"] and can_drop:
        given["drop"] = list(asked)
    offers: dict[str, list[Offer]] = {}
    for key, values in given.items():
        if key in ("drop", "categorical", "numeric", "missing"):
            for name in values or ():
                own = {name: values[name]} if key == "missing" else [name]
                offers.setdefault(name, []).append(offer(Option(key, own)))
    for name, entry in asked.items():
        offers.setdefault(name, []).append(offer(Option("confirm", [entry])))
    return offers if len(offers) > 1 else {}


def described(option: Option) -> str:
    """Word an option and its value as the label of a button.
    >>> described(Option("missing", {"chol": ["0"]})), described(Option("decimal", ","))
    ('Read 0 in “chol” as missing', 'Decimal mark: A comma, as in 1,5')
    """
    key, value = option.key, option.value
    field = _FIELDS.get(_PLACES.get(key, key))
    if key in ("save", "focus"):
        value = label_of(value)
    if key == "confirm" and value[0].startswith(f"{EPISODES}="):
        return "Confirm that they are separate"
    if key == "confirm":
        value = [name for entry in value if (name := entry.partition("=")[2])]
        if not value:
            return "Confirm that"
    if key == "randomised":
        return "They were randomised" if value else "They were not randomised"
    if key in _BUTTONS:
        return _BUTTONS[key].format(_listed(key, value))
    if key == "settings" and [*value] == ["bayes"] and [*value["bayes"]] == ["steps"]:
        return f"Sample for {value['bayes']['steps']:,} steps"
    if field is None:
        return f"{label_of_option(key)}: {value_in_words(key, value)}"
    if value is True:
        return field.label
    if field is FIELDS["where"]:
        return f"{field.label} {listed(conditions(value))}"
    if field.numbers:
        return f"{field.label}: {value_in_words(key, value)}"
    if key == "models":
        value = [*map(label_of, [value] if isinstance(value, str) else value)]
    return f"{field.label}: {field.choices.get(str(value)) or _listed(key, value)}"


def label_of_option(key: str) -> str:
    """Its question's label or, if the app does not ask it, the first words of its help."""
    if key in _FIELDS or key in _LABELS:
        return _LABELS.get(key) or _FIELDS[key].label
    return re.split(r"[.;:]|, such as|, from", OPTIONS[key].help)[0] if key in OPTIONS else key


def value_in_words(key: str, value: Any) -> str:
    """
    >>> value_in_words("settings", {"cox": {"draws": 40}}), value_in_words("threshold", 0.1)
    ('Cox regression (draws = 40)', '10%')
    """
    field = _FIELDS.get(key)
    if isinstance(value, Mapping) and not (field and field.numbers):
        parts = (
            (label_of(name) if key in _OF_MODELS else name, x, value_in_words("", x))
            for name, x in value.items()
        )
        return "; ".join(f"{a} ({b})" if isinstance(x, dict) else f"{a} = {b}" for a, x, b in parts)
    if isinstance(value, list | tuple):
        return "; ".join(value_in_words(key, each) for each in value)
    if value is None or isinstance(value, bool):
        return {None: "", True: "Yes", False: "No"}[value]
    if key in _OF_MODELS:
        return label_of(value)
    if key == "confirm":
        code, _, column = value.partition("=")
        claim = CONCERNS[code].confirmation if code in CONCERNS else ""
        said = claim.format(columns=f"“{column}”" if column else "these columns") or value
        return capitalised(said)
    if field and field.numbers:
        return field.shown(value) + "%" * (field.numbers.is_percent and not isinstance(value, str))
    return field.choices.get(str(value), str(value)) if field else str(value)


def _listed(key: str, value: Any) -> str:
    if key == "missing" and len(value) == 1:
        ((name, codes),) = value.items()
        return f"{listed(map(str, codes))} in “{name}”"
    if key == "missing":
        return f"the codes in {counted(len(value), 'column')}"
    each = value if isinstance(value, list | tuple) else [value]
    if len(each) > _MAX_NAMED:
        return f"all {len(each):,}"
    return str(listed(f"“{one}”" if isinstance(one, str) else str(one) for one in each))
