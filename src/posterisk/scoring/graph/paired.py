"""A model's blocks, for values that differ between draws.

Up to its first affine layer a block treats each input by itself, so that layer's sums are a total
of one term for each predictor. The known predictors' terms are worked out once, and only the others
for each draw's own values. Arrays are shaped (row, unit, draw) here, so that NumPy's inner loops
run along the draws.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.evaluator import fuse
from posterisk.scoring.graph.heads import Head
from posterisk.scoring.graph.layers import IN_PLACE, Affine, Block, Elementwise, Layer
from posterisk.scoring.graph.threads import slices

_TILE_CELLS = 100_000
_ALL = slice(None)
_IDENTITY = Affine(np.ones((1, 1, 1)), np.zeros((1, 1)))


def _draws_last(layer: Layer) -> tuple[Floats, ...]:
    parameters = () if isinstance(layer, Elementwise) else (layer.weight, layer.bias)
    return tuple(np.ascontiguousarray(np.moveaxis(each, 0, -1), np.float64) for each in parameters)


def _weighted(x: Floats, weight: Floats) -> Floats:
    """By a weight shaped (unit in, unit out, draw)."""
    if x.shape[2] == 1:
        flat = x[:, :, 0] @ weight.reshape(len(weight), np.prod(weight.shape[1:]))
        return flat.reshape(len(x), *weight.shape[1:])
    return np.asarray(np.einsum("rid,iud->rud", x, weight))


@final
class _SplitBlock:
    """A block as the layers before its first affine one, that one, and the rest."""

    def __init__(self, block: Block, sources: Ints) -> None:
        layers = fuse(block.layers, np.float64)
        if not any(isinstance(layer, Affine) for layer in layers):
            layers.append(_IDENTITY)
        first = [isinstance(layer, Affine) for layer in layers].index(True)
        self.before = [(layer, _draws_last(layer)) for layer in layers[:first]]
        self.weight, self.bias = _draws_last(layers[first])
        self.after, self.output = layers[first + 1 :], block.output
        self.inputs = np.array(block.inputs, dtype=np.int64)
        self.sources = sources[self.inputs]

    def features(self, x: Floats, units: Ints | slice) -> Floats:
        """What the first affine layer is given by these units. It overwrites `x`."""
        for layer, parameters in self.before:
            if isinstance(layer, Elementwise):
                x = IN_PLACE[layer.function](x)
                continue
            weight, bias = (each[units] for each in parameters)
            x = np.multiply(x, weight, out=x if x.shape[2] >= weight.shape[1] else None)
            x = np.add(x, bias, out=x if x.shape[2] >= bias.shape[1] else None)
        return x

    def finish(self, sums: Floats) -> Floats:
        """From the first affine layer's sums to the block's value, shaped (draw, row)."""
        x = sums.transpose(2, 0, 1)
        for layer in self.after:
            x = layer(x)
        return x[:, :, 0]


@final
class PairedEvaluator:
    """Its `sums` hold a unit for each output, then the first sums of each block that goes on."""

    def __init__(
        self, blocks: Sequence[Block], sources: Sequence[int], outputs: int, draws: int
    ) -> None:
        self._sources, self._outputs, self._draws = np.array(sources, np.int64), outputs, draws
        self._blocks: list[tuple[_SplitBlock, slice]] = []
        self.units = outputs
        for block in (_SplitBlock(each, self._sources) for each in blocks):
            start = self.units if block.after else block.output
            self._blocks.append((block, slice(start, start + len(block.bias))))
            self.units += len(block.bias) if block.after else 0

    def known_sums(self, encoded: Floats, known: Bools) -> Floats:
        """The biases and the known predictors' terms, from inputs shaped (row, input)."""
        sums = np.zeros((len(encoded), self.units, self._draws))
        for block, place in self._blocks:
            varies = any(each.shape[-1] > 1 for _, own in block.before for each in own)
            width = max(len(block.inputs), 1) * (self._draws if varies else 1)
            for rows in slices(len(encoded), _TILE_CELLS // width):
                x = block.features(encoded[rows].take(block.inputs, axis=1)[:, :, None], _ALL)
                x *= known[rows].take(block.sources, axis=1)[:, :, None]
                sums[rows, place] += _weighted(x, block.weight)
            sums[:, place] += block.bias
        return sums

    def add_term(self, sums: Floats, rows: Ints | None, predictor: int, encoded: Floats) -> None:
        """To these rows or to all, from the predictor's own inputs, shaped (row, input, draw)."""
        own = np.flatnonzero(self._sources == predictor)
        for block, place in self._blocks:
            if not (units := np.flatnonzero(block.sources == predictor)).size:
                continue
            inputs, weight = np.searchsorted(own, block.inputs[units]), block.weight[units]
            width = max(weight.shape[:2]) * self._draws
            for tile in slices(len(encoded), _TILE_CELLS // width):
                x = block.features(encoded[tile].take(inputs, axis=1), units)
                sums[tile if rows is None else rows[tile], place] += _weighted(x, weight)

    def outputs(self, sums: Floats) -> Floats:
        """What the head is given, shaped (output, draw, row)."""
        outputs = np.ascontiguousarray(sums[:, : self._outputs].transpose(1, 2, 0))
        for block, place in self._blocks:
            for rows in slices(len(sums), _TILE_CELLS // sums[0].size) if block.after else ():
                outputs[block.output, :, rows] += block.finish(sums[rows, place])
        return outputs


@final
@dataclass(frozen=True)
class Paired:
    """Some draws of a model, as a function of coded values that may differ between those draws."""

    encoding: Encoding
    evaluator: PairedEvaluator
    head: Head

    def known_sums(self, values: Floats, known: Bools) -> Floats:
        return self.evaluator.known_sums(self.encoding.apply(values), known)

    def add_term(self, sums: Floats, rows: Ints | None, predictor: int, values: Floats) -> None:
        """From the predictor's values in these rows, shaped (row, draw or 1)."""
        self.evaluator.add_term(
            sums, rows, predictor, self.encoding.of_predictor(predictor, values)
        )

    def risks(self, sums: Floats) -> Floats:
        """Shaped (draw, row)."""
        return self.head.risk(self.evaluator.outputs(sums))
