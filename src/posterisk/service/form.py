"""The calculator's fields: what each offers, allows and understands."""

import math
from typing import final

import numpy as np

from posterisk.cohort.schema import Column
from posterisk.core.records import Record
from posterisk.core.wording import when
from posterisk.scoring.checks.profile import Profile
from posterisk.scoring.model import RiskModel
from posterisk.service.derived_fields import example_values
from posterisk.tables.dates import iso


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


def _field(model: RiskModel, column: Column, example: float | None) -> FormField:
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
        hint = f"For {predictor.label or predictor.name}{when(column.dates, '; as YYYY-MM-DD')}"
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
        example=iso(example) if column.dates and example is not None else example,
        low=words.low,
        high=words.high,
        allowed=words.allowed,
        spellings=tuple((key, None if math.isnan(x) else x) for key, x in column.known.items()),
        exact=column.exact,
        missing_ranges=column.missing_ranges,
    )


def form_fields(model: RiskModel) -> tuple[FormField, ...]:
    """A field for each column that a predictor is made from."""
    schema = model.schema
    needed = {name for predictor in schema.predictors for name in schema.sources(predictor)}
    examples = example_values(schema, lambda at: _typical(model.profile.of_predictor(at)))
    return tuple(_field(model, c, examples[c.name]) for c in schema.columns if c.name in needed)
