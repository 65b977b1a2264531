"""A doubt is settled by the user's word, and by nothing less. The cohorts are simulated."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from posterisk import PosteriskError, run_study, validate
from posterisk.api.checking import check
from posterisk.core.finding_catalogue import CONCERNS, Severity, confirmable_codes
from posterisk.core.options.flags import in_flags
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.plan_file import plan_text
from posterisk.study.planning.preparation import prepare

QUICK = {"models": "logistic", "threshold": 0.3, "folds": 2, "resamples": 100, "jobs": 0}


def cohort(rows=3000, seed=0):
    """Two honest tests that are each nearly enough alone, and a bill that comes afterwards."""
    rng = np.random.default_rng(seed)
    died = rng.random(rows) < 0.27
    tests = {name: 2.1 * died + rng.normal(size=rows) for name in ("scan", "serum level")}
    bill = 6 * died + rng.normal(size=rows)
    return pd.DataFrame({"died": 1 * died, **tests, "bill": bill}).round(3)


def found(results, code):
    return [each for each in results.findings if each.code == code]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    cohort().to_csv(path := tmp_path_factory.mktemp("confirm") / "cohort.csv", index=False)
    return path


def checked(file, *confirm):
    return check(file, {"outcome": "died", "confirm": confirm})


def test_strong_predictors_are_asked_about_and_never_dropped_together(file):
    (asked,) = found(checked(file), "very-strong")
    repair = in_flags(asked.repair)
    assert repair.endswith('--confirm very-strong=scan --confirm "very-strong=serum level".')
    assert "use --drop." in repair


def test_one_column_is_confirmed_and_the_other_stays_open(file):
    still, done = found(checked(file, "Very-Strong=Serum_Level"), "very-strong")
    assert (still.status, still.columns, still.confirmed) == ("concern", ("scan",), None)
    assert in_flags(still.repair).endswith("use --confirm very-strong=scan.")
    assert in_flags(still.repair).count("If you have checked") == 1
    assert (done.status, done.columns, done.repair) == ("pass", ("serum level",), None)
    assert done.confirmed.startswith("the values of 'serum level' are known at the time")


@pytest.mark.parametrize("confirm", ["very-strong", "very-strong=bill", "leak=scan"])
def test_a_leak_is_not_confirmed_by_an_answer_to_something_else(file, confirm):
    assert [each.status for each in found(checked(file, confirm), "leak")] == ["concern"]


def test_an_entry_that_matches_nothing_names_the_choices(file):
    (unused,) = found(checked(file, "leak=bil", "very-strong"), "unused-confirmation")
    assert "No concern here matches 'leak=bil' in" in unused.message
    assert unused.message.endswith("These can be confirmed: 'leak=bill'.")
    assert not found(checked(file, "leak=bill"), "unused-confirmation")


@pytest.mark.parametrize("entry", ["calibration", "net-benefit", "development-cohort", "leek", "*"])
def test_a_measured_fault_or_an_unknown_code_is_refused(file, entry):
    with pytest.raises(PosteriskError, match=r"cannot take.*one of .*'leak'"):
        checked(file, entry)


def test_no_fault_can_be_confirmed():
    assert Severity.FAULT not in {CONCERNS[code].severity for code in confirmable_codes()}


def test_an_answer_costs_no_fit_and_needs_no_other_folder(file):
    before, after = (
        prepare(Plan(cohort=str(file), outcome="died", confirm=each, **QUICK), settings=dict)
        for each in ((), ["leak"])
    )
    assert (before.name_of_fits, before.contents) == (after.name_of_fits, after.contents)


def test_a_leaked_model_passes_only_on_the_users_word(tmp_path):
    options = QUICK | {"external": {"other": cohort(seed=1)}}
    leaked = run_study(cohort(), "died", confirm="very-strong", **options)
    assert leaked.study.results.conclusion.grade == "suspect"
    assert not leaked.model.about.is_fit_to_use

    vouched = run_study(cohort(), "died", confirm=["very-strong", "leak"], **options).study
    conclusion = vouched.results.conclusion
    assert conclusion.grade != "suspect"
    assert "Rule out a leak" not in [step.action for step in conclusion.steps]
    assert [each.split(" are")[0] for each in conclusion.confirmed] == [
        "the values of 'bill', 'scan' and 'serum level'"
    ]
    # By column, so that a predictor which is added later is asked about afresh.
    written = tomllib.loads(plan_text(vouched.plan, tmp_path))["confirm"]
    assert written == ["very-strong=scan", "very-strong=serum level", "leak=bill"]


def test_honest_strong_predictors_reach_the_best_verdict_once_confirmed():
    own, other = (cohort(6000, seed).drop(columns="bill") for seed in (0, 1))
    model = run_study(own, "died", **QUICK).model
    grades = [
        validate(model, other, confirm=each, resamples=100).study.results.conclusion.grade
        for each in ((), "very-strong=scan", "very-strong")
    ]
    assert grades == ["promising", "promising", "validated"]


def test_a_confirmed_suspect_does_not_hide_a_leak_between_other_columns():
    rng = np.random.default_rng(0)
    died, entry = rng.random(2000) < 0.27, rng.normal(60, 10, 2000)
    table = pd.DataFrame({"died": 1 * died, "a": entry, "b": entry + 3 * ~died + rng.random(2000)})
    table["survival months"] = rng.exponential(np.where(died, 20, 30))
    results = run_study(table, "died", confirm="follow-up-time", **QUICK).study.results
    assert results.conclusion.grade == "suspect"
    assert {"a", "b"} <= set(results.conclusion.steps[0].findings[0].columns)


def test_a_real_difference_in_another_cohort_is_confirmed_from_the_study():
    def patients(seed, age):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"age": rng.normal(age, 10, 5000), "x": rng.normal(size=5000)})
        return table.assign(died=rng.binomial(1, expit(0.01 * table.age + 1.3 * table.x - 2)))

    options = QUICK | {"external": {"older": patients(1, 69)}}
    before, after = (
        run_study(patients(0, 60), "died", confirm=each, **options).study.results
        for each in ((), "batch-shift=age")
    )
    assert (before.conclusion.grade, after.conclusion.grade) == ("promising", "validated")
    for findings in (after, after.external["older"]):
        assert [bool(each.confirmed) for each in found(findings, "batch-shift")] == [True]
    assert not found(after, "unused-confirmation")


@pytest.mark.parametrize(("cases", "grade"), [(1080, "validated"), (1000, "promising")])
def test_a_round_event_rate_needs_an_answer_only_if_development_had_one_too(cases, grade):
    def patients(events, seed):
        died = np.arange(5000) < events
        x = 1.2 * died + np.random.default_rng(seed).normal(size=5000)
        return pd.DataFrame({"died": 1 * died, "x": x})

    model = run_study(patients(cases, 0), "died", **QUICK).model
    results = validate(model, patients(1000, 1), resamples=100).study.results
    assert [each.status for each in found(results, "sampled-cohort")] == ["concern"]
    assert results.conclusion.grade == grade


def test_one_claim_about_several_columns_is_stated_once():
    def patients(seed, shift):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(60 + shift, 10, (600, 2)), columns=["age", "pulse"])
        return table.assign(died=rng.binomial(1, expit(0.05 * table.age - 4)))

    options = QUICK | {"external": {"older": patients(1, 12)}, "confirm": "batch-shift"}
    (said,) = run_study(patients(0, 0), "died", **options).study.results.conclusion.confirmed
    assert "the values of 'age' and 'pulse' are in the model's units" in said
