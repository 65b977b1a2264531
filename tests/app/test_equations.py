"""A validation that starts from a typed equation."""

import json
from math import exp

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from posterisk import load
from posterisk.app.drafts.answers import changed
from posterisk.app.drafts.equations import TypedEquation
from posterisk.app.drafts.planning import FieldNotReady
from tests.app.test_matching import patients
from tests.app.test_whole_job import assert_same, repeated
from tests.simulated import simulated_cohort

COX = {"form": "log_hazard_ratio", "formula": "0.08*(age - 60)", "unit": "days"}


def test_a_hazard_equation_is_tried_on_a_patient_and_validated(user, tmp_path):
    cohort = patients(300, 4).rename(columns={"chol": "cholesterol", "time": "days"})
    cohort.to_csv(tmp_path / "here.csv", index=False)
    user.visit("/")
    user.go("Validate a published equation")
    user.audit()
    user.tick("The linear predictor of a Cox model")
    user.type("Equation", "0.08*(age - 60) + 0.01 (chol - 230)")
    assert user.page.locator(".mistake mark").count() == 1
    user.page.fill("textarea", "0.08*(age - 60) + 0.01*(chol - 230) + 0.5*(sex = 'Male')")
    user.page.press("textarea", "Tab")
    user.page.fill("[name='equation:baseline_survival']", "365 = 0.667; 730 = 44.4%")
    user.pick("Unit of the paper's times", "Days")
    user.type("Categories of sex", "Female; Male")
    user.type("Trial value of age", "70")
    user.type("Trial value of chol", "200")
    user.page.get_by_label("Trial value of sex").press_sequentially("Male")
    user.page.wait_for_selector("#trial .counts")
    year, two = (f"{1 - survival ** exp(0.8 - 0.3 + 0.5):.1%}" for survival in (0.667, 0.444))
    assert user.text("#trial-result") == (
        f"Risk by 365 days: {year} Risk by 730 days: {two} The equation comes to 1."
    )
    user.type("The paper's risk", "70")
    assert "Differs from the paper" in user.text("#trial")
    user.audit()
    user.type("The paper's risk", "89")
    assert "Agrees with the paper" in user.text("#trial")
    user.type("Name of the model", "The Example score")
    user.go("Next: data")
    user.choose_file("Choose a file", tmp_path / "here.csv")
    user.go("Next: question")
    user.pick("Outcome", "status")
    user.pick("Follow-up time", "days")
    for place, meaning in enumerate(("none", "event", "competing")):
        user.page.locator("select[name=meanings]").nth(place).select_option(meaning)
        user.settled()
    user.type("That is, I would act", "40")
    user.audit()
    user.go("Next: match")
    user.audit()
    user.press("Accept the proposal for chol")
    user.go("Next: run")
    user.audit()
    user.go("Validate the model")
    out = user.finished()
    assert user.text("h1") == "Validation of The Example score"
    assert "0.08*(age - 60)" in user.page.text_content("#answers")
    user.audit()
    risks = pd.read_csv(out / "predictions.csv")["Published equation"]
    total = (
        0.08 * (cohort.age - 60) + 0.01 * (cohort.cholesterol - 230) + 0.5 * (cohort.sex == "Male")
    )
    assert [*risks] == pytest.approx([*1 - 0.444 ** np.exp(total)])
    assert_same(out, repeated(user, tmp_path))


def test_a_corrected_logistic_equation_is_run_again_beside_the_first(user, cohort):
    study = user.app.request("POST", "/equation").headers["location"].partition("?")[0]
    user.app.answer(study, **{"equation:formula": "-5.3 + 0.09*age"})
    user.app.request("PUT", f"{study}/file", {"file": "a.csv"}, content=cohort.read_bytes())
    user.app.answer(study, outcome="died")
    user.visit(f"{study}/run")
    user.page.click("#start button")
    user.finished()
    user.go("Change something and run again")
    user.go("Equation")
    user.page.fill("textarea", "-6.3 + 0.09*age")
    user.go("Run")
    user.page.click("#methods > summary")
    user.page.select_option("#update", "full")
    user.page.click("#added > summary")
    assert user.page.locator("[name=added][value=age], [name=added][value=died]").count() == 0
    user.page.check("[name=added][value=marker]")
    user.settled()
    user.audit()
    user.go("Validate the model")
    results, table = json.loads((user.finished() / "results.json").read_bytes()), simulated_cohort()
    auc = results["models"]["Published equation"]["auc"]["estimate"]
    assert auc == pytest.approx(roc_auc_score(table.died == "yes", table.age))
    assert "Equation: -5.3 + 0.09*age → -6.3 + 0.09*age" in user.text("#original")
    assert user.text("#predictors") == "age"
    updated = load(user.finished() / "updated.posterisk")
    assert "marker" in [each.name for each in updated.schema.columns]
    user.audit()


def test_a_match_goes_with_its_name_but_outlasts_a_slip_in_typing():
    answers = {
        "equation": {},
        "matched": {name: {"source": "column:x"} for name in ("age", "chol")},
    }
    assert changed(answers, "equation:formula", ["age +"])["matched"] == answers["matched"]
    assert [*changed(answers, "equation:formula", ["age + ldl"])["matched"]] == ["age"]


def test_a_total_of_points_takes_the_risk_of_its_row():
    typed = {"form": "points", "formula": "2*(age >= 75) + diabetes", "risks": "0 = 2%; 3 = 0.35"}
    for age, risk in (("74", 0.02), ("75", 0.35)):
        trial = TypedEquation(typed | {"value:age": age, "value:diabetes": "1"}).trial
        assert trial.risks == {"": pytest.approx(risk)}
    assert TypedEquation(typed | {"value:age": "old", "value:diabetes": "1"}).trial.problems


@pytest.mark.parametrize(
    ("typed", "part"),
    [
        ({}, "formula"),
        ({"formula": "3 + 4"}, "formula"),
        ({"formula": "sex = 'Male'"}, "columns"),
        ({"formula": "age", "example": "20"}, "example"),
        ({"formula": "age", "horizon": "10"}, "unit"),
        ({"formula": "age", "horizon": "10 years", "unit": "days"}, "horizon"),
        (COX, "baseline_survival"),
        (COX | {"baseline_survival": "0.97"}, "baseline_survival"),
        (COX | {"baseline_survival": "365 = 97"}, "baseline_survival"),
        (COX | {"baseline_survival": "365 = 0.03; 730 = 0.08"}, "baseline_survival"),
        (COX | {"baseline_survival": "365 = 0.97", "horizon": "730"}, "horizon"),
    ],
)
def test_what_an_equation_lacks_is_said_at_its_field_without_the_files_keys(typed, part):
    with pytest.raises(FieldNotReady) as stop:
        _ = TypedEquation(typed).model
    assert (stop.value.field, "`" in stop.value.message) == (f"equation:{part}", False)
