"""The sum of a model's blocks, rearranged for speed.

Work that all draws share is done once, the first layer that differs between draws is one matrix
product, and the rest runs in tiles that stay in the processor's cache. Patients are the last axis
here, so that NumPy's inner loops are long.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.scoring.graph.layers import (
    IN_PLACE,
    Affine,
    Block,
    Diagonal,
    Elementwise,
    Layer,
    Parameter,
    Precision,
)
from posterisk.scoring.graph.layers import count_draws as _draws
from posterisk.scoring.graph.threads import each, slices

_TILE_PATIENTS = 256
_TILE_CELLS = 40_000
# Among fewer patients, looking for repeated values takes longer than it saves.
_FEWEST_FOR_REPEATS = 256

# From activations (draw, unit, patient) and the draws that they belong to, to the next ones.
_Step = Callable[[Floats, slice], Floats]
_ALL = slice(None)


def _part(parameter: Parameter, draws: slice) -> Parameter:
    return parameter if len(parameter) == 1 else parameter[draws]


def fuse(layers: Sequence[Layer], precision: Precision) -> list[Layer]:
    """Fold each diagonal layer into a neighbouring affine one, where that saves work."""
    fused: list[Layer] = []
    for layer in layers:
        if not isinstance(layer, Elementwise):
            layer = type(layer)(layer.weight.astype(precision), layer.bias.astype(precision))
        match fused[-1:], layer:
            case [Diagonal(scale, shift)], Affine(weight, bias):
                bias = bias + (shift[:, None, :] @ weight)[:, 0]
                fused[-1] = Affine(scale[:, :, None] * weight, bias)
            case [Affine(weight, bias)], Diagonal(scale, shift) if len(weight) >= _draws(layer):
                fused[-1] = Affine(weight * scale[:, None, :], bias * scale + shift)
            case _:
                fused.append(layer)
    return fused


def _step(layer: Layer) -> _Step:
    if isinstance(layer, Elementwise):
        function = IN_PLACE[layer.function]
        return lambda x, draws: function(x)
    bias = layer.bias[:, :, None]
    weight = np.broadcast_to(layer.weight, (_draws(layer), *layer.weight.shape[1:]))
    diagonal = isinstance(layer, Diagonal)
    weight = np.ascontiguousarray(weight[:, :, None] if diagonal else weight.swapaxes(1, 2))

    def step(x: Floats, draws: slice) -> Floats:
        product: Floats = _part(weight, draws) * x if diagonal else _part(weight, draws) @ x
        product += _part(bias, draws)
        return product

    return step


def _fan_out(layer: Affine) -> _Step:
    """All draws of a layer as one product, on a shared input whose last unit is a constant one."""
    _, units_in, units_out = layer.weight.shape
    stacked = np.empty((_draws(layer), units_out, units_in + 1), layer.weight.dtype)
    stacked[:, :, :-1] = layer.weight.swapaxes(1, 2)
    stacked[:, :, -1] = layer.bias

    def step(x: Floats, draws: slice) -> Floats:
        product: Floats = stacked[draws].reshape(-1, units_in + 1) @ x[0]
        return product.reshape(-1, units_out, x.shape[2])

    return step


def _run(steps: Sequence[_Step], x: Floats, draws: slice = _ALL) -> Floats:
    for step in steps:
        x = step(x, draws)
    return x


@final
class _StagedBlock:
    """A block in two stages: the layers that all draws share, and those that vary by draw."""

    def __init__(self, block: Block, precision: Precision = np.float64) -> None:
        layers = fuse(block.layers, precision)
        shared = list(takewhile(lambda layer: _draws(layer) == 1, layers))
        varying = layers[len(shared) :]
        self.block, self.precision = block, precision
        self.inputs = np.array(block.inputs, dtype=np.int64)
        self.output = block.output
        self.shared = [_step(layer) for layer in shared]
        self.fans_out = bool(varying) and isinstance(varying[0], Affine)
        self.varying = [
            _fan_out(layer) if place == 0 and isinstance(layer, Affine) else _step(layer)
            for place, layer in enumerate(varying)
        ]
        self.width = max(
            (x.bias.shape[1] for x in varying if not isinstance(x, Elementwise)), default=1
        )
        self.has_curves = block.is_additive and any(isinstance(x, Elementwise) for x in varying)

    @cached_property
    def curves(self) -> list["_StagedBlock"]:
        """A block of one input for each of its inputs."""
        return [_StagedBlock(term) for _, term in self.block.terms(range(self.inputs.max() + 1))]

    def start(self, inputs: Floats) -> Floats:
        """From (unit, patient) to what the varying layers are given."""
        x = _run(self.shared, inputs[None].astype(self.precision, copy=False))
        return (
            np.concatenate([x, np.ones((1, 1, x.shape[2]), x.dtype)], axis=1)
            if self.fans_out
            else x
        )

    def finish(self, x: Floats, draws: slice) -> Floats:
        return _run(self.varying, x, draws)[:, 0]


@final
class Evaluator:
    def __init__(
        self, blocks: Sequence[Block], outputs: int, precision: Precision = np.float64
    ) -> None:
        self._outputs = outputs
        self._blocks = [_StagedBlock(block, precision) for block in blocks]
        self.draws = _draws(*(layer for block in blocks for layer in block.layers))

    def total(self, encoded: Floats) -> Floats:
        """From (patient, input) to the sum of each output's blocks, as (output, draw, patient)."""
        total, blocks = np.zeros((self._outputs, self.draws, len(encoded))), self._blocks
        if len(encoded) >= _FEWEST_FOR_REPEATS and any(block.has_curves for block in blocks):
            curves = [curve for block in blocks if block.has_curves for curve in block.curves]
            blocks = [block for block in blocks if not block.has_curves]
            _add_curves(total, curves, encoded)
        each(
            lambda patients: _add_blocks(total[:, :, patients], blocks, encoded[patients]),
            slices(len(encoded), _TILE_PATIENTS),
        )
        return total


def _add_blocks(total: Floats, blocks: Sequence[_StagedBlock], encoded: Floats) -> None:
    inputs = np.ascontiguousarray(encoded.T)
    for block in blocks:
        x = block.start(inputs[block.inputs])
        for draws in slices(total.shape[1], _TILE_CELLS // (max(block.width, 1) * len(encoded))):
            total[block.output, draws] += block.finish(x, draws)


def _add_curves(total: Floats, curves: Sequence[_StagedBlock], encoded: Floats) -> None:
    """Measurements are rounded, so they repeat. A curve is worked out once for each value."""
    started = []
    for curve in curves:
        values, place = np.unique(encoded[:, curve.inputs[0]], return_inverse=True)
        started.append((curve, curve.start(np.tile(values, (len(curve.inputs), 1))), place))

    def add(draws: slice) -> None:
        for curve, x, place in started:
            total[curve.output, draws] += curve.finish(x, draws).take(place, axis=1)

    each(add, slices(total.shape[1], _TILE_CELLS // len(encoded)))
