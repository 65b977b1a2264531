"""The scikit-learn contract, for every public estimator."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import posterisk
from tests.simulated import simulated_cohort

NETWORKS = [
    posterisk.BayesianRiskClassifier(steps=100, draws=40),
    posterisk.MCDropoutClassifier(max_epochs=30, draws=40),
    posterisk.VariationalClassifier(epochs=200, draws=40),
    posterisk.DeepEnsembleClassifier(max_epochs=30, members=2),
]
ESTIMATORS = [*NETWORKS, posterisk.ForestSVMClassifier(trees=20)]
TABLE = simulated_cohort(400)
X, Y = TABLE.drop(columns=["patient", "died"]), TABLE["died"]


def named(estimator):
    return type(estimator).__name__


NOT_COUNTS = {
    "check_sample_weight_equivalence_on_dense_data": "Sampling weights are not counts: a weight of "
    "two is one patient's evidence, and two rows are two patients'."
}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: NOT_COUNTS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=named)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(named(estimator), clone(estimator))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=named)
def test_a_frame_with_text_and_missing_cells_goes_through_a_pipeline(estimator):
    frame = X.assign(smoker=X["smoker"].mask(X.index % 17 == 0))
    without_clinic = make_column_transformer(("drop", ["clinic"]), remainder="passthrough")
    model = clone(estimator).set_params(random_state=0)
    pipeline = make_pipeline(without_clinic.set_output(transform="pandas"), model)
    risk = cross_val_predict(pipeline, frame, Y, cv=3, method="predict_proba")[:, 1]
    assert roc_auc_score(Y == "yes", risk) > 0.65


@pytest.mark.parametrize("estimator", NETWORKS, ids=named)
def test_draws_repeat_under_one_seed_and_differ_under_two(estimator):
    first, again, other = (
        clone(estimator).set_params(random_state=seed).fit(X, Y) for seed in (0, 0, 1)
    )
    draws = first.predict_draws(X)
    assert np.array_equal(draws, again.predict_draws(X))
    assert not np.allclose(draws, other.predict_draws(X))
    assert first.predict_proba(X)[:, 1] == pytest.approx(draws.mean(axis=0))
