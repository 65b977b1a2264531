import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from posterisk.cohort.schema import UNSEEN
from posterisk.models.frames import code_frame, infer_predictors

NAN = np.nan


@pytest.mark.parametrize(
    ("column", "levels", "coded"),
    [
        (pd.Series([1.5, NAN, 3]), (), [1.5, NAN, 3]),
        (pd.Series([1, None, 3], dtype="Int64"), (), [1, NAN, 3]),
        (pd.Series([True, None, False], dtype="boolean"), (), [1, NAN, 0]),
        (pd.Series([True, pd.NA, 2.5], dtype=object), (), [1, NAN, 2.5]),
        (pd.Series([None, None], dtype=object), (), [NAN, NAN]),
        (pd.Series(["b", None, "None"], dtype="string"), ("None", "b"), [1, NAN, 0]),
        (pd.Series([1, "3+", 1.0, None], dtype=object), ("1", "3+"), [0, 1, 0, NAN]),
        (pd.Series(pd.Categorical(["a", "z"], ["z", "unused", "a"])), ("z", "a"), [1, 0]),
    ],
)
def test_each_dtype_is_coded(column, levels, coded):
    frame = column.to_frame()
    predictors = infer_predictors(frame)
    assert predictors[0].levels == levels
    assert_array_equal(code_frame(frame, predictors)[:, 0], coded)


def test_columns_go_by_position_whatever_their_labels():
    frame = pd.DataFrame([[1, "x", 2]], columns=["a", "a", (1, 2)])
    assert_array_equal(code_frame(frame, infer_predictors(frame)), [[1, 0, 2]])


def test_levels_come_from_training_and_survive_a_change_of_dtype():
    predictors = infer_predictors(pd.DataFrame({"stage": pd.Categorical([1, 2, 3])}))
    later = pd.DataFrame({"stage": [3.0, 4.0, NAN]})
    assert_array_equal(code_frame(later, predictors)[:, 0], [2, UNSEEN, NAN])


@pytest.mark.parametrize("cell", [np.inf, "high", 1j, {"a": 1}, pd.Timestamp("2020-01-01")])
def test_a_number_column_refuses_anything_else(cell):
    predictors = infer_predictors(pd.DataFrame({"age": [1.0]}))
    with pytest.raises(ValueError, match="'age'"):
        code_frame(pd.DataFrame({"age": [cell]}), predictors)


def test_a_measurement_held_as_text_is_refused():
    with pytest.raises(ValueError, match="'x' holds numbers as text"):
        infer_predictors(pd.DataFrame({"x": ["<0.1", *map(str, range(30))]}))
