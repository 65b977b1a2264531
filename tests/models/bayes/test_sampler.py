"""The sampler on a posterior that is known by integration, and its diagnostics on known chains."""

import jax
import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit, log_expit, softmax

from posterisk.models.bayes.sampler import Sampler, findings_of, mixing_of

PRIOR_SD = np.array([2.0, 3.0], np.float32)
# As in the network, most parameters are left to their prior.
DIMENSION = 100


def log_posterior(position, data):
    x, sign = data
    intercept, slope = PRIOR_SD * position[:2]
    return jax.nn.log_sigmoid(sign * (intercept + slope * x)).sum() - position @ position / 2


@pytest.fixture(scope="module")
def sampled():
    """So few events that the posterior is skewed, and far from Laplace's approximation."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=40).astype(np.float32)
    sign = np.where(rng.random(40) < expit(-2 + 2 * x), 1, -1).astype(np.float32)
    sampler = Sampler(log_posterior, (x, sign), DIMENSION, rng)
    sampler.warm_up(400)
    tuned = sampler.step_size, sampler.precision.copy()
    positions = sampler.draw(2000, spacing=10).reshape(-1, DIMENSION)
    return x, sign, positions, sampler, tuned


@pytest.mark.parametrize("patient", [-1.0, 0.0, 0.5, 2.0])
def test_a_logistic_posterior_equals_the_one_integrated_on_a_grid(sampled, patient):
    x, sign, positions, *_ = sampled
    intercept, slope = (each.ravel() for each in np.mgrid[-12:4:400j, -4:14:400j])
    log_likelihood = log_expit(sign[:, None] * (intercept + np.outer(x, slope))).sum(axis=0)
    mass = softmax(log_likelihood - (intercept / 2) ** 2 / 2 - (slope / 3) ** 2 / 2)
    exact = intercept + slope * patient
    mean = mass @ exact
    sd = np.sqrt(mass @ (exact - mean) ** 2)

    drawn = positions[:, :2] @ (PRIOR_SD * [1, patient])
    assert drawn.mean() == pytest.approx(mean, abs=0.06 * sd)
    assert drawn.std() == pytest.approx(sd, rel=0.06)
    low, high = np.quantile(drawn, [0.025, 0.975])
    assert [mass[exact < low].sum(), mass[exact > high].sum()] == pytest.approx(
        [0.025, 0.025], abs=0.01
    )


def test_parameters_that_the_data_ignore_keep_their_prior(sampled):
    ignored = sampled[2][:, 2:]
    assert [ignored.mean(), ignored.std()] == pytest.approx([0, 1], abs=0.03)


def test_nothing_adapts_while_draws_are_kept(sampled):
    *_, sampler, (step_size, precision) = sampled
    assert sampler.step_size == step_size
    assert np.array_equal(sampler.precision, precision)


def autoregressive(correlation, draws=2000):
    return lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=(4, draws, 50)), 1)


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_effective_draws_follow_the_formula_for_an_autoregression(correlation):
    expected = 8000 * (1 - correlation) / (1 + correlation)
    mixing = mixing_of(np.concatenate(autoregressive(correlation)), chains=4, lengthened=False)
    assert mixing.effective_draws == pytest.approx(expected, rel=0.08)


def test_chains_that_drift_together_have_a_high_r_hat():
    draws = autoregressive(0.0, draws=100) + np.linspace(0, 4, 100)[:, None]
    # Halves with means 2 apart and a variance of 1 + 1/3: sqrt(49/50 + (8/7) / (4/3)).
    r_hat = mixing_of(np.concatenate(draws), chains=4, lengthened=False).r_hat
    assert r_hat == pytest.approx(1.355, abs=0.03)


@pytest.mark.parametrize(("apart", "codes"), [(0, []), (3, ["poor-mixing"])])
def test_chains_that_disagree_become_a_finding(apart, codes):
    draws = autoregressive(0.3, draws=100)
    draws[0] += apart
    mixing = mixing_of(np.concatenate(draws), chains=4, lengthened=True)
    assert [finding.code for finding in findings_of(mixing, steps=1000)] == codes
