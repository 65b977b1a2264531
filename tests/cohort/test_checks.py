import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.false_alarms import HONEST, doubted
from posterisk.cohort.checks import check_cohort
from posterisk.core.phrases import Counted, Option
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
        ("x", np.where(SOME, -95 - 4 * (AGE % 2), 100 + AGE), {"missing-codes"}),
        ("x", np.where(SOME, -1 - 2 * (AGE % 2), AGE - 20), {"missing-codes"}),
        ("x", np.where(SOME, -2, np.exp(NOISE)), {"missing-codes"}),
        ("x", np.where(SOME, 555, 100 + AGE), {"missing-codes"}),
        ("x", np.where(SOME, 250, AGE), {"missing-codes"}),
        ("x", np.append(AGE[1:], 4_500), {"wild-values"}),
        ("x", np.append(AGE[1:], -45), {"wild-values"}),
        ("x", np.append(NOISE[2:], [1e99, -1e99]), {"wild-values"}),
        ("x", np.append(37 + NOISE[1:] / 2, 3.7), {"wild-values"}),
        ("x", np.append(np.exp(NOISE[2:]), [4e5, 6e5]), {"wild-values"}),
        ("x", np.exp(NOISE / 4) * np.where(np.arange(ROWS) < 30, 88.4, 1), {"wild-values"}),
        ("x", np.append(AGE[2:], [148_000, 99]), {"wild-values"}),
        ("x", 2 * 10**9 + (7e9 * UNIFORM).astype(int), {"id-as-predictor"}),
        ("FINALWT", np.exp(9 + NOISE), {"survey-design"}),
        ("weight", 0.5 + (UNIFORM - UNIFORM.mean() + 0.5), {"survey-design"}),
        ("sampling_weight", 1 + AGE % 4, {"survey-design"}),
        ("psu", 1 + AGE % 3, {"survey-design"}),
        ("x", np.where(DIED & (UNIFORM < 0.2), "in hospital", "no"), {"separation"}),
        ("TIMESTROKE", 900 * UNIFORM / (1 + DIED), {"follow-up-time"}),
        ("daystodeath", 900 * UNIFORM, {"follow-up-time"}),
        ("vital_status", UNIFORM < 0.3, {"follow-up-time"}),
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
        ("x", np.exp(2 * NOISE), set()),
        ("x", (2.3 + NOISE).round(1), set()),
        ("dose", 10.0 ** (AGE % 4), set()),
        ("weight", 80 + 15 * NOISE, set()),
        ("WT", (3_300 + 600 * NOISE).round(), set()),
        ("weight_lbs", 180 * np.exp(NOISE / 2), set()),
        ("stratum", AGE % 2, set()),
        ("father_died", UNIFORM < 0.3, set()),
        ("protime", 13 + NOISE + 1.2 * DIED, set()),
        ("packyears", AGE - 15 * DIED, set()),
        ("timesincediagnosis", AGE - 15 * DIED, set()),
    ],
)
def test_each_trap_is_found_in_its_column_alone(name, values, codes):
    found = concerns(BASE.assign(**{name: values}))
    assert set(found) - {"censored"} == codes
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


def test_no_value_hides_another_and_only_codes_are_quoted():
    x = np.where(SOME, -95 - 4 * (np.arange(ROWS) % 20 > 0), 100 + AGE)
    x[[3, 4, 7]] = 148_000, 999, 0
    died = np.append(np.nan, DIED[1:])
    found = concerns(BASE.assign(x=x, died=died))
    codes = Option("missing", {"x": ["-99", "-95", "0", "999"]})
    assert codes in found["missing-codes"].repair.pieces
    assert "'x' (too high in 1 cell, from data row 4)" in found["wild-values"].message
    assert Counted(1, "cell") in found["wild-values"].message.pieces
    assert not any("148" in f"{each.message} {each.repair}" for each in found.values())
    assert "missing-codes" not in concerns(BASE.assign(x=x), missing=codes.value)


@pytest.mark.parametrize("name", HONEST)
def test_honest_columns_are_seldom_doubted(name):
    assert doubted(HONEST[name], rows=1_000, trials=40) <= 0.05


def test_a_stratum_counts_beside_the_rest_of_a_design_even_once_that_is_dropped():
    frame = BASE.assign(weight=80 + 15 * NOISE, svywt=1 + UNIFORM, varstrat=1 + AGE % 4)
    found = concerns(frame)
    assert set(found) == {"survey-design"}
    assert Option("survey_strata", "varstrat") in found["survey-design"].repair.pieces
    assert concerns(frame, drop="svywt")["survey-design"].columns == ("varstrat",)


def test_only_one_patient_s_rows_are_called_copies():
    def said(extra, **options):
        frame = BASE.assign(x=NOISE).iloc[[*range(ROWS), *range(extra)]]
        frame = frame.assign(id=range(len(frame))) if options else frame
        found = finding(check_cohort(load(frame, **options)), "duplicate-rows")
        assert "Remove copies" not in (found.repair or "")
        return found.repair

    assert said(2) is None
    assert "Keep different patients" in said(60)
    assert "give their rows one id" in said(60, id="id")
    # Predictors that go together repeat far more often than reshuffled ones.
    twins = pd.DataFrame({"id": range(ROWS), "a": AGE, "b": AGE // 2, "died": DIED})
    assert "duplicate-rows" not in concerns(twins, id="id")


def test_repeated_patients_and_copied_rows_are_counted():
    frame = BASE.assign(id=np.arange(ROWS), x=NOISE)
    found = concerns(pd.concat([frame, frame[:7]]), id="id")
    assert "7 of 600 patients" in found["repeated-patients"].message
    assert ": 7 rows" in found["duplicate-rows"].message
    assert "Remove copies" in found["duplicate-rows"].repair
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
