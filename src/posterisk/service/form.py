"""The calculator's fields: what each offers, allows and understands."""

import math
from typing import final

import numpy as np

from posterisk.cohort.formulas import DAYS_IN_A_YEAR
from posterisk.cohort.schema import Column
from posterisk.core.records import Record
from posterisk.core.wording import when
from posterisk.scoring.checks.profile import Profile
from posterisk.scoring.model import RiskModel
from posterisk.tables.dates import iso

_EXAMPLE_DAY = 18_262  # the first of 2020


@final
class FormField(Record):
    name: str
    label: str
    unit: str | None
    predictors: tuple[int, ...]  # those that are this column, and then those derived from it
    options: tuple[tuple[float, str], ...]  # (coded value, its name); none for a free number
    is_number: bool
    is_date: bool
    has_state: bool  # whether "Not measured" is a choice
    hint: str
    signed: bool  # whether the keypad needs a minus
    example: float | str | None  # a typical value, which is no patient's
    low: float | None  # the allowed range
    high: float | None
    allowed: str | None
    spellings: tuple[tuple[str, float | None], ...]  # by their keys; None means missing
    exact: bool
    missing_ranges: tuple[tuple[float, float], ...]


def _typical(profile: Profile) -> float | None:
    if profile.missing > 0.5:
        return None
    if profile.spread:
        return profile.spread.quartiles[1]
    return profile.shares.index(max(profile.shares)) if any(profile.shares) else None


def _example(model: RiskModel, column: Column, use: int) -> float | str | None:
    """For a part, a value with which its formula comes to a typical one."""
    schema, typical = model.schema, _typical(model.profile.of_predictor(use))
    formula = schema.derived.get(schema.predictors[use].name)
    if formula is None or typical is None:
        return typical
    if formula.takes_dates:
        days = typical * (DAYS_IN_A_YEAR if formula.operation == "years" else 1)
        return iso(_EXAMPLE_DAY - days * (column.name == formula.columns[0]))
    neutral = float(formula.operation in ("ratio", "product"))
    by_name = {each.name: each for each in schema.columns}
    parts = {n: np.clip([neutral], *by_name[n].words.limits) for n in formula.columns}
    rest = formula.of(parts | {formula.columns[0]: np.array([neutral])})[0]
    first = np.exp(typical) if formula.operation == "log" else typical - rest
    first = typical / rest if neutral else first
    value = first if column.name == formula.columns[0] else parts[column.name][0]
    return float(np.clip(float(f"{value:.3g}"), *column.words.limits))


def _field(model: RiskModel, column: Column) -> FormField:
    schema, words = model.schema, column.words
    uses = [i for i, p in enumerate(schema.predictors) if column.name in schema.sources(p)]
    uses.sort(key=lambda use: schema.predictors[use].name != column.name)
    predictor = schema.predictors[uses[0]]
    is_part = predictor.name != column.name
    spread = None if is_part else model.profile.of_predictor(uses[0]).spread
    options = tuple((float(code), level) for code, level in enumerate(column.levels)) or tuple(
        (code, f"{code:g}") for code in (spread.codes if spread else ())
    )
    hint = ""
    if is_part:
        how = "Added into" if schema.derived[predictor.name].operation == "sum" else "For"
        hint = f"{how} {predictor.label or predictor.name}{when(column.dates, '; as YYYY-MM-DD')}"
    elif spread and not options:
        # A hint is what the field takes: an allowed value, without a comma between thousands.
        low, high = np.clip([spread.low, spread.high], *words.limits)
        named = (f"{value} = {name}" for value, name in words.levels.items())
        hint = "; ".join([f"Seen: {low:.10g} to {high:.10g}", *named])
    return FormField(
        name=column.name,
        label=column.label or column.name,
        unit=words.unit or column.unit,
        predictors=tuple(uses),
        options=tuple((code, words.name_of(level)) for code, level in options),
        is_number=column.kind == "number",
        is_date=bool(column.dates),
        has_state=any(use in model.states for use in uses),
        hint=hint,
        signed=spread is None or spread.floor < 0,
        example=_example(model, column, uses[0]),
        low=words.low,
        high=words.high,
        allowed=words.allowed,
        spellings=tuple((key, None if math.isnan(x) else x) for key, x in column.known.items()),
        exact=column.exact,
        missing_ranges=column.missing_ranges,
    )


def form_formulas(model: RiskModel) -> list[dict[str, object]]:
    """How each predictor comes from the fields, by their places. Most are a sum of one."""
    schema, names = model.schema, [field.name for field in form_fields(model)]
    return [
        {
            "operation": schema.derived[p.name].operation if p.name in schema.derived else "sum",
            "places": [names.index(name) for name in schema.sources(p)],
        }
        for p in schema.predictors
    ]


def form_fields(model: RiskModel) -> tuple[FormField, ...]:
    """A field for each column that a predictor is made from."""
    schema = model.schema
    needed = {name for predictor in schema.predictors for name in schema.sources(predictor)}
    return tuple(_field(model, column) for column in schema.columns if column.name in needed)
