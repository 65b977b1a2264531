import tomllib
from pathlib import Path

import pytest

from posterisk import PosteriskError
from posterisk.study.planning.plan_file import plan_text, read_plan
from posterisk.study.planning.preparation import prepare
from tests.simulated import quick_plan, simulated_cohort


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "bayes,logistik"}, "no model 'logistik'. Did you mean 'logistic'"),
        ({"treshold": 0.1}, "no option 'treshold'. Did you mean 'threshold'"),
        ({"referral": {"budgt": 0.1}}, "no option 'referral.budgt'. Did you mean 'budget'"),
        ({"threshold": 10}, "'threshold' cannot be 10"),
        ({"threshold": 0}, "'threshold' cannot be 0"),
        ({"threshold": 0.1, "sensitivity": 0.9}, "only one of"),
        ({"conditions": "undersample"}, "'weights', 'smote'"),
        ({"design": "sites", "site": None}, "`site`"),
        ({"design": "holdout", "repeats": 3}, "Only the cv design"),
        ({"models": "boosting", "save": "boosting"}, "comparator only"),
        ({"models": "svm", "save": "svm"}, "holds its training patients"),
        ({"conditions": "weights", "save": "logistic/weights"}, "Save 'logistic/weights/platt'"),
        ({"conditions": "weights", "save": "logistic/weights/isotonic"}, "collapses intervals"),
        ({"save": "bayes"}, "no result 'bayes'"),
        ({"settings": {"logistic": {"penalti": 1}}}, "Did you mean 'penalty'"),
        ({"settings": {"logistic": {"penalty": -1}}}, "cannot use penalty = -1"),
        ({"grid": {"logistic": {"draws": [10, 0]}}}, "cannot use draws = 0"),
        ({"keep": "agee"}, "Did you mean 'age'"),
    ],
)
def test_a_mistake_is_named_before_any_fitting(options, message):
    with pytest.raises(PosteriskError, match=message):
        prepare(quick_plan(**options), simulated_cohort(50))


def test_rebalanced_keys_come_with_the_unweighted_and_the_recalibrated():
    plan = quick_plan(models=" Logistic ", conditions="weights", recalibrate="platt")
    assert list(map(str, plan.keys)) == ["logistic", "logistic/weights", "logistic/weights/platt"]


@pytest.mark.parametrize(
    ("models", "saved"),
    [("logistic,bayes", ["bayes", "logistic"]), ("forest,spline", ["spline"]), ("forest", [])],
)
def test_bayes_is_saved_before_the_first_that_can_be(models, saved):
    assert list(map(str, quick_plan(models=models).save_candidates)) == saved


def test_a_written_plan_reads_back_as_the_same_study(tmp_path):
    simulated_cohort().to_csv(tmp_path / "cohort.csv", index=False)
    plan = quick_plan(
        cohort=str(tmp_path / "cohort.csv"),
        models="dropout,logistic",
        grid={"dropout": {"hidden": [[8], [8, 4]]}},
        merge={"smoker": {"ever": ["former", "current"]}},
    )
    first = prepare(plan)
    (tmp_path / "plan.toml").write_text(plan_text(first.plan, tmp_path), encoding="utf-8-sig")
    again = prepare(read_plan(tmp_path / "plan.toml", {}))
    assert again.fingerprint == first.fingerprint
    assert again.plan.settings["logistic"] == {"draws": 400}
    assert again.plan.event == "yes"
    assert prepare(read_plan(tmp_path / "plan.toml", {"seed": 1})).fingerprint != first.fingerprint


def test_a_plan_finds_its_cohort_beside_itself(tmp_path):
    (tmp_path / "plan.toml").write_text('cohort = "data/cohort.csv"')
    assert read_plan(tmp_path / "plan.toml", {}).cohort == str(tmp_path / "data" / "cohort.csv")


