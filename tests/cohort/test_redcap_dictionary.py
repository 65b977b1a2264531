"""What REDCap's dictionary says beyond words: identifiers, soft limits and codes for missing."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError, run_study, validate
from posterisk.cohort.dictionary.matching import attach_words
from posterisk.cohort.dictionary.reading import read_dictionary
from posterisk.cohort.dictionary.redcap import unit_in
from posterisk.cohort.dictionary.writing import dictionary_file
from posterisk.cohort.loading.cohorts import load_cohort
from posterisk.cohort.loading.patients import code_records
from posterisk.core.options.validation import validated
from posterisk.study.planning.plan import Plan
from tests.cohort.tables import column, finding

HEADINGS = (
    "Variable / Field Name", "Field Type", "Field Label",
    "Choices, Calculations, OR Slider Labels", "Field Note",
    "Text Validation Type OR Show Slider Number", "Text Validation Min", "Text Validation Max",
    "Identifier?", "Field Annotation",
)  # fmt: skip
DOCTORS = ("Okonkwo", "Lindqvist", "Marchetti")
FIELDS = [
    ("mrn", "text", "Hospital number", "", "", "", "", "", "y", ""),
    ("doctor", "text", "Treating doctor:", "", "", "", "", "", "y", ""),
    ("zip", "text", "Postcode", "", "", "zipcode", "", "", "y", ""),
    ("born", "text", "Born", "", "", "date_ymd", "", "", "y", ""),
    ("seen", "text", "Seen", "", "", "date_ymd", "", "", "y", ""),
    ("glucose", "text", "Glucose", "", "Required", "number", "60", "180", "", ""),
    ("sats", "text", "Saturation", "", "%", "integer", "0", "100", "", "@HIDDEN @FORCE-MINMAX"),
    ("seen_by", "radio", "Seen by", "MD, A doctor | NP, Nurse |or| midwife {who}", *[""] * 6),
    ("died", "yesno", "Died", *[""] * 7),
]


def exported(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    glucose = rng.normal(140, 35, rows).round()
    days = pd.to_timedelta(rng.integers(0, 1_400, (2, rows)).ravel(), "D")
    return pd.DataFrame(
        {
            "mrn": [f"MRN{number}" for number in rng.choice(900_000, rows, replace=False)],
            "doctor": rng.choice(DOCTORS, rows),
            "zip": rng.choice([90210, 60614, 33109], rows),
            "born": (pd.Timestamp("1940-01-01") + 9 * days[:rows]).strftime("%Y-%m-%d"),
            "seen": (pd.Timestamp("2015-01-02") + days[rows:]).strftime("%Y-%m-%d"),
            "glucose": glucose,
            "sats": rng.integers(85, 101, rows),
            "seen_by": rng.choice(
                ["MD", "NP", "NASK", "UNK", "NI"], rows, p=[0.35] * 2 + [0.1] * 3
            ),
            "died": (rng.random(rows) < 1 / (1 + np.exp((150 - glucose) / 25))).astype(int),
        }
    )


@pytest.fixture
def dictionary(tmp_path):
    pd.DataFrame(FIELDS, columns=HEADINGS).to_csv(path := tmp_path / "redcap.csv", index=False)
    return path


def read(table, dictionary, **options):
    plan = validated(Plan, {"outcome": "died", "dictionary": dictionary, **options})
    return attach_words(load_cohort(table, plan), plan)[0]


def names(cohort):
    return [predictor.name for predictor in cohort.schema.predictors]


def shared_text(folder):
    """Of every file but the table of patients' predictions."""
    parts = []
    for path in folder.rglob("*.*"):
        if ".posterisk" in path.parts or path.name == "predictions.csv" or path.is_dir():
            continue
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts += [archive.read(name) for name in archive.namelist()]
        else:
            parts.append(path.read_bytes())
    return b"".join(parts).decode(errors="ignore")


def test_no_identifier_reaches_a_shareable_file(coarse_pictures, dictionary, tmp_path):
    table = exported()
    table.to_csv(cohort := tmp_path / "cohort.csv", index=False)
    options = {"id": "mrn", "date": "seen", "split_at": "2018", "categorical": ["doctor"]}
    options |= {"derive": {"age": {"years": ["born", "seen"]}}, "models": ["logistic"]}
    out = tmp_path / "run"
    study = run_study(cohort, "died", dictionary=dictionary, out=out, jobs=0, **options)
    assert names(study.model) == ["age", "glucose", "sats", "seen_by"]
    text = shared_text(out)
    assert "Nurse |or| midwife" in text
    dates = (*table["born"], table["seen"].min(), table["seen"].max())
    assert [value for value in (*DOCTORS, *table["mrn"], *dates) if value in text] == []
    marked = dictionary.read_text("utf-8").replace("Glucose,,Required,number,60,180,", "G,,,,,,y")
    dictionary.write_text(marked)
    with pytest.raises(PosteriskError, match="marks 'glucose' as an identifier"):
        validate(study.model, cohort, dictionary=dictionary)


