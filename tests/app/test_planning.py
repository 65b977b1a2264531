"""Answers become the options that a user of the command would have given."""

import re
from pathlib import Path

import pytest

import posterisk
from posterisk.app.answers import changed, repaired
from posterisk.app.fields import FIELDS
from posterisk.app.review import Memory, Review
from posterisk.app.wording import in_page_words
from posterisk.app.workspace import Draft, Workspace
from posterisk.core.phrases import phrase
from posterisk.study.plan import Plan
from tests.simulated import simulated_cohort


@pytest.fixture
def reviewed(tmp_path):
    table = simulated_cohort().assign(stage=[0, 0, 0, 1, 2, 9] * 50, days=range(1, 301))
    entry = Workspace(tmp_path).begin("test", Draft(file="a.csv"))
    table.to_csv(entry.data("a.csv"), index=False)

    def review(**given):
        answers = {}
        for name, values in ({"predictor": ["age"]} | given).items():
            answers = changed(answers, name, [values] if isinstance(values, str) else values)
        return Review(entry, Draft(file="a.csv", answers=answers), Memory(), wait=True)

    return review


def meanings(*each):
    return [text for pair in zip("0129", each, strict=True) for text in pair]


def test_values_are_joined_or_left_out_as_the_user_says(reviewed):
    review = reviewed(outcome="stage", meanings=meanings("none", "event", "event", "unknown"))
    assert (review.checks.cohort.rows, review.checks.cohort.events) == (250, 100)
    timed = {"followed": "varies", "time": "days", "horizon": "120"}
    review = reviewed(
        outcome="stage", meanings=meanings("none", "event", "competing", "none"), **timed
    )
    ended = review.checks.cohort.follow_up
    assert (review.checks.cohort.events, ended.competing) == (20, 20)


def test_a_competing_event_is_never_taken_for_no_event(reviewed):
    review = reviewed(outcome="stage", meanings=meanings("none", "event", "competing", "none"))
    assert (review.options, review.obstacle.field) == (None, "event")


@pytest.mark.parametrize(
    ("answers", "field"),
    [
        ({"followed": "varies"}, "time"),
        ({"followed": "varies", "time": "days"}, "horizon"),
        ({"followed": "varies", "time": "days", "horizon": "1,826"}, "horizon"),
        ({"followed": "varies", "time": "clinic", "horizon": "5"}, "time"),
        ({"sampled": "case-control"}, "prevalence"),
        ({"sampled": "weighted", "weight": "noise"}, "weight"),
        ({"meanings": ["no", "event", "yes", "event"]}, "event"),
        ({"trade_off": "1"}, "trade_off"),
        ({"where": "age"}, "where"),
        ({"predictor": ["died"]}, "predictor"),
        ({"models": []}, "models"),
        ({"design": "sites"}, "site"),
        ({"split_at": "2020-01-01"}, "split_at"),
    ],
)
def test_a_half_answered_question_stops_the_run_at_its_field(reviewed, answers, field):
    review = reviewed(outcome="died", **answers)
    assert (review.options, review.obstacle.field) == (None, field)


def test_a_hidden_answer_is_kept_and_not_used(reviewed):
    review = reviewed(outcome="died", time="days", horizon="x", prevalence="5", followed="same")
    assert review.draft.answers["time"] == "days"
    assert not {"time", "horizon", "prevalence"} & review.options.keys()


def test_a_column_with_a_role_is_no_predictor(reviewed):
    review = reviewed(outcome="died", site="clinic", predictor=["clinic", "died", "age", "patient"])
    assert review.options["predictor"] == ["age"]


@pytest.mark.parametrize(
    ("key", "typed", "answer"),
    [
        ("threshold", " 7,5% ", 0.075),
        ("threshold", "100", "100"),
        ("threshold", "<5", "<5"),
        ("horizon", "365, 730 and 1 095", [365, 730, 1095]),
        ("horizon", "5 years", "5 years"),
        ("folds", "2.5", "2.5"),
        ("seed", "0", 0),
    ],
)
def test_numbers_are_read_as_typed_or_kept_to_be_corrected(key, typed, answer):
    assert changed({}, key, [typed]) == {key: answer}
    assert bool(FIELDS[key].mistake(answer)) == isinstance(answer, str)


def test_repairs_add_to_the_answers():
    answers = {"missing": {"a": ["9"]}, "numeric": ["a", "b"], "where": ["a > 1"], "drop": ["c"]}
    for key, value in (
        ("missing", {"a": ["-1"]}), ("categorical", ["b"]), ("where", {"t": [">0"]}), ("time", "t"),
        ("drop", ["d"]),
    ):  # fmt: skip
        answers = repaired(answers, key, value)
    assert answers == {
        "missing": {"a": ["9", "-1"]}, "numeric": ["a"], "categorical": ["b"], "drop": ["c", "d"],
        "where": ["a > 1", "t > 0"], "time": "t", "followed": "varies",
    }  # fmt: skip


def test_every_option_that_reading_or_checking_names_has_words_on_the_page():
    source = Path(posterisk.__file__).parent
    text = "".join(
        p.read_text() for part in ("tables", "cohort") for p in (source / part).rglob("*.py")
    )
    named = set(re.findall(r"\{(\w+)\}", text)) & Plan.model_fields.keys()
    said = {key: next(in_page_words(phrase(f"{{{key}}}"))).label for key in named}
    # These two arise only from a plan that already has them.
    assert {key for key in said if "plan file" in said[key]} <= {"sum", "subgroup_cuts", "columns"}
    assert len(named) > 25
