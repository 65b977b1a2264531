"""A changed plan refits only what it must, and gives what a fresh run gives."""

import pickle
import re
import shutil
from collections import Counter
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import posterisk
from posterisk import run_study
from posterisk.cli.summary import show_summary
from posterisk.models.base import RiskClassifier
from posterisk.models.registry import MODELS
from posterisk.scoring.model_file import to_bytes
from posterisk.study.engine import fit_and_assess, fold_jobs, study_data
from posterisk.study.jobs import joints
from posterisk.study.planning.preparation import prepare
from posterisk.study.running import fit_names, runner
from posterisk.study.running.fit_names import name_of_job
from posterisk.study.running.store import Store
from tests.simulated import QUICK, QUICK_SETTINGS, quick_plan, simulated_cohort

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
    "jobs": 0,
}


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    """How often each kind of model has been fitted."""
    counts, learn = Counter(), RiskClassifier.learn

    def counted(estimator, *arguments):
        counts[type(estimator).__name__] += 1
        return learn(estimator, *arguments)

    monkeypatch.setattr(RiskClassifier, "learn", counted)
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
        (TABLE, {"models": "svm", "referral": {"rule": "budget"}, "conditions": "weights"}),
        (TIMED, {"time": "years", "horizon": [1, 2], "event": "yes", "models": "forest"}),
    ],
    ids=["refits", "recalibrated", "complete", "timed", "svm", "timed forest"],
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
    assert rerun(models="spline,logistic,single", save="single") == {}
    assert rerun(models="logistic,single", focus="single") == {}
    assert rerun(models="logistic", settings={"logistic": {"penalty": 2.0}}, checked=False)


def test_another_focus_refits_only_a_model_that_was_not_kept(rerun):
    models = "logistic,single,forest"
    rerun(models=models, checked=False)
    assert rerun(models=models, focus="single") == {}
    assert rerun(models=models, focus="forest") == {"ForestClassifier": 2}
    assert rerun(models=models, checked=False) == {}


def test_short_models_start_from_the_reference_models_kept_fit(rerun, monkeypatch):
    monkeypatch.setitem(MODELS, "bayes", MODELS["spline"])
    rerun(models="bayes", settings={}, checked=False)
    options = {"models": "short", "save": "points", "settings": {}}
    assert rerun(short=2, checked=False, **options) == {}
    assert rerun(short=3, threshold=0.15, **options) == {}


def test_short_models_of_another_size_reuse_the_reference_models_inner_fits(rerun, monkeypatch):
    monkeypatch.setitem(MODELS, "bayes", MODELS["spline"])
    options = {"models": "bayes", "settings": {}, "sensitivity": 0.8}
    assert rerun(checked=False, **options) == {"SplineClassifier": 9}
    assert rerun(short=2, checked=False, **options) == {"SplineClassifier": 9}
    assert rerun(short=3, **options) == {}


def kept_numbers(folder):
    """Every number in the kept fits, but for the packed model file."""
    numbers = []
    for path in folder.iterdir():
        with np.load(path) as archive:
            for part in archive.values():
                if part.dtype == np.uint8:
                    part = re.findall(rb"\d\.\d{7,}", part.tobytes())
                numbers += map(float, np.ravel(part))
    return numbers


@pytest.mark.parametrize("model", ["logistic", "boosting", "forest", "svm"])
def test_patients_risks_are_kept_only_for_a_model_that_would_hold_patients(model, tmp_path):
    options = {"models": model, "refits": 2, "stability_seeds": [1, 2], "added": "noise"}
    store = Store(tmp_path)
    study = fit_and_assess(prepare(quick_plan(**PLAN | options), TABLE.dropna()), store)
    is_kept = np.isin(study.predictions[[model, f"{model}@base"]], kept_numbers(tmp_path))
    assert is_kept.all() == is_kept.any() == store.holds_risks == (model != "logistic")


def test_the_knots_of_an_isotonic_map_count_as_patients_risks(tmp_path):
    options = {"models": "logistic", "conditions": "weights", "recalibrate": "isotonic"}
    fit_and_assess(prepare(quick_plan(**PLAN | options), TABLE), store := Store(tmp_path))
    assert store.holds_risks


def test_the_last_line_names_the_hidden_folder_only_while_it_holds_risks(tmp_path, monkeypatch):
    monkeypatch.setattr("posterisk.report.publish.publish", lambda *_: {})

    def last_line(**options):
        result = run_study(TABLE, "died", out=tmp_path, overwrite=True, **QUICK | PLAN | options)
        show_summary(Console(file=(said := StringIO()), width=200), result.study.results, tmp_path)
        return said.getvalue().strip().splitlines()[-1]

    last_line(models="logistic")
    # As an earlier release named a fit, which held risks.
    (old := tmp_path / ".posterisk/jobs" / f"{'0' * 64}-{'0' * 24}.npz").write_bytes(b"risks")
    assert last_line(models="logistic") == "Patients' risks are in predictions.csv."
    assert not old.exists()
    assert ".posterisk" in last_line(models="logistic,forest")
    assert ".posterisk" in last_line(models="logistic")
    assert ".posterisk" not in last_line(models="logistic", seed=1)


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
        monkeypatch.setattr("posterisk.study.running.fit_names._PACKAGE", tmp_path / name)
        return first_fit()

    assert Path(posterisk.__file__).parent == fit_names._PACKAGE
    assert installed("first", 1) == installed("elsewhere", 1) != installed("upgraded", 2)


def test_fits_serve_another_folder_and_a_moved_cohort(fits, tmp_path, monkeypatch):
    monkeypatch.setattr("posterisk.report.publish.publish", lambda *_: {})
    options = QUICK | PLAN
    for name in ("first", "second"):
        TABLE.to_csv(tmp_path / f"{name}.csv", index=False)
    run_study(tmp_path / "first.csv", "died", out=tmp_path / "a", **options)
    shutil.copytree(tmp_path / "a/.posterisk/jobs", tmp_path / "b/.posterisk/jobs")
    fits.clear()
    run_study(tmp_path / "second.csv", "died", out=tmp_path / "b", threshold=0.2, **options)
    run_study(
        tmp_path / "a/plan.toml", out=tmp_path / "b", overwrite=True, models="logistic", jobs=0
    )
    run_study(tmp_path / "a/plan.toml", out=tmp_path / "b", overwrite=True, jobs=0)
    assert fits == {}


def test_a_folds_imputation_model_is_fitted_once_whichever_workers_need_it(monkeypatch):
    prepared, fitted = prepare(quick_plan(**PLAN), TABLE), []
    expected, run_task, fit_joint = fit_and_assess(prepared), runner.run_task, joints.fit_joint

    def as_a_new_worker(data, task):
        joints._joints.clear()
        return run_task(data, pickle.loads(pickle.dumps(task)))

    monkeypatch.setattr(runner, "run_task", as_a_new_worker)
    monkeypatch.setattr(joints, "fit_joint", lambda *x: fitted.append(x) or fit_joint(*x))
    assert fit_and_assess(prepared).predictions.equals(expected.predictions)
    assert len(fitted) == PLAN["folds"] + 1
