"""The stages that read a patient's cells, whatever types the table gives its columns.

Every cell is cast to text and checked before it is cast to a number. Otherwise SQLite would read
'high' as 0, and PostgreSQL would stop the whole query.
"""

from collections.abc import Sequence
from math import isfinite

from posterisk.cohort.schema import Column
from posterisk.core.wording import when
from posterisk.exporting.inputs import MOST_CODE_DIGITS, blank_words, spellings_of
from posterisk.exporting.sql.text import (
    IMPOSSIBLE,
    among,
    case,
    double,
    exact,
    indented,
    remark,
    stage,
    string,
    values,
)
from posterisk.tables.dates import YEARS

_DIGITS = "'0123456789'"
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_PRINTABLE = "".join(c for c in map(chr, range(32, 127)) if c != "\\" and not c.isupper())
_DAYS_BEFORE_1970 = 719_469  # from the first of March in the year 0, and one more

_IS_NUMBER = f"""\
trim(mantissa, {_DIGITS}) IN ('', '.') AND mantissa NOT IN ('', '.') AND length(word) < 100
  AND (exponent = '' OR rtrim(exponent, {_DIGITS}) IN ('e', 'e+', 'e-')
    AND length(ltrim(exponent, 'e+-')) IN (1, 2))"""
_IS_DATE = f"""\
(word LIKE '____-__-__' OR word LIKE '____-__-__ __:__%' OR word LIKE '____-__-__t__:__%')
  AND trim(substr(word, 1, 4) || substr(word, 6, 2) || substr(word, 9, 2), {_DIGITS}) = ''"""
_LAST_DAY = """\
CASE WHEN m IN (4, 6, 9, 11) THEN 30 WHEN m <> 2 THEN 31
  WHEN y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0) THEN 29 ELSE 28 END"""


def reading_stages(
    columns: Sequence[Column], cells: Sequence[str], names: Sequence[str]
) -> list[str]:
    """From the code of each column's cell to the stage `inputs`, with these names."""
    rows = ((str(at), f"trim(CAST({cell} AS TEXT))") for at, cell in enumerate(cells, start=1))
    words = [
        "place, cell, lower(coalesce(cell, '')) AS word",
        "lower(substr(cell, CASE WHEN substr(cell, 1, 1) IN ('+', '-') THEN 2 ELSE 1 END)) AS body",
    ]
    exponent = "ltrim(body, '0123456789.')"
    parts = [
        "place, cell, word",
        f"substr(body, 1, length(body) - length({exponent})) AS mantissa",
        f"{exponent} AS exponent",
    ]
    stages = [
        values("cells (place, cell)", "As text, so that any type of column can be checked.", rows),
        stage("words", "In lower case, with and without any sign.", words, "cells"),
        stage("parts", "The two parts of a number such as 1.5e-3.", parts, "words"),
        stage("readings", "What each cell can be read as.", _readings(columns), "parts"),
    ]
    if has_dates := any(column.dates for column in columns):
        stages.append(_dates())
    fields = (
        f"{remark(column.name)}\nmax({_value(column)}) FILTER (WHERE place = {place}) AS {name}"
        for place, (column, name) in enumerate(zip(columns, names, strict=True), start=1)
    )
    note = f"Each column's value. NULL is a blank, and {IMPOSSIBLE} is a cell that cannot be used."
    return [*stages, stage("inputs", note, fields, "dates" if has_dates else "readings")]


def _readings(columns: Sequence[Column]) -> list[str]:
    fields = ["place, cell, word", f"{case([(_IS_NUMBER, double('word'))])} AS number"]
    fields += [f"{among('word', map(string, blank_words(among_numbers=False)))} AS is_blank"]
    if any(not column.levels for column in columns):
        words = map(string, blank_words(among_numbers=True))
        fields += [f"{among('word', words)} AS is_no_number"]
    is_stopped = f"word LIKE '%_.' AND trim(substr(word, length(word) - 1, 1), '{_LETTERS}') = ''"
    fields += [f"{case([(is_stopped, 'substr(word, 1, length(word) - 1)')], 'word')} AS label"]
    if any(column.levels for column in columns):
        is_short = f"length(replace(mantissa, '.', '')) <= {MOST_CODE_DIGITS}"
        fields += [f"exponent = '' AND {is_short} AS is_code"]
    if any(column.dates for column in columns):
        fields += [
            f"{case([(_IS_DATE, f'CAST(substr(word, {place}) AS INTEGER)')])} AS {part}"
            for part, place in (("y", "1, 4"), ("m", "6, 2"), ("d", "9, 2"))
        ]
    return fields


def _dates() -> str:
    """The databases share no date function, so the calendar is worked out in whole numbers."""
    year = "(y - (14 - m) / 12)"  # which starts in March, so that a leap day comes last
    exists = f"y BETWEEN {YEARS[0]} AND {YEARS[-1]} AND m BETWEEN 1 AND 12"
    exists += f"\n  AND d BETWEEN 1 AND {_LAST_DAY}"
    days = f"365 * {year} + {year} / 4 - {year} / 100\n" + indented(
        f"+ {year} / 400 + (153 * ((m + 9) % 12) + 2) / 5 + d - {_DAYS_BEFORE_1970}"
    )
    fields = ["*", f"{case([(exists, days)])} AS days"]
    return stage("dates", "A date as its days since 1970.", fields, "readings")


def _value(column: Column) -> str:
    """The rules of `read_cell`, in its order."""
    arms = []
    for value, texts, codes in spellings_of(column):
        tests = [among("cell" if column.exact else "label", map(string, texts))] if texts else []
        tests += [f"is_code AND {among('number', map(exact, codes))}"] if codes else []
        arms.append((" OR ".join(tests), _coded(column, value)))
    arms.append(("is_blank" + when(not column.levels, " OR is_no_number"), "NULL"))
    for low, high in column.missing_spans:
        arms.append((f"number {_between(low, high)}", "NULL"))
    if column.dates:
        arms.append(("days IS NOT NULL", "days"))
    elif column.other:
        arms.append((_is_rare_label(column), _coded(column, column.levels.index(column.other))))
    elif not column.levels:
        # The study's file wrote thousands as 1.234, which a database would read as a fraction.
        is_clear = when(column.thousands == ".", " AND word NOT LIKE '%.___'")
        arms.append((f"number {_between(*column.words.limits)}{is_clear}", "number"))
    return double(case(arms, IMPOSSIBLE))


def _coded(column: Column, value: float | None) -> str:
    if value is None:
        return "NULL"
    return f"{exact(value)} {remark(column.levels[int(value)])}" if column.levels else exact(value)


def _between(low: float, high: float) -> str:
    if isfinite(low) and isfinite(high):
        return f"= {exact(low)}" if low == high else f"BETWEEN {exact(low)} AND {exact(high)}"
    if isfinite(low):
        return f">= {exact(low)}"
    return f"<= {exact(high)}" if isfinite(high) else "IS NOT NULL"


def _is_rare_label(column: Column) -> str:
    """It is pooled only if it cannot be another spelling of a listed label."""
    return "\n  AND ".join(
        [
            f"trim(word, {string(_PRINTABLE)}) = ''",
            f"trim(substr(word, 1, 1), '+-0123456789{_LETTERS}') = '' AND word NOT LIKE '%  %'",
            "(is_code AND number IS NOT NULL OR trim(word, '+-0123456789., ''') <> '')"
            + when(column.exact, " AND word NOT LIKE '%.0'"),
        ]
    )
