import errno
import json
import subprocess
import sys
import threading
from concurrent.futures import CancelledError
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from posterisk import PosteriskError, evaluate, run_study, validate
from tests.simulated import QUICK, simulated_cohort

TABLE, NEW = simulated_cohort(), simulated_cohort(400, seed=1)


@pytest.fixture(scope="module")
def result():
    return run_study(TABLE, "died", jobs=1, **QUICK)


def test_a_cancelled_study_keeps_its_jobs_and_resumes(result, tmp_path):
    cancel, told = threading.Event(), []

    def progress(stage, done, total):
        told.append((stage, done, total))
        if done >= 3:
            cancel.set()

    options = {"out": tmp_path, "progress": progress, "jobs": 1, **QUICK}
    with pytest.raises(CancelledError):
        run_study(TABLE, "died", cancel=cancel, **options)
    assert told[0] == ("Fitting", 0, 12)
    assert len(set(told)) == len(told)
    kept = told[-1][1]
    told.clear()
    assert run_study(TABLE, "died", **options).to_dict() == result.to_dict()
    assert told[0][1:] == (kept, 12)
    assert json.loads((tmp_path / "results.json").read_bytes()) == result.to_dict()


def test_another_thread_can_cancel_in_the_middle_of_a_fit():
    cancel, told = threading.Event(), []

    def progress(stage, done, total):
        told.append(done)
        threading.Timer(0.3, cancel.set).start()

    with pytest.raises(CancelledError):
        run_study(TABLE, "died", models="bayes", jobs=1, progress=progress, cancel=cancel)
    assert told == [0]


def test_workers_draw_the_same_figures_and_can_be_cancelled_meanwhile(result, tmp_path):
    cancel = threading.Event()

    def progress(stage, done, total):
        if stage == "Writing the report":
            threading.Timer(0.05, cancel.set).start()

    options = {"out": tmp_path / "workers", "jobs": 1, **QUICK}
    with pytest.raises(CancelledError):
        run_study(TABLE, "died", progress=progress, cancel=cancel, **options)
    assert not (tmp_path / "workers/report.html").exists()
    run_study(TABLE, "died", **options)
    result.write(tmp_path / "here")
    theirs, ours = (
        {path.name: path.read_bytes() for path in (tmp_path / name / "figures").iterdir()}
        for name in ("workers", "here")
    )
    assert theirs == ours != {}


def test_only_workers_can_reach_a_gpu_and_none_claims_its_memory():
    script = (
        "import os, sys, posterisk; from tests.simulated import QUICK, simulated_cohort;"
        "from posterisk.study.running.workers import map_locally;"
        "options = QUICK | {'models': 'mlp', 'design': 'holdout', 'jobs': 1};"
        "posterisk.run_study(simulated_cohort(), 'died', settings={'mlp': {'max_epochs': 10}},"
        " **options);"
        "print('jax' in sys.modules,"
        " *map_locally(os.getenv, ['XLA_PYTHON_CLIENT_PREALLOCATE', 'JAX_PLATFORMS'], 1, int))"
    )
    root = Path(__file__).parents[2]
    said = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert said.split() == ["False", "false", "cpu"]


def test_a_study_for_a_cluster_leaves_this_machines_gpu_alone():
    script = (
        "import sys; from tests.simulated import quick_plan, simulated_cohort;"
        "from posterisk.api.studies import _prepare;"
        "_prepare(quick_plan(models='bayes', scheduler='unused'), simulated_cohort(), None, None);"
        "print('jax' in sys.modules)"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"False"


def test_validate_takes_a_model_or_its_file_and_a_frame_or_its_file(result, tmp_path):
    result.model.save(tmp_path / "model.posterisk")
    NEW.to_csv(tmp_path / "new.csv", index=False)
    direct = validate(result.model, NEW, resamples=100)
    by_path = validate(str(tmp_path / "model.posterisk"), tmp_path / "new.csv", resamples=100)
    assert type(direct) is type(result)
    assert direct.to_dict()["models"] == by_path.to_dict()["models"]
    auc = roc_auc_score(NEW["died"] == "yes", result.model.score(NEW)["risk"])
    assert direct.to_dict()["models"]["logistic"]["auc"]["estimate"] == pytest.approx(auc)


def test_evaluate_takes_one_column_of_risks_or_several(result):
    table = result.predictions
    one = evaluate(table, "outcome", "single", resamples=100).to_dict()["models"]
    two = evaluate(table, "outcome", ["logistic", "single"], resamples=100).to_dict()["models"]
    assert (list(one), list(two)) == (["single"], ["logistic", "single"])
    auc = roc_auc_score(table["outcome"], table["single"])
    assert one["single"]["auc"]["estimate"] == pytest.approx(auc)


def test_the_report_counts_the_rows_that_lacked_a_risk(result, tmp_path):
    table = result.predictions.assign(single=lambda rows: rows["single"].mask(rows.index < 12))
    evaluate(table, "outcome", ["logistic", "single"], resamples=100, out=tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "We excluded 12 records without a risk." in report
    assert "without a risk,12," in (tmp_path / "tables/flow.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("option", [{"folds": 3}, {"increasing": "age"}, {"sensitivity": 0.9}])
def test_options_about_fitting_are_refused_where_nothing_is_fitted(result, option):
    with pytest.raises(PosteriskError, match=f"{next(iter(option))}' is for fitting"):
        validate(result.model, NEW, **option)
    with pytest.raises(PosteriskError, match="is for fitting"):
        evaluate(result.predictions, "outcome", "single", **option)


def test_a_second_run_cannot_enter_a_folder_that_is_in_use(result, tmp_path):
    refusals = []

    def progress(stage, done, total):
        with pytest.raises(PosteriskError, match="Another run is using"):
            result.write(tmp_path, overwrite=True)
        refusals.append(stage)

    first = evaluate(result.predictions, "outcome", "single", out=tmp_path, progress=progress)
    assert refusals == ["Assessing", "Writing the report"]
    assert json.loads((tmp_path / "results.json").read_bytes()) == first.to_dict()


def test_a_folder_that_cannot_be_written_is_found_before_fitting(tmp_path, monkeypatch):
    def read_only(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("posterisk.study.folder.TemporaryFile", read_only)
    told = []
    with pytest.raises(PosteriskError, match="Read-only file system"):
        run_study(TABLE, "died", out=tmp_path, progress=lambda *step: told.append(step), **QUICK)
    assert told == []
