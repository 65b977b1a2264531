"""Parse, describe and apply conditions on a column, such as age>=40."""

import re
from collections.abc import Mapping, Sequence
from operator import ge, gt, le, lt
from typing import Literal, cast, final

import numpy as np

from posterisk.core.phrases import phrase
from posterisk.core.records import Bools, Floats, Record
from posterisk.tables.cells import spell, tidy
from posterisk.tables.options import as_list

Bound = Literal["<", "<=", ">", ">="]
Sign = Literal["=", "!="] | Bound
COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge}

_SIGN = r"<=|>=|!=|<>|==|[<>≤≥≠=]"
_PLAIN = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=", None: "="}
_SHOWN = {"<=": "≤", ">=": "≥", "!=": "≠"}


def by_column(where: object) -> dict[str, tuple[str, ...]]:
    """Group conditions by column. They may be given as a mapping, or as text as after `--where`.

    >>> by_column(["age >= 40", "age<65", "sex=F"])
    {'age': ('>=40', '<65'), 'sex': ('F',)}
    """
    found: dict[str, list[str]] = {}
    for each in cast(tuple[object, ...], as_list(where)):
        if isinstance(each, Mapping):
            for name, wanted in each.items():
                texts = map(spell, cast(tuple[object, ...], as_list(wanted)))
                found.setdefault(spell(name), []).extend(texts)
        elif parts := re.fullmatch(rf"(.+?) ?({_SIGN}) ?(.+)", tidy(spell(each))):
            sign = _PLAIN.get(parts[2], parts[2])
            # age=>60 can only ask for a category named ">60", and is never read as a bound.
            is_plain = sign == "=" and not re.match("[<>][^=]", parts[3])
            found.setdefault(parts[1], []).append(parts[3] if is_plain else sign + parts[3])
        else:
            message = (
                "{where} takes a column, a sign and a value, such as sex=F or 'age>=40', and not "
                "{!r}. A shell needs the quotes around < and >."
            )
            raise ValueError(phrase(message, each))
    return {name: tuple(dict.fromkeys(texts)) for name, texts in found.items()}


def signed(condition: str) -> tuple[Sign, str]:
    parts = re.fullmatch(rf"({_SIGN})? ?(.*)", tidy(condition))
    assert parts is not None
    return cast(Sign, _PLAIN.get(parts[1], parts[1])), parts[2]


def in_words(name: str, conditions: Sequence[tuple[Sign, str]]) -> str:
    """Describe one column's conditions.
    >>> in_words("age", [(">=", "40"), ("<", "65")]), in_words("arm", [("=", "A"), ("=", "B")])
    ('age ≥ 40 and < 65', 'arm = A or B')
    """
    equal = " or ".join(value for sign, value in conditions if sign == "=")
    rest = [f"{_SHOWN.get(sign, sign)} {value}" for sign, value in conditions if sign != "="]
    return f"{name} {' and '.join([f'= {equal}', *rest] if equal else rest)}"


@final
class Rule(Record):
    """A condition on coded values: any of `among`, none of `without`, and within all `bounds`."""

    among: tuple[float, ...] = ()
    without: tuple[float, ...] = ()
    bounds: tuple[tuple[Bound, float], ...] = ()

    def met_by(self, values: Floats) -> Bools:
        """A missing value meets no rule."""
        met: Bools = ~np.isnan(values) & ~np.isin(values, self.without)
        for sign, bound in self.bounds:
            met &= COMPARISONS[sign](values, bound)
        return met & np.isin(values, self.among) if self.among else met

    def broken_by(self, values: Floats) -> Bools:
        return ~np.isnan(values) & ~self.met_by(values)

    @property
    def signs(self) -> list[Sign]:
        listing: dict[Sign, object] = {"=": self.among, "!=": self.without}
        return [*(sign for sign, values in listing.items() if values), *dict(self.bounds)]

    def and_then(self, later: "Rule") -> "Rule":
        """Both rules, except that a later list of values replaces an earlier one."""
        return Rule(
            among=later.among or self.among,
            without=self.without + later.without,
            bounds=self.bounds + later.bounds,
        )

    def yielding_to(self, signs: Sequence[Sign]) -> "Rule":
        """Drop the parts of this rule that a user's own conditions replace.

        For example, their lower bound replaces the model's lower bound.
        """
        sides = {sign[0] for sign in signs}
        if "=" in sides or (self.among and sides - {"!"}):
            return Rule()
        bounds = tuple(each for each in self.bounds if each[0][0] not in sides)
        return self.model_copy(update={"bounds": bounds})
