"""An additive form's terms as one expression, with a line for each piece."""

from itertools import pairwise
from math import inf, isfinite

from posterisk.core.rounding import to_digits
from posterisk.exporting.additive import DIGITS, AdditiveForm, Line, Term
from posterisk.exporting.equation.columns import is_any_of, operand_of, spellings
from posterisk.exporting.inputs import Inputs
from posterisk.tables.cells import spell

_NO_JUMP = 1e-9  # pieces that meet differ by less, once rounded
_LARGEST_OFFSET = 100  # in the constant, a larger one would cost digits
Part = tuple[float, str]  # a coefficient, and what it multiplies, which is empty for a constant


def expression_of(form: AdditiveForm, inputs: Inputs, constant: float) -> str:
    """The sum of the constant and the terms."""
    parts = (part for term in form.terms for part in _parts(term, inputs))
    return _sum([(constant, ""), *parts], "\n")


def _sum(parts: list[Part], between: str = " ") -> str:
    constant, varying = sum(x for x, factor in parts if not factor), [p for p in parts if p[1]]
    parts = [(constant, ""), *varying] if constant or not varying else varying

    def product(size: float, factor: str) -> str:
        number = spell(to_digits(size, DIGITS))
        return factor if factor and number == "1" else " * ".join(filter(None, [number, factor]))

    text = between.join(f"{'-' if x < 0 else '+'} {product(abs(x), factor)}" for x, factor in parts)
    return text.removeprefix("+ ") if text[0] == "+" else f"-{text[2:]}"


def _parts(term: Term, inputs: Inputs) -> list[Part]:
    x = operand_of(term.input.predictor.name, inputs)
    parts = _pieces(term.lines, x) if term.lines else _levels(term, inputs, x)
    if term.blank is None:
        return parts
    return [(1, f"coalesce({_sum(parts)}, {_sum([(term.blank[0], '')])})")]


def _less(x: str, origin: float) -> str:
    return f"({x} {'+' if origin < 0 else '-'} {spell(abs(origin))})" if origin else x


def _pieces(lines: tuple[Line, ...], x: str) -> list[Part]:
    """Each slope applies to the part of the value within its piece. A step is a comparison."""

    def height(line: Line, at: float) -> float:
        return float(line.heights[0] + line.slopes[0] * (at - line.origin))

    ends = [*(line.start for line in lines[1:]), inf]
    anchor = ends[0] if lines[1:] else 0.0
    parts: list[Part] = [(height(lines[0], anchor), "")]
    for line, end in zip(lines, ends, strict=True):
        within = f"max({x}, {spell(line.start)})" if isfinite(line.start) else x
        within = f"min({within}, {spell(end)})" if isfinite(end) else within
        origin = line.start if isfinite(line.start) else anchor
        if abs((slope := line.slopes[0]) * origin) > _LARGEST_OFFSET:
            parts.append((slope, _less(within, origin)))
        elif slope:
            parts += [(slope, within), (-slope * origin, "")]
    for before, line in pairwise(lines):
        if abs(jump := height(line, line.start) - height(before, line.start)) > _NO_JUMP:
            parts.append((jump, f"({x} >= {spell(line.start)})"))
    is_flat = not any(factor for _, factor in parts)
    return [*parts, (0, x)] if is_flat else parts  # a blank must still give no risk


def _levels(term: Term, inputs: Inputs, x: str) -> list[Part]:
    """Each level's difference from the first. Any other value is made impossible."""
    predictor = term.input.predictor
    (first, base), *others = ((code, float(adds[0])) for code, adds in term.levels.items())
    if not predictor.levels:
        last, adds = others[0] if others else (first + 1, base)
        test = (
            _less(x, first) if last - first == 1 else f"{_less(x, first)} / {spell(last - first)}"
        )
        return [(base, ""), (adds - base, f"if({test}, 1, 0)")]
    own = next((c for c in inputs.columns if inputs.of_column(c) is term.input), None)
    texts = spellings(own, inputs) if own else {level: [level] for level in predictor.levels}
    known = {code: texts[level] for code, level in term.input.levels.items()}
    parts = [(base, ""), *((adds - base, is_any_of(x, known[code])) for code, adds in others)]
    if own and others and len(known) == len(own.levels):
        return parts
    listed = is_any_of(x, [text for each in known.values() for text in each])
    return [(1, f"({_sum(parts)}) / {listed}")]
