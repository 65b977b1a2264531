import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from posterisk import PosteriskError
from posterisk.cohort.loading.patients import code_records, read_patients
from posterisk.cohort.schema import UNSEEN
from posterisk.tables.layout import finder as layout
from posterisk.tables.options import ReadOptions
from posterisk.tables.readers import delimited
from posterisk.tables.readers import frames as typed
from tests.cohort.tables import WRITERS, load, saved, simulated, text_file, with_outcome

pytestmark = pytest.mark.usefixtures("unpooled")

FRAME = simulated()
COHORT = load(FRAME, id="id")


def coded(source, schema=COHORT.schema, **options):
    chunks = read_patients(source, schema, ReadOptions(**options))
    return np.vstack([chunk.values for chunk in chunks])


@pytest.mark.parametrize("extension", WRITERS)
def test_a_patient_codes_the_same_alone_and_in_any_format(tmp_path, extension):
    for rows in ([0], [7], [31, 2, 5]):
        path = saved(FRAME.iloc[rows, ::-1].reset_index(drop=True), tmp_path, extension)
        assert_array_equal(coded(path), COHORT.values[rows])


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("size", [10, 13])
def test_long_files_come_in_chunks(tmp_path, monkeypatch, extension, size):
    for module in (layout, typed):
        monkeypatch.setattr(module, "CHUNK_ROWS", size)
    path = saved(FRAME, tmp_path, extension)
    chunks = list(read_patients(path, COHORT.schema))
    assert [len(chunk.values) for chunk in chunks] == [size] * 3 + [40 - 3 * size]
    assert_array_equal(np.vstack([chunk.values for chunk in chunks]), COHORT.values)
    assert_array_equal(np.concatenate([chunk.ids for chunk in chunks]), COHORT.ids)
    assert load(path, id="id").digest == COHORT.digest


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_after_the_first_block_is_read_rightly(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    schema = load(with_outcome(town=["Leeds", "Zürich"])).schema
    path = text_file(tmp_path, "town,age\n" + "Leeds,50\n" * 30 + "Zürich,60\n", encoding=encoding)
    assert coded(path, schema)[-1].tolist() == [1, 60]


def test_columns_match_by_name_and_extras_are_ignored():
    schema = load(with_outcome(**{"d.time": [1.5, 2.5]})).schema
    frame = pd.DataFrame([[1, 50, 2, 3.5]], columns=["extra", " AGE", "extra", "D_time"])
    (patients,) = read_patients(frame, schema)
    assert (patients.values.tolist(), patients.ids) == ([[3.5, 50]], None)


def test_absent_and_duplicate_columns_are_refused():
    with pytest.raises(PosteriskError, match=r"'bmi' and 'crp'.*Did you mean 'bmi2'"):
        coded(FRAME.drop(columns="crp").rename(columns={"bmi": "bmi2"}))
    with pytest.raises(PosteriskError, match=r"duplicate.*'bmi'"):
        coded(pd.concat([FRAME, FRAME["bmi"]], axis=1))
    schema = load(with_outcome(T=[1.5, 2], t=[3.5, 4])).schema
    with pytest.raises(PosteriskError, match="needs: 't'"):
        coded(with_outcome(T=[1.5]), schema)


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_file_without_patients_is_refused(tmp_path, extension):
    with pytest.raises(PosteriskError, match="no rows"):
        coded(saved(FRAME[:0], tmp_path, extension))


SCHEMA = load(
    with_outcome(health=["Good", "Average", "Poor"] * 5, crp=["1.5", "-9", "<2"] * 5),
    missing={"crp": -9},
).schema
ODD = [
    {"health": "good", "crp": "<0.1", "age": 50},
    {"health": "Superb", "crp": "high", "age": None},
    {"health": "NA", "crp": -9.0, "age": "1,234"},
    {"health": None, "crp": None, "age": None},
    {"health": "Average", "crp": 2.125, "age": np.inf},
]


def test_odd_cells_are_flagged_alike_in_a_table_and_in_json():
    nan = np.nan
    for patients in (*read_patients(pd.DataFrame(ODD), SCHEMA), code_records(ODD, SCHEMA)):
        assert_array_equal(
            patients.values,
            [[1, 0.1, 50], [UNSEEN, nan, nan], [nan, nan, nan], [nan, nan, nan], [0, 2.125, nan]],
        )
        assert list(patients.flags) == [1, 2, 4]
        assert patients.flags[1][0] == "health: unseen category 'Superb'"
        assert patients.flags[1][1].startswith("crp: 'high' is not a number")
        assert "`decimal`" in patients.flags[2][0]


def test_json_fields_match_by_name_and_must_be_present():
    patients = code_records([{"HEALTH": "Poor", "crp": 1, "Age ": 5, "other": []}], SCHEMA)
    assert patients.values.tolist() == [[2, 1, 5]]
    with pytest.raises(PosteriskError, match=r"Patient 2 lacks.*'crp'"):
        code_records([ODD[0], {"health": "Good", "age": 1}], SCHEMA)


def test_a_known_category_is_not_taken_for_a_summary_row(tmp_path):
    path = text_file(tmp_path, "health,crp,age\nGood,1,50\nPoor,2,60\nAverage,3,70\n")
    assert len(coded(path, SCHEMA)) == 3


def test_the_decimal_mark_is_the_file_s_own_or_else_the_development_cohort_s(tmp_path):
    commas = load(with_outcome(x=["0,5", "2,288"])).schema
    grouped = load(with_outcome(x=["1,234.5", "2,288"])).schema
    points = load(with_outcome(x=["0.5", "2.288"])).schema
    for schema, line, options, expected in [
        (commas, "2,288;50", {}, 2.288),
        (commas, "2.288;50", {}, 2.288),
        (grouped, "2,288;50", {}, 2288),
        (points, "2,288;50,5", {}, 2.288),
        (points, "2,288;50", {"decimal": ","}, 2.288),
        (points, "2,288;50", {}, np.nan),
    ]:
        path = text_file(tmp_path, f"x;age\n{line}\n")
        assert_array_equal(coded(path, schema, **options)[0, 0], expected)


def test_booleans_match_ones_and_zeros_but_yes_does_not():
    booleans, digits, words = ([True, False], [1, 0], ["yes", "no"])
    for development, later, expected in [
        (booleans, digits, [1, 0]),
        (digits, booleans, [1, 0]),
        (words, ["Y", "FALSE"], [1, 0]),
        (words, [1, 2], [UNSEEN, UNSEEN]),
    ]:
        schema = load(with_outcome(x=development)).schema
        assert coded(with_outcome(x=later), schema)[:, 0].tolist() == expected


def test_reading_a_csv_file_loads_no_other_format_s_library(tmp_path):
    script = (
        "import sys, posterisk; posterisk.read_cohort(sys.argv[1]); "
        "print(*{'pyreadstat', 'python_calamine', 'sklearn'} & {*sys.modules})"
    )
    path = text_file(tmp_path, "age,died\n50,1\n")
    ran = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    assert ran.stdout.split() == []


@pytest.mark.parametrize("fields", [{"age": 63, "AGE": 20}, {"Age": 63, "age ": 20}])
def test_two_spellings_of_one_field_are_refused(fields):
    with pytest.raises(PosteriskError, match="Patient 2 gives one value twice"):
        code_records([ODD[0], {"health": "Good", "crp": 1, **fields}], SCHEMA)


def test_fields_that_the_model_tells_apart_are_not_a_clash():
    schema = load(with_outcome(T=[1.5, 2], t=[3.5, 4])).schema
    assert code_records([{"t": 2, "age": 3, "T": 1}], schema).values.tolist() == [[1, 2, 3]]


def test_extra_fields_are_looked_at_once(monkeypatch):
    seen = []
    for module in ("cohort.loading.patients", "tables.table"):
        monkeypatch.setattr(f"posterisk.{module}.name_key", lambda n: seen.append(n) or n.lower())
    record = dict.fromkeys(map(str, range(20_000))) | {"HEALTH": "Poor", "CRP": 1, "AGE": 5}
    assert code_records([record] * 3, SCHEMA).values.tolist() == [[2, 1, 5]] * 3
    assert seen.count("19999") == 1
