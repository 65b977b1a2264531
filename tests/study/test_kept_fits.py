"""A changed plan refits only what it must, and gives what a fresh run gives."""

import shutil
from collections import Counter

import numpy as np
import pytest

from posterisk import run_study
from posterisk.models.base import RiskClassifier
from posterisk.models.registry import MODELS
from posterisk.scoring.model_file import to_bytes
from posterisk.study.engine import fit_and_assess, fold_jobs, study_data
from posterisk.study.fit_names import name_of_job
from posterisk.study.preparation import prepare
from posterisk.study.store import Store
from tests.simulated import QUICK, QUICK_SETTINGS, in_this_process, quick_plan, simulated_cohort

# A blank marker is learned from, and a blank age is drawn.
TABLE = simulated_cohort(160)
TABLE.loc[:49, "marker"], TABLE.loc[50:64, "age"] = np.nan, np.nan
TIMED = TABLE.assign(years=np.random.default_rng(0).uniform(0.1, 3, len(TABLE)).round(2))
PLAN = {
    "models": ["logistic", "boosting"],
    "settings": QUICK_SETTINGS,
    "folds": 2,
    "inner_folds": 2,
    "resamples": 100,
}


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    """How often each kind of model has been fitted."""
    counts, learn = Counter(), RiskClassifier.learn

    def counted(estimator, *arguments):
        counts[type(estimator).__name__] += 1
        return learn(estimator, *arguments)

    monkeypatch.setattr(RiskClassifier, "learn", counted)
    monkeypatch.setattr("posterisk.study.runner.run_locally", in_this_process)
    return counts


@pytest.fixture
def rerun(fits, tmp_path):
    """Run a plan on the fits kept so far, check it against a fresh run, and count its fits."""

    def run(table=TABLE, *, checked=True, **options):
        prepared = prepare(quick_plan(**PLAN | options), table)
        fits.clear()
        again, counts = fit_and_assess(prepared, Store(tmp_path)), dict(fits)
        if checked:
            fresh = fit_and_assess(prepared)
            assert again.results.model_dump(mode="json") == fresh.results.model_dump(mode="json")
            assert again.predictions.equals(fresh.predictions)
            assert again.model is fresh.model is None or to_bytes(again.model) == to_bytes(
                fresh.model
            )
        return counts

    return run


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TABLE, {"refits": 2, "stability_seeds": [1, 2], "added": "noise"}),
        (TABLE, {"referral": {"rule": "budget"}, "screen": 0.2, "conditions": "weights"}),
        (TABLE.dropna(), {"referral": {"rule": "budget"}, "compare": "noise"}),
        (TIMED, {"time": "years", "horizon": [1, 2], "event": "yes", "models": "cox,boosting"}),
    ],
    ids=["refits", "recalibrated", "complete", "timed"],
)
def test_another_threshold_refits_nothing(rerun, table, options):
    assert rerun(table, checked=False, threshold=0.4, **options)
    assert rerun(table, **options) == {}


def test_what_comes_after_fitting_refits_nothing(rerun):
    rerun(checked=False)
    words = {"title": "Another", "columns": {"age": {"label": "Age at entry"}}}
    assert rerun(threshold=0.15, subgroup=["smoker", "age"], resamples=150, **words) == {}


def test_only_new_models_are_fitted_whichever_is_saved(rerun):
    assert rerun(models="logistic", checked=False) == {"LogisticClassifier": 3}
    assert rerun(models="spline,logistic,single") == {
        "SplineClassifier": 3,
        "SinglePredictorClassifier": 3,
    }
    assert rerun(models="logistic,single", focus="single") == {}
    assert rerun(models="logistic", settings={"logistic": {"penalty": 2.0}}, checked=False)


def test_a_comparator_that_comes_to_lead_is_asked_about_blanks(rerun):
    rerun(checked=False)
    assert rerun(focus="boosting") == {"BoostingClassifier": 2}


def test_short_models_follow_the_threshold(rerun, monkeypatch):
    monkeypatch.setitem(MODELS, "bayes", MODELS["spline"])
    options = {"models": "short", "short": 2, "save": "points", "settings": {}}
    rerun(checked=False, **options)
    assert rerun(threshold=0.15, **options) == {}


def first_fit(table=TABLE, **options):
    prepared = prepare(quick_plan(**PLAN | options), table)
    return prepared.name_of_fits, name_of_job(fold_jobs(prepared)[0], study_data(prepared))


@pytest.mark.parametrize(
    "change",
    [
        {"table": TABLE.assign(noise=TABLE["noise"].mask(TABLE.index == 7, 0.123))},
        {"table": TABLE.assign(died=TABLE["died"].to_numpy()[::-1])},
        {"table": TABLE.assign(patient=TABLE["patient"].mask(TABLE.index == 7, "P00008"))},
        {"table": TABLE.assign(w=1 + TABLE.index % 2), "weight": "w"},
        {"prevalence": 0.05},
        {"drop": "noise"},
        {"seed": 1},
        {"folds": 3},
        {"design": "sites"},
        {"blanks": "unknown"},
        {"screen": 0.1},
        {"increasing": "age"},
        {"sensitivity": 0.8},
        {"referral": {"rule": "budget"}},
        {"settings": {"boosting": {"depth": 3, "rounds": 20}}},
        {"grid": {"boosting": {"rate": [0.1, 0.2]}}},
    ],
    ids=lambda change: list(change)[-1],
)
def test_no_fit_is_reused_after_a_change_that_it_depends_on(change):
    assert first_fit(**{"models": "boosting"} | change) != first_fit(models="boosting")


def test_no_fit_is_reused_by_another_version(monkeypatch):
    before = first_fit()
    assert first_fit() == before
    monkeypatch.setattr("posterisk.study.results.__version__", "9.9")
    assert first_fit() != before


def test_no_fit_is_reused_by_other_code_of_the_same_version(monkeypatch, tmp_path):
    def installed(name, prior):
        (models := tmp_path / name / "models").mkdir(parents=True)
        (models / "prior.py").write_text(f"SCALE = {prior}")
        monkeypatch.setattr("posterisk.study.fit_names._PACKAGE", tmp_path / name)
        return first_fit()

    assert installed("first", 1) == installed("elsewhere", 1) != installed("upgraded", 2)


def test_fits_serve_another_folder_and_a_moved_cohort(fits, tmp_path, monkeypatch):
    monkeypatch.setattr("posterisk.report.publish.publish", lambda *_: {})
    options = QUICK | PLAN | {"jobs": 1}
    for name in ("first", "second"):
        TABLE.to_csv(tmp_path / f"{name}.csv", index=False)
    run_study(tmp_path / "first.csv", "died", out=tmp_path / "a", **options)
    shutil.copytree(tmp_path / "a/.posterisk/jobs", tmp_path / "b/.posterisk/jobs")
    fits.clear()
    run_study(tmp_path / "second.csv", "died", out=tmp_path / "b", threshold=0.2, **options)
    run_study(tmp_path / "a/plan.toml", out=tmp_path / "b", overwrite=True, models="logistic")
    run_study(tmp_path / "a/plan.toml", out=tmp_path / "b", overwrite=True)
    assert fits == {}
