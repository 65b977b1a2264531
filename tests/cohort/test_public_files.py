"""Real cohorts: the published counts, the known traps, and no false leak."""

import json

import pytest

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.checks import check_cohort
from tests.cohort.tables import load


def flagged(cohort):
    found = check_cohort(cohort)
    return {each.code: set(each.columns) for each in found if each.status == "concern"}


@pytest.mark.parametrize(
    ("name", "shape", "options", "rows", "events", "traps"),
    [
        ("electric.sav", (240, 13), {"outcome": "CHD"}, 240, 120, {"leak": "FIRSTCHD"}),
        (
            "pbc.sav",
            (418, 20),
            {"outcome": "STATUS"},
            418,
            161,
            {"missing-codes": "CHOL", "follow-up-time": "TIME"},
        ),
        ("abm.dta", (581, 43), {"outcome": "abm"}, 501, 217, {"missing-outcome": "abm"}),
        (
            "whas500.sas7bdat",
            (500, 19),
            {"outcome": "FSTAT"},
            500,
            215,
            {"follow-up-time": "LENFOL"},
        ),
        (
            "adsl.xpt",
            (254, 48),
            {"outcome": "DSRAEFL", "blank_is_no": True},
            254,
            92,
            {"leak": "DCDECOD"},
        ),
        (
            "resp_gee.xlsx",
            (444, 15),
            {"outcome": "outcome"},
            444,
            248,
            {"repeated-patients": "usubjid"},
        ),
    ],
)
def test_statistical_formats(shared, name, shape, options, rows, events, traps):
    path = shared / "formats" / name
    cohort = load(path, **options)
    assert (read_cohort(path).shape, len(cohort.row), cohort.target.event.sum()) == (
        shape,
        rows,
        events,
    )
    found = flagged(cohort)
    assert all(column in found[code] for code, column in traps.items())


def test_declared_codes_patients_and_sheets(shared):
    folder = shared / "formats"
    assert read_cohort(folder / "electric.sav")["DAYOFWK"].isna().sum() == 130
    assert load(folder / "resp_gee.xlsx", "outcome", id="usubjid").patient.max() + 1 == 111
    with pytest.raises(PosteriskError, match=r"'A participants'.*`sheet`"):
        read_cohort(folder / "tb_trial.xlsx")
    assert read_cohort(folder / "tb_trial.xlsx", sheet="A participants").shape == (107, 11)


LEAKS = {"heart_uci": {"num"}, "nhanes_diabetes": {"DiabetesAge"}, "asah": {"gos6"}}
TRAPS = {
    "heart_uci": {"missing-codes": "chol"},
    "nwtco": {"very-strong": "edrel"},
    "support2": {"very-strong": "sfdm2", "follow-up-time": "d.time", "separation": "death"},
}


@pytest.mark.parametrize(
    "name", [*LEAKS, "wdbc", "pima", "gusto", "support2", "nwtco", "mammography", "hypothyroid"]
)
def test_cohorts_with_nothing_dropped(shared, name):
    listing = json.loads((shared / "cohorts" / "cohorts.json").read_text())
    (entry,) = (entry for entry in listing if entry["name"] == name)
    roles = {"event": entry["positive"], "id": entry["id"], "site": entry["site"]}
    cohort = load(shared / "cohorts" / entry["file"], entry["outcome"], **roles)
    assert (len(cohort.row), cohort.target.event.sum()) == (entry["rows"], entry["events"])
    assert not cohort.options.left_out
    found = flagged(cohort)
    assert found.get("leak") == LEAKS.get(name)
    assert all(column in found[code] for code, column in TRAPS.get(name, {}).items())
    if name == "wdbc":
        assert {code for code, columns in found.items() if columns} == {"very-strong"}
