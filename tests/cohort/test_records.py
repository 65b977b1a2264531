"""Patients who are given as JSON objects."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterisk.cohort.columns.coding import CellKind, plain_number, read_cell
from posterisk.cohort.loading.patients import code_records
from posterisk.cohort.schema import Column
from posterisk.cohort.words import ColumnWords
from posterisk.tables.cells import spell
from posterisk.tables.numerals import Notation
from tests.scoring import examples

RULES = [
    {},
    {"thousands": "."},
    {"missing": ("1",)},
    {"missing_ranges": ((-1, 1),)},
    {"aliases": {"0": "7"}},
    {"words": ColumnWords(low=0, high=100)},
    {"dates": "day"},
]


@pytest.mark.parametrize("rules", RULES, ids=str)
@given(cell=st.floats() | st.integers() | st.booleans() | st.sampled_from([0, 1, 1.0, 1.234]))
def test_a_plain_number_is_what_its_text_would_give(rules, cell):
    column = Column(name="x", kind="number", **rules)
    marks = Notation().marks(isinstance(cell, float), column.thousands)
    number = plain_number(column, cell)
    assert number is None or (number, CellKind.VALUE) == read_cell(column, spell(cell), marks)


def test_exact_names_and_other_spellings_give_the_same_patients():
    schema, values = examples.cohort(rows=3)
    exact = examples.table(schema, values).to_dict("records")
    for records in (exact, [{k.upper(): x for k, x in each.items()} for each in exact]):
        patients = code_records(records, schema)
        np.testing.assert_array_equal(patients.values, values)
        assert patients.ids.tolist() == ["p000", "p001", "p002"]
