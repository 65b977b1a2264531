"""What the calculator needs for derived predictors: their trees, and examples of their columns."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from posterisk.cohort.expressions.evaluation import Bound
from posterisk.cohort.expressions.tree import Call, Name, Node, columns_in, fault_of
from posterisk.cohort.schema import Column, Predictor, Schema
from posterisk.core.records import Floats

_EXAMPLE_DAY = 18_262  # the first of 2020
_DAYS_IN_A_LIFE = 40_000
_MAGNITUDES = np.outer(10.0 ** np.arange(-6, 5), np.arange(100, 1000)).round(6).ravel()


def tree_for_scripts(schema: Schema, predictor: Predictor, fields: Sequence[str]) -> dict[str, Any]:
    """How a predictor comes from the fields, which `expressions.js` evaluates."""
    if predictor.control is not None:
        return {"places": [], "tree": {"constant": predictor.levels.index(predictor.control)}}
    places = [fields.index(name) for name in schema.sources(predictor)]
    if predictor.name not in schema.derived:
        return {"places": places, "tree": {"place": places[0]}}
    bound = Bound(schema.derived[predictor.name], schema.columns)

    def described(node: Node) -> dict[str, Any]:
        if isinstance(node, Name):
            return {"place": fields.index(node.column), "codes": bound.recoded.get(node.column)}
        if not isinstance(node, Call):
            value = bound.constants[node.at]
            return {"constant": None if math.isnan(value) else value}
        reason = fault_of(node, lambda name: bound.columns[name].label or name)
        # The error is shown at the last field of the test, or else of the whole call.
        blamed = columns_in(node.operands[0] if node.function == "if" else node)
        return {
            "call": node.function,
            "operands": list(map(described, node.operands)),
            "fault": {
                "place": fields.index(blamed[-1]) if blamed else places[-1],
                "error": f"{predictor.label or predictor.name} has no value when {reason}.",
            },
        }

    levels = bound.level_codes(predictor.levels) if predictor.levels else None
    return {"places": places, "tree": described(bound.expression.tree), "levels": levels}


def example_values(
    schema: Schema, typical: Callable[[int], float | None]
) -> dict[str, float | None]:
    """A coded value for each column, given a typical one for each predictor by its position.

    The model keeps no typical value of a date, or of a number in an earlier release. One such
    column of each expression is set so that the result is typical.
    """
    own = {p.name: typical(at) for at, p in enumerate(schema.predictors)}
    values = {column.name: own.get(column.name, _first_guess(column)) for column in schema.columns}
    free = {c.name for c in schema.columns if not (c.name in own or c.levels) and c.typical is None}
    for name, expression in schema.derived.items():
        bound = Bound(expression, schema.columns)
        sought, target = next((n for n in expression.columns if n in free), None), own[name]
        free -= set(expression.columns)
        if sought is None or target is None or bound.kind != "number":
            continue
        tried = _candidates(bound.columns[sought])
        rows = {n: np.full(len(tried), values[n], dtype=np.float64) for n in expression.columns}
        gaps = np.abs(bound.evaluate(rows | {sought: tried}, len(tried)).values - target)
        values[sought] = float(tried[np.argmin(np.nan_to_num(gaps, nan=np.inf))])
    return values


def _first_guess(column: Column) -> float:
    if column.dates or column.levels:
        return _EXAMPLE_DAY if column.dates else 0
    return float(np.clip(1 if column.typical is None else column.typical, *column.words.limits))


def _candidates(column: Column) -> Floats:
    if column.dates:
        gaps = np.arange(_DAYS_IN_A_LIFE, dtype=np.float64)
        return _EXAMPLE_DAY + np.concatenate([-gaps, gaps[: _DAYS_IN_A_LIFE // 2]])
    numbers: Floats = np.clip(np.r_[0, _MAGNITUDES, -_MAGNITUDES], *column.words.limits)
    return numbers
