"""The network's log-likelihood, summed over blocks of rows.

The number of blocks in use is a traced value. One compiled program therefore serves every fold,
and the unused blocks cost no time and cannot change a result.
"""

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from posterisk.models.bayes.features import KNOTS, Features, steps_of
from posterisk.models.bayes.pilot import Piloted

BLOCK = 256
_FEWEST_BLOCKS, _FEWEST_INPUTS, _FEWEST_CURVES = 64, 16, 8


class Weights(NamedTuple):
    intercept: Array
    linear: Array  # (input,)
    smooth: Array  # (curve, step)
    cut_slope: Array  # (cut-off, curve)
    cut_bias: Array  # (cut-off, curve)
    cut_height: Array  # (cut-off, curve)
    hidden: Array  # (unit, input)
    hidden_bias: Array  # (unit,)
    output: Array  # (unit,)


class Rows(NamedTuple):
    inputs: Array  # (block, input, row)
    ranks: Array  # (block, curve, row): the normal scores among the inputs
    steps: Array  # (block, curve x step, row)
    offset: Array  # (block, row)
    outcome: Array  # (block, row)
    weight: Array  # (block, row); zero for padding
    blocks: Array  # how many are in use


def padded(size: int, least: int) -> int:
    """The next of least x 1, 1.5, 2, 3, 4, 6 ..., so that similar cohorts share a program.

    >>> [padded(size, 16) for size in (1, 17, 25, 33, 64, 65)]
    [16, 24, 32, 48, 64, 96]
    """
    while 2 * least < size:
        least *= 2
    return next(bucket for bucket in (least, least * 3 // 2, least * 2) if bucket >= size)


def rows_of(pilot: Piloted, features: Features, capacity: int) -> Rows:
    design = pilot.design
    count, width = design.inputs.shape
    used = -(-count // BLOCK)
    held = padded(max(used, -(-capacity // BLOCK)), _FEWEST_BLOCKS)
    curves = padded(len(features.ranks), _FEWEST_CURVES)
    inputs = np.zeros((held, padded(width, _FEWEST_INPUTS), BLOCK), np.float32)
    ranks = np.zeros((held, curves, BLOCK), np.float32)
    steps = np.zeros((held, curves * len(KNOTS), BLOCK), np.float32)
    for block in range(used):
        part = design.inputs[block * BLOCK : (block + 1) * BLOCK]
        inputs[block, :width, : len(part)] = (part - features.input_centres).T
        ranks[block, : len(features.ranks)] = inputs[block, features.ranks]
        basis = steps_of(part[:, features.ranks]) - features.step_centres
        steps[block, : features.step_centres.size, : len(part)] = basis.reshape(len(part), -1).T
    columns = np.zeros((3, held * BLOCK), np.float32)
    columns[:, :count] = pilot.offset, design.outcome, design.weight
    arrays = (inputs, ranks, steps, *columns.reshape(3, held, BLOCK), np.int32(used))
    return Rows(*jax.device_put(arrays))


def _of_block(weights: Weights, rows: Rows, block: Array) -> Array:
    inputs = rows.inputs[block]
    cuts = jnp.tanh(weights.cut_slope[..., None] * rows.ranks[block] + weights.cut_bias[..., None])
    log_odds = (
        rows.offset[block]
        + weights.intercept
        + weights.linear @ inputs
        + weights.smooth.ravel() @ rows.steps[block]
        + weights.cut_height.ravel() @ cuts.reshape(-1, BLOCK)
        + weights.output @ jax.nn.gelu(weights.hidden @ inputs + weights.hidden_bias[:, None])
    )
    return rows.weight[block] @ (rows.outcome[block] * log_odds - jax.nn.softplus(log_odds))


def log_likelihood(weights: Weights, rows: Rows) -> Array:
    """Differentiable, once, in the weights."""
    fixed = jax.lax.stop_gradient(weights)

    def add(block: Array, total: tuple[Array, Weights]) -> tuple[Array, Weights]:
        part = jax.value_and_grad(_of_block)(fixed, rows, block)
        return cast(tuple[Array, Weights], jax.tree.map(jnp.add, total, part))

    zero = (jnp.float32(0), jax.tree.map(jnp.zeros_like, fixed))
    value: Array
    value, gradient = jax.lax.fori_loop(0, rows.blocks, add, zero)
    # JAX cannot reverse a loop of traced length, so attach the gradient that was summed within it.
    return value + sum(jnp.vdot(g, w - f) for g, w, f in zip(gradient, weights, fixed, strict=True))
