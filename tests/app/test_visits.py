"""Visits, dates and ages in the app."""

import numpy as np
import pandas as pd
import pytest

import posterisk
from posterisk.app.drafts import creation
from posterisk.app.drafts.answers import changed, repaired, with_repair
from posterisk.app.drafts.review import Cache, Review
from posterisk.app.wording import Offer, with_offers
from posterisk.app.workspace import Draft, Workspace
from tests.service.visits import simulated_visits

VISITS = simulated_visits()
FIRST = VISITS.groupby("patient").head(1)
ELAPSED = "days_since_first_visit"
TIMED = {"outcome": "died", "followed": "varies", "time": "end", "horizon": "365"}
DAYS = TIMED | {"repeated": "visits", "id": "patient", "start": "day"}
DATES = DAYS | {"start": "seen", "time": "left"}


@pytest.fixture
def reviewed(tmp_path):
    entry = Workspace(tmp_path).begin("test", Draft(file="a.csv"))

    def review(given, table=VISITS, answers=None):
        table.to_csv(entry.data("a.csv"), index=False)
        answers = answers or {"predictor": ["marker"]}
        for name, values in given.items():
            answers = changed(answers, name, [values] if isinstance(values, str) else values)
        return Review(entry, Draft(file="a.csv", answers=answers), Cache(), wait=True)

    return review


def pressed(review, label):
    """The answers after a press of the obstacle's button."""
    offers = (each for each in with_offers(review.obstacle.message) if isinstance(each, Offer))
    (offer,) = (each for each in offers if each.repair and each.label.startswith(label))
    return with_repair(review.draft.answers, offer.repair)


def test_an_answer_of_visits_leads_to_the_id_the_start_and_the_time(reviewed):
    given = {"outcome": "died", "repeated": "visits"}
    for field in ("id", "start", "time", "horizon"):
        obstacle = reviewed(given).obstacle
        assert (obstacle.field, obstacle.is_mistake) == (field, False)
        given[field] = DAYS[field]
    assert reviewed(given).has_visits


@pytest.mark.parametrize("given", [{}, {"id": "patient"}, {"start": "day"}])
def test_unnamed_visits_stop_at_the_question_and_one_press_settles_it(reviewed, given):
    review = reviewed(TIMED | given)
    assert (review.options, review.obstacle.field) == (None, "repeated")
    visits = reviewed({}, answers=pressed(review, "Read them as visits"))
    assert visits.options == reviewed(DAYS).options
    apart = reviewed({}, answers=pressed(review, "Confirm that they are separate"))
    assert (apart.options["confirm"], apart.has_visits) == (["episodes=patient"], False)
    assert "confirm" not in reviewed(DAYS, answers=apart.draft.answers).options


@pytest.mark.parametrize("repeated", ["no", "separate"])
def test_rows_are_not_read_as_visits_against_the_answer(reviewed, repeated):
    review = reviewed(DAYS | {"repeated": repeated})
    assert (review.options, review.obstacle.field) == (None, "repeated")
    assert reviewed({}, answers=pressed(review, "Read them as visits")).has_visits


def test_two_ages_or_two_dates_give_the_same_follow_up(reviewed):
    age = np.random.default_rng(0).integers(15_000, 25_000, len(FIRST))
    table = FIRST.assign(age=age, age_at_exit=age + FIRST.end)
    by_age, by_date = (reviewed(TIMED | {"time": time}, table) for time in ("age_at_exit", "left"))
    assert by_age.obstacle.field == by_date.obstacle.field == "start"
    assert reviewed({"horizon": "20000"}, table, pressed(by_age, "Confirm")).options
    by_age = reviewed({}, table, pressed(by_age, "Start"))
    by_date = reviewed({"start": "seen"}, table, by_date.draft.answers)
    events = ((FIRST.died == 1) & (FIRST.end <= 365)).sum()
    assert by_age.checks.cohort.events == by_date.checks.cohort.events == events
    assert (by_age.predictors, by_date.predictors) == (["marker", "age"], ["marker"])
    assert (by_age.checks.cohort.predictors, by_date.checks.cohort.predictors) == (2, 1)


