"""The grammar, and the reading of text into a tree by Lark's LALR parser."""

from datetime import date
from functools import cache
from math import isfinite
from typing import Any, final

from lark import Lark, Token, Transformer_NonRecursive, UnexpectedCharacters, UnexpectedToken

from posterisk.cohort.expressions.functions import FUNCTIONS, Precedence
from posterisk.cohort.expressions.tree import (
    PLAIN_NAME,
    Call,
    Name,
    Node,
    Number,
    Text,
    mistake,
    shortened,
)
from posterisk.core.wording import counted, suggest

MAX_LENGTH = 100_000
MAX_DEPTH = 50  # of operations within operations. A sum of any length is one operation.

_GRAMMAR = rf"""
?start: either
?either: both (OR both)*
?both: denial (AND denial)*
?denial: comparison | NOT denial -> prefixed
?comparison: sum (COMPARISON sum)?
?sum: product (SIGN product)*
?product: signed (TIMES signed)*
?signed: power | SIGN signed -> prefixed
?power: atom (POWER signed)?
?atom: NUMBER -> number
    | TEXT -> text
    | (NAME | QUOTED_NAME) -> name
    | NAME "(" (either ("," either)*)? ")" -> call
    | "(" either ")"

OR.2: /or(?![\w.])/i
AND.2: /and(?![\w.])/i
NOT.2: /not(?![\w.])/i
COMPARISON: /[<>=!]=|[<>=]/
SIGN: /[-+]/
TIMES: /[*\/]/
POWER: "^"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
TEXT: /('[^']*')+|("[^"]*")+/
NAME: /{PLAIN_NAME}/
QUOTED_NAME: /(`[^`]*`)+/
%ignore /\s+/
"""
_NAMED = [name for name, each in FUNCTIONS.items() if each.precedence is Precedence.CALL]
_IN_BACKTICKS = "Put a column's name in backticks if it has spaces or signs, as in `Vital status`."
_INSTEAD = {
    **dict.fromkeys("−–", "-"),
    **dict.fromkeys("×·", "*"),
    **dict.fromkeys("‘’“”", "a straight quote"),
    "÷": "/",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "&": "and",
    "|": "or",
    "!": "not",
    ";": "a comma",
}
_FOR_PAIRS = {"**": "^", "<>": "!=", "=>": ">=", "=<": "<="}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def read_tree(text: str) -> Node:
    """Parse the text. Raise at its first mistake, or if it is beyond a limit."""
    if len(text) > MAX_LENGTH:
        raise mistake(text, MAX_LENGTH, f"it is longer than {MAX_LENGTH:,} characters.")
    try:
        parsed = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise mistake(text, error.pos_in_stream or 0, _about_character(error.char)) from None
    except UnexpectedToken as error:
        at = len(text) if error.token.type == "$END" else error.token.start_pos or 0
        raise mistake(text, at, _about_token(text, at, error)) from None
    builder = _Builder()
    tree = builder.transform(parsed)
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [x for node in level if isinstance(node, Call) for x in node.operands]
    problem = f"it has more than {MAX_DEPTH} operations inside one another."
    builder.mistakes += [(node.at, problem) for node in level if isinstance(node, Call)]
    if builder.mistakes:
        raise mistake(text, *min(builder.mistakes))
    return tree


def _about_character(character: str) -> str:
    if character in "'\"`":
        return f"the {character} is never closed."
    if character in _INSTEAD:
        return f"write {_INSTEAD[character]} in place of {character}."
    return f"{character!r} has no meaning here. {_IN_BACKTICKS}"


def _about_token(text: str, at: int, error: UnexpectedToken) -> str:
    token, pair = error.token, text[max(at - 1, 0) : at + 1]
    needs_value = "NUMBER" in error.expected
    if token.type == "$END":
        return "a value is missing." if needs_value else "a bracket is never closed."
    found = repr(shortened(token.value))
    if pair in _FOR_PAIRS:
        return f"write {_FOR_PAIRS[pair]} in place of {pair}."
    if needs_value:
        return f"a value is missing before {found}."
    if token.type == "COMPARISON":
        return "comparisons cannot be chained. Join them with and."
    if token.type == "RPAR":
        return "this bracket was never opened."
    if token.type == "COMMA":
        return "a comma only separates a function's values. Write decimals with a point."
    return f"an operator such as * is missing before {found}. {_IN_BACKTICKS}"


def _unquoted(token: Token) -> str:
    quote = token[0]
    return token[1:-1].replace(2 * quote, quote)


def _start(token: Token) -> int:
    return token.start_pos or 0


@final
class _Builder(Transformer_NonRecursive[Token, Node]):
    """Turns Lark's tree into ours, with a method for each rule, and collects the mistakes."""

    def __init__(self) -> None:
        super().__init__(visit_tokens=False)
        self.mistakes: list[tuple[int, str]] = []

    def number(self, children: list[Token]) -> Node:
        node = Number(float(children[0]), at=_start(children[0]))
        if not isfinite(node.value):
            self.mistakes.append((node.at, "this number is too large."))
        return node

    def text(self, children: list[Token]) -> Node:
        node = Text(_unquoted(children[0]), at=_start(children[0]))
        if node.is_date:
            try:
                date.fromisoformat(node.value)
            except ValueError:
                self.mistakes.append((node.at, f"there is no such date as {node.value}."))
        return node

    def name(self, children: list[Token]) -> Node:
        (token,) = children
        node = Name(str(token) if token.type == "NAME" else _unquoted(token), at=_start(token))
        if not node.column.strip():
            self.mistakes.append((node.at, "the backticks hold no name."))
        return node

    def call(self, children: list[Any]) -> Node:
        token, *operands = children
        node = Call(token.lower(), tuple(operands), at=_start(token))
        if node.function not in _NAMED:
            hint = "Write log for the natural logarithm." if node.function == "ln" else ""
            hint = hint or suggest(node.function, _NAMED)
            problem = f"there is no function {shortened(token.value)!r}. {hint}"
            self.mistakes.append((node.at, problem))
            return node
        needed = FUNCTIONS[node.function].operands
        if len(operands) != (needed or max(len(operands), 2)):
            count = counted(needed, "value") if needed else "2 values or more"
            problem = f"{node.function} takes {count}, and was given {len(operands)}."
            self.mistakes.append((node.at, problem))
        return node

    def prefixed(self, children: list[Any]) -> Node:
        sign, operand = children
        node: Node = operand if sign == "+" else Call(sign.lower(), (operand,), at=_start(sign))
        return node

    def _joined(self, children: list[Any]) -> Node:
        sign = children[1].lower()
        return Call("=" if sign == "==" else sign, tuple(children[::2]), at=children[0].at)

    either = both = comparison = power = _joined

    def sum(self, children: list[Any]) -> Node:
        pairs = zip(children[1::2], children[2::2], strict=True)
        terms = (self.prefixed([sign, term]) for sign, term in pairs)
        return Call("+", (children[0], *terms), at=children[0].at)

    def product(self, children: list[Any]) -> Node:
        factors, at = [children[0]], children[0].at

        def so_far() -> Node:
            return Call("*", tuple(factors), at=at) if len(factors) > 1 else factors[0]

        for sign, factor in zip(children[1::2], children[2::2], strict=True):
            if sign == "*":
                factors.append(factor)
            else:
                factors = [Call("/", (so_far(), factor), at=at)]
        return so_far()
