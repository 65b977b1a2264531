"""The table of operators and functions. The calculator has its counterpart in expressions.js."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from typing import Any, Literal, final

import numpy as np

from posterisk.core.records import Floats
from posterisk.core.wording import IN_A_YEAR

ValueKind = Literal["number", "text", "date"]  # a test is the number 1 or 0

DAYS_IN_A_YEAR = IN_A_YEAR["days"]
# Numbers this close, relative to their size, compare as equal. Otherwise 1.2 - 0.9 >= 0.3 is false.
TIED = 1e-12


class Precedence(IntEnum):
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    POWER = 8
    CALL = 9


@final
@dataclass(frozen=True)
class Function:
    """An operator or a function. Any result that is not finite is impossible."""

    compute: Callable[..., Any]
    operands: int | None  # None for two or more
    precedence: Precedence = Precedence.CALL
    # "alike" operands have any one kind, and "ordered" ones are all numbers or all dates.
    takes: Literal["number", "date", "alike", "ordered"] = "number"
    gives: Literal["number", "test", "alike"] = "number"
    fault: str = "it is too large"  # why a result is impossible; {0} is the first operand
    increasing: bool = False  # in every operand
    # For a function that passes over blanks: which operand each row takes. `compute` gives that.
    selects: bool = False


def _folded(step: Callable[[Floats, Floats], Floats]) -> Callable[..., Floats]:
    return lambda *operands: reduce(step, operands)


def _comparison(*signs: int, takes: Literal["alike", "ordered"] = "ordered") -> Function:
    def compute(left: Floats, right: Floats) -> Any:
        tied = np.abs(left - right) <= TIED * np.maximum(np.abs(left), np.abs(right))
        return np.isin(np.where(tied, 0, np.sign(left - right)), signs)

    return Function(compute, 2, Precedence.COMPARISON, takes, "test")


def _truth(test: Floats) -> Floats:
    """Only 1 and 0 are true and false, or both codes of a column of 1 and 2 would be true."""
    return np.where((test == 0) | (test == 1), test, np.nan)


def _connective(step: Callable[[Floats, Floats], Floats], precedence: Precedence) -> Function:
    def compute(*tests: Floats) -> Floats:
        return reduce(step, map(_truth, tests))

    return Function(compute, None, precedence, gives="test", fault="a test is neither 1 nor 0")


def _elapsed(days_in_unit: float) -> Function:
    def compute(start: Floats, end: Floats) -> Floats:
        return np.where(end < start, np.nan, end - start) / days_in_unit

    return Function(compute, 2, takes="date", fault="{1} is before {0}")


def _first_not_blank(*operands: Floats) -> Any:
    return np.argmin(np.isnan(operands), axis=0)


def _branch(test: Floats, *_: Floats) -> Floats:
    return np.where(np.isfinite(test), 2 - _truth(test), 0)


_NO_TEST = "{0} is neither 1 nor 0"

FUNCTIONS = {
    "or": _connective(np.maximum, Precedence.OR),
    "and": _connective(np.minimum, Precedence.AND),
    "not": Function(lambda x: 1 - _truth(x), 1, Precedence.NOT, gives="test", fault=_NO_TEST),
    "=": _comparison(0, takes="alike"),
    "!=": _comparison(-1, 1, takes="alike"),
    "<": _comparison(-1),
    "<=": _comparison(-1, 0),
    ">": _comparison(1),
    ">=": _comparison(0, 1),
    "+": Function(_folded(np.add), None, Precedence.SUM, increasing=True),
    "-": Function(np.negative, 1, Precedence.SIGN),  # a - b is the sum of a and -b
    "*": Function(_folded(np.multiply), None, Precedence.PRODUCT),
    "/": Function(np.divide, 2, Precedence.PRODUCT, fault="{1} is 0"),
    "^": Function(np.power, 2, Precedence.POWER, fault="{0} cannot be raised to the power {1}"),
    "log": Function(np.log, 1, fault="{0} is not above 0", increasing=True),
    "exp": Function(np.exp, 1, fault="{0} is too large", increasing=True),
    "sqrt": Function(np.sqrt, 1, fault="{0} is below 0", increasing=True),
    "abs": Function(np.abs, 1),
    "min": Function(_folded(np.minimum), None, takes="ordered", gives="alike", increasing=True),
    "max": Function(_folded(np.maximum), None, takes="ordered", gives="alike", increasing=True),
    "if": Function(_branch, 3, takes="alike", gives="alike", fault=_NO_TEST, selects=True),
    "coalesce": Function(_first_not_blank, None, takes="alike", gives="alike", selects=True),
    "days": _elapsed(1),
    "years": _elapsed(DAYS_IN_A_YEAR),
}
