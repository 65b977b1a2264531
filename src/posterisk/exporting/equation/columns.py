"""A model's columns as an equation file can describe them.

Such a file has no codes for missing, and only a code and a name for each level. So the expression
itself blanks those codes, and compares a merged category with each of its spellings.
"""

from collections.abc import Sequence
from math import isfinite
from typing import Any

from posterisk.cohort.expressions.tree import (
    Call,
    Name,
    Node,
    Number,
    Text,
    quoted_name,
    walk,
    written,
)
from posterisk.cohort.schema import Column
from posterisk.exporting.inputs import Inputs
from posterisk.tables.cells import key, spell


def spellings(column: Column, inputs: Inputs) -> dict[str, list[str]]:
    """For each level of a category, the levels of the equation's column that stand for it."""
    found = {level: [level] for level in column.levels}
    if not _is_only_compared(column.name, inputs):
        return found
    for alias, level in column.aliases.items():
        if key(alias) not in (key(level), key(column.words.name_of(level))):
            found[level].append(alias)
    return found


def _is_only_compared(name: str, inputs: Inputs) -> bool:
    nodes = [node for each in inputs.schema.derived.values() for node in walk(each.tree)]
    compared = (_compared(node) for node in nodes)
    return sum(each is not None and each[0] == name for each in compared) == nodes.count(Name(name))


def _compared(node: Node) -> tuple[str, str] | None:
    """The column and the constant of a test such as `stage = 'II'`."""
    if isinstance(node, Call) and node.function in ("=", "!="):
        for one, other in (node.operands, node.operands[::-1]):
            if isinstance(one, Name) and isinstance(other, Number | Text):
                return one.column, spell(other.value)
    return None


def words_of(column: Column, inputs: Inputs) -> dict[str, Any]:
    """The column's table in the file."""
    words, own = column.words, inputs.of_column(column)
    levels = {name: name for name in own.levels.values()} | words.levels if own else words.levels
    if column.levels:
        texts = (text for each in spellings(column, inputs).values() for text in each)
        levels = {text: words.name_of(text) for text in texts}
    table = words.model_dump() | {"label": column.label, "unit": words.unit or column.unit}
    table["levels"] = levels or None
    return {name: value for name, value in table.items() if value is not None}


def is_any_of(operand: str, texts: Sequence[str]) -> str:
    return "({})".format(" or ".join(f"{operand} = {written(Text(text))}" for text in texts))


def operand_of(name: str, inputs: Inputs) -> str:
    """A column or a derived predictor, as text that can stand anywhere in an expression."""
    columns = {column.name: column for column in inputs.columns}

    def respelt(node: Node) -> Node:
        if not isinstance(node, Call):
            return node
        if (pair := _compared(node)) and (column := columns[pair[0]]).levels:
            texts = spellings(column, inputs).get(column.level_of(pair[1]) or "", [pair[1]])
            tests = tuple(Call("=", (Name(column.name), Text(text))) for text in texts)
            test = Call("or", tests) if tests[1:] else tests[0]
            return test if node.function == "=" else Call("not", (test,))
        return Call(node.function, tuple(map(respelt, node.operands)))

    if name not in inputs.schema.derived:
        return _without_codes(columns[name])
    tree = respelt(inputs.schema.derived[name].tree)
    return f"({written(tree, lambda each: _without_codes(columns[each]))})"


def _without_codes(column: Column) -> str:
    """A number with its codes for missing as blanks. A category's are no level, so have no risk."""
    name, tests = quoted_name(column.name), []
    for low, high in column.missing_spans if column.value_kind == "number" else ():
        ends = (f"{name} {sign} {x!r}" for sign, x in ((">=", low), ("<=", high)) if isfinite(x))
        tests.append(f"{name} = {spell(low)}" if low == high else " and ".join(ends))
    return f"if({' or '.join(tests)}, '', {name})" if tests else name
