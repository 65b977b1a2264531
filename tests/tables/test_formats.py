import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.patients import read_patients
from posterisk.tables import table
from posterisk.tables.readers import workbook
from tests.cohort.tables import (
    WRITERS,
    column,
    finding,
    load,
    saved,
    simulated,
    text_file,
    with_outcome,
)

pytestmark = pytest.mark.usefixtures("unpooled")


@pytest.mark.parametrize("extension", WRITERS)
@settings(max_examples=6)
@given(seed=st.integers(0, 10_000), rows=st.integers(12, 50))
def test_a_random_cohort_reads_back_from_every_format(tmp_path_factory, extension, seed, rows):
    frame = simulated(rows, seed)
    path = saved(frame, tmp_path_factory.mktemp(extension), extension)
    cohort = load(path, id="id")
    for name in ("age", "bmi", "crp", "change", "pain"):
        assert column(cohort, name) == [None if pd.isna(x) else x for x in frame[name]]
    assert cohort.ids.tolist() == frame["id"].tolist()
    assert_array_equal(cohort.target.event, frame["died"])
    assert cohort.digest == load(frame, id="id").digest

    again = load_cohort(path, cohort.options)
    assert (again.options, again.schema, again.findings, again.digest) == (
        cohort.options,
        cohort.schema,
        cohort.findings,
        cohort.digest,
    )


@pytest.mark.parametrize("extension", WRITERS)
def test_a_damaged_file_is_read_or_refused_plainly(tmp_path, extension):
    path = saved(simulated(), tmp_path, extension)
    whole, rng, refusals = path.read_bytes(), np.random.default_rng(0), []
    for length in (0, 7, *rng.integers(len(whole), size=4)):
        path.write_bytes(whole[:length])
        try:
            load(path)
        except PosteriskError as error:
            refusals.append(str(error))
    assert len(refusals) >= 2
    assert all(path.name in message for message in refusals)


