"""Messages that keep their counts and options as data.

This lets small counts be hidden, and lets each interface name an option in its own way: as a flag,
a plan's key or a button.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from string import Formatter
from typing import Any, Self, final


@final
@dataclass(frozen=True)
class Counted:
    """A number of patients, rows or cells, which is hidden when small counts are."""

    number: int
    noun: str
    of: int | None = None
    share: float | None = None

    def __str__(self) -> str:
        among = "" if self.of is None else f" of {self.of:,}"
        share = "" if self.share is None else f" ({self.share:.1%})"
        return f"{self.number:,}{among} {self.noun}{'s' * ((self.of or self.number) != 1)}{share}"


@final
@dataclass(frozen=True)
class Option:
    """A plan's key, with the value to give it when that is known."""

    key: str
    value: Any = None

    def __str__(self) -> str:
        if self.value is None:
            return f"`{self.key}`"
        return f"`{self.key} = {_as_toml(self.value)}`"


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_toml(k)} = {_as_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


_IDIOMS = {
    "use": "use ",
    "Use": "Use ",
    "validate": "run `validate`",
    "validation": "`validate`",
    "separately": "by repeating it",
    "keep": "Keep these predictors. ",
    "settle_first": "First settle whether to drop ",
}


@final
@dataclass(frozen=True)
class Idiom:
    """A stock expression that code can recognise, and that the app may word differently."""

    name: str

    def __str__(self) -> str:
        return _IDIOMS[self.name]


Piece = str | Counted | Option | Idiom
Face = Callable[[Option], str]


@final
class Phrase(str):
    """A string that remembers the pieces that it was built from.

    It reads as it would in a plan. An f-string or `+` gives a plain string, without the pieces.
    """

    pieces: tuple[Piece, ...]

    def __new__(cls, *pieces: Piece) -> Self:
        made = super().__new__(cls, "".join(map(str, pieces)))
        made.pieces = tuple(inner for piece in pieces for inner in pieces_of(piece))
        return made


def pieces_of(text: Piece) -> tuple[Piece, ...]:
    return text.pieces if isinstance(text, Phrase) else (text,)


def phrase(template: str, /, *values: object, **options: Any) -> Phrase:
    """Format like `str.format`, except that a named field becomes an `Option`.

    `{drop:use}` puts that verb before the option, and `{@validate}` is an `Idiom`. Pass users' text
    as a value, and never in the template.

    >>> text = phrase("{!r} is blank in {}. {drop:Use}.", "age", Counted(3, "row"), drop=["age"])
    >>> print(text)
    'age' is blank in 3 rows. Use `drop = ["age"]`.
    >>> worded(text, lambda option: f"--{option.key}")
    "'age' is blank in 3 rows. Use --drop."
    """
    pieces: list[Piece] = []
    remaining, formatter = iter(values), Formatter()
    for literal, name, form, conversion in formatter.parse(template):
        pieces.append(literal)
        if name and name.startswith("@"):
            pieces.append(Idiom(name[1:]))
        elif name:
            pieces += [Idiom(form)] if form else []
            pieces.append(Option(name, options.get(name)))
        elif name is not None:
            value = formatter.convert_field(next(remaining), conversion)
            pieces.append(value if isinstance(value, Piece) else format(value, form or ""))
    return Phrase(*pieces)


def worded(text: str, face: Face) -> str:
    """Render the text, with `face` naming each option, for example as a flag."""
    return "".join(face(p) if isinstance(p, Option) else str(p) for p in pieces_of(text))
