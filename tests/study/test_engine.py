import json
import pickle

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from posterisk import PosteriskError
from posterisk.core.errors import StudyInterrupted
from posterisk.core.options.flags import in_flags
from posterisk.study.engine import fit_and_assess
from posterisk.study.jobs.all_rows import AllRowsJob
from posterisk.study.jobs.base import ModelJob
from posterisk.study.jobs.folds import FoldJob
from posterisk.study.planning.preparation import prepare
from posterisk.study.running.store import Store
from tests.simulated import quick_plan, simulated_cohort

TABLE = simulated_cohort()


def studied(store=None, **options):
    return fit_and_assess(prepare(quick_plan(**{"jobs": 0} | options), TABLE), store)


@pytest.fixture
def ran(monkeypatch):
    """Lists the jobs that fit a model."""
    jobs, fit = [], ModelJob.fit
    monkeypatch.setattr(ModelJob, "fit", lambda job, *rest: jobs.append(job) or fit(job, *rest))
    return jobs


def test_results_are_the_mean_over_repeats_of_each_repeats_predictions():
    study = studied(repeats=2)
    table = study.predictions
    assert list(table) == ["row", "patient", "repeat", "fold", "outcome", "logistic", "single"]
    assert table["patient"].tolist() == TABLE["patient"].tolist() * 2
    assert table["outcome"].tolist() == (TABLE["died"] == "yes").tolist() * 2
    peers = {"auc": roc_auc_score, "brier": brier_score_loss, "log_loss": log_loss}
    for name, peer in peers.items():
        each = [peer(rows["outcome"], rows["logistic"]) for _, rows in table.groupby("repeat")]
        assert getattr(study.results.models["logistic"], name).estimate == pytest.approx(
            np.mean(each)
        )


def test_a_hold_out_predicts_only_its_test_rows():
    study = studied(design="holdout", test_rows=list(range(201, 301)))
    assert study.predictions["row"].tolist() == list(range(201, 301))
    assert study.results.models["logistic"].threshold == np.mean(TABLE["died"][:200] == "yes")
    assert study.results.development.plan.test_rows == ()


def test_results_do_not_depend_on_the_workers_but_do_on_the_seed():
    one, two = studied(jobs=1), studied(jobs=2)
    assert one.results.model_dump_json() == two.results.model_dump_json()
    assert one.predictions.equals(two.predictions)
    assert studied(jobs=0).results.model_dump_json() == one.results.model_dump_json()
    assert not one.predictions.equals(studied(jobs=2, seed=1).predictions)


def test_a_models_risks_do_not_depend_on_the_others_in_the_study():
    assert studied(models="single").predictions["single"].equals(studied().predictions["single"])


def test_long_jobs_lead_and_the_first_two_compile_different_programs(monkeypatch):
    models = []
    monkeypatch.setattr(ModelJob, "fit", lambda job, *_: models.append(job.key.model) or 1 / 0)
    with pytest.raises(PosteriskError, match="No model could be fitted"):
        studied(models="single,boosting,bayes,dropout", folds=2)
    assert models == ["bayes", *["dropout"] * 2, *["bayes"] * 2, *["boosting"] * 2, *["single"] * 3]


def test_assessing_can_be_stopped_between_models():
    stages = []
    fit_and_assess(
        prepare(quick_plan(jobs=0), TABLE), progress=lambda stage, *_: stages.append(stage)
    )
    assert stages.count("Assessing") > len(quick_plan().models)


def test_the_two_smote_conditions_share_their_fits(ran):
    study = studied(models="logistic", conditions="smote,smote+weights", recalibrate="offset")
    assert sum(isinstance(job, FoldJob) for job in ran) == 10
    table = study.predictions
    assert table["logistic/smote/offset"].equals(table["logistic/smote+weights/offset"])
    assert study.results.development.fits["logistic/smote+weights"].same_as == "logistic/smote"


