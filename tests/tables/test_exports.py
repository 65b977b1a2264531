"""Other programs' layouts, encodings and misnamed files give the plain file's cohort."""

import bz2
import gzip
import lzma

import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.patients import read_patients
from tests.cohort.tables import (
    WRITERS,
    column,
    finding,
    load,
    options_in,
    saved,
    simulated,
    text_file,
    with_outcome,
)

FRAME = simulated().drop(columns="id")
DIGEST = load(FRAME).digest


@pytest.mark.parametrize("module", [gzip, bz2, lzma], ids=lambda module: module.__name__)
def test_compressed_text_is_read_and_damage_is_named(tmp_path, module):
    packed = module.compress(saved(FRAME, tmp_path, "txt").read_bytes())
    (path := tmp_path / "cohort.csv.gz").write_bytes(packed)
    assert load(path).digest == DIGEST
    for damaged in (packed[:-30], packed[:40] + bytes(60) + packed[100:]):
        path.write_bytes(damaged)
        with pytest.raises(PosteriskError, match=r"cohort\.csv\.gz"):
            load(path)


@pytest.mark.parametrize("extension", WRITERS)
def test_a_misnamed_file_is_read_as_what_it_is(tmp_path, extension):
    name = "export.csv" if extension == "xlsx" else "export.xls"
    assert load(saved(FRAME, tmp_path, extension).rename(tmp_path / name)).digest == DIGEST


def test_portable_spss_is_read(tmp_path):
    pyreadstat.write_por(with_outcome(x=[1.5, 2.5]), str(path := tmp_path / "cohort.por"))
    assert column(load(path), "X") == [1.5, 2.5]


@pytest.mark.parametrize(
    ("text", "name"),
    [("% audit\n@RELATION a\n", "ARFF"), ("<html><table><tr><td>age", "HTML"), ("%PDF-1.7", "PDF")],
)
def test_a_format_that_is_not_read_is_named(tmp_path, text, name):
    with pytest.raises(PosteriskError, match=f"it is {name}"):
        load(text_file(tmp_path, text, "export.xls"))