def test_another_clock_is_confirmed_for_one_time_only(reviewed):
    table = VISITS.assign(day=VISITS.day / 365, last=VISITS.end)
    review = reviewed(DAYS, table)
    assert (review.options, review.obstacle.field) == (None, "start")
    answers = pressed(review, "Confirm")
    assert reviewed({}, table, answers).options
    assert reviewed({"time": "last"}, table, answers).obstacle.field == "start"


@pytest.mark.parametrize(("given", "time"), [(DAYS, "day"), (DATES, ELAPSED)])
def test_the_time_is_a_predictor_until_it_is_unticked(reviewed, given, time):
    kept = reviewed(given)
    unticked = reviewed(given | {f"timing:{time}": []})
    by_repair = reviewed({}, answers=repaired(kept.draft.answers, "drop", [time]))
    again = reviewed({f"timing:{time}": "yes"}, answers=by_repair.draft.answers)
    for review, names in ((kept, [time]), (unticked, []), (by_repair, []), (again, [time])):
        assert review.predictors == ["marker", *names]
        assert review.checks.cohort.predictors == len(review.predictors)


def test_a_commands_study_of_visits_is_copied_as_one(tmp_path):
    VISITS.to_csv(tmp_path / "a.csv", index=False)
    options = {"id": "patient", "start": "seen", "time": "left", "horizon": 365, "jobs": 0}
    options |= {"drop": ["day", "end", ELAPSED], "models": "cox", "folds": 2, "refits": 0}
    workspace = Workspace(tmp_path)
    study = posterisk.run_study(tmp_path / "a.csv", "died", out=tmp_path / "run", **options)
    copy = creation.copy_of(workspace.entries["run"])
    review = Review(copy, copy.draft, Cache(), wait=True)
    assert review.has_visits
    assert review.predictors == [each.name for each in study.model.schema.predictors]
    assert review.checks.cohort.predictors == 3


def test_dated_visits_go_from_upload_to_a_validation_and_scores(user, tmp_path):
    other = simulated_visits(seed=1).drop(columns=["day", "end"])
    VISITS.drop(columns=["day", "end"]).to_csv(tmp_path / "clinic.csv", index=False)
    other.rename(columns={"seen": "on", "patient": "who"}).to_csv(tmp_path / "b.csv", index=False)
    user.begin(tmp_path / "clinic.csv")
    user.go("Next: question")
    user.pick("Outcome", "died")
    assert "Does a patient have several rows?" in user.text()
    user.tick("a row for each visit")
    user.pick("Patient id", "patient")
    user.pick("Time of each visit", "seen")
    user.pick("Follow-up time", "left")
    user.type("Horizon", "365")
    assert f"120 patients at {len(VISITS)} visits" in user.text("#checks")
    user.go("Next: predictors")
    assert user.page.get_by_label(ELAPSED).first.is_checked()
    assert user.page.get_by_label("seen").first.is_disabled()
    user.tick("marker")
    user.go("Next: run")
    assert f"The predictors are marker, {ELAPSED}." in user.text()
    user.only_models("cox")
    user.go("Run the study")
    model, study = posterisk.load(user.finished() / "model.posterisk"), user.study
    expected = model.score(other).risk

    user.choose_file("Score new patients", tmp_path / "b.csv")
    user.go("Choose the patient's column")
    user.pick("Source of patient", "who")
    user.pick("Source of seen", "on")
    user.go("Next: score")
    user.go("Score the patients")
    assert [*pd.read_csv(user.finished() / "scores.csv").risk] == pytest.approx(
        [*expected], abs=1e-6
    )

    user.visit(study)
    user.choose_file("Validate on another cohort", tmp_path / "b.csv")
    user.go("Match the columns")
    assert "unreadable" not in user.text("#match-2")
    user.pick("Source of seen", "on")
    user.go("Next: question")
    user.pick("Patient id", "who")
    assert f"120 patients at {len(other)} visits" in user.text("#checks")
    user.go("Next: run")
    user.go("Validate the model")
    risks = pd.read_csv(user.finished() / "predictions.csv")
    assert [*risks.filter(like="cox").iloc[:, 0]] == pytest.approx([*expected], abs=1e-6)
