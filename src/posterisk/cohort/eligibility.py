"""Flags for patients whom a model is not meant for."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import numpy as np

from posterisk.cohort.conditions import Rule
from posterisk.cohort.schema import POOLED, UNSEEN, Column, Criterion, Predictor, Schema
from posterisk.core.records import Floats
from posterisk.core.wording import listed
from posterisk.tables.numerals import Marks, parse

Flags = Mapping[int, tuple[str, ...]]
OUTSIDE = "outside the model's eligibility"


def reason(criterion: Criterion) -> str:
    return f"{OUTSIDE} ({criterion.words})"


def narrowed(schema: Schema, criteria: Sequence[Criterion]) -> Schema:
    """For a model that is updated on rows that met these too. Each may replace an earlier one."""

    def is_replaced(earlier: Criterion) -> bool:
        rules = (each.rule for each in criteria if each.column.name == earlier.column.name)
        return any(earlier.rule.yielding_to(rule.signs) == Rule() for rule in rules)

    kept = (each for each in schema.eligibility if not is_replaced(each))
    # An update in one arm of a trial serves them all.
    arm = {each.name for each in schema.predictors if each.control is not None}
    new = (each for each in criteria if each.column.name not in arm)
    return schema.model_copy(update={"eligibility": (*kept, *new)})


def on_predictors(schema: Schema) -> dict[int, Criterion]:
    """By position, one criterion for all those on a predictor, with a rule for its coded values."""
    found = {}
    for position, predictor in enumerate(schema.predictors):
        own = [each for each in schema.eligibility if each.column.name == predictor.name]
        if not own:
            continue
        if predictor.kind == "category":
            rule = Rule(without=_ineligible_codes(schema, predictor, own))
        else:
            rules = (each.rule for each in own if each.column.kind == "number")
            rule = reduce(Rule.and_then, rules, Rule())
        if rule != Rule():
            words = str(listed(each.words for each in own))
            found[position] = own[-1].model_copy(update={"rule": rule, "words": words})
    return found


def _ineligible_codes(
    schema: Schema, predictor: Predictor, criteria: Sequence[Criterion]
) -> tuple[float, ...]:
    """Only an updated model has any. Otherwise such a level is unseen, and is flagged as that."""
    columns = (each for each in schema.columns if each.name == predictor.name)
    aliases = next((each.aliases for each in columns), {})

    def is_eligible(level: str, criterion: Criterion) -> bool:
        spellings = [level, *(alias for alias, meant in aliases.items() if meant == level)]
        coded = np.array([_coded(criterion.column, text) for text in spellings])
        return level == POOLED or bool(criterion.rule.met_by(coded).any())

    return tuple(
        code
        for code, level in enumerate(predictor.levels)
        if not all(is_eligible(level, each) for each in criteria)
    )


def _coded(column: Column, text: str) -> float:
    if column.kind == "category":
        return column.known.get(column.key(text), UNSEEN)
    numeral = parse(text, Marks())
    return np.nan if numeral is None or numeral.value is None else numeral.value


def on_other_columns(schema: Schema) -> list[Criterion]:
    """The criteria on columns that are not predictors, which a file to score may lack."""
    predictors = {each.name for each in schema.predictors}
    return [each for each in schema.eligibility if each.column.name not in predictors]


def with_ineligible(flags: Flags, checked: Iterable[tuple[Criterion, Floats]]) -> Flags:
    """Add a flag to each row whose value breaks a criterion."""
    added = dict(flags)
    for criterion, values in checked:
        for row in np.flatnonzero(criterion.rule.broken_by(values)).tolist():
            added[row] = (*added.get(row, ()), f"{criterion.column.name}: {reason(criterion)}")
    return added
