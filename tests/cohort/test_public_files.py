"""Real cohorts: the published counts, the known traps, and no false leak."""

import json

import pandas as pd
import pytest

from posterisk import PosteriskError, read_cohort
from posterisk.cohort.checks import check_cohort
from tests.cohort.tables import finding, load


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


# Every doubt about a column that belongs in a model, other than that it is strong or often blank.
DOUBTED = {
    "heart_uci": {"missing-codes": {"trestbps", "chol"}},
    "nhanes_diabetes": {"missing-codes": {"PhysActiveDays"}},
    "nwtco": {"integer-codes": {"stage"}},
    "asah": {"integer-codes": {"wfns"}},
    "pbc": {"integer-codes": {"stage"}, "maybe-treatment": {"trt"}},
    "colon": {"integer-codes": {"differ", "extent"}, "maybe-treatment": {"rx"}},
    "gusto": {"maybe-treatment": {"tx"}},
    "veteran": {"maybe-treatment": {"trt"}},
    "hypothyroid": {"maybe-treatment": {"on_antithyroid_medication"}},
}


def listed_cohorts(folder):
    """Each cohort's entry, its table with a yes-or-no outcome, and the options that load it."""
    for entry in json.loads((folder / "cohorts.json").read_text()):
        outcome = entry.get("outcome") or entry["status"]
        frame = pd.read_csv(folder / entry["file"], keep_default_na=False, na_values="")
        frame[outcome] = frame[outcome] == entry.get("positive", entry.get("event"))
        yield entry, frame, {"outcome": outcome, "id": entry["id"], "site": entry["site"]}


@pytest.mark.parametrize("folder", ["cohorts", "survival"])
def test_honest_columns_raise_no_doubt(shared, folder):
    for entry, frame, roles in listed_cohorts(shared / folder):
        later = [entry["time"]] if "time" in entry else []
        found = flagged(load(frame, **roles, drop=entry["drop"] + later))
        usual = ("very-strong", "mostly-missing", "censored")  # the last is about the outcome
        doubts = {code: names for code, names in found.items() if names and code not in usual}
        assert doubts == DOUBTED.get(entry["name"], {}), entry["name"]


def test_one_round_of_advice_removes_follow_up(shared):
    unnoticed = {}
    for entry, frame, roles in listed_cohorts(shared / "survival"):
        found = flagged(load(frame, **roles))
        codes = ("leak", "separation", "follow-up-time", "very-strong")
        named = set().union(*(found.get(code, ()) for code in codes))
        assert named <= {entry["time"], *entry["drop"]}
        if left := {entry["time"], *entry["drop"]} - named:
            unnoticed[entry["name"]] = left
    # A weak one, a sampling flag, costs of the stay, and other people's predictions.
    assert unnoticed == {
        "whas500": {"los"},
        "nwtco": {"in.subcohort"},
        "support2": {"charges", "totcst", "totmcst", "avtisst", "sps", "aps"}
        | {"surv2m", "surv6m", "prg2m", "prg6m"},
    }


def test_known_traps_in_values_and_design(shared):
    cases, cohorts = shared / "cases", shared / "cohorts"
    codes = finding(check_cohort(load(cases / "castor_codes.csv")), "missing-codes")
    assert "'sbp' (-99 in 15 rows and -95 in 15 rows)" in codes.message
    assert flagged(load(cases / "phone_and_serial_date.csv"))["id-as-predictor"] == {"phone"}
    pima = pd.read_csv(cohorts / "pima.csv")
    pima.loc[0, "glucose"] *= 1_000
    wild = finding(check_cohort(load(pima, "diabetes", event="pos")), "wild-values")
    assert "'glucose' (too high in 1 cell, from data row 1)" in wild.message
    survey = flagged(load(cohorts / "nhanes_diabetes.csv", "Diabetes", id="ID"))["survey-design"]
    assert survey == {"WTINT2YR", "WTMEC2YR", "SDMVPSU", "SDMVSTRA"}
    heart = load(cohorts / "heart_uci.csv", "disease", drop=["id", "num"])
    assert "duplicate-rows" not in flagged(heart)
