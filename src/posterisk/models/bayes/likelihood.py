"""What the network sees, and its log-likelihood, summed over blocks of rows.

The number of blocks in use is a traced value. One compiled program therefore serves every fold,
and the unused blocks cost no time and cannot change a result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from posterisk.core.records import Floats, Ints
from posterisk.models.design import Design
from posterisk.scoring.encoding import Encoding, Interpolated
from posterisk.scoring.heads import LogisticHead

BLOCK = 256
_FEWEST_BLOCKS, _FEWEST_INPUTS, _FEWEST_CURVES = 64, 16, 8
# Overlapping steps that add up to smooth curves, well into the tails.
KNOTS = np.linspace(-2.4, 2.4, 9)
SHARPNESS = 2.0


@final
@dataclass(frozen=True)
class Features:
    """Inputs and steps are measured from these centres."""

    encoding: Encoding
    ranks: Ints  # the positions of the normal scores; each is followed by its z-score
    input_centres: Floats
    step_centres: Floats  # (curve, step)


def steps_of(ranks: Floats) -> Floats:
    """From normal scores to soft steps, on a new last axis."""
    return np.tanh(SHARPNESS * (ranks[..., None] - KNOTS))


def centred(encoding: Encoding, inputs: Floats, share: Floats) -> Features:
    """Centre on the mean of rows that count by `share`, which sums to one."""
    ranks = encoding.inputs_of(Interpolated)
    steps = [share @ steps_of(inputs[:, position]) for position in ranks]
    return Features(encoding, ranks, share @ inputs, np.reshape(steps, (len(ranks), len(KNOTS))))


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


class RowBlocks(NamedTuple):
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


def rows_of(design: Design, offset: Floats, features: Features, capacity: int) -> RowBlocks:
    """The rows as padded blocks, with room for `capacity` rows."""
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
    columns[:, :count] = offset, design.outcome, design.weight
    arrays = (inputs, ranks, steps, *columns.reshape(3, held, BLOCK), np.int32(used))
    return RowBlocks(*jax.device_put(arrays))


def output_of(weights: Weights, rows: RowBlocks, block: Array) -> Array:
    """The network's output for one block of rows, with their offsets."""
    inputs = rows.inputs[block]
    cuts = jnp.tanh(weights.cut_slope[..., None] * rows.ranks[block] + weights.cut_bias[..., None])
    return (
        rows.offset[block]
        + weights.intercept
        + weights.linear @ inputs
        + weights.smooth.ravel() @ rows.steps[block]
        + weights.cut_height.ravel() @ cuts.reshape(-1, BLOCK)
        + weights.output @ jax.nn.gelu(weights.hidden @ inputs + weights.hidden_bias[:, None])
    )


def log_likelihood(weights: Weights, rows: RowBlocks) -> Array:
    """Of a yes-or-no outcome."""

    def of_block(weights: Weights, block: Array) -> Array:
        log_odds = output_of(weights, rows, block)
        return rows.weight[block] @ -LogisticHead.loss(log_odds, rows.outcome[block])

    return summed(of_block, weights, rows.blocks)


def summed(of_block: Callable[[Any, Array], Array], weights: Any, blocks: Array) -> Array:
    """The sum over the blocks in use. Differentiable, once, in the weights."""
    fixed = jax.lax.stop_gradient(weights)

    def add(block: Array, total: Any) -> Any:
        return jax.tree.map(jnp.add, total, jax.value_and_grad(of_block)(fixed, block))

    zero = (jnp.float32(0), jax.tree.map(jnp.zeros_like, fixed))
    value: Array
    value, gradient = jax.lax.fori_loop(0, blocks, add, zero)
    # JAX cannot reverse a loop of traced length, so attach the gradient that was summed within it.
    leaves = zip(*map(jax.tree.leaves, (gradient, weights, fixed)), strict=True)
    return value + sum(jnp.vdot(g, w - f) for g, w, f in leaves)
