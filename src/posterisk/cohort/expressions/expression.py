"""A parsed expression, and what can be told of it without any data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, final

from pydantic import PlainSerializer, PlainValidator

from posterisk.cohort.expressions.functions import FUNCTIONS
from posterisk.cohort.expressions.kinds import needed_kinds
from posterisk.cohort.expressions.tree import (
    Call,
    Name,
    Node,
    Number,
    Text,
    alternatives,
    columns_in,
    mistake,
    quoted_name,
    walk,
    written,
)
from posterisk.core.errors import PosteriskError


@final
@dataclass(frozen=True)
class Expression:
    text: str = field(compare=False)
    tree: Node = field(repr=False)

    def __str__(self) -> str:
        return self.text

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that it uses, in the order of their first use."""
        return columns_in(self.tree)

    @cached_property
    def dates(self) -> frozenset[str]:
        """The columns that it can only use as dates."""
        return frozenset(name for name, kind in needed_kinds([self]).items() if kind == "date")

    @property
    def texts(self) -> set[str]:
        return {node.value for node in walk(self.tree) if isinstance(node, Text)}

    @property
    def makes_groups(self) -> bool:
        """Whether its result is a test or a choice among constants, and so no measurement."""
        return all(
            FUNCTIONS[node.function].gives == "test"
            if isinstance(node, Call)
            else not isinstance(node, Name)
            for node in alternatives(self.tree)
        )

    def used_only_in(self, functions: Collection[str], operands: int | None = None) -> set[str]:
        """The columns that are used nowhere but in these functions' first so many operands."""
        nodes = list(walk(self.tree))
        calls = (node for node in nodes if isinstance(node, Call) and node.function in functions)
        picked = (each for call in calls for each in call.operands[:operands])
        inside = {id(node) for each in picked for node in walk(each)}
        outside = {n.column for n in nodes if isinstance(n, Name) and id(n) not in inside}
        return set(self.columns) - outside

    def never_falls_with(self, column: str) -> bool:
        """Whether its form shows that the result cannot fall as this column rises."""
        return _never_falls(self.tree, column)

    def mistake_at(self, column: str, problem: str) -> PosteriskError:
        """An error at the first use of a column."""
        first = next(node for node in walk(self.tree) if node == Name(column))
        return mistake(self.text, first.at, problem)

    def renamed(self, names: Mapping[str, str]) -> "Expression":
        """With these columns under other names."""
        changed = {old: quoted_name(new) for old, new in names.items() if old != new}
        return self._rewritten(changed)

    def expanded(self, definitions: Mapping[str, "Expression"]) -> "Expression":
        """With each of these columns replaced by its definition."""
        used = [name for name in self.columns if name in definitions]
        if not used:
            return self
        from posterisk.cohort.expressions.grammar import MAX_LENGTH

        # Definitions that each use the one before twice would double at every step.
        uses = (node.column for node in walk(self.tree) if isinstance(node, Name))
        if sum(len(definitions[name].text) for name in uses if name in definitions) > MAX_LENGTH:
            problem = f"with its derived columns written out, it is over {MAX_LENGTH:,} characters."
            raise self.mistake_at(used[0], problem)
        bracketed = self._rewritten({name: f"({definitions[name]})" for name in used})
        return parse(written(bracketed.tree))

    def _rewritten(self, texts: Mapping[str, str]) -> "Expression":
        if texts.keys().isdisjoint(self.columns):
            return self
        return parse(written(self.tree, lambda name: texts.get(name) or quoted_name(name)))


def _never_falls(node: Node, column: str) -> bool:
    if not isinstance(node, Call) or column not in columns_in(node):
        return True
    varying = [each for each in node.operands if not isinstance(each, Number)]
    is_scaled = len(varying) == 1 and (
        node.function == "*" or (node.function == "/" and varying[0] is node.operands[0])
    )
    rises = FUNCTIONS[node.function].increasing or is_scaled
    return rises and all(_never_falls(each, column) for each in varying)


def parse(text: str) -> Expression:
    """Parse an expression. Raise `PosteriskError` at its first mistake.

    >>> parse("weight / (height / 100)^2").columns
    ('weight', 'height')
    """
    # Lark takes a moment to load, and most commands have no expression.
    from posterisk.cohort.expressions.grammar import read_tree

    expression = Expression(text.strip(), read_tree(text.strip()))
    needed_kinds([expression])
    return expression


def _given(value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    if not isinstance(value, str):
        raise PosteriskError('Write an expression as text, such as "weight / height^2".')
    return parse(value)


# A field that plans and model files hold as text.
WrittenExpression = Annotated[
    Expression,
    PlainValidator(_given, json_schema_input_type=str),
    PlainSerializer(lambda expression: expression.text, return_type=str),
]
