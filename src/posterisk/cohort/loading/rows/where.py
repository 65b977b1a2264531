"""Apply `where`, and decide which of its conditions become a model's eligibility criteria."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from posterisk.cohort.columns.contents import CUSTOMARY_CODES
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import names_a_sample
from posterisk.cohort.conditions import COMPARISONS, Bound, Rule, Sign, in_words, signed
from posterisk.cohort.loading.outcomes.follow_up import read_times
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.loading.roles import identifier_refusal
from posterisk.cohort.schema import Column, Criterion
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import suggest, when
from posterisk.tables.cells import key, tidy
from posterisk.tables.dates import read_dates, typed_date

_NUMBER = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?")
_ROLE = "a condition"
_OTHER_CHOICE = "Choose the rows by another column, or save a file with only those rows."
_MIN_CODED = 5
_CALENDAR_YEARS = (1900, 2100)


class Condition(NamedTuple):
    """All the conditions on one column, and the rows that meet them."""

    words: str
    met: Bools
    blank: Bools
    criterion: Criterion | None  # None if it selects a sample and not a kind of patient


def conditions_of(reader: Reader) -> Iterator[Condition]:
    for name, wanted in reader.options.where.items():
        condition = _condition(reader, name, wanted)
        if not condition.met.any():
            message = "no row has {}. Change {where}."
            raise reader.table.refusal(phrase(message, condition.words))
        yield condition


def _condition(reader: Reader, name: str, wanted: Sequence[str]) -> Condition:
    options, parts = reader.options, list(map(signed, wanted))
    if name == options.time:
        # Rows without a time are kept here. Reading the follow-up will count or refuse them.
        time = read_times(reader, name).values
        # So are negative missing codes. Real events before the start would have varied times.
        is_code = np.sum(time < 0) >= _MIN_CODED and np.isin(time[time < 0], CUSTOMARY_CODES).all()
        met = time != 0 if is_code else ~(time <= 0)
        return Condition(in_words(name, parts), met, np.zeros_like(met), None)
    is_identifier = name in reader.identifiers
    if is_identifier and any(sign not in COMPARISONS for sign, _ in parts):
        raise identifier_refusal(name, Option("where"), _OTHER_CHOICE)
    cells = reader.table.find(name)
    coded = reader.infer(cells)
    why = coded if isinstance(coded, LeftOut) else None
    if why == LeftOut.DATES or name == options.date:
        days = read_dates(reader.table, cells)
        return Condition(in_words(name, parts), _within(days, parts), np.isnan(days), None)
    if isinstance(coded, LeftOut):
        numbers = all(_number(value) is not None for _, value in parts)
        coded = reader.require(name, _ROLE, "number" if numbers else "category")
    column, values = coded.column, coded.values
    if column.kind == "category":
        if is_identifier:
            raise identifier_refusal(name, Option("where"), _OTHER_CHOICE)
        parts = [part for text in wanted for part in _levels(reader, column, text)]
    rule, words = _rule(column, parts), in_words(name, parts)
    is_sample = (
        name in (options.id, options.site, *options.design_columns)
        or why is not None
        or (name in options.compare and np.array_equal(rule.met_by(values), ~np.isnan(values)))
        or names_a_sample(name, [value for _, value in parts])
        or _holds_years(values)
    )
    criterion = None if is_sample else Criterion(column=column, rule=rule, words=words)
    words = f"the chosen values of {name}" if name == options.id else words
    return Condition(words, rule.met_by(values), np.isnan(values), criterion)


def _holds_years(values: Floats) -> bool:
    known, (first, last) = values[~np.isnan(values)], _CALENDAR_YEARS
    return bool(np.all((first <= known) & (known <= last)))


def _number(text: str) -> float | None:
    plain = {"true": "1", "false": "0"}.get(key(text), key(text))
    return float(plain) if _NUMBER.fullmatch(plain) else None


def _rule(column: Column, parts: Sequence[tuple[Sign, str]]) -> Rule:
    coded = []
    for sign, text in parts:
        value = column.levels.index(text) if column.levels else _number(text)
        if value is None:
            message = "{!r} holds numbers, so {where} needs one, or a bound such as >=65, not {!r}."
            raise PosteriskError(phrase(message, column.name, text))
        coded.append((sign, value))
    return Rule(
        among=tuple(value for sign, value in coded if sign == "="),
        without=tuple(value for sign, value in coded if sign == "!="),
        bounds=tuple((cast(Bound, sign), value) for sign, value in coded if sign in COMPARISONS),
    )


def _levels(reader: Reader, column: Column, condition: str) -> list[tuple[Sign, str]]:
    """Turn a condition into levels to keep or exclude. A level such as "<40" is not a bound."""
    labels = reader.table.find(column.name).labels_by_key()
    by_key = {key(level): level for level in reversed(column.levels)}

    def level(text: str) -> str | None:
        if tidy(text) in column.levels:
            return tidy(text)
        return by_key.get(key(text)) or by_key.get(key(labels.get(key(text), "")))

    sign: Sign
    sign, text = ("=", condition) if level(condition) else signed(condition)
    if sign in COMPARISONS:
        parsed, bound = {each: _number(each) for each in column.levels}, _number(text)
        numbers = {each: x for each, x in parsed.items() if x is not None}
        if bound is None or len(numbers) < len(column.levels):
            message = "{!r} holds categories, which have no order. "
            message += "Give {where} each one to keep {@separately}."
            raise PosteriskError(phrase(message, column.name))
        return [("!=", each) for each, x in numbers.items() if not COMPARISONS[sign](x, bound)]
    found = level(text)
    if found is None:
        message = "Column {!r} has no value {!r}, which {where} names. {}"
        message += when("," in text, " Give {where} several values {@separately}.")
        raise PosteriskError(phrase(message, column.name, text, suggest(text, column.levels)))
    return [(sign, found)]


def _within(days: Floats, parts: Sequence[tuple[Sign, str]]) -> Bools:
    """Apply conditions to dates. A year or a month means all of it, so <=2019 keeps December."""
    met, equal = ~np.isnan(days), []
    for sign, text in parts:
        start, stop = typed_date(text, Option("where"))
        side = (days >= stop).astype(int) - (days < start)
        if sign == "=":
            equal.append(side == 0)
        else:
            met &= side != 0 if sign == "!=" else COMPARISONS[sign](side, 0)
    return met & np.any(equal, axis=0) if equal else met
