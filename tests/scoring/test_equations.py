"""Equation files: their risks by hand, and the mistakes that they catch."""

from math import exp, log

import numpy as np
import pandas as pd
import pytest

from posterisk import PosteriskError, load

LOGISTIC = """log_odds = "-4 + 0.05*age + 0.7*(sex = 'M')"
columns.sex.levels = { F = "Female", M = "Male" }
"""
HAZARD = """log_hazard_ratio = "0.04*(age - 50) + 0.9*log(bili)"
baseline_survival = { 0.5 = 0.97, 5 = 0.8 }
"""
POINTS = """points = "2*(age >= 75) + (age >= 65 and age < 75) + (bili > 2)"
risks = { 0 = 0.01, 1 = 0.04, 3 = 0.3 }
"""
PATIENTS = pd.DataFrame(
    {"age": [50, 65, 75, 80], "sex": ["F", "male", "M", "F"], "bili": [1, 1, 1, 3]}
)


@pytest.fixture
def loaded(tmp_path):
    def loaded(text):
        (tmp_path / "paper.toml").write_text(text, "utf-8-sig")
        return load(tmp_path / "paper.toml")

    return loaded


def test_each_form_gives_the_risks_that_are_worked_by_hand(loaded):
    odds = np.exp(-4 + 0.05 * PATIENTS.age + 0.7 * np.array([0, 1, 1, 0]))
    assert np.allclose(loaded(LOGISTIC).score(PATIENTS).risk, odds / (1 + odds), rtol=1e-12)
    ratio = np.exp(0.04 * (PATIENTS.age - 50) + 0.9 * np.log(PATIENTS.bili))
    for horizon, survival in ((None, 0.8), (0.5, 0.97)):
        risk = loaded(HAZARD).score(PATIENTS, horizon=horizon).risk
        assert np.allclose(risk, 1 - survival**ratio, rtol=1e-12)
    for text in (POINTS, POINTS + "horizon = 10"):
        assert np.allclose(loaded(text).score(PATIENTS).risk, [0.01, 0.04, 0.04, 0.3], rtol=1e-12)


def test_it_gives_no_interval_and_no_decision_without_a_threshold(loaded):
    scores = loaded(LOGISTIC).score(PATIENTS)
    assert scores.low.isna().all()
    assert set(scores.decision) == {""}
    decided = loaded("threshold = 0.5\n" + LOGISTIC).score(PATIENTS)
    assert decided.decision.tolist() == ["negative", "negative", "positive", "positive"]


@pytest.mark.parametrize(
    ("cell", "reason"), [(None, "no usable value"), ("high", "bili"), (0, "bili is not above 0")]
)
def test_a_row_that_it_cannot_use_gets_no_risk_and_the_reason(loaded, cell, reason):
    with pytest.warns(UserWarning, match="no risk for 1 of 4"):
        scores = loaded(HAZARD).score(PATIENTS.assign(bili=[1, cell, 1, 3]))
    assert scores.risk.isna().tolist() == [False, True, False, False]
    assert reason in scores["flags"][1]


def test_a_horizon_outside_its_table_is_refused(loaded):
    with pytest.raises(PosteriskError, match=r"by 0\.5 and 5 alone"):
        loaded(HAZARD).score(PATIENTS, horizon=2)


def test_a_worked_example_catches_a_mistyped_coefficient(loaded):
    risk = round(1 - 0.8 ** exp(0.04 * 10 + 0.9 * log(3)), 2)
    example = f"examples = [{{ patient = {{ age = 60, bili = 3 }}, risk = {risk} }}]"
    assert loaded(HAZARD + example).about.published.examples == 1
    for wrong in (HAZARD.replace("0.04", "0.004"), HAZARD.replace("+ 0.9", "- 0.9")):
        with pytest.raises(PosteriskError, match=f"Example 1 should have a risk of {risk}"):
            loaded(wrong + example)


def test_impossible_risks_stop_scoring_until_they_are_confirmed(loaded):
    model, many = loaded(HAZARD.replace("(age - 50)", "(age + 50)")), pd.concat([PATIENTS] * 3)
    with pytest.raises(PosteriskError, match="risk of over 99%"):
        model.score(many)
    assert model.score(many, confirm="impossible-risks").risk.min() > 0.99


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('title = "Nothing"', "exactly one of"),
        (HAZARD + 'log_odds = "age"', "exactly one of"),
        ('log_hazard_ratio = "age"', "go together"),
        (HAZARD.replace("0.97", "97"), "12.5% is 0.125"),
        (HAZARD.replace("0.97", "0.03"), "rises with time"),
        (LOGISTIC.splitlines()[0], "List every level of 'sex'"),
        (LOGISTIC.replace("'M'", "'man'"), "not among the levels"),
        (LOGISTIC + 'columns.agee.label = "Age"', "Did you mean 'age'"),
        ("log_odds = 0.05*age", "equation in quotes"),
        ('cohort = "a.csv"', "a study's plan"),
    ],
)
def test_a_mistake_in_the_file_is_named(loaded, text, message):
    with pytest.raises(PosteriskError, match=message):
        loaded(text)
