"""Sampled weights as the blocks of a saved model."""

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.bayes.hyperparameters import KNOTS, SHARPNESS
from posterisk.models.bayes.likelihood import Features, Weights
from posterisk.scoring.graph.layers import Affine, Block, Diagonal, Elementwise, Parameter

# The product s x t is a sum of the four cubes (s ± t ± 1)³, each with the product of its signs.
_OF_ARM, _OF_ONE = np.array([[1, 1, -1, -1], [1, -1, 1, -1]], np.float32)


def uncentred(weight: Parameter, bias: Parameter | float, centres: Floats) -> Affine:
    """The layer (x - centres) @ weight + bias."""
    return Affine(np.ascontiguousarray(weight), (bias - centres @ weight).astype(np.float32))


def _summed(heights: Parameter) -> Affine:
    return Affine(heights.reshape(len(heights), -1, 1).copy(), np.zeros((1, 1), np.float32))


def _smooth(weights: Weights, features: Features) -> Block:
    knots = np.tile(KNOTS, (1, len(features.ranks))).astype(np.float32)
    heights = np.asarray(weights.smooth)[:, : len(features.ranks)]
    layers = (
        Diagonal(np.full_like(knots, SHARPNESS), -SHARPNESS * knots),
        Elementwise("tanh"),
        uncentred(heights.reshape(len(heights), -1, 1), 0.0, features.step_centres.ravel()),
    )
    return Block("smooth", tuple(features.ranks.repeat(len(KNOTS)).tolist()), layers)


def _cut_offs(weights: Weights, features: Features) -> Block:
    slope, bias, height = (
        np.asarray(each)[:, :, : len(features.ranks)].reshape(len(each), -1)
        for each in (weights.cut_slope, weights.cut_bias, weights.cut_height)
    )
    inputs = np.tile(features.ranks, weights.cut_slope.shape[1])
    bias = (bias - slope * features.input_centres[inputs]).astype(np.float32)
    layers = (Diagonal(slope, bias), Elementwise("tanh"), _summed(height))
    return Block("cut-offs", tuple(inputs.tolist()), layers)


def _modifiers(weights: Weights, features: Features) -> Block:
    """Each arm's input times its weighted sum of the others, since no layer multiplies."""
    centres, arms = features.input_centres, features.arms
    sums = np.asarray(weights.modifiers)[:, :, : len(centres)].transpose(0, 2, 1)
    weight = sums.repeat(len(_OF_ARM), axis=2)
    weight[:, arms] += np.kron(np.eye(len(arms), dtype=np.float32), _OF_ARM)
    layers = (
        uncentred(weight, np.tile(_OF_ONE, len(arms)), centres),
        Elementwise("cube"),
        _summed(np.tile(_OF_ARM * _OF_ONE / 24, (1, len(arms)))),
    )
    return Block("modifiers", tuple(range(len(centres))), layers)


def freeze(weights: Weights, features: Features) -> tuple[Block, ...]:
    """The weights have a leading axis of draws, and lose their padding here."""
    centres = features.input_centres
    every = tuple(range(len(centres)))
    linear = np.asarray(weights.linear)[:, : len(every), None]
    hidden = np.asarray(weights.hidden)[:, :, : len(every)].transpose(0, 2, 1)
    line = uncentred(linear, np.asarray(weights.intercept)[:, None], centres)
    network = (
        uncentred(hidden, np.asarray(weights.hidden_bias), centres),
        Elementwise("gelu"),
        _summed(np.asarray(weights.output)),
    )
    blocks = [Block("linear", every, (line,)), Block("network", every, network)]
    if len(features.ranks):
        blocks += [_smooth(weights, features), _cut_offs(weights, features)]
    if len(features.arms):
        blocks.append(_modifiers(weights, features))
    return tuple(blocks)
