"""The network's inputs, and its log-likelihood summed over blocks of rows.

The number of blocks in use is a traced value. One compiled program therefore serves every fold, and
the unused blocks cost no time and cannot change a result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from posterisk.core.records import Floats, Ints
from posterisk.models.bayes.hyperparameters import KNOTS, SHARPNESS
from posterisk.models.design import Design
from posterisk.models.devices import Device
from posterisk.models.softplus import softplus
from posterisk.scoring.graph.encoding import Encoding, Interpolated
from posterisk.scoring.graph.heads import LogisticHead
from posterisk.scoring.graph.layers import GELU_CUBIC

_FEWEST_ROWS, _FEWEST_INPUTS, _FEWEST_CURVES = 2**14, 16, 4
_GELU_SCALE = (2 / np.pi) ** 0.5


@final
@dataclass(frozen=True)
class Features:
    """The encoding, with the means on which the inputs and basis functions are centred."""

    encoding: Encoding
    ranks: Ints  # the positions of the normal scores; each is followed by its z-score
    input_centres: Floats
    step_centres: Floats  # (curve, step)
    arms: Ints  # the positions of a randomised treatment's inputs


def steps_of(ranks: Floats) -> Floats:
    """The tanh basis functions of normal scores, on a new last axis."""
    return np.tanh(SHARPNESS * (ranks[..., None] - KNOTS))


def gate_of(sums: Any) -> Any:
    """GELU is its argument times this. In JAX or in NumPy."""
    xp = sums.__array_namespace__()
    return (1 + xp.tanh(_GELU_SCALE * sums * (1 + GELU_CUBIC * sums**2))) / 2


def centred(encoding: Encoding, inputs: Floats, share: Floats, arms: Ints) -> Features:
    """Centre on the mean of rows that count by `share`, which sums to one."""
    ranks = encoding.inputs_of(Interpolated)
    steps = [share @ steps_of(inputs[:, position]) for position in ranks]
    step_centres = np.reshape(steps, (len(ranks), len(KNOTS)))
    return Features(encoding, ranks, share @ inputs, step_centres, arms)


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
    modifiers: Array | None = None  # (arm, input), in a trial


class Basis(NamedTuple):
    """What turns centred normal scores into centred steps. Each is shaped (curve, step, 1)."""

    knots: Array
    heights: Array  # zero for padding
    centres: Array

    @classmethod
    def of(cls, features: Features, curves: int) -> "Basis":
        knots = KNOTS - features.input_centres[features.ranks, None]
        parts = np.stack([knots, np.ones_like(knots), features.step_centres], dtype=np.float32)
        return cls(*np.pad(parts, ((0, 0), (0, curves - len(knots)), (0, 0)))[..., None])

    def steps(self, ranks: Array) -> Array:
        """From (curve, row) to (curve x step, row)."""
        steps = self.heights * jnp.tanh(SHARPNESS * (ranks[:, None] - self.knots)) - self.centres
        return steps.reshape(-1, ranks.shape[1])


class RowBlocks(NamedTuple):
    inputs: Array  # (block, input, row)
    ranks: Array  # (block, curve, row): the normal scores among the inputs
    # (block, curve x step, row). They are most of the data, so a GPU computes them as it goes.
    steps: Array | Basis
    offset: Array  # (block, row)
    outcome: Array  # (block, row)
    weight: Array  # (block, row); zero for padding
    blocks: Array  # how many are in use
    arms: Array | None  # in a trial, the treatment's inputs


def padded(size: int, least: int, parts: int = 2) -> int:
    """Round up, so that similar cohorts share a compiled program. A doubling has `parts` sizes.

    >>> [padded(size, 16) for size in (1, 17, 25, 33, 64, 65)]
    [16, 24, 32, 48, 64, 96]
    >>> [padded(size, 16, parts=4) for size in (1, 17, 25, 33, 64, 65)]
    [16, 20, 28, 40, 64, 80]
    """
    while 2 * least < size:
        least *= 2
    step = least // parts
    return max(least, -(-size // step) * step)


def rows_of(
    design: Design, offset: Floats, features: Features, capacity: int, device: Device
) -> RowBlocks:
    """The rows as padded blocks, with room for `capacity` rows."""
    (count, width), size = design.inputs.shape, device.block
    used = -(-count // size)
    held = -(-padded(max(count, capacity), _FEWEST_ROWS) // size)
    curves = padded(len(features.ranks), _FEWEST_CURVES)
    inputs = np.zeros((held, padded(width, _FEWEST_INPUTS, parts=4), size), np.float32)
    ranks = np.zeros((held, curves, size), np.float32)
    for block in range(used):
        part = design.inputs[block * size : (block + 1) * size]
        inputs[block, :width, : len(part)] = (part - features.input_centres).T
        ranks[block, : len(features.ranks)] = inputs[block, features.ranks]
    steps = Basis.of(features, curves) if device.gpu else _steps(design, features, ranks.shape)
    columns = np.zeros((3, held * size), np.float32)
    columns[:, :count] = offset, design.outcome, design.weight
    arms = features.arms.astype(np.int32) if len(features.arms) else None
    arrays: Any = (inputs, ranks, steps, *columns.reshape(3, held, size), np.int32(used), arms)
    # A GPU's rows wait in main memory for their turn.
    return RowBlocks(*(arrays if device.gpu else jax.device_put(arrays, device.in_jax)))


def _steps(design: Design, features: Features, shape: tuple[int, ...]) -> NDArray[np.float32]:
    blocks, curves, size = shape
    steps = np.zeros((blocks, curves * len(KNOTS), size), np.float32)
    for block, start in enumerate(range(0, len(design.inputs), size)):
        basis = (
            steps_of(design.inputs[start : start + size, features.ranks]) - features.step_centres
        )
        steps[block, : features.step_centres.size, : len(basis)] = basis.reshape(len(basis), -1).T
    return steps


def _forward(weights: Weights, rows: RowBlocks, block: Array) -> tuple[Array, tuple[Any, ...]]:
    inputs, ranks = rows.inputs[block], rows.ranks[block]
    steps = rows.steps.steps(ranks) if isinstance(rows.steps, Basis) else rows.steps[block]
    cuts = jnp.tanh(weights.cut_slope[..., None] * ranks + weights.cut_bias[..., None])
    sums = weights.hidden @ inputs + weights.hidden_bias[:, None]
    gates = gate_of(sums)
    units = sums * gates
    output = (
        rows.offset[block]
        + weights.intercept
        + weights.linear @ inputs
        + weights.smooth.ravel() @ steps
        + weights.cut_height.ravel() @ cuts.reshape(-1, inputs.shape[-1])
        + weights.output @ units
    )
    arms = None
    if weights.modifiers is not None:
        arms = inputs[rows.arms]
        output += sum(arms * (weights.modifiers @ inputs))
    return output, (weights, inputs, ranks, steps, cuts, sums, gates, units, arms)


def _backward(kept: tuple[Any, ...], cotangent: Array) -> tuple[Weights, None, None]:
    """The gradient, written out so that sums over rows are matrix products, which are fastest."""
    weights, inputs, ranks, steps, cuts, sums, gates, units, arms = kept
    cut_slopes = 1 - cuts**2
    gate_slopes = 2 * _GELU_SCALE * gates * (1 - gates) * (1 + 3 * GELU_CUBIC * sums**2)
    unit_cotangent = (gates + sums * gate_slopes) * cotangent
    gradient = Weights(
        intercept=cotangent.sum(),
        linear=inputs @ cotangent,
        smooth=(steps @ cotangent).reshape(weights.smooth.shape),
        cut_slope=weights.cut_height * ((cut_slopes * ranks) @ cotangent),
        cut_bias=weights.cut_height * (cut_slopes @ cotangent),
        cut_height=cuts @ cotangent,
        hidden=weights.output[:, None] * (unit_cotangent @ inputs.T),
        hidden_bias=weights.output * (unit_cotangent @ jnp.ones_like(cotangent)),
        output=units @ cotangent,
        modifiers=None if arms is None else (arms * cotangent) @ inputs.T,
    )
    return gradient, None, None


@jax.custom_vjp
def output_of(weights: Weights, rows: RowBlocks, block: Array) -> Array:
    """The network's output for one block of rows, with their offsets."""
    return _forward(weights, rows, block)[0]


output_of.defvjp(_forward, _backward)


def log_likelihood(weights: Weights, rows: RowBlocks) -> Array:
    """Of a yes-or-no outcome."""

    def of_block(weights: Weights, block: Array) -> Array:
        log_odds = output_of(weights, rows, block)
        return rows.weight[block] @ -LogisticHead.loss(log_odds, rows.outcome[block], softplus)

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
