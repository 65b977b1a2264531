import jax
import numpy as np
import pytest

from posterisk.models.networks.batches import Batch
from posterisk.models.networks.feedforward import Hidden, Parameters, penalty
from posterisk.models.networks.mean_field import Gaussian, drawn, gradient_of, summed_kl


def weighted_log_loss(log_odds, outcome, weight):
    return Batch(None, outcome, weight, None).loss(log_odds)


def test_kl_is_summed_over_weights_and_layers():
    # N(1, 1): 1/2.  N(0, 4): (4 - 1 - ln 4)/2 = 0.806853.  N(2, 1/4): (0.25 + 4 - 1 + ln 4)/2.
    first = Gaussian(np.array([[1.0, 0.0]]), np.log([[1.0, 4.0]]))
    second = Gaussian(np.array([[2.0], [0.0]]), np.log([[0.25], [1.0]]))
    assert summed_kl((first, second)) == pytest.approx(0.5 + 0.806853 + 2.318147, abs=1e-5)


def test_the_variational_gradient_is_that_of_the_negative_elbo():
    layers = (Gaussian(*np.random.default_rng(0).normal(size=(2, 3, 2)).astype(np.float32)),)

    @jax.jit
    def both(layers, seed):
        weights = drawn(layers, seed)
        traced = jax.grad(lambda each: (drawn(each, seed)[0] ** 3).sum() + summed_kl(each))
        return gradient_of(layers, weights, [3 * weights[0] ** 2]), traced(layers)

    by_hand, traced = np.array(both(layers, np.uint32(1)))
    assert by_hand == pytest.approx(traced, rel=1e-4)


def test_weighted_loss_and_its_gradient():
    # Risks 0.8, 0.5 and 0.25 for a case of weight 3 and two controls of weight 0.6.
    log_odds = np.log([4.0, 1.0, 1 / 3])
    outcome, weight = np.array([1.0, 0.0, 0.0]), np.array([3.0, 0.6, 0.6])
    loss, gradient = jax.jit(jax.value_and_grad(weighted_log_loss))(log_odds, outcome, weight)
    assert loss == pytest.approx(3 * 0.223144 + 0.6 * 0.693147 + 0.6 * 0.287682, abs=1e-5)
    assert gradient.tolist() == pytest.approx([3 * -0.2, 0.6 * 0.5, 0.6 * 0.25], abs=1e-6)


def test_loss_stays_finite_when_the_network_is_sure_and_wrong():
    loss = jax.jit(weighted_log_loss)(
        np.array([-500.0, 500, 500]), np.array([1.0, 0, 1]), np.ones(3)
    )
    assert loss == 1000


def test_decay_counts_each_weight_once_and_no_shift_or_scale():
    hidden = Hidden(np.array([[3.0]]), np.array([9.0]), np.array([9.0]))
    parameters = Parameters((hidden,), np.array([[1.0, -2.0]]), np.array([9.0, 9.0]))
    assert penalty(parameters, 0.1) == pytest.approx(0.1 / 2 * (9 + 1 + 4))
