import jax
import numpy as np
import pytest
from scipy import stats

from posterisk.models import noise
from posterisk.models.design import Design
from posterisk.models.encoders import fit_encoding
from posterisk.models.networks.batches import Shape, batch_at, pad, shape_for
from tests.models.mixed_cohort import mixed

SLOTS = 16
_batch_at = jax.jit(batch_at)


def epoch(count, seed):
    """Each batch's rows, by the number that is their only input."""
    numbers = np.arange(count)
    design = Design(numbers[:, None] + 1.0, (numbers % 4 == 0).astype(int), np.ones(count))
    rows = pad(design, Shape(256, 1), np.random.default_rng(0))
    turns = np.random.default_rng(seed).integers(2**23, size=SLOTS, dtype=np.int32)
    batches = [jax.device_get(_batch_at(rows, b, turns)) for b in range(-(-count // SLOTS))]
    assert all((batch.weight == batch.filled).all() for batch in batches)
    return [batch.inputs[batch.filled == 1, 0].astype(int) - 1 for batch in batches]


@pytest.mark.parametrize("count", [1, 10, SLOTS, SLOTS + 1, 100, 255, 256])
def test_an_epoch_visits_each_row_once_in_even_stratified_batches(count):
    batches = epoch(count, seed=1)
    assert sorted(np.concatenate(batches)) == list(range(count))
    assert np.ptp([len(batch) for batch in batches]) <= 1
    assert np.ptp([(batch % 4 == 0).sum() for batch in batches]) <= 2


def test_epochs_group_the_rows_differently():
    first, second = ({frozenset(batch) for batch in epoch(100, seed)} for seed in (1, 2))
    assert not first & second


def test_folds_and_the_final_fit_share_a_shape_that_holds_them():
    cohort = mixed(40_000, capacity=40_000)
    parts = [cohort.take(np.arange(rows)) for rows in (12, 32_000, 40_000)]
    (shape,) = {shape_for(part) for part in parts}
    assert shape.rows >= 40_000
    assert shape.inputs >= len(fit_encoding(cohort.values, cohort.predictors).sources)


def test_noise_is_standard_normal_and_independent_between_weights_and_steps():
    draw = jax.jit(jax.vmap(lambda step: noise.normal(noise.derive(np.uint32(7), step), 500)))
    z = np.asarray(draw(np.arange(400)), dtype=np.float64)
    assert stats.kstest(z.ravel(), "norm").pvalue > 0.001
    for axis in (0, 1):
        assert abs((z * np.roll(z, 1, axis)).mean()) < 4 / np.sqrt(z.size)
        assert z.mean(axis).var() * z.shape[axis] == pytest.approx(1, abs=0.25)
