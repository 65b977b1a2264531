"""The sampled network is the one that gets saved, however it was padded or thinned."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.special import expit, log_expit, logit

from benchmarks.treatment import trial
from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.bayes import estimator, treatment
from posterisk.models.bayes.estimator import BayesianRiskClassifier, freeze_chains, prepare
from posterisk.models.bayes.hyperparameters import CHAINS, LogNormalScale
from posterisk.models.bayes.pilot import subsample
from posterisk.models.bayes.prior import dimension_of, log_posterior
from posterisk.models.design import Design
from posterisk.models.regression.ridge import mode
from posterisk.models.training import Training
from posterisk.stats.logistic import log_odds_ratios
from posterisk.stats.observed import Observed
from tests.models.mixed_cohort import draws_of, learn, mixed

QUICK = BayesianRiskClassifier(steps=100, draws=40)


@pytest.mark.parametrize("is_trial", [False, True])
def test_the_density_and_its_gradient_are_those_of_the_saved_model(is_trial, monkeypatch):
    training, rng = mixed(600), np.random.default_rng(0)
    if is_trial:
        # Large interactions, which the prior would seldom draw.
        monkeypatch.setattr(treatment, "MODIFIER", LogNormalScale(-1.0, 0.5, 0.5, 0.5))
        arm = Predictor(name="arm", kind="category", levels=("a", "b", "c"), control="b")
        values = np.column_stack([training.values, rng.integers(3, size=600)])
        training = replace(training, predictors=(*training.predictors, arm), values=values)
    data, features = prepare(training, 1000, rng)
    position, direction = rng.normal(size=(2, dimension_of(data.layout))).astype(np.float32)
    step = 0.001
    nearby = np.stack([position, position + step * direction, position - step * direction])
    log_odds = freeze_chains(nearby[None], data, features).log_odds_draws(training.values)
    at, ahead, behind = log_expit((2 * training.target.event - 1) * log_odds).sum(axis=1) - (
        np.square(nearby, dtype=np.float64).sum(axis=1) / 2
    )
    value, gradient = jax.jit(jax.value_and_grad(log_posterior))(position, data)
    assert value == pytest.approx(at, rel=1e-5)
    assert gradient @ direction == pytest.approx((ahead - behind) / (2 * step), rel=0.005)


def test_padding_with_rows_changes_nothing():
    training = mixed(300)
    roomy = replace(training, capacity=20_000)
    small, large = (
        prepare(each, 50_000, np.random.default_rng(0))[0] for each in (training, roomy)
    )
    assert small.rows.weight.size < large.rows.weight.size
    assert draws_of(QUICK, roomy) == pytest.approx(draws_of(QUICK, training), abs=1e-12)


def test_copying_each_patient_four_times_does_not_narrow_the_posterior():
    training = mixed(300)
    once, copied = (
        logit(draws_of(BayesianRiskClassifier(steps=400), each)).std(axis=0).mean()
        for each in (training, training.take(np.arange(300).repeat(4)))
    )
    assert copied == pytest.approx(once, rel=0.1)


def test_one_seed_gives_the_same_draws_and_two_differ():
    first, again, other = (draws_of(QUICK, mixed(300), seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert np.abs(first - other).mean() > 0.005


def test_poor_mixing_lengthens_the_run_once_and_keeps_the_number_of_draws(monkeypatch):
    asked = []
    monkeypatch.setattr(estimator, "is_poor", lambda mixing: asked.append(mixing) or True)
    fit = learn(QUICK, mixed(300))
    assert [mixing.lengthened for mixing in (*asked, fit.mixing)] == [False, True]
    assert fit.posterior.draws == 40


def test_thinned_rows_with_their_offsets_estimate_the_whole_cohorts_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200_000, 2))
    truth = np.array([-4.0, 1.0, -0.5])
    outcome = rng.binomial(1, expit(truth[0] + x @ truth[1:]))
    pilot = subsample(Design(x, outcome, np.ones(len(x))), 20_000, rng)
    kept = pilot.design
    assert len(kept.outcome) == pytest.approx(20_000, rel=0.03)

    inputs = np.column_stack([np.ones(len(kept.outcome)), kept.inputs])
    risk = expit(inputs @ truth + pilot.offset)
    information = inputs.T @ (inputs * (risk * (1 - risk))[:, None])
    score = inputs.T @ (kept.outcome - risk)
    assert score @ np.linalg.solve(information, score) < 16.3  # chi-square on 3, at 0.001
    without_offsets = mode(Design(inputs, kept.outcome, kept.weight), 0.0)
    assert without_offsets[0] > truth[0] + 1


def test_a_thinned_fit_says_so_and_keeps_the_event_rate():
    training = mixed(6000)
    fit = learn(BayesianRiskClassifier(steps=200, draws=40, max_rows=1500), training)
    assert fit.chosen["rows used"] == pytest.approx(1500, rel=0.1)
    risk = fit.posterior.risk_draws(training.values).mean()
    assert risk == pytest.approx(training.target.event.mean(), abs=0.03)


def test_thinning_keeps_rare_events_under_class_weights():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 1))
    outcome = rng.binomial(1, expit(x[:, 0] / 2 - 5))
    weight = (len(x) / (2 * np.bincount(outcome)))[outcome]
    kept = subsample(Design(x, outcome, weight), 10_000, rng).design
    assert kept.outcome.sum() > 0.95 * outcome.sum()


def test_a_large_trials_effect_is_sampled_with_its_own_standard_error():
    """Chains that start far from it stay there, and their spread passes for uncertainty."""
    rng, names = np.random.default_rng(0), ("control", "a", "b")
    x, arm = rng.normal(size=16_000), rng.integers(3, size=16_000)
    event = rng.binomial(1, expit(0.5 * x + np.array([0, -1.0, 0.2])[arm]))
    arms = Predictor(name="arm", kind="category", levels=names, control="control")
    predictors = (Predictor(name="x", kind="number"), arms)
    training = Training(
        predictors, np.column_stack([x, arm]), BinaryTarget(event), np.arange(len(x))
    )
    fit = learn(BayesianRiskClassifier(steps=300, draws=200), training)
    draws = fit.posterior.log_odds_draws(np.array([[0.0, 0], [0, 1], [0, 2]]))
    plain = log_odds_ratios(Observed.of(event), [x, *np.eye(3)[1:, arm]])[1:]
    for effect, expected in zip((draws[:, 1:] - draws[:, :1]).T, plain, strict=True):
        assert effect.mean() == pytest.approx(expected.estimate, abs=expected.se / 2)
        assert effect.std() == pytest.approx(expected.se, rel=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_every_chain_finds_a_plain_interaction_with_treatment(seed):
    training, _, _, rng = trial("Interaction", 5000, seed)
    posterior = BayesianRiskClassifier(steps=250, draws=200).learn(training, rng).posterior
    corners = np.zeros((4, len(training.predictors)))
    corners[:, [1, -1]] = [[-1, 0], [-1, 1], [1, 0], [1, 1]]
    by_chain = (posterior.log_odds_draws(corners) @ [1, -1, -1, 1] / 2).reshape(CHAINS, -1)
    assert by_chain.mean(axis=1) == pytest.approx(0.5, abs=0.25)