@pytest.mark.parametrize(
    ("text", "message"), [("outcome = died", "not a TOML plan.*line 1"), ("", "names no cohort")]
)
def test_a_broken_plan_names_its_fault(tmp_path, text, message):
    (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(PosteriskError, match=message):
        read_plan(tmp_path / "plan.toml", {})


def test_repeatable_flags_add_to_a_plan(tmp_path):
    path = tmp_path / "plan.toml"
    path.write_text('cohort = "c.csv"\ndrop = "leak"\ncategorical = ["A", "b"]\nmissing = {a = 4}')
    plan = read_plan(path, {"drop": ["noise"], "numeric": ["a"], "missing": {"a": ["9"]}})
    assert (plan.drop, plan.categorical, plan.numeric) == (("leak", "noise"), ("b",), ("a",))
    assert plan.missing == {"a": ("4", "9")}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A cohort in project/data, and the plan that its study wrote in project/run."""
    project = tmp_path / "project"
    for folder in ("data", "run"):
        (project / folder).mkdir(parents=True)
    simulated_cohort(60).to_csv(project / "data" / "cohort.csv", index=False)
    monkeypatch.chdir(project)
    plan = prepare(quick_plan(cohort="data/cohort.csv")).plan
    (project / "run" / "plan.toml").write_text(plan_text(plan, project / "run"))
    monkeypatch.chdir(tmp_path)
    return project


def cohort_of(plan_file):
    return Path(read_plan(plan_file, {}).cohort).resolve()


def test_a_written_plan_moves_with_its_project(project):
    assert 'cohort = "../data/cohort.csv"' in (project / "run" / "plan.toml").read_text("utf-8")
    moved = project.rename(project.with_name("moved"))
    assert cohort_of(moved / "run" / "plan.toml") == moved / "data" / "cohort.csv"


@pytest.mark.parametrize("to", ["mine.toml", "archive/2026/run/plan.toml"])
def test_a_written_plan_that_moves_alone_finds_its_cohort(project, to):
    (project / to).parent.mkdir(parents=True, exist_ok=True)
    moved = (project / "run" / "plan.toml").rename(project / to)
    assert cohort_of(moved) == project / "data" / "cohort.csv"


def test_a_shared_plan_takes_the_same_cohort_beside_it_but_no_namesake(project, tmp_path):
    shared = (project / "run").rename(tmp_path / "shared")
    simulated_cohort(60, seed=1).to_csv(shared / "cohort.csv", index=False)
    with pytest.raises(PosteriskError, match=r"Put the same 'cohort\.csv' beside the plan"):
        cohort_of(shared / "plan.toml")
    (project / "data" / "cohort.csv").replace(shared / "cohort.csv")
    assert cohort_of(shared / "plan.toml") == shared / "cohort.csv"


def test_a_corrected_cohort_is_read_from_where_the_plan_says(project):
    (project / "data" / "cohort.csv").rename(project / "run" / "cohort.csv")
    simulated_cohort(70).to_csv(project / "data" / "cohort.csv", index=False)
    assert cohort_of(project / "run" / "plan.toml") == project / "data" / "cohort.csv"


def test_a_plan_written_through_a_link_finds_its_cohort(project, tmp_path):
    (elsewhere := tmp_path / "disk" / "studies" / "run").mkdir(parents=True)
    (link := project / "linked").symlink_to(elsewhere)
    plan = quick_plan(cohort=str(project / "data" / "cohort.csv"))
    (link / "plan.toml").write_text(plan_text(plan, link))
    assert (link / tomllib.loads(plan_text(plan, link))["cohort"]).exists()


def test_a_plan_written_outside_the_home_folder_does_not_name_it(project, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project))
    text = plan_text(quick_plan(cohort=str(project / "data" / "cohort.csv")), tmp_path)
    assert 'cohort = "~/data/cohort.csv"' in text
    (tmp_path / "plan.toml").write_text(text)
    assert cohort_of(tmp_path / "plan.toml") == project / "data" / "cohort.csv"


def test_a_plan_with_an_absolute_path_still_opens(project, tmp_path):
    (tmp_path / "old.toml").write_text(f"cohort = '{project / 'data' / 'cohort.csv'}'")
    assert cohort_of(tmp_path / "old.toml") == project / "data" / "cohort.csv"
