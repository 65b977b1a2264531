"""Join a model and the draws of its correction into one model that can be saved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.regression.spline import spline_blocks
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.heads import HazardHead, LogisticHead
from posterisk.scoring.graph.layers import Block, Diagonal, Elementwise
from posterisk.scoring.graph.posterior import FrozenPosterior


class Correction(NamedTuple):
    """Of one cause's linear predictor."""

    slope: Floats  # (draw,)
    coefficients: Floats  # (draw, term), as `spline_blocks` takes them


def corrected(
    posterior: FrozenPosterior, encoding: Encoding, corrections: Sequence[Correction]
) -> FrozenPosterior:
    """`encoding` gives the corrections' inputs. An additive model stays additive."""
    head, joined = posterior.head, Encoding(steps=(*posterior.encoding.steps, *encoding.steps))

    def blocks_of(coefficients: Floats, output: int) -> Iterator[Block]:
        for block in spline_blocks(encoding, coefficients):
            inputs = tuple(len(posterior.encoding.sources) + at for at in block.inputs)
            yield replace(block, inputs=inputs, output=output)

    if isinstance(head, LogisticHead):
        ((slope, coefficients),) = corrections
        coefficients[:, 0] += slope * head.intercept
        old = (_times(block, slope * head.slope) for block in posterior.blocks)
        return FrozenPosterior(joined, (*old, *blocks_of(coefficients, 0)))

    # Two causes may share an output and get different slopes, so each takes its own copy.
    blocks: list[Block] = []
    loadings: list[Floats] = []
    for cause, (slope, coefficients) in enumerate(corrections):
        is_own = (np.arange(head.causes) == cause)[:, None]
        plain = None
        for output in np.flatnonzero(head.loadings[:, cause].any(axis=(0, 1))):
            own = (block for block in posterior.blocks if block.output == output)
            blocks += [replace(_times(block, slope), output=len(loadings)) for block in own]
            if np.all(head.loadings[:, cause, :, output] == 1):
                plain = len(loadings)
            loadings.append(head.loadings[..., output] * is_own)
        if plain is None:
            plain = len(loadings)
            loadings.append(np.ones_like(head.loadings[..., 0]) * is_own)
        blocks += blocks_of(coefficients, plain)
    new = HazardHead(
        head.ends, head.baseline, np.stack(loadings, -1), head.saturation, head.horizon
    )
    return FrozenPosterior(joined, tuple(blocks), new)


def _times(block: Block, factor: Floats) -> Block:
    """With each draw's output multiplied by its factor."""
    *layers, last = block.layers
    if isinstance(last, Elementwise):
        return replace(block, layers=(*block.layers, Diagonal(factor[:, None], np.zeros((1, 1)))))
    weight = last.weight * factor.reshape(-1, *[1] * (last.weight.ndim - 1))
    return replace(block, layers=(*layers, type(last)(weight, last.bias * factor[:, None])))
