"""The grammar, its mistakes and limits, and the value of an expression."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError
from posterisk.cohort.expressions import parse
from posterisk.cohort.expressions.grammar import MAX_DEPTH, MAX_LENGTH
from posterisk.cohort.expressions.tree import written
from posterisk.cohort.loading.derived_columns import derive_column, spelt_for
from posterisk.cohort.loading.reader import open_source
from posterisk.cohort.options import CohortOptions
from tests.cohort.generated_expressions import IMPOSSIBLE, generated, table

SMALL = pd.DataFrame(
    {
        "a": ["4", "0", "", "1.2"],
        "b": ["2", "", "5", "0.9"],
        "Vital status": ["Dead", "alive", "Alive", ""],
        "died": ["25/03/2019", "", "", "01/02/2020"],
        "seen": ["", "2019-03-01", "2019-03-11", "2020-01-01"],
    }
)


def derive(text, frame=SMALL):
    reader = open_source(frame, CohortOptions())
    return derive_column(reader, "x", spelt_for(reader.table, parse(text)))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1 + 2 * 3", 7), ("8 / 4 / 2", 1), ("8 / 4 * 2", 4), ("8 - 4 - 2", 2), ("1 - -1", 2)],
        *[("-2^2", -4), ("2^-1", 0.5), ("2^3^2", 512), ("+.5e1", 5), ("LOG(exp(2))", 2)],
        *[("1 or 0 and 0", 1), ("not 1 = 2", 1), ("not 0 and 0", 0), ("1 + 1 >= 2", 1)],
        *[("'it''s' = \"It's\"", 1), ("days('2020-02-28', '2020-03-01')", 2)],
    ],
)
def test_operators_bind_as_in_r(text, value):
    assert derive(text).cells.data.to_pylist() == [value] * len(SMALL)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("a + b", [6, None, None, 2.1]),
        ("a^0", [1, 1, None, 1]),
        ("max(a, b)", [4, None, None, 1.2]),
        ("a > 1 or b > 1", [1, None, None, 1]),
        ("coalesce(a, b)", [4, 0, 5, 1.2]),
        ("if(a > 0, b, -1)", [2, -1, None, 0.9]),
        ("if(a > 0, 6 / a, '')", [1.5, None, None, 5]),
        ("a - b >= 0.3", [1, None, None, 1]),
        ("vital_status = 'ALIVE'", [0, 1, 1, None]),
        ("coalesce(`Vital status`, 'lost')", ["Dead", "Alive", "Alive", "lost"]),
        ("coalesce(died, seen)", ["2019-03-25", "2019-03-01", "2019-03-11", "2020-02-01"]),
        ("died > seen", [None, None, None, 1]),
    ],
)
def test_only_coalesce_and_if_pass_over_a_blank(text, cells):
    derived = derive(text)
    assert derived.cells.data.to_pylist() == cells
    assert not list(derived.result.faults())


@pytest.mark.parametrize(
    ("text", "reason", "rows"),
    [
        ("coalesce(log(a), 0)", "a is not above 0", [1]),
        ("1 / (1 / a)", "a is 0", [1]),
        ("if(a, 1, 0)", "a is neither 1 nor 0", [0, 3]),
        ("days(died, seen)", "seen is before died", [3]),
        ("exp(200 * a) > 0", "200 * a is too large", [0]),
    ],
)
def test_an_impossible_result_is_never_passed_over(text, reason, rows):
    ((found, where),) = derive(text).result.faults()
    assert (found, np.flatnonzero(where).tolist()) == (reason, rows)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "at its start: a value is missing"),
        ("a / (b + 1", "character 11, after 'a / (b + 1': a bracket is never closed"),
        ("a + b)", "character 6, after 'a + b': this bracket was never opened"),
        ("a + * b", "character 5, after 'a +': a value is missing before '*'"),
        ("a ** 2", "character 4, after 'a *': write ^ in place of **"),
        ("a − b", "character 3, after 'a': write - in place of −"),
        ("a * 1,5", "character 6, after 'a * 1': a comma only"),
        ("Vital status = 'Dead'", "character 7, after 'Vital': an operator such as * is missing"),
        ("a = 'Dead", "character 5, after 'a =': the ' is never closed"),
        ("1 < a < 3", "character 7, after '1 < a': comparisons cannot be chained"),
        ("2 * sqr(a)", "character 5, after '2 *': there is no function 'sqr'. Did you mean 'sqrt'"),
        ("1 + log(a, 10)", "character 5, after '1 +': log takes 1 value, and was given 2"),
        ("if(a, 1, 'x')", "character 10, after 'if(a, 1,': 'x' is text, but a number is needed"),
        ("days(a, b) + a", "character 14, after 'days(a, b) +': a is a date elsewhere"),
        ("seen > '1/2/2020'", "text has no order"),
        ("seen > '2020-02-30'", "character 8, after 'seen >': there is no such date"),
        ("a = ''", "Use coalesce"),
        ("a * 1e999", "character 5, after 'a *': this number is too large"),
        ("a + sean", "character 5, after 'a +': The table has no column 'sean'. Did you"),
        ("`Vital status` = 'Daed'", "character 18, after '`Vital status` =': 'Vital status' is ne"),
        ("died - 1", "column 'died' holds no numbers"),
        ("__import__('os').getpid()", "character 17, after \"__import__('os')\": '.' has no"),
    ],
)
def test_a_mistake_is_shown_at_its_place(text, said):
    with pytest.raises(PosteriskError, match=re.escape(said)):
        derive(text)


def test_a_later_operand_decides_how_a_column_is_read_even_if_it_is_empty():
    frame = SMALL.assign(empty="", day=[20190301, 20190325, 20190325, 20190301])
    assert derive("a = '4'").cells.data.to_pylist() == [1, 0, None, 0]
    assert derive("empty = 'Dead'", frame).cells.data.to_pylist() == [None] * 4
    assert derive("day > '2019-03-02'", frame).cells.data.to_pylist() == [0, 1, 1, 0]


def test_length_and_depth_have_limits_and_a_long_sum_is_within_them():
    assert derive("abs(" * MAX_DEPTH + "a" + ")" * MAX_DEPTH).cells.data[0].as_py() == 4
    assert derive(" - ".join(["a"] * 2000)).cells.data[0].as_py() == 4 - 4 * 1999
    assert parse("(" * 5000 + "a" + ")" * 5000) == parse("a")
    for text in ("-" * (MAX_DEPTH + 1) + "a", "not " * 5000 + "a", "a" + "/a" * 5000):
        with pytest.raises(PosteriskError, match=f"more than {MAX_DEPTH} operations"):
            parse(text)
    with pytest.raises(PosteriskError, match="longer than 100,000"):
        parse("a" * (MAX_LENGTH + 1))
    with pytest.raises(PosteriskError, match="over 100,000"):
        parse("+".join("b" * 1000)).expanded({"b": parse("+".join("a" * 1000))})


def test_generated_expressions_equal_pythons_own_arithmetic_and_survive_rewriting():
    rng, endings = np.random.default_rng(0), set()
    frame = table(rng, 40)
    reader, rows = open_source(frame, CohortOptions()), frame.to_dict("records")
    for kind in "nnn?td" * 50:
        text, reference = generated(rng, kind)
        expression = parse(text)
        assert parse(written(expression.tree)) == expression
        derived, expected = derive_column(reader, "x", expression), list(map(reference, rows))
        assert (derived.result.fault >= 0).tolist() == [x is IMPOSSIBLE for x in expected], text
        endings |= {type(x) for x in expected}
        cells = [None if x is IMPOSSIBLE else x + 0 if isinstance(x, bool) else x for x in expected]
        assert derived.cells.data.to_pylist() == pytest.approx(cells), text
    assert endings >= {float, bool, str, object, type(None)}


def test_fuzzed_text_gives_a_column_or_a_plain_error():
    rng, read = np.random.default_rng(0), 0
    reader = open_source(table(rng, 20), CohortOptions())
    pieces = [*"()'\"`,.+-*/^<>=!e09 \n\0\\{}%²٣\ud800", "and", " not ", "if(", "''", "sex", "born"]
    for _ in range(1500):
        text = generated(rng, rng.choice(list("n?td")), depth=2)[0]
        for _ in range(rng.integers(1, 3)):
            start = rng.integers(len(text) + 1)
            text = text[:start] + pieces[rng.integers(len(pieces))] + text[start + rng.poisson(1) :]
        with suppress(PosteriskError):
            expression = parse(text)
            assert parse(written(expression.tree)) == expression, text
            derived = derive_column(reader, "x", spelt_for(reader.table, expression))
            assert not np.isinf(derived.result.values).any()
            read += 1
    assert read > 50
