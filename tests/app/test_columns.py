"""Derived columns, joined categories and the names of levels, as a study's fields."""

import shlex
import tomllib

import pytest

from posterisk.app.drafts.answers import changed
from posterisk.cohort.options import by_name
from posterisk.core.options.flags import as_flag
from posterisk.core.phrases import Option


def test_columns_are_derived_joined_and_named(user, cohort):
    user.begin(cohort)
    user.page.click("#derive > summary")
    user.type("Name of derived column 1", "log_marker")
    user.type("Formula of derived column 1", "log(marker) + * 2")
    assert user.text("#derived-1 mark") == "*"
    user.type("Formula of derived column 1", "log(marker)")
    user.type("Name of derived column 2", "dead")
    user.type("Formula of derived column 2", "died = 'yes'")
    assert user.page.locator(".mistake").count() == 0
    user.page.click("summary:has-text('the values of smoker')")
    user.type("Name for never in smoker", "Never smoked")
    user.type("Name for former in smoker", "ever")
    user.type("Name for current in smoker", "ever")
    assert "ever and never" in user.text("#columns")
    user.go("Next: question")
    user.pick("Outcome", "dead")
    user.go("Next: predictors")
    user.press("Tick all")
    user.go("Next: run")
    user.only_models("logistic")
    user.go("Run the study")
    plan = tomllib.loads((user.finished() / "plan.toml").read_text(encoding="utf-8"))
    assert plan["derive"] == {"log_marker": "log(marker)", "dead": "died = 'yes'"}
    assert plan["merge"] == {"smoker": {"ever": ["current", "former"]}}
    assert plan["columns"]["smoker"]["levels"] == {"never": "Never smoked"}
    assert plan["predictor"] == ["clinic", "age", "smoker", "noise", "log_marker"]


def test_a_value_joins_the_one_whose_name_it_is_given_until_that_is_cleared():
    answers = changed({"numeric": ["stage"]}, "levels:stage", ["1", "", "2", "", "3", "2"])
    assert (answers["merge"], answers["numeric"]) == ({"stage": {"2": ["2", "3"]}}, [])
    assert "merge" not in changed(answers, "levels:stage", ["1", "", "2", "2", "3", ""])


def test_the_sources_of_a_new_time_are_unticked():
    answers = {"predictor": ["age", "to_death"], "derive": {"t": "coalesce(to_death, to_visit)"}}
    assert changed(answers, "time", ["t"])["predictor"] == ["age"]


def test_no_formula_is_lost_to_a_name_that_is_taken():
    answers = changed({}, "derive", ["a", "x + 1", "a", "x + 2", "", ""])
    assert answers == {"derive": {"a": "x + 1", "a_2": "x + 2"}}


@pytest.mark.parametrize("name", ["older", "age >= 65"])
def test_a_derived_column_is_in_the_command_as_it_would_be_typed(name):
    flag, value = shlex.split(as_flag(Option("derive", {name: "age >= 65"})))
    assert (flag, by_name([value])) == ("--derive", {name: "age >= 65"})
