"""Sampled weights as the blocks of a saved model."""

import numpy as np

from posterisk.models.bayes.features import KNOTS, SHARPNESS, Features
from posterisk.models.bayes.likelihood import Weights
from posterisk.scoring.layers import Affine, Block, Diagonal, Elementwise
from posterisk.scoring.posterior import FrozenPosterior


def freeze(weights: Weights, features: Features) -> FrozenPosterior:
    """The weights have a leading axis of draws, and lose their padding here."""
    intercept, linear, smooth, hidden, hidden_bias, output = (np.asarray(w) for w in weights)
    width, curves = len(features.encoding.sources), len(features.ranks)
    everything = tuple(range(width))
    network = (
        Affine(hidden[:, :, :width].transpose(0, 2, 1).copy(), hidden_bias),
        Elementwise("gelu"),
        Affine(output[:, :, None], np.zeros((1, 1), np.float32)),
    )
    blocks = [
        Block("linear", everything, (Affine(linear[:, :width, None].copy(), intercept[:, None]),)),
        Block("network", everything, network),
    ]
    if curves:
        heights = smooth[:, :curves].reshape(len(smooth), -1, 1)
        slopes, offsets = np.tile([SHARPNESS, -SHARPNESS * KNOTS], curves).astype(np.float32)
        layers = (
            Diagonal(slopes[None], offsets[None]),
            Elementwise("tanh"),
            Affine(heights, -features.centres.ravel().astype(np.float32) @ heights),
        )
        blocks.append(Block("smooth", tuple(features.ranks.repeat(len(KNOTS)).tolist()), layers))
    return FrozenPosterior(features.encoding, tuple(blocks))
