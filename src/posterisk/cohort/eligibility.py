"""Flags for patients whom a model is not meant for."""

from collections.abc import Iterable, Mapping

import numpy as np

from posterisk.cohort.schema import Criterion, Schema
from posterisk.core.records import Floats

Flags = Mapping[int, tuple[str, ...]]
OUTSIDE = "outside the model's eligibility"


def reason(criterion: Criterion) -> str:
    return f"{OUTSIDE} ({criterion.words})"


def on_predictors(schema: Schema) -> dict[int, Criterion]:
    """The criteria on numeric predictors, by position.

    An ineligible category needs no check here, since it is flagged as an unseen level.
    """
    numbers = {p.name: i for i, p in enumerate(schema.predictors) if p.kind == "number"}
    return {
        numbers[each.column.name]: each
        for each in schema.eligibility
        if each.column.name in numbers and each.column.kind == "number"
    }


def on_other_columns(schema: Schema) -> list[Criterion]:
    """The criteria on columns that are not predictors, which a file to score may lack."""
    read = {each.name for each in schema.columns} | set(schema.derived)
    return [each for each in schema.eligibility if each.column.name not in read]


def with_ineligible(flags: Flags, checked: Iterable[tuple[Criterion, Floats]]) -> Flags:
    """Add a flag to each row whose value breaks a criterion."""
    added = dict(flags)
    for criterion, values in checked:
        for row in np.flatnonzero(criterion.rule.broken_by(values)).tolist():
            added[row] = (*added.get(row, ()), f"{criterion.column.name}: {reason(criterion)}")
    return added
