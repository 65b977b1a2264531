"""A number is a date when its file's format says so."""

import pyreadstat
import pytest

from posterisk import read_cohort
from posterisk.cohort.loading.patients import read_patients
from tests.cohort.tables import column, load, with_outcome

WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}
# Days from 1582-10-14 to 1960-01-01, and from then to 2020-03-01.
SPSS_DAYS, DAYS = 137_775, 21_975


def written(folder, extension, declared, values):
    path = folder / f"cohort.{extension}"
    frame = with_outcome(x=[float(value) for value in values])
    WRITERS[extension](frame, str(path), variable_format={"x": declared})
    return path


@pytest.mark.parametrize(
    ("extension", "declared", "value", "shown"),
    [
        ("dta", "%tdnn/dd/CCYY", DAYS, "2020-03-01"),
        ("dta", "%-td", -1, "1959-12-31"),
        ("dta", "%dD_m_Y", DAYS, "2020-03-01"),
        ("dta", "%tcCCYY-NN-DD_HH:MM", (DAYS * 86_400 + 60) * 1_000, "2020-03-01 00:01:00"),
        ("dta", "%tcHH:MM", 3_600_000, "01:00:00"),
        ("dta", "%tw", 60 * 52 + 1, "2020-01-08"),
        ("dta", "%tm", 60 * 12 + 2, "2020-03-01"),
        ("dta", "%tq", 60 * 4 + 3, "2020-10-01"),
        ("sav", "MOYR8", (SPSS_DAYS + DAYS) * 86_400, "2020-03-01"),
        ("sav", "DATETIME22", (SPSS_DAYS + DAYS) * 86_400 + 1, "2020-03-01 00:00:01"),
        ("sav", "TIME10", 90, "00:01:30"),
        ("xpt", "WORDDATE18", DAYS, "2020-03-01"),
        ("xpt", "MONYY7", DAYS, "2020-03-01"),
        ("xpt", "DATEAMPM22", DAYS * 86_400 + 1, "2020-03-01 00:00:01"),
    ],
)
def test_a_declared_date_is_left_out_and_shown_as_one(tmp_path, extension, declared, value, shown):
    path = written(tmp_path, extension, declared, [value, value + 1])
    assert load(path).options.left_out == {"x": "dates or times"}
    assert read_cohort(path)["x"][0] == shown


@pytest.mark.parametrize(
    ("extension", "declared"), [("dta", "%ty"), ("sav", "DOLLAR8"), ("xpt", "DAYSF8")]
)
def test_other_formats_are_numbers(tmp_path, extension, declared):
    assert column(load(written(tmp_path, extension, declared, [2001, 2002])), "x") == [2001, 2002]


@pytest.mark.parametrize("options", [{}, {"drop": "x"}])
def test_an_impossible_date_does_not_stop_the_file(tmp_path, options):
    path = written(tmp_path, "sav", "ADATE10", [1.39e10, 6.4e11, 1e300, "nan"])
    assert [each.name for each in load(path, **options).schema.predictors] == ["age"]


def test_a_model_that_takes_a_date_as_a_number_still_gets_the_number(tmp_path):
    path = written(tmp_path, "dta", "%tdnn/dd/CCYY", [DAYS, DAYS + 9])
    for cohort in (load(with_outcome(x=[DAYS, DAYS + 9])), load(path, numeric="x")):
        (patients,) = read_patients(path, cohort.schema)
        assert patients.values[:, 0].tolist() == column(cohort, "x") == [DAYS, DAYS + 9]
