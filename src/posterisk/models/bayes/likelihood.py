"""The network's log-likelihood, summed over blocks of rows.

The number of blocks in use is a traced value. One compiled program therefore serves every fold,
and the unused blocks cost no time and cannot change a result.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from posterisk.models.bayes.features import KNOTS, Features, steps_of
from posterisk.models.design import Design

BLOCK = 256


class Weights(NamedTuple):
    intercept: Array
    linear: Array  # (input,)
    smooth: Array  # (curve, step)
    hidden: Array  # (unit, input)
    hidden_bias: Array  # (unit,)
    output: Array  # (unit,)


class Rows(NamedTuple):
    inputs: Array  # (block, input, row)
    steps: Array  # (block, curve x step, row)
    outcome: Array  # (block, row)
    weight: Array  # (block, row); zero for padding
    blocks: Array  # how many are in use


def padded(width: int, least: int) -> int:
    """The next of least x 1, 1.5, 2, 3, 4, 6 ..., so that similar cohorts share a program."""
    size = least
    while size < width:
        size = size * 3 // 2 if size & (size - 1) == 0 else size * 4 // 3
    return size


def rows_of(design: Design, features: Features, capacity: int) -> Rows:
    count, width = design.inputs.shape
    used = -(-count // BLOCK)
    held = padded(max(used, -(-capacity // BLOCK)), 64)
    inputs = np.zeros((held, padded(width, 16), BLOCK), np.float32)
    steps = np.zeros((held, padded(len(features.ranks), 8) * len(KNOTS), BLOCK), np.float32)
    outcome, weight = np.zeros((2, held, BLOCK), np.float32)
    outcome.flat[:count], weight.flat[:count] = design.outcome, design.weight
    for block in range(used):
        part = design.inputs[block * BLOCK : (block + 1) * BLOCK]
        inputs[block, :width, : len(part)] = part.T
        centred = steps_of(part[:, features.ranks]) - features.centres
        steps[block, : features.centres.size, : len(part)] = centred.reshape(len(part), -1).T
    return Rows(*jax.device_put((inputs, steps, outcome, weight, np.int32(used))))


def _of_block(weights: Weights, rows: Rows, block: Array) -> Array:
    inputs = rows.inputs[block]
    units = jax.nn.gelu(weights.hidden @ inputs + weights.hidden_bias[:, None])
    log_odds = (
        weights.intercept
        + weights.linear @ inputs
        + weights.smooth.ravel() @ rows.steps[block]
        + weights.output @ units
    )
    return rows.weight[block] @ (rows.outcome[block] * log_odds - jax.nn.softplus(log_odds))


def log_likelihood(weights: Weights, rows: Rows) -> Array:
    """Differentiable in the weights."""
    fixed = jax.lax.stop_gradient(weights)

    def add(block: Array, total: tuple[Array, Weights]) -> tuple[Array, Weights]:
        return jax.tree.map(jnp.add, total, jax.value_and_grad(_of_block)(fixed, rows, block))

    zero = (jnp.float32(0), jax.tree.map(jnp.zeros_like, fixed))
    value, gradient = jax.lax.fori_loop(0, rows.blocks, add, zero)
    # JAX cannot differentiate a loop of traced length, so attach the gradient summed within it.
    return value + sum(jnp.vdot(g, w - f) for g, w, f in zip(gradient, weights, fixed, strict=True))
