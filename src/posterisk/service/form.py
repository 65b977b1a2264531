"""The calculator's fields: what each offers, allows and understands."""

import math
from typing import final

import numpy as np

from posterisk.cohort.schema import Column
from posterisk.core.records import Record
from posterisk.scoring.model import RiskModel
from posterisk.scoring.profile import Profile


@final
class FormField(Record):
    name: str
    label: str
    unit: str | None
    predictors: tuple[int, ...]  # those that are this column, or a sum that includes it
    options: tuple[tuple[float, str], ...]  # (coded value, its name); none for a free number
    is_number: bool
    has_state: bool  # whether "Not measured" is a choice
    hint: str
    signed: bool  # whether the keypad needs a minus
    example: float | None  # a typical value, which is no patient's
    low: float | None  # the allowed range
    high: float | None
    allowed: str | None
    spellings: tuple[tuple[str, float | None], ...]  # by their keys; None means missing
    exact: bool
    missing_ranges: tuple[tuple[float, float], ...]


def states_of(model: RiskModel) -> tuple[int, ...]:
    """The predictors that can be "not measured, as in development"."""
    return model.joint.states if model.joint and model.blanks == "learned" else ()


def _typical(profile: Profile) -> float | None:
    if profile.missing > 0.5:
        return None
    if profile.spread:
        return profile.spread.quartiles[1]
    return profile.shares.index(max(profile.shares)) if any(profile.shares) else None


def _field(model: RiskModel, column: Column) -> FormField:
    schema, words = model.schema, column.words
    uses = [i for i, p in enumerate(schema.predictors) if column.name in schema.sources(p)]
    predictor, profile = schema.predictors[uses[0]], model.familiarity.profiles[uses[0]]
    parts, spread = schema.sources(predictor), profile.spread
    options = tuple((float(code), level) for code, level in enumerate(column.levels)) or tuple(
        (code, f"{code:g}") for code in (spread.codes if spread and len(parts) == 1 else ())
    )
    hint = ""
    if len(parts) > 1:
        hint = f"Added into {predictor.label or predictor.name}"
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
        has_state=any(use in states_of(model) for use in uses),
        hint=hint,
        signed=spread is None or spread.floor < 0,
        example=_typical(profile) if column.name == parts[0] else max(words.low or 0, 0),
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
    return tuple(_field(model, column) for column in schema.columns if column.name in needed)
