"""Evaluate an expression over coded columns.

Binding it to the columns' rules turns its text and dates into numbers, so that this evaluator and
the calculator's need only arithmetic. While it is evaluated, a blank is NaN and an impossible
result is infinity.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, nan
from typing import NamedTuple, final

import numpy as np

from posterisk.cohort.expressions.expression import Expression
from posterisk.cohort.expressions.functions import FUNCTIONS, ValueKind
from posterisk.cohort.expressions.kinds import compared_with_code, result_kind
from posterisk.cohort.expressions.tree import (
    Call,
    Name,
    Node,
    Number,
    Text,
    alternatives,
    fault_of,
    walk,
)
from posterisk.cohort.schema import UNSEEN, Column, Predictor
from posterisk.core.records import Bools, Floats, Ints
from posterisk.tables.cells import key, natural_order, spell, tidy


@final
@dataclass(frozen=True)
class Result:
    values: Floats  # NaN where blank or impossible; text is a position in `Bound.labels`
    fault: Ints  # for each row, a position in `reasons`, or -1
    reasons: tuple[str, ...]

    def faults(self) -> Iterator[tuple[str, Bools]]:
        """Each reason for an impossible result, with its rows."""
        for position in np.unique(self.fault[self.fault >= 0]).tolist():
            yield self.reasons[position], self.fault == position

    def take(self, rows: Ints) -> "Result":
        return Result(self.values[rows], self.fault[rows], self.reasons)


class Compared(NamedTuple):
    """A constant that is compared with a category."""

    constant: Number | Text
    column: str
    level: str | None  # None if the category has no such level


@final
class Bound:
    """An expression with the rules of its columns."""

    def __init__(self, expression: Expression, columns: Iterable[Column]) -> None:
        self.expression = expression
        by_name = {column.name: column for column in columns}
        self.columns = {name: by_name[name] for name in expression.columns}
        kinds = {name: column.value_kind for name, column in self.columns.items()}
        self.kind: ValueKind = result_kind(expression, kinds)
        self.labels: list[str] = []  # every text, once
        self._key = tidy if any(column.exact for column in self.columns.values()) else key
        self._codes: dict[str, int] = {}
        # For each category, the position of each of its levels among the labels.
        self.recoded = {
            name: [self._code(level) for level in column.levels]
            for name, column in self.columns.items()
            if column.kind == "category"
        }
        calls = [node for node in walk(expression.tree) if isinstance(node, Call)]
        self.compared = [each for call in calls for each in self._compared(call)]
        levels = {each.constant.at: each.level or _spelt(each.constant) for each in self.compared}
        # The value of each constant, by its place in the text.
        self.constants = {
            node.at: self._code(levels[node.at]) if node.at in levels else self._value(node)
            for node in walk(expression.tree)
            if isinstance(node, Number | Text)
        }

    def _code(self, label: str) -> int:
        if self._key(label) not in self._codes:
            self._codes[self._key(label)] = len(self.labels)
            self.labels.append(tidy(label))
        return self._codes[self._key(label)]

    def _value(self, node: Number | Text) -> float:
        if isinstance(node, Number):
            return node.value
        if node.is_date:
            return float(np.datetime64(node.value).astype(np.int64))
        return self._code(node.value) if node.value else nan

    def _compared(self, call: Call) -> Iterator[Compared]:
        """Read a constant as a cell of the category would be, so a code finds its value label."""
        if call.function not in ("=", "!="):
            return
        for one, other in (call.operands, call.operands[::-1]):
            values = list(alternatives(other))
            names = [x.column for x in values if isinstance(x, Name) and x.column in self.recoded]
            if not names or not (isinstance(one, Text) or compared_with_code(call)):
                continue
            assert isinstance(one, Number | Text)
            levels = [self.columns[name].level_of(_spelt(one)) for name in names]
            own = [x.value for x in values if isinstance(x, Text)]
            levels += [text for text in own if self._key(text) == self._key(_spelt(one))]
            yield Compared(one, names[0], next(filter(None, levels), None))

    def evaluate(self, values: Mapping[str, Floats], rows: int) -> Result:
        """`values` holds the coded values of each column."""
        reasons: list[str] = []

        def blamed(rows: Bools, fault: Ints, reason: str) -> Ints:
            reasons.append(reason)
            return np.where(rows, len(reasons) - 1, fault)

        def of(node: Node) -> tuple[Floats, Ints]:
            fault: Ints = np.broadcast_to(np.int64(-1), rows)
            if isinstance(node, Number | Text):
                return np.broadcast_to(np.float64(self.constants[node.at]), rows), fault
            if isinstance(node, Name):
                x = values[node.column]
                if node.column in self.recoded:
                    x = _looked_up(x, self.recoded[node.column], unseen=inf)
                    fault = blamed(x == inf, fault, f"{node.column} has an unseen category")
                return x, fault
            function = FUNCTIONS[node.function]
            operands, faults = zip(*map(of, node.operands), strict=True)
            x = np.asarray(function.compute(*operands), dtype=np.float64)
            if function.selects:
                chosen, x = x, np.full(rows, inf)
                for position, (operand, its_fault) in enumerate(zip(operands, faults, strict=True)):
                    x = np.where(chosen == position, operand, x)
                    fault = np.where(chosen == position, its_fault, fault)
            else:
                blank = np.zeros(rows, dtype=bool)
                for operand, its_fault in zip(operands, faults, strict=True):
                    blank |= np.isnan(operand)
                    fault = np.where(fault < 0, its_fault, fault)
                x = np.where(blank, nan, np.where((fault < 0) & np.isfinite(x), x, inf))
                fault = np.where(blank, -1, fault)
            own = (x == inf) & (fault < 0)
            return x, blamed(own, fault, fault_of(node)) if own.any() else fault

        with np.errstate(all="ignore"):
            x, fault = of(self.expression.tree)
        return Result(np.where(fault < 0, x + 0.0, nan), fault, tuple(reasons))

    def predictor(self, name: str, result: Result) -> Predictor:
        """The predictor that a development cohort's result makes."""
        if self.kind != "text":
            return Predictor(name=name, kind="number")
        codes = np.unique(result.values[~np.isnan(result.values)]).astype(np.int64)
        levels = sorted((self.labels[code] for code in codes), key=natural_order)
        return Predictor(name=name, kind="category", levels=tuple(levels))

    def level_codes(self, levels: Sequence[str]) -> list[int]:
        """The position of each label among a predictor's levels."""
        positions = {self._key(level): position for position, level in enumerate(levels)}
        return [positions.get(self._key(label), UNSEEN) for label in self.labels]

    def coded(self, predictor: Predictor, result: Result) -> Result:
        """The result as a column of the coded matrix."""
        if self.kind != "text":
            return result
        codes = self.level_codes(predictor.levels)
        return replace(result, values=_looked_up(result.values, codes, UNSEEN))


def _spelt(constant: Number | Text) -> str:
    return spell(constant.value)


def _looked_up(codes: Floats, table: Sequence[int], unseen: float) -> Floats:
    positions = np.nan_to_num(codes, nan=len(table)).astype(np.int64)
    found: Floats = np.array([*table, nan, unseen])[positions]  # UNSEEN is -1, the last
    return found
