"""The sum of a model's blocks, rearranged for speed.

Work that all draws share is done once, the first layer that differs between draws is one matrix
product, and the rest runs in tiles that stay in the processor's cache. Patients are the last axis
here, so that NumPy's inner loops are long.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.layers import IN_PLACE, Affine, Block, Diagonal, Elementwise, Layer
from posterisk.scoring.layers import count_draws as _draws

_TILE_PATIENTS = 256
_TILE_CELLS = 40_000

# From activations (draw, unit, patient) and the draws that they belong to, to the next ones.
_Step = Callable[[Floats, slice], Floats]
_ALL = slice(None)


def _part(parameter: Floats, draws: slice) -> Floats:
    return parameter if len(parameter) == 1 else parameter[draws]


def _fuse(layers: Sequence[Layer]) -> list[Layer]:
    """Fold each diagonal layer into a neighbouring affine one, where that saves work."""
    fused: list[Layer] = []
    for layer in layers:
        if not isinstance(layer, Elementwise):
            layer = type(layer)(layer.weight.astype(np.float64), layer.bias.astype(np.float64))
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
    bias = layer.bias.astype(np.float64)[:, :, None]
    if isinstance(layer, Diagonal):
        scale = layer.weight.astype(np.float64)[:, :, None]
        return lambda x, draws: x * _part(scale, draws) + _part(bias, draws)
    weight = np.ascontiguousarray(layer.weight.swapaxes(1, 2), dtype=np.float64)
    return lambda x, draws: _part(weight, draws) @ x + _part(bias, draws)


def _fan_out(layer: Affine) -> _Step:
    """All draws of a layer as one product, on a shared input whose last unit is a constant one."""
    _, units_in, units_out = layer.weight.shape
    stacked = np.empty((_draws(layer), units_out, units_in + 1))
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
    """A block in three stages: its basis, further shared layers, and layers that vary by draw."""

    def __init__(self, block: Block) -> None:
        basis = list(
            takewhile(lambda x: not isinstance(x, Affine) and _draws(x) == 1, block.layers)
        )
        rest = _fuse(block.layers[len(basis) :])
        shared = list(takewhile(lambda layer: _draws(layer) == 1, rest))
        varying = rest[len(shared) :]
        self.inputs = np.array(block.inputs, dtype=np.int64)
        self.output = block.output
        self.basis = [_step(layer) for layer in basis]
        self.shared = [_step(layer) for layer in shared]
        self.fans_out = bool(varying) and isinstance(varying[0], Affine)
        self.varying = [
            _fan_out(layer) if place == 0 and isinstance(layer, Affine) else _step(layer)
            for place, layer in enumerate(varying)
        ]
        self.width = max(
            (x.bias.shape[1] for x in varying if not isinstance(x, Elementwise)), default=1
        )

    def add_to(self, total: Floats, features: Floats) -> None:
        x = _run(self.shared, features[None])
        if self.fans_out:
            x = np.concatenate([x, np.ones((1, 1, x.shape[2]))], axis=1)
        at_once = max(1, _TILE_CELLS // (max(self.width, 1) * x.shape[2]))
        for start in range(0, len(total), at_once):
            draws = slice(start, start + at_once)
            total[draws] += _run(self.varying, x, draws)[:, 0]


@final
class Evaluator:
    """`total(features(encoded))` is the sum of each output's blocks.

    Each feature depends on one input alone, so explanations can mix two patients' features
    without computing them again.
    """

    def __init__(self, blocks: Sequence[Block], outputs: int) -> None:
        self._outputs = outputs
        self._terms = [_StagedBlock(block) for block in blocks]
        self.draws = _draws(*(layer for block in blocks for layer in block.layers))
        self.inputs: Ints = np.concatenate([term.inputs for term in self._terms])  # of each feature

    def features(self, encoded: Floats) -> Floats:
        """From (patient, input) to (feature, patient)."""
        return np.vstack([_run(t.basis, encoded.T[None, t.inputs])[0] for t in self._terms])

    def total(self, features: Floats) -> Floats:
        """From (feature, patient) to (output, draw, patient)."""
        total = np.zeros((self._outputs, self.draws, features.shape[1]))
        for start in range(0, features.shape[1], _TILE_PATIENTS):
            patients, first = slice(start, start + _TILE_PATIENTS), 0
            for term in self._terms:
                last = first + len(term.inputs)
                term.add_to(total[term.output, :, patients], features[first:last, patients])
                first = last
        return total
