"""Another hospital's file is matched in a browser, and gives the clean file's figures."""

import json

import numpy as np
import pandas as pd
import pytest

from posterisk import load, run_study, validate
from posterisk.app.drafts.answers import changed, repaired
from posterisk.app.drafts.mapping import mapping_of
from tests.app.test_whole_job import repeated


def patients(rows, seed):
    """Simulated, with a competing event."""
    rng = np.random.default_rng(seed)
    age, chol = rng.normal(60, 10, rows).round(), rng.normal(230, 40, rows).round()
    sex = rng.choice(["Female", "Male"], rows)
    times = rng.exponential(size=(3, rows)) * [[2500], [900], [5000]]
    times[1] /= np.exp(0.08 * (age - 60) + 0.01 * (chol - 230) + 0.5 * (sex == "Male"))
    endings = {"time": times.min(axis=0).round() + 1, "status": times.argmin(axis=0)}
    ids = [f"P{seed}-{number}" for number in range(rows)]
    return pd.DataFrame({"patient": ids, "age": age, "sex": sex, "chol": chol, **endings})


CLEAN = patients(300, 2)
OSLO = CLEAN.assign(
    sex=CLEAN.sex.str[0],
    chol=CLEAN.chol / 38.67,
    time=CLEAN.time / 365.25,
    status=CLEAN.status.map({0: "A", 1: "B", 2: "C"}),
).rename(columns={"sex": "gender", "chol": "cholesterol", "patient": "record"})


@pytest.fixture(scope="module")
def model(app):
    options = {"outcome": "status", "event": 1, "competing": 2, "time": "time", "horizon": 730}
    options |= {"time_unit": "days", "id": "patient", "models": ["cox"], "folds": 2, "jobs": 0}
    run_study(patients(400, 1), **options, resamples=100, out=app.folder / "own")
    return load(app.folder / "own/model.posterisk")


def given(user, button, table, tmp_path):
    table.to_csv(tmp_path / "oslo.csv", index=False)
    user.visit("/studies/own")
    user.choose_file(button, tmp_path / "oslo.csv")


def row(user, name):
    return " ".join(user.page.get_by_role("group", name=name).first.inner_text().split())


def test_a_horizon_with_a_unit_is_put_in_the_models(user, model, tmp_path):
    given(user, "Score new patients", CLEAN.head(3), tmp_path)
    user.type("Horizon", "18 months")
    assert user.text("#horizon-hint") == "Read as 548 days."
    user.type("Horizon", "three years")
    assert user.page.is_disabled("#start button")
    user.type("Horizon", "2 years")
    assert user.text("#horizon-hint") == "Read as 730 days."
    user.audit()
    user.go("Match")
    user.audit()


def test_other_names_codes_and_units_give_the_clean_files_figures(user, model, tmp_path):
    given(user, "Validate on another cohort", OSLO, tmp_path)
    user.go("Next: match")
    assert user.page.get_by_label("Factor for chol").input_value() == "38.67"
    assert "Is it in mmol/L here" in row(user, "chol")
    assert f"Male {(CLEAN.sex == 'Male').mean():.0%}" in row(user, "sex")
    # Proposals alone start nothing, and are in no mapping.
    assert user.app.request("POST", f"{user.study}/run").headers["location"].count("/run?") == 1
    assert user.app.request("GET", f"{user.study}/mapping.csv").status_code == 404
    user.press("Accept the proposal for chol")
    user.press("Accept the proposal for sex")
    user.pick("status: A means", "0: censored")
    assert "Say what each of its values means" in row(user, "status")
    user.pick("status: B means", "1: the event")
    user.pick("status: C means", "2: a competing event")
    assert "Are the times in years here" in row(user, "time")
    user.press("Accept the proposal for time")
    user.go("Next: question")
    user.pick("Patient id", "record")
    user.go("Next: run")
    user.go("Validate the model")
    found = pd.read_csv(user.finished() / "predictions.csv").rename(columns={"record": "patient"})
    validate(model, CLEAN, out=tmp_path / "clean")
    pd.testing.assert_frame_equal(found, pd.read_csv(tmp_path / "clean/predictions.csv"))
    assert b"chol,cholesterol * 38.67" in user.download("Download the mapping")
    ours, again = (
        json.loads((each / "results.json").read_bytes())
        for each in (user.finished(), repeated(user, tmp_path))
    )
    assert ours == again


