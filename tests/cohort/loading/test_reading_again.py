"""What development decided must hold, or be flagged, when other files are read by it."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.patients import code_records, read_patients
from posterisk.cohort.options import CohortOptions
from tests.cohort.tables import (
    column,
    finding,
    load,
    load_validation_cohort,
    saved,
    text_file,
    with_outcome,
)


def scored(source, cohort):
    (patients,) = read_patients(source, cohort.schema)
    return patients


def labelled(folder, codes, labels):
    path = folder / "cohort.sav"
    pyreadstat.write_sav(with_outcome(x=codes), str(path), variable_value_labels={"x": labels})
    return path


@pytest.mark.parametrize("developed", [[0, 1], ["no", "yes"], [False, True]])
def test_f_is_not_taken_for_false(developed):
    patients = scored(with_outcome(x=["F", "n"]), load(with_outcome(x=developed * 2)))
    assert list(patients.flags) == [0]
    assert patients.values[1, 0] == 0


def test_t_and_f_that_were_seen_together_are_true_and_false():
    cohort = load(with_outcome(x=["T", "F"] * 2))
    assert scored(with_outcome(x=["true", "F"]), cohort).values[:, 0].tolist() == [1, 0]


def test_labels_that_are_other_numbers_are_a_concern(tmp_path):
    path = labelled(tmp_path, [1.0, 2, 3] * 2, {1: "0", 2: "1", 3: "2"})
    cohort = load(path)
    assert column(cohort, "x")[:3] == ["0", "1", "2"]
    assert finding(cohort.findings, "numeric-labels").status == "concern"
    assert list(scored(with_outcome(x=[0, 1, 2, 3]), cohort).flags) == [3]
    with pytest.raises(PosteriskError, match="both a code and the label"):
        load(path, missing={"x": 2})


def test_codes_that_share_a_label_stay_apart(tmp_path):
    cohort = load(labelled(tmp_path, [1.0, 2, 3] * 2, {1: "Other", 2: "Other", 3: "Lung"}))
    assert column(cohort, "x")[:3] == ["Other (1)", "Other (2)", "Lung"]


def test_a_long_code_is_the_same_as_a_float():
    codes = [692761000119107, 692761000119108] * 2
    cohort = load(with_outcome(x=codes), categorical="x")
    assert_array_equal(scored(with_outcome(x=np.array(codes, float)), cohort).values, cohort.values)


def test_validation_never_guesses_an_event_that_was_not_yes():
    def events(developed_on, **options):
        schema = load(with_outcome(died=["yes", "no"]), event=developed_on).schema
        new = with_outcome(died=[1, 0, 0])
        return load_validation_cohort(new, schema, CohortOptions(**options)).target.event.tolist()

    assert events("yes") == [1, 0, 0]
    assert events("no", event=0) == [0, 1, 1]
    with pytest.raises(PosteriskError, match="model predicts 'died' = 'no'"):
        events("no")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["23.640", "1.234.567"], {}),
        (["23.640", "2.803"], {"decimal": ","}),
        (["23,640", "2,803"], {"decimal": "."}),
    ],
)
def test_thousands_are_read_alike_by_the_plan_and_the_model(tmp_path, cells, options):
    path = saved(with_outcome(x=cells), tmp_path, "csv")
    cohort = load(path, **options)
    assert column(cohort, "x")[0] == 23640
    assert_array_equal(load_cohort(path, cohort.options).values, cohort.values)
    assert_array_equal(scored(path, cohort).values, cohort.values)


def test_a_frame_from_read_cohort_gives_the_files_cohort(tmp_path):
    path = tmp_path / "cohort.csv"
    with_outcome(kids=[0, 9, 2, 1], crp=["<0.2", "1.5", "2.5", "3"]).to_csv(path)
    options = {"missing": {"kids": 9}, "below_limit": "half"}
    frame = read_cohort(path, **options)
    assert load(frame).digest == load(path, **options).digest
    assert_array_equal(scored(path, load(frame)).values, load(frame).values)
    assert column(load(frame.assign(kids=frame.kids + 7)), "kids") == [7, None, 9, 8]
    assert "kids" not in read_cohort(path, sum={"total": ["kids", "age"]})


@pytest.mark.parametrize(
    ("rows", "place"),
    [("1,50,\n,,\n2,60,\n", "line 4"), ('1,50,"a\nb"\n2,60,\n\n\n', None)],
)
def test_an_empty_row_among_patients_is_reported(tmp_path, rows, place):
    path = text_file(tmp_path, "x,age,note\n" + rows)
    assert scored(path, load(with_outcome(x=[1, 2]))).after_gap == place


def test_a_records_id_is_found_in_any_letter_case():
    schema = load(with_outcome(id=["a", "b"]), id="id").schema
    assert code_records([{"ID": "c", "age": 50}], schema).ids.tolist() == ["c"]


@pytest.mark.parametrize(
    "cells",
    [
        {"x": pd.Categorical([f"P{number}" for number in range(60)])},
        {"patient": [f"P{number // 2}" for number in range(50)] * 3},
    ],
)
def test_ids_are_not_categories(cells):
    assert [each.name for each in load(with_outcome(**cells)).schema.predictors] == ["age"]


def test_a_duration_is_a_number_of_days():
    cohort = load(with_outcome(x=pd.to_timedelta([24, 36, 24, 36], "h")))
    assert cohort.schema.columns[0].unit == "days"
    assert set(cohort.values[:, 0]) == {1, 1.5}


def test_a_missing_code_that_matches_nothing_is_a_concern():
    cohort = load(with_outcome(x=[1, 8, 9, 2]), missing={"x": ["8,9", 2], "*": 99})
    for each in (cohort, load_cohort(with_outcome(x=[1, 8, 9, 2]), cohort.options)):
        assert finding(each.findings, "unused-missing").message.endswith("'x' ('8,9').")
