import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from posterisk.cohort.checks import check_cohort
from tests.cohort.tables import finding, load

ROWS = 600
RNG = np.random.default_rng(0)
DIED = (RNG.random(ROWS) < 0.3).astype(int)
NOISE, UNIFORM = RNG.normal(size=ROWS), RNG.random(ROWS)
BASE = pd.DataFrame({"bmi": RNG.normal(27, 4, ROWS).round(3), "died": DIED})
AGE = RNG.integers(20, 91, ROWS)
SOME = np.arange(ROWS) % 10 == 0


def concerns(frame, **options):
    found = check_cohort(load(frame, **options))
    assert all(each.repair for each in found if each.status != "pass")
    return {each.code: each for each in found if each.status == "concern"}


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [
        ("x", DIED * 10 + NOISE, {"leak"}),
        ("x", np.where(DIED, np.sign(NOISE) * 9, 0) + NOISE, {"leak"}),
        ("x", np.where(DIED, RNG.choice(["b", "c"], ROWS), "a"), {"leak"}),
        ("x", np.where(DIED, np.nan, NOISE), {"leak"}),
        ("x", np.where(DIED & (UNIFORM < 0.5), "autopsy", "none"), {"separation"}),
        ("x", NOISE - 2.4 * DIED, {"very-strong"}),
        ("fu_days", 900 * UNIFORM / (1 + DIED), {"follow-up-time"}),
        ("obsTime", 900 * UNIFORM / (1 + DIED), {"follow-up-time"}),
        ("x", np.where(SOME, -9, AGE), {"missing-codes"}),
        ("x", np.where(SOME, 99, AGE), {"missing-codes"}),
        ("x", np.append(AGE[1:], 999), {"missing-codes"}),
        ("x", np.where(SOME, 9, 1 + AGE % 2), {"missing-codes"}),
        ("x", np.where(SOME, 0, 100 + AGE), {"missing-codes"}),
        ("x", 1 + AGE % 4, {"integer-codes"}),
        ("region", 10 * (AGE % 5), {"integer-codes"}),
        ("x", RNG.permutation(ROWS) + 5000, {"id-as-predictor"}),
        ("MRN", RNG.choice(10**7, ROWS, replace=False), {"id-as-predictor"}),
        ("patient_id", np.arange(ROWS) // 3, {"id-as-predictor", "repeated-patients"}),
        ("x", "same", {"constant"}),
        ("x", np.where(SOME, NOISE, np.nan), {"mostly-missing"}),
        ("x", [f"ward {age % 30}" for age in AGE], {"many-levels", "few-events"}),
        # Ordinary columns, which must raise nothing.
        ("x", NOISE + DIED, set()),
        ("age", np.append(RNG.integers(60, 99, ROWS - 3), [99, 99, 99]), set()),
        ("spo2", RNG.integers(85, 100, ROWS), set()),
        ("x", AGE % 3 - 1, set()),
        ("x", RNG.poisson(1.2, ROWS), set()),
        ("pack_years", np.where(UNIFORM < 0.5, 0, RNG.gamma(1.2, 15, ROWS).round()), set()),
        ("cost", RNG.choice(10**7, ROWS, replace=False), set()),
        ("prothrombin time", 13 + NOISE - DIED, set()),
        ("age_months", AGE - 15 * DIED, set()),
        ("fu_days", 900 * UNIFORM, set()),
    ],
)
def test_each_trap_is_found_in_its_column_alone(name, values, codes):
    found = concerns(BASE.assign(**{name: values}))
    assert set(found) == codes
    assert all(each.columns == (name,) for code, each in found.items() if code != "few-events")


def test_the_quoted_auc_is_the_column_s_own():
    x = NOISE + 2.4 * DIED
    assert f"{roc_auc_score(DIED, x):.3f}" in concerns(BASE.assign(x=x))["very-strong"].message


def test_many_small_levels_do_not_pass_for_a_leak():
    found = concerns(BASE.assign(x=[f"g{row // 2}" for row in range(ROWS)]), categorical="x")
    assert not {"leak", "very-strong"} & set(found)


def test_a_repair_settles_its_concern():
    frame = BASE.assign(a=np.where(SOME, -9, AGE), b=1 + AGE % 4, c=1 + AGE % 5)
    assert not concerns(frame, missing={"a": -9}, categorical="b", numeric="c")


def test_repeated_patients_and_copied_rows_are_counted():
    frame = BASE.assign(id=np.arange(ROWS), x=NOISE)
    found = concerns(pd.concat([frame, frame[:7]]), id="id")
    assert "7 of 600 patients" in found["repeated-patients"].message
    assert ": 7 rows" in found["duplicate-rows"].message
    assert finding(check_cohort(load(BASE)), "repeated-patients").status == "not-assessed"


def test_rows_that_agree_by_chance_are_not_duplicates():
    assert not concerns(BASE.assign(bmi=AGE, sex=UNIFORM < 0.5))


def test_sample_size_follows_riley_and_counts_patients():
    # At a rate of a half, R² is 0.15 × 0.75, and 6 parameters need 6 / (0.1 × -ln(1 - R²/0.9)).
    frame = pd.DataFrame(RNG.normal(size=(450, 6))).assign(died=np.arange(450) % 2, id=range(450))
    assert "few-events" not in concerns(frame, id="id")
    message = concerns(frame.assign(id=np.arange(450) // 2), id="id")["few-events"].message
    assert "450 patients (225 events) for 6 parameters" in message


def test_a_cohort_too_small_to_fit_is_still_checked():
    found = check_cohort(load(pd.DataFrame({"x": [1.5, 2.5], "died": [0, 1]})))
    assert finding(found, "leak").status == "not-assessed"
    assert found[0].code == "few-events"