@pytest.mark.parametrize(
    "options",
    [
        {"predictor": ["glucose", "Doctor"]},
        {"added": "doctor"},
        {"site": "doctor"},
        {"subgroup": "zip"},
        {"compare": "zip"},
        {"weight": "zip"},
        {"where": "doctor=Okonkwo"},
        {"where": "zip>40000", "categorical": "zip"},
        {"where": "mrn!=MRN1", "id": "mrn"},
        {"merge": {"doctor": {"A": ["Okonkwo"]}}},
        {"derive": {"x": {"log": ["zip"]}}},
    ],
    ids=str,
)
def test_a_use_that_would_show_an_identifier_is_refused(dictionary, options):
    with pytest.raises(PosteriskError, match="as an identifier") as refusal:
        read(exported(), dictionary, **options)
    assert "Okonkwo" not in str(refusal.value)


def test_a_bound_on_an_identifying_date_chooses_rows(dictionary):
    table = exported()
    cohort = read(table, dictionary, where="seen>=2017")
    assert len(cohort.target) == (table["seen"] >= "2017").sum()


def test_identifiers_are_found_in_an_export_with_labels(dictionary):
    table = exported().rename(columns={field[0]: field[2] for field in FIELDS})
    cohort = read(table, dictionary, outcome="Died")
    assert names(cohort) == ["Glucose", "Saturation", "Seen by"]
    assert "Treating doctor:" in finding(cohort.findings, "left-out").columns


def test_the_copy_that_r_makes_of_an_identifier_is_one_too(dictionary):
    table = exported().assign(**{"doctor.factor": lambda table: table["doctor"]})
    assert "doctor.factor" not in names(read(table, dictionary))


def test_the_written_dictionary_and_plan_give_the_same_study(dictionary, tmp_path):
    first = read(exported(), dictionary)
    (written := tmp_path / "dictionary.csv").write_bytes(dictionary_file(first))
    assert "Okonkwo" not in written.read_text("utf-8")
    again = read(exported(), written)
    assert (again.schema, again.digest) == (first.schema, first.digest)
    assert again.options == first.options.model_copy(update={"dictionary": str(written)})
    without = load_cohort(exported(), first.options.model_copy(update={"dictionary": None}))
    assert without.digest == first.digest


def test_limits_are_soft_unless_they_are_forced(dictionary):
    schema = read(exported(), dictionary).schema
    patients = code_records([{"glucose": 197, "sats": 197, "seen_by": "MD"}], schema)
    np.testing.assert_array_equal(patients.values, [[197, np.nan, 0]])
    assert [flag.split(":")[0] for flag in patients.flags[0]] == ["sats"]


def test_codes_for_missing_data_are_not_levels(dictionary):
    table = exported()
    expected = [each if each in ("MD", "NP") else None for each in table["seen_by"]]
    assert column(read(table, dictionary), "seen_by") == expected
    labelled = table.replace({"NASK": "Not asked (NASK)", "NI": "No information (NI)"})
    assert column(read(labelled, None), "seen_by") == expected


def test_a_choice_keeps_its_bars_and_loses_its_embedded_field(dictionary):
    rows = read_dictionary(dictionary).rows
    assert rows["seen_by"].levels == {"MD": "A doctor", "NP": "Nurse |or| midwife"}
    assert (rows["glucose"].unit, rows["sats"].unit) == (None, "%")


@pytest.mark.parametrize(
    "unit",
    ["kg", "mmHg", "mm Hg", "µmol/L", "kg/m2", "kg/m²", "x10^9/L", "mL/min/1.73m2", "°C", "IU/mL",
     "beats per minute", "/min", "cells/mm3", "pack-years", "ng/ml"],
)  # fmt: skip
def test_a_note_that_is_a_unit_is_kept(unit):
    assert unit_in(unit) == unit


@pytest.mark.parametrize(
    "note", ["Required", "optional", "Fasting", "calculated", "N/A", "0-10", "dd/mm/yyyy", "*", ""]
)
def test_any_other_note_is_no_unit(note):
    assert unit_in(note) is None
