"""Type checking: which columns an expression needs as numbers, as text or as dates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, final

from posterisk.cohort.expressions.functions import FUNCTIONS, ValueKind
from posterisk.cohort.expressions.tree import (
    Call,
    Name,
    Node,
    Number,
    Text,
    alternatives,
    columns_in,
    mistake,
    shortened,
    written,
)

Kinds = dict[str, ValueKind]  # by column
_IN_WORDS = {"number": "a number", "text": "text", "date": "a date"}
_FOR_DATES = " Use days(from, to) or years(from, to), and write a fixed date as '2019-03-25'."


class Parsed(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def tree(self) -> Node: ...


def compared_with_code(call: Call) -> Name | None:
    """The column of a test such as `sex = 2`, which holds for a number and for a category."""
    names = [each for each in call.operands if isinstance(each, Name)]
    has_code = any(isinstance(each, Number) for each in call.operands)
    return names[0] if call.function in ("=", "!=") and names and has_code else None


@final
@dataclass
class _Checker:
    kinds: Kinds
    ordered: set[str] = field(default_factory=set)  # columns that cannot be text

    def settle(self, expressions: Sequence[Parsed], result: ValueKind | None) -> None:
        """Pass kinds from one operand to the others, until no column gains one."""
        before = -1
        while before < len(self.kinds):
            before = len(self.kinds)
            for each in expressions:
                self.check(each.text, each.tree, result)

    def check(self, text: str, node: Node, wanted: ValueKind | None) -> ValueKind | None:
        """Return the node's kind, if that is known yet. Raise if it is not the wanted one."""
        found: ValueKind | None
        if isinstance(node, Number):
            found = "number"
        elif isinstance(node, Text):
            found = "date" if node.is_date else "text" if node.value else None
        elif isinstance(node, Name):
            found = (
                self.kinds.setdefault(node.column, wanted)
                if wanted
                else self.kinds.get(node.column)
            )
        else:
            found = self._check_call(text, node, wanted)
        if wanted and found and found != wanted:
            problem = f"{shortened(written(node))} is {_IN_WORDS[found]}"
            problem += " elsewhere" if isinstance(node, Name) else ""
            problem += f", but {_IN_WORDS[wanted]} is needed here."
            raise mistake(text, node.at, problem + _FOR_DATES * ("date" in (found, wanted)))
        return found

    def _check_call(self, text: str, call: Call, wanted: ValueKind | None) -> ValueKind | None:
        function, operands = FUNCTIONS[call.function], call.operands
        if function.gives == "test" and Text("") in operands:
            problem = "a test of a blank is always blank. Use coalesce to give a blank a value."
            raise mistake(text, call.at, problem)
        coded = compared_with_code(call)
        if coded and self.kinds.get(coded.column) != "date":
            return "number"
        if call.function == "if":
            self.check(text, operands[0], "number")
            operands = operands[1:]
        shared = wanted if function.gives == "alike" else None
        if function.takes == "number" or function.takes == "date":
            shared = function.takes
        for operand in operands:
            shared = self.check(text, operand, shared) or shared
        values = (each for operand in operands for each in alternatives(operand))
        names = [each.column for each in values if isinstance(each, Name)]
        if shared:  # a later operand may have decided it
            self.kinds.update({name: shared for name in names if name not in self.kinds})
        if function.takes == "ordered":
            if shared == "text":
                problem = "text has no order. Use = or !=, and write a date as '2019-03-25'."
                raise mistake(text, call.at, problem)
            self.ordered.update(names)
        return shared if function.gives == "alike" else "number"


def needed_kinds(expressions: Sequence[Parsed], result: ValueKind | None = None) -> Kinds:
    """The kinds that follow from the expressions alone. Raise if they contradict each other."""
    checker = _Checker({})
    checker.settle(expressions, result)
    return checker.kinds


def column_kinds(
    expressions: Sequence[Parsed],
    shown_by_cells: Callable[[str], ValueKind],
    result: ValueKind | None = None,
) -> Kinds:
    """Give every column a kind. Where its use leaves that open, its cells decide."""
    checker = _Checker({})
    checker.settle(expressions, result)
    names = dict.fromkeys(name for each in expressions for name in columns_in(each.tree))
    shown = {name: shown_by_cells(name) for name in names if name not in checker.kinds}
    # A date or a word would be lost if it were read as a number, so those decide first.
    for name in sorted(shown, key=lambda name: ("date", "text", "number").index(shown[name])):
        if name not in checker.kinds and not (shown[name] == "text" and name in checker.ordered):
            checker.kinds[name] = shown[name]
            checker.settle(expressions, result)
    return {name: checker.kinds.get(name, "number") for name in names}


def result_kind(expression: Parsed, kinds: Mapping[str, ValueKind]) -> ValueKind:
    """The kind of the result, given that of every column. Raise if those do not fit."""
    return _Checker(dict(kinds)).check(expression.text, expression.tree, None) or "number"
