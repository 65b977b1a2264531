"""What an export needs to turn a table's cells into a model's predictors, in any language.

As in `cohort.expressions`, every value is a number. A category is the position of its level, and a
date is its days since 1970. A value may also be blank or impossible, and a cell that cannot be read
is impossible.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import isnan
from typing import NamedTuple, final

import numpy as np

from posterisk.cohort.expressions.evaluation import Bound
from posterisk.cohort.expressions.tree import Call, Name, Node, shortened, written
from posterisk.cohort.schema import Column, Predictor, Schema
from posterisk.core.records import Bools, Floats
from posterisk.scoring.graph.encoding import MISSING_LEVEL, Indicators, MissingFlag
from posterisk.scoring.model import RiskModel
from posterisk.tables.cells import MISSING_WORDS, NO_NUMBER_WORDS, spell

RECODE = "recode"  # the function of a step that looks a category up in a table
MOST_CODE_DIGITS = 15  # longer codes would be confused as floating-point numbers
_IN_PAIRS = ("*", "min", "max", "and", "or")  # so that only a sum and coalesce take more than two


class Slot(NamedTuple):
    """A column's value or a step's result. The columns come first."""

    at: int


Operand = Slot | float  # a constant that is NaN is a blank


class Step(NamedTuple):
    """One operation of a derived predictor. A flat list of them needs no deep nesting."""

    function: str  # a key of FUNCTIONS, or RECODE
    operands: tuple[Operand, ...]
    text: str  # the part of the expression that it works out
    table: tuple[int, ...] = ()  # for RECODE: the new code of each old one, or UNSEEN


@final
@dataclass(frozen=True)
class Input:
    """A predictor that the model reads."""

    position: int  # in the coded matrix
    predictor: Predictor
    slot: Slot
    # By code, the levels that the model has an effect for. A number with two values has levels too.
    levels: dict[float, str]
    takes_blank: bool  # whether the model learned an effect of "not measured"

    def handles(self, x: Floats) -> Bools:
        is_known = np.isin(x, list(self.levels)) if self.levels else np.isfinite(x)
        return np.where(np.isnan(x), self.takes_blank, is_known)


@final
@dataclass(frozen=True)
class Inputs:
    schema: Schema  # of these predictors alone
    steps: tuple[Step, ...]
    predictors: tuple[Input, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.schema.columns

    def of_column(self, column: Column) -> Input | None:
        """The predictor that is this column itself, unless only expressions use it."""
        own = (each for each in self.predictors if each.predictor.name == column.name)
        return None if column.name in self.schema.derived else next(own, None)


def inputs_of(model: RiskModel) -> Inputs:
    """A trial's arm is no input: an export sets it."""
    arm = model.arms and model.arms.position
    positions = sorted({at for at in model.posterior.encoding.sources if at != arm})
    schema = model.schema.for_new_patients.keeping(positions)
    program = _Program(schema)
    found = []
    for position, predictor in zip(positions, schema.predictors, strict=True):
        steps = [each for each in model.posterior.encoding.steps if each.predictor == position]
        spread = model.profile.of_predictor(position).spread
        levels = {float(code): name for code, name in enumerate(predictor.levels)}
        levels |= {code: spell(code) for code in (spread.codes if spread else ())}
        has_blank = any(isinstance(each, MissingFlag) for each in steps)
        for step in (each for each in steps if isinstance(each, Indicators)):
            known = (*step.levels, step.omitted)
            levels = {code: name for code, name in levels.items() if code in known}
            has_blank |= MISSING_LEVEL in known
        # A model without a joint distribution reads every blank as it did in development.
        takes_blank = position in model.states if model.joint else has_blank
        slot = program.slot_of(predictor)
        found.append(Input(position, predictor, slot, levels, takes_blank))
    return Inputs(schema, tuple(program.steps), tuple(found))


@final
class _Program:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._names = schema, [column.name for column in schema.columns]
        self.steps: list[Step] = []

    def slot_of(self, predictor: Predictor) -> Slot:
        if predictor.name not in self._schema.derived:
            return Slot(self._names.index(predictor.name))
        bound = Bound(self._schema.derived[predictor.name], self._schema.columns)
        result = self._operand(bound, bound.expression.tree)
        assert isinstance(result, Slot)  # every derived predictor reads a column
        if not predictor.levels:
            return result
        return self._recoded(result, bound.level_codes(predictor.levels), predictor.name)

    def _operand(self, bound: Bound, node: Node) -> Operand:
        if isinstance(node, Name):
            slot = Slot(self._names.index(node.column))
            return self._recoded(slot, bound.recoded.get(node.column, ()), node.column)
        if not isinstance(node, Call):
            return float(bound.constants[node.at])
        operands = [self._operand(bound, each) for each in node.operands]

        def call(*some: Operand) -> Operand:
            return self._added(Step(node.function, some, shortened(written(node))))

        return reduce(call, operands) if node.function in _IN_PAIRS else call(*operands)

    def _recoded(self, slot: Slot, table: Sequence[int], name: str) -> Slot:
        if list(table) == list(range(len(table))):
            return slot
        return self._added(Step(RECODE, (slot,), f"{name}, renumbered", tuple(table)))

    def _added(self, step: Step) -> Slot:
        if step not in self.steps:
            self.steps.append(step)
        return Slot(len(self._names) + self.steps.index(step))


class Spellings(NamedTuple):
    """The cells that stand for one coded value, or for a blank if that is None."""

    value: float | None
    texts: tuple[str, ...]  # as keys, or as they are written if the column is exact
    numbers: tuple[float, ...]  # a category's numeric codes, however they are written


def spellings_of(column: Column) -> list[Spellings]:
    texts: dict[float | None, list[str]] = defaultdict(list)
    numbers: dict[float | None, list[float]] = defaultdict(list)
    for key, coded in column.known.items():
        value = None if isnan(coded) else coded
        if column.exact or column.dates or not _is_code(key):
            texts[value] += [key] if column.exact else _in_any_locale(column, key)
        elif column.levels:
            numbers[value].append(float(key))
    values = sorted({*texts, *numbers}, key=lambda value: (value is not None, value))
    return [Spellings(each, tuple(texts[each]), tuple(numbers[each])) for each in values]


def _is_code(key: str) -> bool:
    digits = key.removeprefix("-").replace(".", "", 1)
    return digits.isascii() and digits.isdigit() and len(digits) <= MOST_CODE_DIGITS


def _in_any_locale(column: Column, key: str) -> list[str]:
    """SQLite, and some locales of R and PostgreSQL, lower the case of ASCII letters alone."""
    written_as = [key, key.upper(), key.capitalize(), key.title(), *column.levels]
    if not key[-1:].isascii():  # nor is a full stop dropped after such a letter
        written_as += [f"{each}." for each in written_as]
    same = (each for each in written_as if column.key(each) == key)
    return list(dict.fromkeys(each.encode().lower().decode() for each in same))


def blank_words(*, among_numbers: bool) -> list[str]:
    """The words that mean missing in any column, or those that do so only among numbers."""
    return sorted(NO_NUMBER_WORDS if among_numbers else MISSING_WORDS)
