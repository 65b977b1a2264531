"""Correlated predictors share their linear effects, within bounds."""

from dataclasses import replace

import numpy as np
import pytest

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.bayes.estimator import freeze_chains, prepare
from posterisk.models.bayes.prior import dimension_of
from posterisk.models.bayes.sharing import sharing_of
from posterisk.models.design import Design
from posterisk.models.training import Training


def clustered(rows, alike, apart, correlation=0.8):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, alike + apart))
    common = rng.normal(size=(rows, 1))
    x[:, :alike] = correlation**0.5 * common + (1 - correlation) ** 0.5 * x[:, :alike]
    return x


def shared(x, weight=None):
    weight, every = np.ones(len(x)) if weight is None else weight, np.ones(x.shape[1], bool)
    return sharing_of(Design(x, np.zeros(len(x), int), weight), np.arange(x.shape[1]), every, every)


def prior_effects(x, **changes):
    """Under the prior, the log odds ratio of a step from 0 to 1 in each column."""
    rng = np.random.default_rng(0)
    predictors = tuple(Predictor(name=f"x{k}", kind="number") for k in range(x.shape[1]))
    outcome = BinaryTarget(rng.integers(2, size=len(x)))
    training = replace(Training(predictors, x, outcome, np.arange(len(x))), **changes)
    data, features = prepare(training, 1000, rng)
    positions = rng.standard_normal((1, 3000, dimension_of(data.layout)), np.float32)
    steps = np.eye(x.shape[1] + 1, x.shape[1], k=-1)
    log_odds = freeze_chains(positions, data, features).log_odds_draws(steps)
    return log_odds[:, 1:] - log_odds[:, :1]


def test_a_share_is_the_correlation_when_chance_cannot_explain_it():
    expected = [[0, 0.8, 0], [0.8, 0, 0], [0, 0, 0]]
    assert shared(clustered(20_000, 2, 1)) == pytest.approx(np.array(expected), abs=0.02)


def test_copies_of_a_patient_and_a_constant_column_change_no_share():
    x = np.column_stack([clustered(40, 2, 2), np.ones(40)])
    assert shared(x.repeat(4, axis=0), np.full(160, 0.25)) == pytest.approx(shared(x), abs=1e-5)
    assert shared(x)[:4, :4] == pytest.approx(shared(x[:, :4]), abs=1e-5)
    assert shared(x)[4] == pytest.approx(0, abs=1e-5)


def test_correlated_predictors_are_expected_to_act_alike_and_others_not():
    rises = prior_effects(clustered(500, 2, 1)) > 0
    assert np.mean(rises[:, 0] == rises[:, 1]) > 0.58
    assert np.mean(rises[:, 0] == rises[:, 2]) == pytest.approx(0.5, abs=0.04)


def test_a_large_cluster_does_not_inflate_the_prior():
    few, many = (np.median(np.abs(prior_effects(clustered(500, n, 0)))) for n in (5, 60))
    assert many < few


def test_no_share_reverses_a_known_direction():
    effects = prior_effects(clustered(500, 3, 0), directions={"x0": 1})
    assert effects[:, 0].min() > -1e-5
    assert effects[:, 1].min() < -1
