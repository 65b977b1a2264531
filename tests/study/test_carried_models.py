"""Every model that could be saved, and the planned questions, in other cohorts."""

import pytest
from sklearn.metrics import log_loss

from posterisk import run_study
from posterisk.report.contents import sections_of
from posterisk.study.jobs.all_rows import AllRowsJob
from tests.study.test_questions import patients

EVERYONE = patients(1400)
OWN, OSLO = EVERYONE[:700], EVERYONE[700:]
QUICK = {"folds": 2, "jobs": 0, "resamples": 100, "threshold": 0.3}
NAMED = {"predictor": ["age", "noise"], "added": "marker", "external": {"oslo": OSLO}}


def parts_of(results):
    return {getattr(part, "name", ""): part for s in sections_of(results) for part in s.parts}


@pytest.fixture(scope="module")
def results():
    models = {"models": ["logistic", "spline", "boosting"], "save": "spline", "focus": "logistic"}
    settings = {"boosting": {"depth": 2, "rounds": 20}}
    return run_study(OWN, "died", settings=settings, **models, **NAMED, **QUICK).study.results


@pytest.mark.parametrize("key", ["logistic", "spline", "logistic@base", "spline@base"])
def test_each_model_has_the_figures_that_it_would_have_if_it_were_saved(results, key):
    name, _, is_base = key.partition("@")
    predictors = ["age", "noise"] if is_base else ["age", "marker", "noise"]
    saved = run_study(OWN, "died", models=name, predictor=predictors, **QUICK).model
    expected = log_loss(OSLO.died, saved.score(OSLO[predictors]).risk)
    assert results.external["oslo"].models[key]["log_loss"].value == pytest.approx(expected)


def test_the_saved_model_leads_and_is_compared_there(results):
    there = results.external["oslo"]
    assert there.focus == "spline"
    assert set(there.models) == {"logistic", "spline", "logistic@base", "spline@base"}
    pairs = [{each.model, each.reference} for each in there.comparisons]
    assert {"spline", "logistic"} in pairs
    assert there.verdict["added-value"].answer == "Yes"
    rows = parts_of(results)["models"].rows
    shown = {row["Model"].values["key"] for row in rows if row["Cohort"].startswith("External")}
    assert shown == {"logistic", "spline", "spline@base"}


def test_with_a_time_to_event_each_model_has_its_curves_and_horizons():
    timed = {"time": "years", "horizon": [1, 2], "models": ["cox", "spline"]}
    results = run_study(OWN, "status", **timed, **NAMED, **QUICK).study.results
    there = results.external["oslo"]
    assert all(len(model.curves.incidence) == 4 for model in there.models.values())
    assert there.horizons[0].models["spline"]["oe_ratio"].value == pytest.approx(1, abs=0.15)
    assert len(parts_of(results)["incidence"].draw().axes) == 2


def test_a_model_whose_fit_on_all_rows_fails_is_said_to_be_missing(monkeypatch):
    fit = AllRowsJob.fit

    def failing(job, *arguments):
        if str(job.key) in ("spline", "logistic@base"):
            raise ArithmeticError("It diverged.")
        return fit(job, *arguments)

    monkeypatch.setattr(AllRowsJob, "fit", failing)
    results = run_study(OWN, "died", models=["logistic", "spline"], **NAMED, **QUICK).study.results
    assert set(results.external["oslo"].models) == {"logistic"}
    said = [each.message for each in results.findings if each.code == "not-carried"]
    assert len(said) == 2
    assert all("In the cohort 'oslo'" in each and "It diverged." in each for each in said)
