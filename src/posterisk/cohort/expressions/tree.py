"""An expression's tree, which has four kinds of node, and how it is written as text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import final

from posterisk.cohort.expressions.functions import FUNCTIONS, Precedence
from posterisk.core.errors import PosteriskError

PLAIN_NAME = r"[^\W\d][\w.]*"
_KEYWORD = re.compile("and|or|not", re.IGNORECASE)
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MAX_SHOWN = 60


@dataclass(frozen=True)
class _Placed:
    at: int = field(default=0, compare=False, kw_only=True, repr=False)  # its offset in the text


@final
@dataclass(frozen=True)
class Number(_Placed):
    value: float  # never negative: a minus sign is a call


@final
@dataclass(frozen=True)
class Text(_Placed):
    """Quoted text. Empty text is a blank, and YYYY-MM-DD is a date."""

    value: str

    @property
    def is_date(self) -> bool:
        return bool(_ISO_DATE.fullmatch(self.value))


@final
@dataclass(frozen=True)
class Name(_Placed):
    column: str


@final
@dataclass(frozen=True)
class Call(_Placed):
    function: str  # a key of FUNCTIONS
    operands: tuple["Node", ...]


Node = Number | Text | Name | Call


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, from left to right."""
    yield node
    for operand in node.operands if isinstance(node, Call) else ():
        yield from walk(operand)


def columns_in(node: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.column for each in walk(node) if isinstance(each, Name)))


def alternatives(node: Node) -> Iterator[Node]:
    """The nodes whose value this one can take, as `if` takes that of either branch."""
    if isinstance(node, Call) and FUNCTIONS[node.function].gives == "alike":
        for operand in node.operands[node.function == "if" :]:
            yield from alternatives(operand)
    else:
        yield node


def quoted_name(name: str) -> str:
    """Write a column's name as an expression needs it.

    >>> print(*map(quoted_name, ["age", "Vital status", "or"]))
    age `Vital status` `or`
    """
    is_plain = re.fullmatch(PLAIN_NAME, name) and not _KEYWORD.fullmatch(name)
    return name if is_plain else f"`{name.replace('`', '``')}`"


def written(node: Node, name_of: Callable[[str], str] = quoted_name) -> str:
    """Write text that parses to the same tree, with no more brackets than it needs."""

    def operand(node: Node, least: int) -> str:
        loose = isinstance(node, Call) and FUNCTIONS[node.function].precedence < least
        return f"({written(node, name_of)})" if loose else written(node, name_of)

    def term(node: Node) -> str:
        if isinstance(node, Call) and node.function == "-":
            return f" - {operand(node.operands[0], Precedence.PRODUCT)}"
        return f" + {operand(node, Precedence.PRODUCT)}"

    if isinstance(node, Number):
        return repr(node.value).removesuffix(".0")
    if isinstance(node, Text):
        return "'{}'".format(node.value.replace("'", "''"))
    if isinstance(node, Name):
        return name_of(node.column)
    sign, (first, *rest) = node.function, node.operands
    own = FUNCTIONS[sign].precedence
    if own is Precedence.CALL:
        return f"{sign}({', '.join(written(each, name_of) for each in node.operands)})"
    if not rest:
        return ("not " if sign == "not" else sign) + operand(first, own)
    if sign == "+":
        return operand(first, own + 1) + "".join(map(term, rest))
    if sign == "^":
        return f"{operand(first, own + 1)}^{operand(rest[0], Precedence.SIGN)}"
    is_chained = sign == "/" or (sign == "*" and isinstance(first, Call) and first.function == "/")
    parts = [operand(first, own + (not is_chained)), *(operand(each, own + 1) for each in rest)]
    return f" {sign} ".join(parts)


def shortened(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."


def fault_of(call: Call, name_of: Callable[[str], str] = str) -> str:
    """Say why this call's result is impossible."""
    operands = (shortened(written(each, name_of)) for each in call.operands[:2])
    return FUNCTIONS[call.function].fault.format(*operands)


@final
class ExpressionError(PosteriskError):
    """It keeps its parts, so that a page can mark the place."""

    text: str
    at: int
    problem: str


def mistake(text: str, at: int, problem: str) -> ExpressionError:
    """An error that shows the place of a mistake, by its number and by what comes before it."""
    before = text[max(0, at - _MAX_SHOWN // 2) : at].strip()
    place = f"at character {at + 1:,}, after {before!r}" if before else "at its start"
    error = ExpressionError(f"The expression {shortened(text)!r} has a mistake {place}: {problem}")
    error.text, error.at, error.problem = text, at, problem
    return error