def sexes(folder, levels, encoding, rows=60):
    frame = with_outcome(sex=[levels[row // 2 % 2] for row in range(rows)])
    return text_file(folder, frame.to_csv(index=False), encoding=encoding)


@pytest.mark.parametrize(
    ("levels", "encoding"),
    [
        (["женский", "мужской"], "cp1251"),
        (["γυναίκα", "άνδρας"], "cp1253"),
        (["여성 환자", "남성 환자"], "cp949"),
        (["años", "±"], "cp1252"),
        (["µmol/L", "m²"], "cp1252"),
    ],
)
def test_a_code_page_is_found_and_named(tmp_path, levels, encoding):
    cohort = load(sexes(tmp_path, levels, encoding))
    assert set(column(cohort, "sex")) == set(levels)
    assert encoding.removeprefix("cp") in finding(cohort.findings, "encoding").message
    # One patient gives a detector too little, but the model knows its own words.
    (alone,) = read_patients(sexes(tmp_path, levels, encoding, rows=1), cohort.schema)
    assert_array_equal(alone.values, cohort.values[:1])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("first", ["BMI", "ID3", "PAR1"])
def test_a_first_name_is_not_taken_for_a_file_s_signature(tmp_path, first, encoding):
    path = text_file(tmp_path, f"{first},city\n27.5,Zürich\n31.2,Genève\n", encoding=encoding)
    assert read_cohort(path).to_dict("list") == {first: [27.5, 31.2], "city": ["Zürich", "Genève"]}


def test_a_model_of_garbled_words_still_finds_them(tmp_path):
    path = sexes(tmp_path, ["женский", "мужской"], "cp1251")
    garbled = load(path, encoding="cp1252")
    assert_array_equal(next(read_patients(path, garbled.schema)).values, garbled.values)


def test_a_western_label_in_a_transport_file_gives_its_repair(tmp_path):
    path = tmp_path / "cohort.xpt"
    pyreadstat.write_xport(with_outcome(x=[1.5, 2.5]), str(path), column_labels={"x": "umol/L"})
    path.write_bytes(path.read_bytes().replace(b"umol", b"\xb5mol"))
    with pytest.raises(PosteriskError) as refused:
        load(path)
    assert load(path, **options_in(refused.value.message)).schema.columns[0].label == "µmol/L"


@pytest.mark.parametrize("separator", ["\t", ",", " "])
@pytest.mark.parametrize("first", [1, 101])
def test_r_s_row_names_have_no_cell_in_the_header(tmp_path, separator, first):
    frame = FRAME.set_axis([str(first + row) for row in range(len(FRAME))])
    text = frame.to_csv(sep=separator, index_label=False, quoting=2).replace(
        '""' + separator, "NA" + separator
    )
    cohort = load(path := text_file(tmp_path, text))
    assert cohort.digest == load_cohort(path, cohort.options).digest == DIGEST
    assert finding(cohort.findings, "row-names").status == "pass"


@pytest.mark.parametrize(
    "text",
    [
        "id,age,died\n1,61,0,a\n2,47,1,b\n3,55,1,c\n",
        "age,bmi,died\n61,27,5,0\n47,31,2,1\n55,22,1,1\n",
        "sex,bmi,died\n1,27,5,0\n",
    ],
)
def test_other_rows_with_a_cell_too_many_are_not_shifted(tmp_path, text):
    with pytest.raises(PosteriskError, match="4 cells but the header has 3"):
        load(text_file(tmp_path, text))


@pytest.mark.parametrize(
    "header",
    [
        ",Admission,,Day 1,,\nage,sbp,hr,sbp,hr,died",
        "age,Admission,,Day 1,,died\n,sbp,hr,sbp,hr,",
        "Audit\nBase,Admission,Admission,Day 1,Day 1,End\nage,sbp,hr,sbp,hr,died",
    ],
)
def test_a_repeated_name_is_joined_to_its_group_s(tmp_path, header):
    path = text_file(tmp_path, header + "\n61,140,80,120,70,0\n47,150,90,130,75,1\n")
    cohort = load(path)
    names = ["age", "Admission sbp", "Admission hr", "Day 1 sbp", "Day 1 hr", "died"]
    assert list(read_cohort(path)) == names
    assert column(cohort, "Day 1 sbp") == [120, 130]
    assert load_cohort(path, cohort.options).digest == cohort.digest
    assert_array_equal(next(read_patients(path, cohort.schema)).values, cohort.values)
    assert len(load(path, drop="sbp").schema.predictors) == 3


ROWS = "age,ward,sbp,hr,died\n61,A,140,80,0\n47,B,150,90,1\n"


@pytest.mark.parametrize(
    "text",
    [
        "Audit,,,,\nWard,North,Year,,checked\n" + ROWS,
        "Ward,North,Year,2020,\n" + ROWS,
        ROWS + ",,,,\n,Collected in spring,,,\n,,,,Checked twice\n",
        ROWS + ",,Pressure was measured on the ward,,\n",
    ],
)
def test_notes_are_skipped_with_or_without_an_outcome(tmp_path, text):
    path = text_file(tmp_path, text)
    assert read_cohort(path)["age"].tolist() == column(load(path), "age") == [61, 47]


def test_a_last_patient_with_only_a_category_is_no_footnote(tmp_path):
    assert len(read_cohort(text_file(tmp_path, ROWS + ",Acute stroke unit,,,\n"))) == 3


def test_parquet_keeps_a_range_of_ids_and_a_category_of_integers(tmp_path):
    frame = with_outcome(stage=pd.Categorical([1, 2, 3, 1]))
    frame = frame.set_axis(pd.RangeIndex(101, 109, 2, name="id"))
    cohort = load(path := saved(frame, tmp_path, "parquet"), id="id")
    assert cohort.ids.tolist() == ["101", "103", "105", "107"]
    assert column(cohort, "stage") == ["1", "2", "3", "1"]
    assert next(read_patients(path, cohort.schema)).ids.tolist() == cohort.ids.tolist()