def test_the_step_fits_a_narrow_window_and_names_its_controls(user, model, tmp_path):
    user.page.set_viewport_size({"width": 768, "height": 900})
    given(user, "Validate on another cohort", OSLO, tmp_path)
    user.go("Next: match")
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 768
    assert user.page.locator("main :is(select, [type=text]):not([aria-label])").count() == 0


def test_a_file_that_fits_skips_the_step(user, model, tmp_path):
    given(user, "Validate on another cohort", CLEAN, tmp_path)
    assert "Fits the model" in user.text("#fit")
    assert user.text("#onward") == "Next: question"


def test_a_file_that_could_not_be_checked_is_not_said_to_fit(user, model, tmp_path):
    given(user, "Validate on another cohort", pd.concat([CLEAN, CLEAN.age], axis=1), tmp_path)
    assert user.text("#fit") == ""
    user.go("Match")
    assert user.text("#standing").startswith("Not checked yet")


def test_the_data_step_shows_the_files_own_values(user, model, tmp_path):
    given(user, "Validate on another cohort", CLEAN.assign(sex=OSLO.gender), tmp_path)
    assert "F and M" in user.text("#columns")
    assert "Male" not in user.text("#columns")


def test_a_stop_is_passed_by_a_confirmation_which_a_new_factor_clears(user, model, tmp_path):
    given(user, "Validate on another cohort", CLEAN.assign(chol=OSLO.cholesterol), tmp_path)
    user.go("Next: match")
    user.press("values are right as they are")
    assert user.text("#standing") == "Every column is matched"
    assert user.page.get_by_label("Factor for chol").input_value() == ""
    user.press("Take it back")
    assert "1 column to look at" in user.text("#standing")
    user.press("values are right as they are")
    user.type("Factor for chol", "1000")
    assert "seems to be on another scale" in row(user, "chol")
    assert "You confirmed" not in row(user, "chol")


def test_patients_are_scored_by_a_formula_and_without_a_predictor(user, model, tmp_path):
    table = OSLO.assign(months=OSLO.age * 12).drop(columns=["age", "cholesterol", "status", "time"])
    given(user, "Score new patients", table, tmp_path)
    assert user.page.is_disabled("#start button")
    user.go("Match the columns")
    user.press("Accept the proposal for sex")
    user.pick("Source of chol", "Never recorded here")
    user.pick("Source of patient", "record")
    user.pick("Source of age", "A formula")
    user.type("Formula for age", "monhts / 12")
    assert user.text("mark") == "monhts"
    user.type("Formula for age", "months / 12")
    user.go("Next: score")
    user.go("Score the patients")
    scores = user.finished() / "scores.csv"
    expected = model.score(CLEAN, mapping={"chol": {"from": "unknown"}})
    assert pd.read_csv(scores).risk.to_numpy() == pytest.approx(expected.risk.to_numpy())
    assert pd.read_csv(scores).patient.tolist() == CLEAN.patient.tolist()
    assert scores.read_bytes() == repeated(user, tmp_path).read_bytes()


def test_scoring_warns_of_a_proposal_that_was_not_accepted(user, model, tmp_path):
    given(user, "Score new patients", CLEAN.assign(chol=OSLO.cholesterol), tmp_path)
    assert user.text("#start button") == "Score anyway"


def test_a_mapping_is_never_read_from_a_file_that_an_answer_names(user, model, tmp_path):
    (tmp_path / "map.csv").write_text("name,from\nchol,unknown\n")
    given(user, "Score new patients", CLEAN.drop(columns="chol"), tmp_path)
    user.app.answer(user.study, repair=json.dumps([["mapping", str(tmp_path / "map.csv")]]))
    user.visit(user.study)
    assert user.page.is_disabled("#start button")


def test_a_new_source_forgets_the_factor_and_values_of_the_last():
    answers = changed({}, "match:x", ["predictor", "column:a b", "column:a b", "1/2", "", "9", "1"])
    assert mapping_of(answers)["x"].model_dump() == {"from": "`a b` / 2", "levels": {"9": "1"}}
    assert repaired(answers, "missing", {"x": ["0"]})["missing"] == {"a b": ["0"]}
    answers = changed(
        answers, "match:x", ["predictor", "column:a b", "column:unknown", "1/2", "", "9", "1"]
    )
    assert mapping_of(answers)["x"].model_dump() == {"from": "`unknown`"}
