"""Rows padded to a shape that every fold shares, and their division into batches."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from posterisk.models import noise
from posterisk.models.design import Design
from posterisk.models.devices import CPU
from posterisk.models.families import Binomial, Family, family_of
from posterisk.models.smote import shortfall
from posterisk.models.softplus import softplus
from posterisk.models.training import Training

# Unused rows are never read, so cohorts up to this size may as well share one program.
_FEWEST_ROWS = 2**15
_WIDTH_STEP = 16


class Shape(NamedTuple):
    rows: int
    inputs: int


class PaddedRows(NamedTuple):
    """`table` holds each row's inputs, outcome and weight; past `used` it is zeros."""

    table: jax.Array
    used: jax.Array
    total_weight: jax.Array
    family: Family


class Batch(NamedTuple):
    inputs: jax.Array  # (slot, input)
    outcome: jax.Array
    weight: jax.Array  # zero in an empty slot
    filled: jax.Array
    family: Family = Binomial()

    def loss(self, output: jax.Array) -> jax.Array:
        """Summed over rows. With class weights this is the weighted ELBO's likelihood."""
        return jnp.sum(self.weight * self.family.loss(output, self.outcome, softplus))


def bucket(size: int, least: int) -> int:
    """The next power of two."""
    return max(least, 1 << (size - 1).bit_length())


def shape_for(training: Training) -> Shape:
    """Room for any fold of this cohort, whichever levels and missing values it holds."""
    gaps = np.isnan(training.values).sum(axis=0) > 0
    inputs = 0
    for predictor, gap in zip(training.predictors, gaps, strict=True):
        columns = (len(predictor.levels) if predictor.kind == "category" else 1) + int(gap)
        inputs += 1 if predictor.kind == "category" and columns == 2 else columns
    rows = max(training.capacity, len(training.target))
    if training.smote:
        rows += max(rows, shortfall(training)[1])
    return Shape(bucket(rows, _FEWEST_ROWS), -(-inputs // _WIDTH_STEP) * _WIDTH_STEP)


def pad(design: Design, shape: Shape, rng: np.random.Generator) -> PaddedRows:
    """Rows in random order within each outcome, which makes every batch stratified."""
    count, inputs = design.inputs.shape
    shuffled = rng.permutation(count)
    order = shuffled[np.argsort(design.outcome[shuffled], kind="stable")]
    table = np.zeros((shape.rows, shape.inputs + 2), dtype=np.float32)
    table[:count, :inputs] = design.inputs[order]
    table[:count, -2] = design.outcome[order]
    table[:count, -1] = design.weight[order]
    family = jax.tree.map(
        lambda by_row: np.pad(by_row[order], (0, shape.rows - count)).astype(np.float32),
        family_of(design),
    )
    arrays = (table, np.int32(count), np.float32(design.weight.sum()), family)
    return PaddedRows(*jax.device_put(arrays, CPU.in_jax))


def batches_in(rows: PaddedRows, size: int) -> jax.Array:
    return (rows.used + size - 1) // size


def batch_at(rows: PaddedRows, index: jax.Array, offsets: jax.Array) -> Batch:
    """One batch of an epoch, whose order is set by `offsets`, a random integer for each slot.

    Each slot cycles through its own run of consecutive rows, one a batch, from its own offset. So
    an epoch visits each row once without a sort, and batches differ in size by at most one row.
    """
    batches = batches_in(rows, len(offsets))
    position = jnp.arange(len(offsets), dtype=jnp.int32) * batches + (index + offsets) % batches
    filled = (position < rows.used).astype(jnp.float32)
    taken = jnp.take(rows.table, position, axis=0, mode="clip")
    family = jax.tree.map(lambda by_row: jnp.take(by_row, position, mode="clip"), rows.family)
    return Batch(taken[:, :-2], taken[:, -2], taken[:, -1] * filled, filled, family)


def run_epoch(step: Any, state: Any, rows: PaddedRows, size: int, seed: jax.Array) -> Any:
    """Carry `state` through `step(state, batch, seed)` for each batch."""
    offsets = noise.integers(seed, size)

    def advance(index: jax.Array, state: Any) -> Any:
        return step(state, batch_at(rows, index, offsets), noise.derive(seed, index))

    return jax.lax.fori_loop(0, batches_in(rows, size), advance, state)
