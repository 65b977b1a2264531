"""What a workbook declares beside its values."""

import re
import zipfile

import openpyxl
import pytest
from numpy.testing import assert_array_equal

from posterisk import PosteriskError
from posterisk.cohort.loading.cohorts import load_cohort, load_risks
from posterisk.cohort.loading.patients import read_patients
from posterisk.cohort.options import CohortOptions
from tests.cohort.tables import (
    column,
    concerns,
    finding,
    load,
    load_validation_cohort,
    saved,
    with_outcome,
)


def workbook(folder, cells, name="x", number_format="General", hidden=()):
    """On a second sheet and away from the corner: the cells are in C3 downwards."""
    made = openpyxl.Workbook()
    sheet = made.create_sheet("data")
    frame = with_outcome(**{"first": 1, name: cells})
    for row in ([], [None, *frame], *([None, *row] for row in frame.to_numpy(object).tolist())):
        sheet.append(row)
    for cell in sheet["C"]:
        cell.number_format = number_format
    for line in hidden:
        sheet.row_dimensions[line].hidden = True
    made.save(path := folder / "book.xlsx")
    return path


def with_results(path, *results):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet2.xml"
    for result in results:
        # openpyxl spells an empty element one way with lxml, and another without.
        parts[sheet], replaced = re.subn(rb"<v />|<v></v>", result, parts[sheet], count=1)
        assert replaced
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return path


def test_errors_are_reported_as_in_a_csv_file(tmp_path):
    cells = [1.5, "#DIV/0!", "#N/A", 2.5]
    cohort = load(workbook(tmp_path, cells))
    exported = load(saved(with_outcome(x=cells), tmp_path, "csv"))
    assert column(cohort, "x") == [1.5, None, None, 2.5]
    assert finding(cohort.findings, "missing-values") == finding(
        exported.findings, "missing-values"
    )


@pytest.mark.parametrize("results", [[], [b"<v>0</v>"] * 2], ids=["absent", "zeros"])
def test_formulas_without_results_are_missing_and_said_to_be(tmp_path, results):
    path = with_results(workbook(tmp_path, [1.5, "=1+2", "=2+2", 2.5]), *results)
    cohort = load(path)
    assert column(cohort, "x") == [1.5, None, None, 2.5]
    assert "'x' (2 cells)" in finding(cohort.findings, "uncalculated").message
    assert not concerns(load(path, drop="x"))
    assert list(next(read_patients(path, cohort.schema)).flags) == [1, 2]
    assert list(load_validation_cohort(path, cohort.schema, CohortOptions()).flags) == [1, 2]


def test_formulas_with_results_are_values(tmp_path):
    path = workbook(tmp_path, [1.5, "=1+2", "=2-2", 2.5])
    cohort = load(with_results(path, b"<v>3</v>", b"<v>0</v>"))
    assert (column(cohort, "x"), concerns(cohort)) == ([1.5, 3, 0, 2.5], {})


def test_an_outcome_without_its_result_is_not_a_blank_that_means_no(tmp_path):
    with pytest.raises(PosteriskError, match="row 4: outcome 'died' is a formula"):
        load(workbook(tmp_path, [1, "=1", 0], name="died"), blank_is_no=True)


def test_hidden_rows_are_read_and_counted(tmp_path):
    path = workbook(tmp_path, [1.5, 2.5, 3.5, 4.5], hidden=[1, 4, 5, 9])
    cohort = load(path)
    assert len(cohort.row) == 4
    assert "2 rows, as a filter does, from row 4" in finding(cohort.findings, "hidden-rows").message
    assert not concerns(load(path, skip_rows=[4, 5]))


SHARES = [0.27, 0.07, 0.555, 1]


@pytest.mark.parametrize("number_format", ["0%", "0.0%;[Red]-0.0%"])
def test_percentages_are_read_as_they_are_shown_and_exported(tmp_path, number_format):
    path = workbook(tmp_path, SHARES, number_format=number_format)
    export = saved(with_outcome(first=1, x=["27%", "7%", "55.5%", "100%"]), tmp_path, "csv")
    cohort = load(path)
    assert column(cohort, "x") == [27, 7, 55.5, 100]
    assert cohort.schema == load(export).schema == load_cohort(path, cohort.options).schema
    for source in (path, export):
        assert_array_equal(next(read_patients(source, cohort.schema)).values, cohort.values)


def test_a_model_of_fractions_and_a_risk_take_what_a_percentage_stores(tmp_path):
    path = workbook(tmp_path, SHARES, number_format="0%")
    schema = load(with_outcome(x=SHARES)).schema
    assert next(read_patients(path, schema)).values[:, 0].tolist() == SHARES
    assert column(load_validation_cohort(path, schema, CohortOptions()), "x") == SHARES
    assert column(load_risks(path, CohortOptions(outcome="died"), ["x"]), "x") == SHARES


@pytest.mark.parametrize("number_format", ['0"%"', r"0\%"])
def test_a_percent_sign_that_is_only_text_scales_nothing(tmp_path, number_format):
    assert column(load(workbook(tmp_path, [27.5, 7], number_format=number_format)), "x") == [
        27.5,
        7,
    ]
