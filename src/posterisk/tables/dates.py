"""Parse written dates into days since 1970. A time of day is ignored."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Literal, NamedTuple

import numpy as np

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.core.records import Floats
from posterisk.tables.cells import means_no_number, tidy
from posterisk.tables.table import Cells, Table

Order = Literal["day", "month"]  # which comes first in 03/04/2019

_ORDERS: tuple[Order, ...] = ("day", "month")
_EPOCH = date(1970, 1, 1).toordinal()
YEARS = range(1880, 2101)
_SERIAL_DAYS, _SERIAL_EPOCH = range(29_221, 51_136), 25_569  # a spreadsheet's 1980 to 2039
_LAST_SHORT_YEAR = 68  # as in POSIX, 69 is 1969
_MIN_SWAPPED = 20
_MONTHS = (
    "jan|ene", "feb|f[eé]v", "m[aä]r|mrz", "apr|a[vb]r", "ma[yi]", "jun|juin",
    "jul|juil", "aug|ao[uû]|ago", "sep", "o[ck]t", "nov", "d[eé][cz]|dic",
)  # fmt: skip
_CLOCK = re.compile(r"(?<=\d)(t|[,: ] ?)\d\d?:\d\d.*")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_ISO = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d{4})(\d\d)(\d\d)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])")
_NAMED = re.compile(
    r"(\d+)?(?:st|nd|rd|th)?[-/. ]*([^\W\d]{3,})[-/., ]*(\d+)(?:[a-z]*[, -]+(\d+))?"
)
YEAR_FIRST = "Write the year first, as in 2019-03-25"


class Span(NamedTuple):
    """The day, month, quarter or year that a text names. `stop` is the first day after it."""

    start: int
    stop: int


def iso(day: float) -> str:
    return str(np.datetime64(int(day), "D"))


def _span(year: int, month: int = 1, day: int | None = None, months: int = 1) -> Span:
    if year < 100:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    if year not in YEARS:
        raise ValueError(year)
    start = date(year, month, 1 if day is None else day).toordinal() - _EPOCH
    years, next_month = divmod(month - 1 + months, 12)
    after = date(year + years, next_month + 1, 1).toordinal() - _EPOCH
    return Span(start, after if day is None else start + 1)


def _with_month_name(before: str | None, name: str, after: str, last: str | None) -> Span:
    month = [bool(re.match(start, name)) for start in _MONTHS].index(True) + 1
    if before and len(before) == 4:
        return _span(int(before), month, int(after))
    if before or last:
        return _span(int(last or after), month, int(before or after))
    return _span(int(after), month)


def _read(text: str, order: Order) -> Span:
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, found.groups())
        return _span(year, second, first) if order == "day" else _span(year, first, second)
    if found := _ISO.fullmatch(text):
        return _span(*(int(part) for part in found.groups() if part))
    if found := _MONTH_YEAR.fullmatch(text):
        return _span(int(found[2]), int(found[1]))
    if found := _QUARTER.fullmatch(text):
        return _span(int(found[1]), 3 * int(found[2]) - 2, months=3)
    if found := _NAMED.fullmatch(text):
        return _with_month_name(found[1], found[2], found[3], found[4])
    number = int(float(text))
    if number in _SERIAL_DAYS:
        return Span(number - _SERIAL_EPOCH, number - _SERIAL_EPOCH + 1)
    if number in YEARS and number == float(text):
        return _span(number, months=12)
    raise ValueError(text)


def _bare(text: str) -> str:
    return _CLOCK.sub("", _WEEKDAY.sub("", tidy(text).lower())).removesuffix(".0")


def readings(text: str) -> dict[Order, Span]:
    """Parse a date both day first and month first, and return the readings that are valid.

    >>> [iso(readings(text)["day"].start) for text in ("4 March 2019", "04MAR19", "43528")]
    ['2019-03-04', '2019-03-04', '2019-03-04']
    >>> list(readings("3/25/2019 14:05")), readings("2019-02-30")
    (['month'], {})
    """
    found, bare = {}, _bare(text)
    for order in _ORDERS:
        with suppress(ValueError, OverflowError):
            found[order] = _read(bare, order)
    return found


def typed_date(text: str, option: Option) -> Span:
    """Parse a date that is given in an option. Raise if it is invalid or ambiguous."""
    spans = sorted(set(readings(text).values()))
    if len(spans) == 1:
        return spans[0]
    if spans:
        message = "{!r} in {} could have its day or its month first. Write {} or {}."
        raise PosteriskError(phrase(message, text, option, *(iso(span.start) for span in spans)))
    raise PosteriskError(phrase("{!r} in {} is not a date. {}.", text, option, YEAR_FIRST))


def read_dates(table: Table, cells: Cells) -> Floats:
    """Read each kept row's date, or NaN. A month or a year stands for its first day."""
    return _dates(table, cells)[0]


