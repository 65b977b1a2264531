"""Derived predictors in SQL. Each function tests its operands first, so that no row is an error."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

from posterisk.cohort.expressions.functions import DAYS_IN_A_YEAR, TIED
from posterisk.exporting.inputs import RECODE, Operand, Slot, Step
from posterisk.exporting.sql.text import (
    IMPOSSIBLE,
    LARGEST,
    SMALLEST,
    case,
    double,
    exact,
    remark,
    stage,
)

_LARGEST_POWER = "230"  # of e, within LARGEST
_BOTH = ("{0}", "{1}")


class _Function(NamedTuple):
    """Templates, in which {0} and {1} are the operands."""

    result: str
    faults: tuple[str, ...] = ()  # tests for an impossible result, which are tried in order


def _as_number(test: str) -> str:
    return f"CASE WHEN {test} THEN 1 ELSE 0 END"


_TIED = "({})".format(" OR ".join(f"abs({{0}} - {{1}}) <= {TIED} * abs({x})" for x in _BOTH))
# PostgreSQL makes an underflow an error too.
_TINY = tuple(f"{x} <> 0 AND abs({x}) < {SMALLEST}" for x in _BOTH)

# These are blank if any operand is, as in `cohort.expressions.functions`.
_FUNCTIONS = {
    "or": _Function(_as_number("{0} = 1 OR {1} = 1"), ("{0} NOT IN (0, 1) OR {1} NOT IN (0, 1)",)),
    "and": _Function("{0} * {1}", ("{0} NOT IN (0, 1) OR {1} NOT IN (0, 1)",)),
    "not": _Function("1 - {0}", ("{0} NOT IN (0, 1)",)),
    "=": _Function(_as_number(_TIED)),
    "!=": _Function(_as_number("NOT " + _TIED)),
    "<": _Function(_as_number("{0} < {1} AND NOT " + _TIED)),
    "<=": _Function(_as_number("{0} < {1} OR " + _TIED)),
    ">": _Function(_as_number("{0} > {1} AND NOT " + _TIED)),
    ">=": _Function(_as_number("{0} > {1} OR " + _TIED)),
    "-": _Function("0 - {0}"),
    "*": _Function("{0} * {1}", _TINY),
    "/": _Function(double("{0}") + " / {1}", ("{1} = 0", *_TINY)),
    "^": _Function(
        "power({0}, {1})",
        (
            "{0} = 0 AND {1} < 0 OR {0} < 0 AND {1} <> floor({1})",
            _TINY[1],
            "abs({1} * ln(nullif(abs({0}), 0))) > " + _LARGEST_POWER,
        ),
    ),
    "log": _Function("ln({0})", ("{0} <= 0",)),
    "exp": _Function("exp({0})", ("abs({0}) > " + _LARGEST_POWER,)),
    "sqrt": _Function("sqrt({0})", ("{0} < 0",)),
    "abs": _Function("abs({0})"),
    "min": _Function("CASE WHEN {0} < {1} THEN {0} ELSE {1} END"),
    "max": _Function("CASE WHEN {0} > {1} THEN {0} ELSE {1} END"),
    "days": _Function("{1} - {0}", ("{1} < {0}",)),
    "years": _Function("({1} - {0}) / " + str(DAYS_IN_A_YEAR), ("{1} < {0}",)),
}


def derived_stages(steps: Sequence[Step], names: Sequence[str]) -> tuple[list[str], str]:
    """The stages after `inputs`, and the last one's name. `names` has one for each slot."""
    depths = [0] * (len(names) - len(steps))
    fields: dict[int, list[str]] = defaultdict(list)
    for step in steps:
        depth = 1 + max((depths[x.at] for x in step.operands if isinstance(x, Slot)), default=0)
        code = f"{double(_code(step, names))} AS {names[len(depths)]}"
        fields[depth].append(f"{remark(step.text)}\n{code}")
        depths.append(depth)
    stages, source = [], "inputs"
    for depth, own in sorted(fields.items()):
        note = f"Derived predictors, step {depth}. An impossible result is {IMPOSSIBLE}."
        stages.append(stage(f"derived_{depth}", note, ["*", *own], source))
        source = f"derived_{depth}"
    return stages, source


def _operand(operand: Operand, names: Sequence[str]) -> str:
    if isinstance(operand, Slot):
        return names[operand.at]
    # With a decimal point, so that arithmetic on constants is never that of whole numbers.
    return double("NULL") if isnan(operand) else repr(operand)


def _code(step: Step, names: Sequence[str]) -> str:
    x = [_operand(each, names) for each in step.operands]
    if step.function == "coalesce":
        return f"coalesce({', '.join(x)})"
    if step.function in ("if", RECODE):
        known = {old: exact(new) for old, new in enumerate(step.table) if new >= 0}
        results = {1: x[1], 0: x[2]} if step.function == "if" else known
        arms = [(f"{x[0]} = {value}", result) for value, result in results.items()]
        return case([*arms, (f"{x[0]} IS NOT NULL", IMPOSSIBLE)])
    function = _Function(" + ".join(x)) if step.function == "+" else _FUNCTIONS[step.function]
    result, *faults = (each.format(*x) for each in (function.result, *function.faults))
    doubtful = [
        code
        for code, each in zip(x, step.operands, strict=True)
        if isinstance(each, Slot) or not abs(each) <= float(LARGEST)
    ]
    checks = [
        (" OR ".join(f"{code} IS NULL" for code in doubtful), "NULL"),
        (" OR ".join(f"abs({code}) > {LARGEST}" for code in doubtful), IMPOSSIBLE),
        *((fault, IMPOSSIBLE) for fault in faults),
    ]
    arms = [(test, value) for test, value in checks if test]
    return case(arms, result) if arms else result