def test_a_recalibrated_model_can_be_saved():
    study = studied(models="logistic", conditions="weights", save="logistic/weights/platt")
    assert study.results.saved_model == "logistic/weights/platt"
    rate = np.mean(TABLE["died"] == "yes")
    assert study.model.score(TABLE)["risk"].mean() == pytest.approx(rate, abs=0.02)


def test_a_screened_model_asks_only_for_the_columns_it_kept():
    model = studied(screen=0.001).model
    assert model.score(TABLE[["age", "marker"]])["risk"].equals(model.score(TABLE)["risk"])


def test_a_failed_model_is_listed_while_the_others_finish(monkeypatch):
    monkeypatch.setattr(
        "posterisk.models.regression.logistic.LogisticClassifier.learn", lambda *_: 1 / 0
    )
    results = studied().results
    assert results.failed == {"logistic": "ZeroDivisionError: division by zero"}
    assert list(results.models) == ["single"]
    assert results.saved_model == "single"
    assert "model-failed" in [finding.code for finding in results.findings]
    with pytest.raises(PosteriskError, match="No model could be fitted"):
        studied(models="logistic")


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8192 bytes."),
        ValueError("RESOURCE_EXHAUSTED: Failed to allocate request for 8.00GiB on device 0"),
        RuntimeError("INTERNAL: Error dispatching computation: Out of memory allocating 64 bytes."),
    ],
)
@pytest.mark.parametrize("step", ["LogisticClassifier.learn", "LogisticClassifier.diagnose"])
def test_a_full_gpu_stops_the_study_and_says_what_to_lower(monkeypatch, error, step):
    def exhausted(*_):
        raise error

    monkeypatch.setattr(f"posterisk.models.regression.logistic.{step}", exhausted)
    with pytest.raises(StudyInterrupted) as stopped:
        studied()
    from_a_worker = pickle.loads(pickle.dumps(stopped.value))
    assert "Lower --jobs" in in_flags(from_a_worker.message)


def test_comparators_alone_save_nothing_and_say_why(ran):
    study = studied(models="boosting", settings={"boosting": {"depth": 2, "rounds": 20}})
    assert study.model is None
    assert not any(isinstance(job, AllRowsJob) for job in ran)
    (note,) = [f for f in study.results.findings if f.code == "no-saved-model"]
    assert "comparator only" in note.message


def test_the_threshold_is_called_a_choice_only_when_none_is_given():
    def codes(**options):
        return [finding.code for finding in studied(**options).results.findings]

    assert "threshold" in codes()
    assert "threshold" not in codes(threshold=0.2)


def test_stability_seeds_reach_the_model():
    results = studied(stability_seeds=[0, 1, 2], timing=True, folds=2, models="logistic").results
    losses = results.development.seeds["logistic"].metrics["log_loss"]
    assert losses.values[0] == pytest.approx(results.models["logistic"].log_loss.estimate)
    assert len(set(losses.values)) == 3
    assert results.development.fits["logistic"].timing.training > 0


def test_stored_jobs_are_not_run_again_and_give_the_same_results(ran, tmp_path):
    store = Store(tmp_path)
    whole = studied(store, refits=3)
    lost, damaged, *_ = sorted(tmp_path.iterdir(), key=lambda path: path.stat().st_mtime_ns)[::-1]
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:200])
    ran.clear()
    resumed = studied(store, refits=3)
    assert len(ran) == 2
    assert resumed.results.model_dump_json() == whole.results.model_dump_json()
    assert resumed.predictions.equals(whole.predictions)


def test_no_patients_risks_are_left_where_a_moved_folder_was(tmp_path):
    with pytest.raises(FileNotFoundError):
        studied(Store(tmp_path / "moved" / "jobs"))
    assert not any(tmp_path.iterdir())


def test_results_hold_no_id():
    assert "P000" not in json.dumps(studied().results.model_dump(mode="json"))