def order_of(table: Table, cells: Cells) -> Order | None:
    """Which comes first in a column's dates, or None if they read the same either way."""
    return _dates(table, cells)[1]


def _dates(table: Table, cells: Cells) -> tuple[Floats, Order | None]:
    # Rows that are not kept still show whether the day or the month comes first.
    tally = replace(table, keep=None).tally(cells)
    texts, index = [_bare(text) for text in tally.texts()], tally.index[table.rows]
    absent = {*filter(means_no_number, texts), *map(_bare, cells.missing)}
    read = {text: readings(text) for text in dict.fromkeys(texts) if text not in absent}
    wrong = np.array([read.get(text) == {} for text in texts])[index]
    if wrong.any():
        row = int(wrong.argmax())
        cell = tally.texts(index[[row]])[0]
        message = "{!r} in {!r} is not a date. {}, or, if it means unknown, {missing:use}."
        repair = {cells.name: [cell]}
        raise table.refusal(phrase(message, cell, cells.name, YEAR_FIRST, missing=repair), row)
    dates = {text: spans for text, spans in read.items() if spans}
    if fault := _ambiguity(dates):
        raise table.refusal(f"the dates in {cells.name!r} {fault}. {YEAR_FIRST}.")
    order = next(each for each in _ORDERS if all(each in spans for spans in dates.values()))
    days = [dates[text][order].start if text in dates else np.nan for text in texts]
    shown = any(len(spans) == 1 for spans in dates.values())
    return np.array(days, dtype=np.float64)[index], order if shown else None


def _ambiguity(dates: dict[str, dict[Order, Span]]) -> str | None:
    """Explain why the column's dates are ambiguous or inconsistent, if they are."""
    unambiguous = {next(iter(spans)): text for text, spans in dates.items() if len(spans) == 1}
    ambiguous = [text for text, spans in dates.items() if len(set(spans.values())) > 1]
    if len(unambiguous) > 1:
        by_day, by_month = unambiguous["day"], unambiguous["month"]
        return f"have the day first in {by_day!r}, and the month in {by_month!r}"
    if ambiguous and not unambiguous:
        return f"are ambiguous: {ambiguous[0]!r} could have its day or its month first"
    typed = list(filter(None, map(_YEAR_LAST.fullmatch, dates)))
    firsts, lasts = ({int(found[place]) for found in typed} for place in (1, 3))
    if "day" in unambiguous and max(lasts) <= 31 and len(lasts) > max(len(firsts), 12):
        return f"are ambiguous: {unambiguous['day']!r} could have its day or its year first"
    days = [int(found[3]) for found in map(_ISO.fullmatch, dates) if found and found[3]]
    if unambiguous and not ambiguous and len(days) >= _MIN_SWAPPED and max(days) <= 12:
        return (
            "seem to have been half converted by a spreadsheet, which swapped day and month "
            "wherever it could. Export them again from their source"
        )
    return None
