"""Questions that are easy to answer wrongly, in a browser."""

import json

import pandas as pd
import pytest

from posterisk import load
from tests.app.test_matching import patients
from tests.trials import simulated_trial


@pytest.fixture
def asked(user, cohort):
    study = user.app.upload(cohort)
    user.app.answer(study, outcome="died", predictor=["age"], threshold="10")
    user.visit(f"{study}/question")
    return user


def test_a_threshold_of_a_fifth_of_one_percent_is_queried(asked):
    asked.type("That is, I would act", "0.2")
    assert "Which did you mean?" in asked.text("#threshold-said")
    assert "/run?" in asked.app.request("POST", f"{asked.study}/run").headers["location"]
    asked.audit()
    asked.press("Threshold: 20%")
    assert (asked.page.input_value("#threshold"), asked.text("#threshold-said")) == ("20", "")
    asked.type("That is, I would act", "0.2")
    asked.press("Threshold: 0.2%")
    asked.go("Run")
    assert "a risk of 0.2%." in asked.text("#question")


def test_what_was_typed_before_a_reload_is_both_shown_and_saved(asked):
    asked.page.fill("#threshold", "20")
    asked.page.reload()
    asked.settled()
    assert asked.page.input_value("#threshold") == "20"
    asked.go("Run")
    assert "a risk of 20%." in asked.text("#question")


def test_an_arrow_key_on_the_outcome_loses_nothing(asked):
    asked.type("The event in words", "death on the ward")
    for key, words in (("ArrowUp", ""), ("ArrowUp", ""), ("End", "death on the ward")):
        asked.page.press("#outcome", key)
        asked.settled()
        assert asked.page.input_value("#outcome_label") == words


def test_each_hospital_is_held_out(asked):
    asked.tick("Yes, and a column says which")
    asked.page.select_option("#site", "clinic")
    asked.tick("Hold out each hospital")
    asked.tick("A survey or other sample")
    asked.audit()
    asked.tick("All eligible patients")
    asked.go("Run")
    assert "holding out each hospital in “clinic”" in asked.text("#question")
    asked.only_models("logistic")
    asked.go("Run the study")
    results = json.loads((asked.finished() / "results.json").read_bytes())
    mean = results["models"]["logistic"]["across_sites"]["auc"]["mean"]
    assert "AUC {estimate:.3f} {low:.3f} to {high:.3f}".format(**mean) in asked.text("#figures")
    assert len(results["splits"]) == 3
    asked.audit()


def test_a_horizon_in_years_is_read_in_the_files_days(user, tmp_path):
    patients(300, 1).to_csv(tmp_path / "timed.csv", index=False)
    study = user.app.upload(tmp_path / "timed.csv")
    meanings = ["0", "none", "1", "event", "2", "competing"]
    user.app.answer(study, outcome="status", followed="varies", time="time", meanings=meanings)
    user.visit(f"{study}/question")
    user.type("Horizon", "5 years")
    assert "days, weeks, months or years" in user.text("#time_unit-said")
    user.type("Unit of time", "days")
    assert user.text("#horizon-hint") == "Read as 1,826 days."
    counts = user.text("#checks .counts")
    user.audit()
    user.type("Horizon", "1,826")
    assert (user.page.input_value("#horizon"), user.text("#checks .counts")) == ("1826", counts)


def test_a_trial_gives_each_new_patient_a_benefit(user, tmp_path):
    simulated_trial().to_csv(tmp_path / "trial.csv", index=False)
    simulated_trial(5, seed=1)[["age", "sex"]].to_csv(tmp_path / "new.csv", index=False)
    user.begin(tmp_path / "trial.csv")
    user.go("Next: question")
    user.pick("Outcome", "died")
    user.tick("Yes, this is a trial")
    assert "each patient's arm" in user.text("#treatment-said")
    user.page.select_option("#treatment", "arm")
    user.pick("Control arm", "placebo")
    user.audit()
    user.go("Next: predictors")
    assert user.page.is_checked("[value=arm]:disabled")
    for name in ("age", "sex"):
        user.tick(name)
    user.go("Next: run")
    assert "randomised by “arm”" in user.text("#question")
    user.only_models("logistic")
    user.go("Run the study")
    model = load(user.finished() / "model.posterisk")
    user.audit()
    user.choose_file("Score new patients", tmp_path / "new.csv")
    assert "arm" not in user.text("#expected").split()
    user.go("Score the patients")
    scores = pd.read_csv(user.finished() / "scores.csv")
    assert [*scores["benefit:drug"]] == pytest.approx(
        model.score(tmp_path / "new.csv")["benefit:drug"]
    )
    assert (scores["benefit:drug"] > 0).all()
    user.audit()
