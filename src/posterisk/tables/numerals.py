"""Numbers as people write them: decimal commas, grouped digits, detection limits and units."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite
from typing import Literal, NamedTuple, final

import pyarrow as pa
import pyarrow.compute as pc

from posterisk.tables.cells import tidy
from posterisk.tables.table import Cells

Mark = Literal[".", ","]

EVIDENCE_ROWS = 1_000

# This matches a number whose mark can only be a decimal mark.
_UNAMBIGUOUS = (
    r"^\s*[-<>]?((0|\d{{4,}}|\d+([{group}]\d{{3}})+)[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}}))\s*$"
)
_NUMERAL = re.compile(
    r"""(?P<bound>[<>]=?|[≤≥])?\ ?(?P<sign>[-+–])?(?P<currency>[$€£]\ ?)?
    (?: (?P<lone>[1-9]\d{0,2}(?P<lone_mark>[.,])\d{3})
      | (?P<grouped>[1-9]\d{0,2}(?P<group>[.,\ '’])\d{3}(?:(?P=group)\d{3})*)
        (?:(?!(?P=group))[.,](?P<fraction>\d+))?
      | (?P<simple>(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?) )
    (?:\ ?(?P<unit>[%$€£]|(?:°|[^\W\d_])[\w/^°]*))?""",
    re.VERBOSE | re.IGNORECASE,
)
_BOUNDS_IN_WORDS = {
    sign: re.compile(rf"(?:aged? )?(?:(?:{before}) (.+)|(.+?){after})", re.IGNORECASE)
    for sign, before, after in (
        (
            "<",
            "(?:less|lower|fewer|younger) than(?: or equal to)?|under|below|up to|at most",
            " (?:or|and|&) (?:less|lower|fewer|younger|under|below)",
        ),
        (
            ">",
            "(?:more|greater|higher|older) than(?: or equal to)?|over|above|at least",
            r"(?: (?:or|and|&) (?:more|greater|higher|older|over|above|up)| plus| ?\+)",
        ),
    )
}


@final
@dataclass(frozen=True)
class Marks:
    """How to read a single mark before three digits, as in 1,234.

    A mark that is listed in neither field is ambiguous.
    """

    decimal: str = "."
    thousands: str = ""


class Numeral(NamedTuple):
    value: float | None  # None when it is ambiguous
    bound: str  # "<", ">" or nothing
    unit: str | None
    thousands: str | None  # the mark that groups its digits, when the text proves it


def parse(text: str, marks: Marks) -> Numeral | None:
    """Read tidied text as a number, if it is one.

    >>> [parse(text, Marks()).value for text in ("53,8", "1.234,5", "<0.1", "1.234", "1,234")]
    [53.8, 1234.5, 0.1, 1.234, None]
    """
    found = _NUMERAL.fullmatch(_with_bound_sign(text))
    if found is None:
        return None
    thousands = None
    if found["lone"]:
        mark = found["lone_mark"]
        reading = "" if mark in marks.thousands else "." if mark in marks.decimal else None
        digits = None if reading is None else found["lone"].replace(mark, reading)
    elif found["grouped"]:
        digits = f"{found['grouped'].replace(found['group'], '')}.{found['fraction'] or 0}"
        thousands = found["group"] if found["group"] in ".," else None
    else:
        digits = found["simple"].replace(",", ".")
    value = None if digits is None else float(digits) * (1 if found["sign"] in (None, "+") else -1)
    if value is not None and not isfinite(value):
        return None
    bound = {"≤": "<", "≥": ">"}.get(found["bound"], (found["bound"] or "")[:1])
    unit = (found["currency"] or found["unit"] or "").strip() or None
    return Numeral(value, bound, unit, thousands)


def is_number(cell: str) -> bool:
    return parse(tidy(cell), Marks()) is not None


def _with_bound_sign(text: str) -> str:
    """Rewrite a limit that is given in words with < or >.

    >>> [_with_bound_sign(text) for text in ("90 or older", "Less than 5", "85+ years", "7 kg")]
    ['>90', '<5', '>85 years', '7 kg']
    """
    if not (" " in text or text.endswith("+")):
        return text
    moved = re.sub(r"(?<=\d)\+( [^\W\d]+)$", r"\1+", text)
    for sign, pattern in _BOUNDS_IN_WORDS.items():
        if found := pattern.fullmatch(moved):
            return sign + (found[1] or found[2])
    return text


def other_mark(mark: str) -> Mark:
    return "," if mark == "." else "."


def shown_mark(columns: Iterable[Cells]) -> Mark | None:
    """The decimal mark that most of the unambiguous numbers in the first rows use."""
    votes: Counter[str] = Counter()
    for cells in columns:
        if pa.types.is_string(cells.data.type):
            head = cells.data.slice(0, EVIDENCE_ROWS)
            for mark in "," if cells.native else ".,":
                pattern = _UNAMBIGUOUS.format(mark=mark, group=other_mark(mark))
                votes[mark] += len(head.filter(pc.match_substring_regex(head, pattern)))
    return None if not votes.total() else "," if votes[","] > votes["."] else "."


@final
@dataclass(frozen=True)
class Notation:
    """What is known about one file's decimal mark."""

    stated: Mark | None = None
    shown: Mark | None = None
    usual: Mark = "."

    @property
    def decimal(self) -> Mark:
        return self.stated or self.shown or self.usual

    def marks(self, native: bool, thousands: Mark | None) -> Marks:
        """Choose the marks for one column.

        A mark is a thousands separator only if the user's `decimal` or a cell of that column shows
        it.
        """
        if self.stated:
            decimal, grouping = str(self.stated), str(other_mark(self.stated))
        else:
            decimal = self.shown or self.usual + "."
            grouping = thousands if thousands and thousands != self.shown else ""
        if native:
            decimal, grouping = decimal + ".", grouping.replace(".", "")
        return Marks("".join(sorted(set(decimal) - set(grouping))), grouping)
