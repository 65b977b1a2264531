"""The calculator's fields: what each offers, allows and understands."""

import math
from typing import final

import numpy as np

from posterisk.cohort.columns.coding import CellKind, read_cell
from posterisk.cohort.schema import Column
from posterisk.core.records import Record
from posterisk.core.wording import when
from posterisk.scoring.checks.profile import Profile, Spread
from posterisk.scoring.model import RiskModel
from posterisk.service.derived_fields import example_values
from posterisk.tables.cells import spell
from posterisk.tables.dates import iso
from posterisk.tables.numerals import Marks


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
    is_treatment: bool  # one that is only a predictor
    names: dict[str, str]  # of some of a free number's values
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


def named_values(column: Column, spread: Spread | None) -> list[float]:
    """A number's values, if they all have names. One name, as in "90 or older", is not enough."""
    readings = (read_cell(column, code, Marks()) for code in column.words.levels)
    named = sorted(value for value, kind in readings if kind == CellKind.VALUE)
    if len(named) < 2:
        return []
    if spread:
        # A quantile of fractions may lie between two of them, and so say nothing.
        seen = {*spread.knots, *spread.quartiles}
        if all(value.is_integer() for value in seen):
            return named if seen <= set(named) else []
        ends = min(seen), max(seen)
    else:
        ends = (column.words.low or named[0], column.words.high or named[-1])
    is_whole_scale = np.diff(named).max() <= 1 and named[0] <= ends[0] and ends[1] <= named[-1]
    return named if is_whole_scale else []


def _hint(column: Column, spread: Spread | None) -> str:
    """What the field takes: an allowed value, without a comma between thousands."""
    words, takes = column.words, column.words.allowed
    if spread:
        takes = "Seen: {:.10g} to {:.10g}".format(
            *np.clip([spread.low, spread.high], *words.limits)
        )
    named = (f"{value} = {name}" for value, name in words.levels.items())
    return "; ".join(filter(None, [takes, *named]))


def _field(model: RiskModel, column: Column, example: float | None) -> FormField:
    schema, words = model.schema.for_new_patients, column.words
    uses = [i for i, p in enumerate(schema.predictors) if column.name in schema.sources(p)]
    uses.sort(key=lambda use: schema.predictors[use].name != column.name)
    predictor = schema.predictors[uses[0]]
    is_part = predictor.name != column.name
    spread = None if is_part else model.profile.of_predictor(uses[0]).spread
    options = [(float(code), level) for code, level in enumerate(column.levels)]
    if column.kind == "number" and not column.dates:
        codes = named_values(column, spread) or (spread.codes if spread else ())
        options = [(code, spell(code)) for code in codes]
        if codes and example is not None:
            example = min(codes, key=lambda code: abs(code - example))
    hint = ""
    if is_part:
        hint = f"For {predictor.label or predictor.name}{when(column.dates, '; as YYYY-MM-DD')}"
    elif not options:
        hint = _hint(column, spread)
    return FormField(
        name=column.name,
        label=column.label or column.name,
        unit=words.unit or column.unit,
        predictors=tuple(uses),
        options=tuple((code, words.name_of(level)) for code, level in options),
        is_number=column.kind == "number",
        is_date=bool(column.dates),
        has_state=any(use in model.states for use in uses),
        is_treatment=any(schema.predictors[use].is_treatment for use in uses),
        names=words.levels,
        hint=hint,
        signed=(spread.floor if spread else words.limits[0]) < 0,
        example=iso(example) if column.dates and example is not None else example,
        low=words.low,
        high=words.high,
        allowed=words.allowed,
        spellings=tuple((key, None if math.isnan(x) else x) for key, x in column.known.items()),
        exact=column.exact,
        missing_ranges=column.missing_ranges,
    )


def form_fields(model: RiskModel) -> tuple[FormField, ...]:
    """A field for each column that a predictor is made from. A trial's arm has none."""
    schema = model.schema.for_new_patients
    needed = {name for predictor in schema.predictors for name in schema.sources(predictor)}
    examples = example_values(schema, lambda at: _typical(model.profile.of_predictor(at)))
    return tuple(_field(model, c, examples[c.name]) for c in schema.columns if c.name in needed)