CLEAN = "age,bmi,ward,died\n61,27.5,Zürich,0\n47,31.25,Leeds,1\n55,,Leeds,1\n70,22.1,Zürich,0\n"
FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("27.5", '"27,5"'),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Table 1. Patients, 2020\n\n" + CLEAN,
    "padded title": "Exported:,2020-01-31,,\n,,,\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "long preamble": ("# " + "about the export " * 6 + "\n") * 70 + CLEAN,
    "group names": "Baseline,,,Result\n" + CLEAN,
    "labels above names": "Age (years),Body mass,Hospital ward,Death\n" + CLEAN,
    "rule": CLEAN.replace("died\n", "died\n---,---,---,---\n"),
    "footnote": CLEAN + "\nSource: audit\n",
    "comment": CLEAN.replace("55,", "# checked\n55,"),
    "header again": CLEAN.replace("55,", "age,bmi,ward,died\n55,"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("0\n", "0,\n").replace("1\n", "1,\n"),
    "row names": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "spaces and case": CLEAN.replace(",", " , ").replace("died", "DIED").replace("Le", "lE", 1),
    "points on whole numbers": CLEAN.replace("61", "61.0").replace(",1\n", ",1.0\n", 1),
    "missing word": CLEAN.replace("55,,", "55,#N/A,"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "full-width digits and a NUL": CLEAN.replace("61", "６１").replace("Leeds", "Leeds\0", 1),
    "guarded text": CLEAN.replace("61", '="61"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_clean_result(tmp_path, form):
    cohort = load(text_file(tmp_path, FORMS[form]))
    assert column(cohort, "bmi") == [27.5, 31.25, None, 22.1]
    assert cohort.row.tolist() == [1, 2, 3, 4]
    assert cohort.digest == load(text_file(tmp_path, CLEAN)).digest


@pytest.mark.parametrize(
    ("text", "message", "repair"),
    [
        (CLEAN + "Total,80.85,,2\n", "line 6.*'Total'.*skip_rows = .6", {"skip_rows": 6}),
        (
            CLEAN.replace("d\n", "d\nyears,kg/m2,,\n"),
            "line 2.*units.*skip_rows = .2",
            {"skip_rows": 2},
        ),
        (CLEAN + "50,20,5,Leeds,1\n", "line 6.* 5 cells.*skip_rows = .6", {"skip_rows": 6}),
        (CLEAN + "50,20\n", "line 6.* 2 cells.*pad_rows", {"pad_rows": True}),
        (CLEAN + "58,25,,0.5\n", "3 values.*line 6.*skip_rows = .6", {"skip_rows": 6}),
    ],
)
def test_an_ambiguous_row_is_named_with_the_option_that_settles_it(tmp_path, text, message, repair):
    path = text_file(tmp_path, text)
    with pytest.raises(PosteriskError, match=message):
        load(path)
    assert column(load(path, **repair), "age") == [61, 47, 55, 70]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n , ,\n", "is empty"),
        ("age,died\n", "no rows"),
        ("61,0\n47,1\n", "no header.*header_row"),
        ('age,died,note\n61,0,"open\n47,1,x\n50,1,y\n', "line 2: a quote"),
        ("age,age ,died\n1,2,0\n3,4,1\n", "duplicate columns.*'age'"),
        ("age,died\n" + "9" * 40_000 + ",0\n", "line 2.*32,767"),
        ("a;b,died\n" + "9" * 3_000_000, "line 2.*2,000,000"),
        ("x," * 6_000 + "died\n", "5,000 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_text_is_refused(tmp_path, text, message):
    with pytest.raises(PosteriskError, match=message):
        load(text_file(tmp_path, text))


def test_a_total_hip_replacement_is_a_patient(tmp_path):
    frame = with_outcome(operation=["Partial", "Total", "Partial", "Total"])
    assert len(load(saved(frame, tmp_path, "csv")).row) == 4


def test_the_encoding_can_be_named(tmp_path):
    path = text_file(tmp_path, CLEAN.replace("Zürich", "Київ"), encoding="cp1251")
    assert column(load(path, encoding="cp1251"), "ward")[0] == "Київ"
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(PosteriskError, match="`encoding`"):
            load(path, encoding=wrong)


def test_paths_that_hold_no_table_are_refused(tmp_path):
    for path, message in [
        (tmp_path / "absent.csv", "does not exist"),
        (tmp_path, "not a regular file"),
        (text_file(tmp_path, "{}", "cohort.json"), "not in a format"),
    ]:
        with pytest.raises(PosteriskError, match=message):
            load(path)


def test_rows_beyond_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 30)
    for extension in ("csv", "parquet", "sav"):
        with pytest.raises(PosteriskError, match="limit of 30 rows"):
            load(saved(simulated(), tmp_path, extension))


def book(folder, **sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return made, folder / "book.xlsx"


ROWS = [["ward", "crp", "died"], ["A", 1.234, 0], [None, "<0,1", 1], ["B", "2,5", 1]]


def test_the_sheet_with_the_outcome_is_found_and_two_are_asked_about(tmp_path):
    made, path = book(tmp_path, summary=[["arm", "total"], ["a", 3]], first=ROWS)
    made.save(path)
    assert load(path).options.sheet == "first"
    made.copy_worksheet(made["first"]).title = "second"
    made.save(path)
    with pytest.raises(PosteriskError, match=r"'first' and 'second'.*`sheet`"):
        load(path)
    with pytest.raises(PosteriskError, match="Did you mean 'second'"):
        load(path, sheet="secnd")
    assert load(path, sheet=" Second").options.sheet == "second"


def test_a_table_away_from_the_corner_with_merged_and_text_cells(tmp_path):
    made, path = book(tmp_path, data=[[], [], *([None, None, *row] for row in ROWS)])
    made["data"].merge_cells("C4:C5")
    made.save(path)
    cohort = load(path)
    assert cohort.options.header_row == 3
    assert column(cohort, "ward") == ["A", "A", "B"]
    assert column(cohort, "crp") == [1.234, 0.1, 2.5]
    assert load_cohort(path, cohort.options).digest == cohort.digest


def test_oversized_workbooks_are_refused_before_they_are_read(tmp_path, monkeypatch):
    made, path = book(tmp_path, data=ROWS)
    made["data"]["XFD9000"] = "stray"
    made.save(path)
    with pytest.raises(PosteriskError, match="XFD9000"):
        load(path)
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", unpacked - 1)
    with pytest.raises(PosteriskError, match="unpacks"):
        load(path)


@pytest.fixture
def labelled(tmp_path):
    frame = pd.DataFrame(
        {
            "sex": [1.0, 2, 9, 2, 1, 1],
            "chol": [200.0, 998, 180, -1, 240, 777],
            "pain": [0.0, 3, 10, 5, 7, 2],
            "died": [0.0, 1, 0, 1, 0, 1],
        }
    )
    pyreadstat.write_sav(
        frame,
        str(path := tmp_path / "labelled.sav"),
        column_labels={"chol": "Cholesterol (mg/dl)"},
        variable_value_labels={
            "sex": {1: "male", 2: "female", 9: "not asked"},
            "chol": {777: "Refused"},
            "pain": {0: "None", 10: "Worst"},
            "died": {0: "alive", 1: "dead"},
        },
        missing_ranges={"sex": [9], "chol": [{"lo": 990, "hi": 999}, -1]},
    )
    return frame, path


def test_labels_and_declared_missing_codes_are_honoured(labelled):
    cohort = load(labelled[1])
    assert column(cohort, "sex") == ["male", "female", None, "female", "male", "male"]
    assert column(cohort, "chol") == [200, None, 180, None, 240, None]
    assert column(cohort, "pain") == [0, 3, 10, 5, 7, 2]
    assert cohort.schema.predictors[1].label == "Cholesterol (mg/dl)"
    assert cohort.schema.outcome.event == "dead"
    assert "'sex' (1 cell: '9')" in finding(cohort.findings, "missing-values").message
    assert load(labelled[1], event=0).schema.outcome.event == "alive"


def test_bare_codes_and_other_codes_for_the_same_labels_score_the_same(labelled, tmp_path):
    frame, path = labelled
    cohort = load(path)
    pyreadstat.write_dta(
        frame.assign(sex=frame["sex"].map({1: 2, 2: 1})),
        str(swapped := tmp_path / "swapped.dta"),
        variable_value_labels={"sex": {2: "Male", 1: "Female"}},
    )
    for source in (saved(frame, tmp_path, "csv"), swapped):
        (patients,) = read_patients(source, cohort.schema)
        assert_array_equal(patients.values, cohort.values)
        assert not patients.flags


def test_short_floats_keep_their_written_value(tmp_path):
    frame = with_outcome(ph=np.array([7.4, 7.35], dtype=np.float32))
    frame.to_stata(tmp_path / "short.dta", write_index=False)
    for source in (frame, tmp_path / "short.dta", saved(frame, tmp_path, "parquet")):
        assert column(load(source), "ph") == [7.4, 7.35]


def test_zeros_in_a_transport_file_are_zeros(tmp_path):
    assert column(load(saved(with_outcome(x=[0.0, 1.5]), tmp_path, "xpt")), "x") == [0, 1.5]


def test_a_named_index_is_a_column_and_row_numbers_are_not(tmp_path):
    frame = simulated().set_index("id")
    for source in (frame, saved(frame, tmp_path, "parquet")):
        assert load(source, id="id").ids.tolist() == frame.index.tolist()
    shuffled = simulated().sample(frac=1, random_state=0)
    assert list(read_cohort(saved(shuffled, tmp_path, "parquet"))) == list(shuffled)


def test_any_dtype_in_a_data_frame_is_read():
    frame = with_outcome(
        band=pd.cut([1, 7, 3, 9], [0, 5, 10]),
        stage=pd.Categorical([1, 2, None, 2]),
        mixed=pd.Series([1.5, "<0.1", None, 3], dtype=object),
        smoker=pd.array([True, None, False, True]),
        seen=pd.to_datetime(["2020-01-01", "2020-02-03 10:00", None, "2021-01-01"], format="mixed"),
    )
    cohort = load(frame)
    assert column(cohort, "band") == ["(0, 5]", "(5, 10]"] * 2
    assert column(cohort, "stage") == ["1", "2", None, "2"]
    assert column(cohort, "mixed") == [1.5, 0.1, None, 3]
    assert column(cohort, "smoker") == ["TRUE", None, "FALSE", "TRUE"]
    assert list(cohort.options.left_out) == ["seen"]


@pytest.mark.parametrize("cell", ["ACGT" * 8_000, '"' + "a, b; " * 5_000 + '"'], ids=len)
def test_a_long_cell_does_not_hide_the_separator(tmp_path, cell):
    path = text_file(tmp_path, f"age;note;died\n61;{cell};0\n47;x;1\n")
    assert column(load(path, drop="note"), "age") == [61, 47]


def test_a_single_column_has_no_separator(tmp_path):
    assert read_cohort(text_file(tmp_path, "age\n61\n47.5\n"))["age"].tolist() == [61, 47.5]


def test_an_undecided_separator_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("clevercsv.Detector.detect", lambda *_, **__: None)
    path = text_file(tmp_path, CLEAN)
    with pytest.raises(PosteriskError, match="`separator`"):
        load(path)
    assert len(load(path, separator=",").row) == 4
