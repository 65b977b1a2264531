"""The joint distribution, on cohorts that one normal does not describe."""

import numpy as np
import pytest
from scipy import stats

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.copula import fit_joint
from posterisk.models.training import Training
from posterisk.scoring.margin import truncated_normal


def joint_of(values, event, patient=None):
    predictors = tuple(Predictor(name=f"x{k}", kind="number") for k in range(values.shape[1]))
    patient = np.arange(len(values)) if patient is None else patient
    training = Training(predictors, values, BinaryTarget(event.astype(int)), patient)
    return fit_joint(training, (), np.random.default_rng(0))


def drawn(joint, *patient):
    row = np.array([patient])
    return joint.fills(row, np.isnan(row), np.arange(400))[:, 0]


def test_a_truncated_normal_has_scipys_mass_and_moments_far_into_a_tail():
    start, stop = np.array([[-8, 0.3], [-0.5, 1], [12, 20], [-20, -12]]).T
    mass, mean, variance = truncated_normal(start, stop)
    assert mass[:2] == pytest.approx((stats.norm.cdf(stop) - stats.norm.cdf(start))[:2])
    assert mass[2:] == pytest.approx(stats.norm.sf(12), rel=1e-9, abs=0)
    assert mean == pytest.approx(stats.truncnorm.mean(start, stop))
    assert variance == pytest.approx(stats.truncnorm.var(start, stop))


@pytest.mark.parametrize("first", [-1.0, 1.5, 2.5])
def test_a_small_cluster_of_cases_is_drawn_with_its_chance_by_bayes_rule(first):
    rng = np.random.default_rng(0)
    event = rng.random(20_000) < 0.05
    values = rng.normal(size=(len(event), 2)) + np.outer(event, [2, 3])
    odds = 0.05 / 0.95 * stats.norm.pdf(first, 2) / stats.norm.pdf(first)
    second = drawn(joint_of(values, event), first, np.nan)[:, 1]
    assert second.mean() == pytest.approx(3 * odds / (1 + odds), abs=0.15)


def test_a_curved_relation_is_followed_though_the_correlation_is_zero():
    rng = np.random.default_rng(0)
    x = rng.normal(size=8000)
    joint = joint_of(np.column_stack([x, x**2 + rng.normal(0, 0.3, len(x))]), x > 1)
    for known in (-1.5, 0.0, 1.5):
        assert drawn(joint, known, np.nan)[:, 1].mean() == pytest.approx(known**2, abs=0.2)


def test_a_pile_at_a_limit_of_detection_is_known_to_hold_all_that_lay_below():
    rng, limit = np.random.default_rng(0), -np.sqrt(0.1)
    values = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 8000)
    values[:, 0] = values[:, 0].clip(limit)
    joint = joint_of(values, rng.random(len(values)) < 0.3)
    expected = 0.7 * stats.truncnorm.mean(-np.inf, limit)
    assert drawn(joint, limit, np.nan)[:, 1].mean() == pytest.approx(expected, abs=0.06)
    at_limit = drawn(joint, np.nan, np.nan)[:, 0] == limit
    assert at_limit.mean() == pytest.approx(stats.norm.cdf(limit), abs=0.03)


def test_a_few_cases_get_no_component_of_their_own_however_many_their_visits():
    patient = np.arange(200).repeat(6)
    values = np.random.default_rng(0).normal(size=(200, 3))[patient]
    assert len(joint_of(values, patient < 9, patient).mixture.shares) == 1
    assert len(joint_of(values, patient < 10, patient).mixture.shares) > 1
