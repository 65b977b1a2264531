"""What was asked for by name, and not done, is said first and is a failure."""

import json

import pytest

from posterisk import run_study
from posterisk.models.registry import default_models
from posterisk.study.jobs.all_rows import FinalJob
from posterisk.study.jobs.folds import BootstrapJob, FoldJob, RivalJob
from tests.simulated import QUICK, QUICK_SETTINGS, simulated_cohort

TABLE = simulated_cohort()


@pytest.fixture
def failing(monkeypatch):
    """Makes one kind of job fail for one model, in a study with `jobs=0`."""

    def fail(kind, model):
        real = kind.fit
        monkeypatch.setattr(
            kind, "fit", lambda job, *rest: 1 / 0 if job.key.model == model else real(job, *rest)
        )

    return fail


def not_done(results):
    return [each["message"] for each in results["findings"] if each["code"] == "not-done"]


def test_a_model_that_is_not_saved_fails_the_command_and_keeps_the_rest(
    posterisk, failing, tmp_path
):
    failing(FinalJob, "spline")
    TABLE.assign(seen=["2019-05-01", "2021-05-01"] * 150).to_csv(file := tmp_path / "a.csv")
    flags = "--outcome died --id patient --models logistic,spline --save spline --folds 2 --jobs 0"
    later = "--date seen --split-at 2020"
    ran = posterisk("study", file, *flags.split(), *later.split(), "--out", tmp_path / "run")
    assert ran.status == 1
    assert "What --save asks for was not done. spline failed, so no model was saved" in ran.err
    assert "What --split-at asks for was not done" in ran.err
    results = json.loads((tmp_path / "run/results.json").read_text("utf-8"))
    assert (results["focus"], [*results["models"]]) == ("spline", ["logistic", "spline"])
    report = (tmp_path / "run/report.html").read_text("utf-8")
    assert report.index("was not done") < report.index("fit to use")


@pytest.mark.parametrize(
    ("kind", "model", "options", "named"),
    [
        (FoldJob, "single", {}, "models"),
        (FoldJob, "logistic", {}, "models"),
        (FoldJob, "single", {"focus": "single"}, "focus"),
        (RivalJob, "logistic", {"added": "marker"}, "added"),
        (BootstrapJob, "logistic", {"refits": 3}, "refits"),
    ],
)
def test_python_warns_of_each_option_that_was_not_met(failing, kind, model, options, named):
    failing(kind, model)
    with pytest.warns(UserWarning, match=f"What `{named}` asks for was not done"):
        result = run_study(TABLE, "died", **QUICK, folds=2, jobs=0, **options)
    assert len(not_done(result.to_dict())) == 1


def test_a_default_comparator_that_fails_is_only_a_finding(failing):
    for model in set(default_models("binary")) - {"logistic"}:
        failing(FoldJob, model)
    options = {**QUICK, "models": default_models("binary"), "settings": QUICK_SETTINGS}
    results = run_study(TABLE, "died", **options, save="logistic", folds=2, jobs=0).to_dict()
    assert len(results["failed"]) == 6
    assert not not_done(results)


def test_an_update_that_was_named_and_cannot_be_made_is_a_failure(posterisk, tmp_path):
    run_study(TABLE, "died", **QUICK, folds=2, jobs=0).model.save(model := tmp_path / "m.posterisk")
    simulated_cohort(18, seed=1).to_csv(file := tmp_path / "few.csv")
    assert posterisk("validate", model, file, "--out", tmp_path / "a").status == 0
    ran = posterisk("validate", model, file, "--update", "both", "--out", tmp_path / "b")
    assert ran.status == 1
    assert "What --update asks for was not done" in ran.err
    assert (tmp_path / "b/report.html").exists()
