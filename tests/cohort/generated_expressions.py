"""Random expressions, each with an independent evaluation in Python's own arithmetic."""

import math
from datetime import date

import numpy as np
import pandas as pd

IMPOSSIBLE = object()
NUMBERS, TEXTS, DATES = ("a", "b", "odd name"), ("sex", "stage"), ("born", "seen")
_LEVELS = {"sex": ["F", "M"], "stage": ["I", "II", "M"]}


def table(rng, rows):
    """Small numbers, so that ties, zeros and negative values are common. A blank is None."""
    columns = {name: rng.integers(-4, 13, rows) / 4 for name in NUMBERS}
    columns |= {name: rng.choice(levels, rows) for name, levels in _LEVELS.items()}
    for name, first in zip(DATES, ("1990-01-01", "1999-01-01"), strict=True):
        columns[name] = (np.datetime64(first) + rng.integers(0, 4000, rows)).astype(str)
    frame = pd.DataFrame(columns).astype(object)
    return frame.mask(rng.random(frame.shape) < 0.12, None)


def _strict(compute):
    def apply(*values):
        if any(value is None for value in values):
            return None
        if any(value is IMPOSSIBLE for value in values):
            return IMPOSSIBLE
        try:
            result = compute(*values)
        except (ArithmeticError, ValueError, KeyError):
            return IMPOSSIBLE
        return IMPOSSIBLE if isinstance(result, float) and math.isinf(result) else result

    return apply


def _days(start, end):
    return IMPOSSIBLE if end < start else (date.fromisoformat(end) - date.fromisoformat(start)).days


def _equal(x, y):
    return x == y if isinstance(x, str) else math.isclose(x, y, rel_tol=1e-12)


def _if(test, yes, no):
    return test if test is None else {1: yes, 0: no}.get(test, IMPOSSIBLE)


_TRUTH = {1: True, 0: False}
_TESTS = [
    ("({} and {})", "??", _strict(lambda x, y: _TRUTH[x] & _TRUTH[y])),
    ("({} OR {})", "??", _strict(lambda x, y: _TRUTH[x] | _TRUTH[y])),
    ("(not {})", "?", _strict(lambda x: not _TRUTH[x])),
    ("({} != {})", "nn", _strict(lambda x, y: not _equal(x, y))),
    ("({} <= {})", "nn", _strict(lambda x, y: x < y or _equal(x, y))),
    ("({} >= {})", "nn", _strict(lambda x, y: x > y or _equal(x, y))),
    ("({} < {})", "dd", _strict(lambda x, y: x < y)),
    ("({} > {})", "nn", _strict(lambda x, y: x > y and not _equal(x, y))),
    ("({} = {})", "tt", _strict(_equal)),
    ("({} == {})", "nn", _strict(_equal)),
]
_ARITHMETIC = [
    ("({} + {})", "nn", _strict(lambda x, y: x + y)),
    ("({} - {})", "nn", _strict(lambda x, y: x - y)),
    ("({} * {})", "nn", _strict(lambda x, y: x * y)),
    ("({} / {})", "nn", _strict(lambda x, y: x / y)),
    ("({} ^ {})", "nn", _strict(math.pow)),
    ("(-{})", "n", _strict(lambda x: -x)),
    *((f"{f.__name__}({{}})", "n", _strict(f)) for f in (math.log, math.exp, math.sqrt, abs)),
    ("days({}, {})", "dd", _strict(_days)),
    ("years({}, {})", "dd", lambda x, y: _strict(lambda d: d / 365.25)(_strict(_days)(x, y))),
]


def _rules(kind):
    if kind == "?":
        return _TESTS
    rules = [
        ("if({}, {}, {})", "?" + 2 * kind, _if),
        ("coalesce({}, {})", 2 * kind, lambda x, y: y if x is None else x),
    ]
    if kind != "t":
        rules += [("min({}, {})", 2 * kind, _strict(min))]
        rules += [("max({}, {}, {})", 3 * kind, _strict(max))]
    return rules + (_ARITHMETIC + _TESTS[3:5]) * (kind == "n")


def generated(rng, kind="n", depth=4):
    """Return an expression's text, and a function from a row to its value, None or IMPOSSIBLE.

    The kinds are n for a number, t for text, d for a date and ? for a test.
    """
    if kind == "?" and rng.random() < 0.05:
        kind = "n"
    if kind != "?" and (depth <= 0 or rng.random() < 0.15):
        if rng.random() < 0.75:
            name = str(rng.choice({"n": NUMBERS, "t": TEXTS, "d": DATES}[kind]))
            return f"`{name}`", lambda row: row[name]
        value = {"n": float(rng.integers(0, 7) / 2), "t": "M", "d": "2000-02-29"}[kind]
        return repr(value), lambda _: value
    rules = _rules(kind)[3 * (depth <= 0) :]
    form, kinds, apply = rules[rng.integers(len(rules))]
    texts, parts = zip(*(generated(rng, each, depth - 1) for each in kinds), strict=True)
    return form.format(*texts), lambda row: apply(*(part(row) for part in parts))
