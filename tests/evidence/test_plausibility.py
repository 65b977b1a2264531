import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from posterisk.core.phrases import Option
from posterisk.evidence.verdicts.plausibility import plausibility
from posterisk.study.engine import fit_and_assess
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import prepare
from tests.cohort.followed import BASELINE, followed
from tests.cohort.tables import finding, load


def judged(frame, outcome):
    """By an outside model's AUC and ranking."""
    x, y = frame.drop(columns=outcome), frame[outcome]
    x = (x - x.mean()) / x.std()
    model = LogisticRegression()
    auc = roc_auc_score(y, cross_val_predict(model, x, y, method="decision_function"))
    ranking = x.columns[np.argsort(-abs(model.fit(x, y).coef_[0]))]
    return plausibility(load(frame, outcome), "logistic", auc, list(ranking))


def test_a_result_that_rests_on_follow_up_names_it_and_drops_the_whole_group():
    frame = followed()
    found = judged(frame, "CVD")
    later = [name for name in frame if name not in ("CVD", *BASELINE)]
    assert found.status == "concern"
    assert {"HOSPMI", "STROKE"} <= set(found.columns) <= set(later)
    assert Option("drop", later) in found.repair.pieces
    assert judged(frame.drop(columns=later), "CVD").status == "pass"


def test_two_columns_that_leak_only_together_are_named():
    full = followed(staggered=True)
    frame = full[[*BASELINE, "DEATH"]].assign(last_seen=full.AGE + full.TIMEDTH / 365)
    found = judged(frame, "DEATH")
    assert found.status == "concern"
    assert set(found.columns[:2]) == {"AGE", "last_seen"}
    assert Option("drop") in found.repair.pieces  # which of them is honest, the data cannot say


@pytest.mark.parametrize("shifts", [[0.7] * 8, [2.6, 1, 1]])
def test_many_honest_predictors_or_one_very_strong_one_are_plausible(shifts):
    rng = np.random.default_rng(0)
    died = rng.integers(2, size=1_000)
    frame = pd.DataFrame(rng.normal(size=(1_000, len(shifts))) + np.outer(died, shifts))
    found = judged(frame.add_prefix("x").assign(died=died), "died")
    assert found.status == "pass"
    assert "best predictor alone" in found.message


def test_a_study_names_what_its_result_rests_on_and_its_advice_ends_at_an_honest_model():
    def studied(**options):
        plan = Plan(outcome="DEATH", models=["logistic"], jobs=0, resamples=100, **options)
        results = fit_and_assess(prepare(plan, followed(600))).results
        assert results.cohort.sample_size.validation == results.assessed.needed.patients
        return results, finding(results.findings, "implausible-result")

    _, found = studied()
    assert found.status == "concern"
    assert "TIMEDTH" in found.columns
    (advice,) = (piece for piece in found.repair.pieces if getattr(piece, "key", "") == "drop")
    results, found = studied(drop=advice.value)
    assert found.status == "pass"
    assert [each.name for each in results.cohort.table] == list(BASELINE)
