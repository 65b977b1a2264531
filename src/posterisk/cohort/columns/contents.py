"""Count a column's numbers, detection limits and words, as evidence of its type."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.cohort.columns.coding import is_declared
from posterisk.cohort.columns.units import is_unit
from posterisk.cohort.schema import Column
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats
from posterisk.tables.cells import key, means_no_number, tidy
from posterisk.tables.numerals import Mark, Marks, Notation, Numeral, other_mark, parse
from posterisk.tables.table import Tally

# Only the commonest cells that are not plain numbers are examined.
MAX_EXAMINED = 2_000
MAX_CODES = 10
STRAY_SHARE = 0.02
# A spreadsheet counts a date in days from 1900.
FIRST_SERIAL_DATE = 3_650

# Numbers that often stand for a missing value.
_REPEATED = [digit * int("1" * length) for digit in (7, 8, 9) for length in range(2, 8)]
_HIGH = (9, 97, 98, 99.9, 99.99, 997, 998, 999.9, 999.99, 9997, 9998, 9999.9, *_REPEATED)
CUSTOMARY_CODES = (*_HIGH, -1, -7, -8, *(-code for code in _HIGH))

_NEARLY_A_NUMBER = re.compile(r"\W{0,2}\d[\d\W]{0,12}(?<![\d-]{8})[^\d]{0,8}")
_REMARK = re.compile(r"\[\D+\]")
_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_CLOCK = r"\d{1,2}:[0-5]\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"""([a-z]+,?\ )?
    ( \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\ ?\d\d?[-/.]\ ?(\d\d){{1,2}}
    | (19|20)\d\d-[01]\d | [01]?\d/(19|20)\d\d
    | (\d\d?(st|nd|rd|th|\.)?[-/\ ]?)?{_MONTH}[-/,\ ]*\d{{2,4}}
    | {_MONTH}\ \d\d?(st|nd|rd|th)?,?\ \d{{4}}
    )([t,:\ ]+{_CLOCK.replace(" ", "[ ]")})?
    | (-?\d+\ days?,?\ \+?)?{_CLOCK.replace(" ", "[ ]")}""",
    re.VERBOSE | re.IGNORECASE,
)


@final
@dataclass(frozen=True)
class Contents:
    numbers: Floats  # distinct values
    number_rows: float
    limit_rows: float
    words: Counter[str]
    word_rows: float
    missing_words: tuple[str, ...]
    unit: str | None
    thousands: Mark | None

    @property
    def is_empty(self) -> bool:
        return not (self.number_rows or self.limit_rows or self.word_rows)

    @property
    def is_coded(self) -> bool:
        """Whether the numbers are a few whole values that repeat often, like the stages 1 to 4."""
        whole = bool((self.numbers % 1 == 0).all())
        return whole and len(self.numbers) <= min(MAX_CODES, self.number_rows / 2)

    def is_numbers(self) -> bool:
        """Whether to read the column as numbers.

        Beside a few codes, a word is another category. Among measurements it is a stray cell.
        """
        if not self.number_rows:
            return False
        if self.is_coded:
            says_none = "none" in map(key, self.missing_words) and 0 not in self.numbers
            # A remark in square brackets, such as [Discrepancy], is no category.
            remarks = sum(rows for word, rows in self.words.items() if _REMARK.fullmatch(word))
            strays = self.word_rows + self.limit_rows - remarks
            allowed = max(1, STRAY_SHARE * self.number_rows)
            return strays <= allowed and not says_none and not self.unit
        numbers = self.number_rows + self.limit_rows
        if len(self.numbers) > MAX_CODES:
            return len(self.words) <= 3 or self.word_rows < 3 * numbers
        return self.word_rows < numbers

    def is_dates(self, named_a_date: bool) -> bool:
        if self.word_rows > self.number_rows:
            return self._share_of_words(_DATE) > 2 / 3
        if named_a_date and len(self.numbers) and np.median(self.numbers) > FIRST_SERIAL_DATE:
            return True
        return len(self.numbers) > 2 and _are_compact_dates(self.numbers)

    def is_written_numbers(self) -> bool:
        """Whether most words are numbers in an unreadable form, such as 120/80 or (2.5)."""
        return self._share_of_words(_NEARLY_A_NUMBER) > 2 / 3

    def _share_of_words(self, pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.fullmatch(word)) for word in self.words) / max(len(self.words), 1)


def _are_compact_dates(ascending: Floats) -> bool:
    """Whether the numbers are dates without separators, such as 20240131."""
    if not 1900_00_00 < ascending[0] < ascending[-1] < 2100_00_00:
        return False
    month, day = ascending // 100 % 100, ascending % 100
    return bool(np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all())


def _unit_of_top_code(numerals: Mapping[str, Numeral], rows: Counter[str], plain: Floats) -> str:
    """Find a unit that only the top code has, as in "90 years or older" beside plain ages."""
    with_unit = [text for text, each in numerals.items() if each.unit]
    if len(with_unit) != 1 or not len(plain):
        return ""
    top = numerals[with_unit[0]]
    if top.bound != ">":
        return ""
    # A rare word that is not a known unit may be a patient's own, so it must not be saved.
    has_unit = rows[with_unit[0]] >= PRIVACY_FLOOR or is_unit(str(top.unit))
    is_top = plain.max() <= (top.value or 0) <= 2 * plain.max()
    return str(top.unit).lower() if has_unit and is_top else ""


def count_contents(tally: Tally, rules: Column, notation: Notation) -> Contents:
    """Count the cells that `rules` does not declare missing."""
    plain = tally.plain_numbers(notation.marks(tally.cells.native, None).decimal)
    others = np.flatnonzero(np.isnan(plain))
    examined = others[np.argsort(-tally.counts[others], kind="stable")[:MAX_EXAMINED]]
    scale = tally.counts[others].sum() / max(tally.counts[examined].sum(), 1)
    texts: Counter[str] = Counter()
    for text, count in zip(tally.texts(examined), tally.counts[examined].tolist(), strict=True):
        if tidy(text) and rules.key(text) not in rules.known:
            texts[tidy(text)] += count
    missing = tuple(filter(means_no_number, texts))
    # The marks that are assumed here only matter for values, which are read again afterwards.
    parsed = {text: parse(text, Marks(".,")) for text in texts}
    numerals = {text: n for text, n in parsed.items() if n and not _DATE.fullmatch(text)}

    counted = ~np.isnan(plain) & ~is_declared(rules, plain)
    plain_rows = int(tally.counts[counted].sum())
    units: Counter[str] = Counter()
    for text, numeral in numerals.items():
        units[(numeral.unit or "").lower()] += texts[text]
    usual = next((u for u, n in units.items() if u and 2 * n > units.total() + plain_rows), "")
    usual = usual or _unit_of_top_code(numerals, texts, plain[counted])
    numerals = {t: n for t, n in numerals.items() if (n.unit or "").lower() in ("", usual)}
    exact = {text: numeral for text, numeral in numerals.items() if not numeral.bound}
    words = Counter({t: n for t, n in texts.items() if t not in numerals and t not in missing})
    grouping = {numeral.thousands for numeral in numerals.values()} - {None}
    if notation.stated:
        as_stated = (parse(text, Marks(notation.stated)) for text in numerals)
        if any(numeral and numeral.value is None for numeral in as_stated):
            grouping.add(other_mark(notation.stated))
    return Contents(
        numbers=np.unique(np.append(plain[counted], [n.value or 0.0 for n in exact.values()])),
        number_rows=plain_rows + scale * sum(texts[text] for text in exact),
        limit_rows=scale * sum(texts[text] for text in numerals if text not in exact),
        words=words,
        word_rows=scale * words.total(),
        missing_words=missing,
        unit=next((numeral.unit for numeral in numerals.values() if numeral.unit), None),
        thousands="," if grouping == {","} else "." if grouping == {"."} else None,
    )
