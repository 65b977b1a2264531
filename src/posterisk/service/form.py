"""The columns that a model asks for, as the calculator's form and the service describe them."""

import math
from typing import final

from posterisk.cohort.schema import Column
from posterisk.core.records import Record
from posterisk.scoring.model import RiskModel
from posterisk.scoring.profile import Profile


@final
class FormField(Record):
    name: str
    label: str
    predictors: tuple[int, ...]  # those that are this column, or a sum that includes it
    options: tuple[tuple[float, str], ...]  # (coded value, its name); none for a free number
    hint: str
    signed: bool  # whether the keypad needs a minus
    example: float | None  # a typical value, which is no patient's
    recoded: tuple[
        tuple[float, float | None], ...
    ]  # numbers that stand for another, or for missing
    missing_ranges: tuple[tuple[float, float], ...]


def _recoded(column: Column) -> tuple[tuple[float, float | None], ...]:
    pairs = []
    for spelling, value in column.known.items():
        try:
            number = float(spelling)
        except ValueError:
            continue
        if math.isfinite(number):
            pairs.append((number, None if math.isnan(value) else value))
    return tuple(pairs)


def _typical(profile: Profile) -> float | None:
    if profile.missing > 0.5:
        return None
    if profile.spread:
        return profile.spread.quartiles[1]
    return profile.shares.index(max(profile.shares)) if any(profile.shares) else None


def _field(model: RiskModel, column: Column) -> FormField:
    schema = model.schema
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
        hint = f"Seen: {spread.low:,.10g} to {spread.high:,.10g} {column.unit or ''}".strip()
    return FormField(
        name=column.name,
        label=column.label or column.name,
        predictors=tuple(uses),
        options=options,
        hint=hint,
        signed=spread is None or spread.floor < 0,
        example=_typical(profile) if column.name == parts[0] else 0,
        recoded=() if column.levels else _recoded(column),
        missing_ranges=() if column.levels else column.missing_ranges,
    )


def form_fields(model: RiskModel) -> tuple[FormField, ...]:
    schema = model.schema
    needed = {name for predictor in schema.predictors for name in schema.sources(predictor)}
    return tuple(_field(model, column) for column in schema.columns if column.name in needed)
