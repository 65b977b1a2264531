"""Nothing learns from the rows it is judged on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from posterisk.cohort.target import BinaryTarget
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.study.engine import study_data
from posterisk.study.jobs.folds import FoldJob
from posterisk.study.planning.preparation import prepare
from posterisk.study.planning.splits import Split
from tests.simulated import QUICK_SETTINGS, quick_plan, result_of, simulated_cohort


def with_other_outcomes(target, rows):
    if isinstance(target, BinaryTarget):
        event = target.event.copy()
        event[rows] = 1 - event[rows]
        return BinaryTarget(event)
    time, cause = target.time.copy(), target.cause.copy()
    time[rows], cause[rows] = time[rows] / 3, 1 - cause[rows]
    return replace(target, time=time, cause=cause)


BINARY = {"conditions": ["smote"], "grid": {"logistic": {"penalty": [0.1, 10.0]}}}
TIMED = {"time": "years", "horizon": 1, "event": "yes", "blanks": "unknown"}


@pytest.mark.parametrize(
    ("model", "timed"),
    [
        (name, timed)
        for timed in (False, True)
        for name, m in MODELS.items()
        if m.takes("timed" if timed else "binary") and name != "short"  # `points` is made from it
    ],
)
def test_changing_held_out_rows_changes_nothing_fitted(model, timed):
    plan = quick_plan(
        models=[model],
        settings=QUICK_SETTINGS,
        screen=0.2,
        sensitivity=0.8,
        inner_folds=2,
        referral={"rule": "budget"},
        **(TIMED if timed else BINARY),
    )
    table = simulated_cohort(200)
    if timed:
        table["years"] = np.random.default_rng(0).uniform(0.1, 1.5, len(table))
    data = study_data(prepare(plan, table))
    job = FoldJob(Key(model) if timed else Key(model, "smote"), Split(0, 1))
    changed, witnesses = np.split(data.folds.held_out(job.split), [30])
    values, target = data.everyone.values.copy(), with_other_outcomes(data.everyone.target, changed)
    values[changed] = values[changed] * [9, -4, 0, np.nan]
    tampered = replace(data, everyone=replace(data.everyone, values=values, target=target))

    before, after = result_of(job, data), result_of(job, tampered)

    assert before.choices == after.choices
    assert len(before.held_out) == (1 if timed else 4)
    for key, fold in before.held_out.items():
        assert fold.referral == after.held_out[key].referral
        assert fold.variance_cuts == pytest.approx(after.held_out[key].variance_cuts, abs=1e-12)
        kept = slice(-len(witnesses), None)
        assert after.held_out[key].summary.risk[kept] == pytest.approx(
            fold.summary.risk[kept], abs=1e-12
        )
    raw = str(job.key)
    assert (before.held_out[raw].summary.risk != after.held_out[raw].summary.risk).any()


def out_of_fold_auc(table, **options):
    prepared = prepare(quick_plan(site=None, **options), table)
    data, key = study_data(prepared), prepared.plan.keys[0]
    risk = np.empty(len(table))
    for split in prepared.folds.splits:
        judged = result_of(FoldJob(key, split), data)
        risk[prepared.folds.held_out(split)] = judged.held_out[str(key)].summary.risk
    return roc_auc_score(prepared.cohort.target.event, risk)


def pure_noise(patients, columns, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(patients, columns)).round(3)).add_prefix("x")
    return table.assign(patient=np.arange(patients), died=rng.permutation(patients) % 2)


def test_screening_noise_gives_a_chance_auc():
    # Screening these before the split gives about 0.8. The mean of four has an SE near 0.04.
    options = {"screen": 0.05, "models": ["logistic"], "settings": {"logistic": {"penalty": 1.0}}}
    aucs = [out_of_fold_auc(pure_noise(100, 200, seed), **options) for seed in range(4)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.1)


def test_repeated_visits_give_a_chance_auc_only_when_grouped():
    visits = pd.concat([pure_noise(200, 5, seed=0)] * 4, ignore_index=True)
    options = {"models": ["boosting"], "settings": {"boosting": {"depth": 6, "rounds": 100}}}
    assert out_of_fold_auc(visits, **options) == pytest.approx(0.5, abs=0.1)
    assert out_of_fold_auc(visits.drop(columns="patient"), id=None, **options) > 0.9
