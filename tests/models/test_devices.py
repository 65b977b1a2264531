"""The choice of a device, and what a GPU is given. The CPU stands in for the card."""

import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from filelock import Timeout

from posterisk import BayesianRiskClassifier
from posterisk.models import devices
from posterisk.models.bayes import estimator, hazards
from posterisk.models.bayes.prior import dimension_of, log_posterior
from posterisk.models.bayes.sampler import Sampler
from posterisk.models.devices import CPU, Device, assigned, device_for
from tests.models.followed import followed
from tests.models.mixed_cohort import learn, mixed

CARD = Device("Stand-in", block=1024, max_rows=2000)


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    monkeypatch.setattr(devices, "_open_gpu", lambda: CPU.in_jax)
    monkeypatch.setattr(devices, "gettempdir", lambda: tmp_path)


def binary_density(device):
    data, _ = estimator.prepare(mixed(1500), 2000, np.random.default_rng(0), device)
    return log_posterior, data, dimension_of(data.layout)


def hazard_density(device):
    training = followed(1500)[0]
    encoding = estimator._encode(training)
    model = hazards.prepare(training, encoding, 2000, np.random.default_rng(0), device)
    return hazards.log_posterior, model.data, model.dimension


@pytest.mark.parametrize("density", [binary_density, hazard_density])
def test_large_blocks_give_the_density_and_gradient_of_small_ones(density):
    found = []
    for device in (CPU, CARD):
        function, data, dimension = density(device)
        assert data.rows.weight.shape[1] == device.block
        position = np.random.default_rng(1).normal(0, 0.7, dimension).astype(np.float32)
        found.append(jax.jit(jax.value_and_grad(function))(position, data))
    (value, gradient), (on_card, gradient_on_card) = found
    assert float(on_card) == pytest.approx(float(value), rel=1e-5)
    assert np.linalg.norm(gradient_on_card - gradient) < 1e-5 * np.linalg.norm(gradient)


@pytest.mark.parametrize(
    ("shape", "max_rows", "plugin", "platforms", "is_asked"),
    [
        ((100_000, 30), None, True, "", True),
        ((100_000, 30), None, True, "cuda,cpu", True),
        ((100_000, 30), None, True, "cpu", False),
        ((100_000, 30), None, None, "", False),
        ((100_000, 30), 5000, True, "", False),
        ((5000, 300), None, True, "", False),
        ((1_000_000, 5), None, True, "", False),
        ((1_000_000, 5), 1_000_000, True, "", True),
    ],
)
def test_a_gpu_is_sought_only_if_it_would_help_and_may_be_there(
    monkeypatch, shape, max_rows, plugin, platforms, is_asked
):
    monkeypatch.setattr(devices, "find_spec", lambda name: plugin)
    monkeypatch.setenv("JAX_PLATFORMS", platforms)
    assert device_for(shape, max_rows, lambda: CARD) == (CARD if is_asked else CPU)
    with assigned(CPU):
        assert device_for(shape, max_rows, lambda: CARD) == CPU


def test_a_card_that_will_not_open_leaves_a_worker_with_its_cpu():
    script = (
        "import os; os.environ['CUDA_VISIBLE_DEVICES'] = '';"
        "from posterisk.models import devices; devices.hide_gpu();"
        "import jax.numpy as jnp; before = jnp.ones(2).sum();"
        "print(devices.best_device() == devices.CPU, before, jnp.ones(3).sum())"
    )
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == ["True", "2.0", "3.0"]


@pytest.mark.usefixtures("stand_in")
def test_a_fit_names_its_card_and_is_thinned_past_the_cards_limit_or_its_own():
    quick = BayesianRiskClassifier(steps=20, draws=16)
    with assigned(CARD):
        whole, thinned = (learn(quick, mixed(rows)).chosen for rows in (2000, 3000))
        limited = learn(replace(quick, max_rows=1000), mixed(2000)).chosen
    assert whole == {"GPU": "Stand-in"}
    assert thinned["rows used"] == pytest.approx(2000, rel=0.1)
    assert limited["rows used"] == pytest.approx(1000, rel=0.1)


@pytest.mark.usefixtures("stand_in")
def test_a_sampler_has_the_card_to_itself_only_while_it_moves():
    sampler = Sampler(lambda x, _: -x @ x / 2, (), 5, np.random.default_rng(0), CARD)
    for _ in sampler._moves(2, steps=1):
        with pytest.raises(Timeout):
            CARD.turn().acquire(timeout=0)
    with CARD.turn().acquire(timeout=0) as turn:
        assert turn.is_locked
