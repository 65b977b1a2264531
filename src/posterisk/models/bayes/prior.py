"""The hierarchical shrinkage prior, non-centred: standard normal parameters map to weights.

Each weight is a normal variable times a scale. The scale's logarithm sums terms for the part of the
network, the predictor and the weight itself, as in a global-local prior. So most weights stay near
zero and a few can be large. The linear weights also have a dense part, and correlated predictors
share them.
"""

from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from posterisk.core.records import Bools
from posterisk.models.bayes.directed import Directed
from posterisk.models.bayes.hyperparameters import (
    CURVE_RELEVANCE_SD,
    CUT_HEIGHT,
    CUT_OFFS,
    CUT_PLACE_SD,
    CUT_SHARPNESS,
    HIDDEN_NORM,
    INDICATOR_FACTOR,
    INTERCEPT_SD,
    KNOTS,
    LINEAR,
    NETWORK_ATTENTION_SD,
    NETWORK_GAIN_SD,
    OUTPUT,
    ROUGHNESS_SD,
    SHARED,
    SHARED_ATTENTION_SD,
    SMOOTH,
    SPARSITY,
    UNIT_ATTENTION_SD,
    UNIT_GAIN_SD,
    UNIT_SIZES,
    UNITS,
    USUAL_WIDTH,
    WEAK,
    Z_SCORE_FACTORS,
)
from posterisk.models.bayes.likelihood import Features, RowBlocks, Weights, gate_of, log_likelihood
from posterisk.models.bayes.sharing import sharing_of
from posterisk.models.bayes.treatment import Treated
from posterisk.models.design import Design
from posterisk.models.directions import MonotonicConstraints
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding, MissingFlag, step_width

_MEAN_STEP_SLOPE = 0.85  # a sharp step at x averages -tanh(0.85 x) over normal scores


class Layout(NamedTuple):
    """What each input is. Padding has a factor of zero."""

    owner: Array  # (input,): the input whose relevance it uses; a z-score shares its normal score's
    linear_factor: Array  # (input,)
    network_factor: Array  # (input,)
    ranks: Array  # (curve,): the input under each curve
    curve_factor: Array  # (curve,)
    base: Array  # at the centre of the inputs
    weak_factor: Array  # (input,)
    sharing: Array  # (input, input)
    log_width: Array  # how far the inputs' total variance is past the usual
    directed: Directed | None = None
    treated: Treated | None = None


class ModelData(NamedTuple):
    rows: RowBlocks
    layout: Layout


def layout_of(
    design: Design,
    rows: RowBlocks,
    features: Features,
    base: float,
    monotonic: MonotonicConstraints | None = None,
) -> Layout:
    """`base` is the centre of the intercept's prior."""
    owner, used = np.arange(rows.inputs.shape[1]), design.inputs.shape[1]
    linear, network = np.tile(owner < used, (2, 1)).astype(np.float32)
    linear[:used][_is_indicator(features.encoding)] = INDICATOR_FACTOR
    z_scores = features.ranks + 1
    owner[z_scores], (linear[z_scores], network[z_scores]) = features.ranks, Z_SCORE_FACTORS
    ranks = np.pad(features.ranks, (0, rows.ranks.shape[1] - len(features.ranks)))
    curve = (np.arange(len(ranks)) < len(features.ranks)).astype(np.float32)
    directed = monotonic and Directed.of(monotonic, features.ranks, len(owner), len(ranks))
    if monotonic and directed:
        network[: len(monotonic.constrained)] *= ~monotonic.matrix.any(axis=0)
        curve *= np.asarray(directed.curve_sign) == 0
    network[features.arms] = 0
    # An interaction or a shared effect could reverse a known direction, as the hidden layer could.
    is_owner = owner == np.arange(len(owner))
    free = is_owner & (network > 0)
    treated = Treated.of(features.arms, free) if len(features.arms) else None
    gives = ~np.isin(np.arange(used), features.arms)
    sharing = sharing_of(design, np.array(features.encoding.sources), free[:used], gives)
    width = design.inputs.var(axis=0) @ is_owner[:used] / USUAL_WIDTH
    parts: Any = (owner, linear, network, ranks, curve, np.float32(base), linear * free)
    parts += (np.pad(sharing, (0, len(owner) - used)), np.float32(np.log(max(width, 1))))
    return Layout(*parts)._replace(directed=directed, treated=treated)


def _is_indicator(encoding: Encoding) -> Bools:
    """For each input, whether it marks a missing value or one of three or more levels."""
    marks = [isinstance(step, MissingFlag) or step_width(step) > 1 for step in encoding.steps]
    return np.repeat(marks, [step_width(step) for step in encoding.steps])


def _shapes(layout: Layout) -> dict[str, tuple[int, ...]]:
    inputs, curves = len(layout.owner), len(layout.ranks)
    return {
        "intercept": (),
        "parts": (6,),
        "relevance": (inputs,),
        "linear": (inputs,),
        "weak": (inputs,),
        "roughness": (curves,),
        "step_scale": (curves, len(KNOTS)),
        "smooth": (curves, len(KNOTS)),
        "cut_place": (CUT_OFFS, curves),
        "cut_sharpness": (CUT_OFFS, curves),
        "cut_scale": (CUT_OFFS, curves),
        "cut_height": (CUT_OFFS, curves),
        "network_relevance": (inputs,),
        "hidden_scale": (UNITS, inputs),
        "hidden": (UNITS, inputs),
        "hidden_bias": (UNITS,),
        "output": (UNITS,),
        **(layout.treated.shapes if layout.treated else {}),
    }


def dimension_of(layout: Layout) -> int:
    return sum(prod(shape) for shape in _shapes(layout).values())


def start_of(layout: Layout, training: Training, encoding: Encoding) -> dict[int, float]:
    """Where the chains start, by position, for the parameters that do not start at random.

    A draw from a treatment's wide prior is many standard errors from a large trial's effect. Those
    first gradients would inflate the preconditioner, and the chains would hardly move after it. An
    interaction whose scale is near zero has no gradient, so a chain might never find a real one.
    """
    if (treated := layout.treated) is None:
        return {}
    shapes = _shapes(layout)
    starts: dict[int, float] = {}
    firsts = dict(zip(shapes, accumulate(map(prod, shapes.values()), initial=0), strict=False))
    for name, (places, values) in treated.start(training, encoding).items():
        starts |= dict(zip((firsts[name] + places).tolist(), values.tolist(), strict=True))
    return starts


def _hidden_layer(
    p: dict[str, Array], relevance: Array, of_gain: Array, layout: Layout
) -> tuple[Array, Array]:
    """Its weights and biases."""
    xp: Any = relevance.__array_namespace__()
    shared = SHARED_ATTENTION_SD * relevance
    shared += NETWORK_ATTENTION_SD * p["network_relevance"][..., layout.owner]
    attention = xp.exp(shared[..., None, :] + UNIT_ATTENTION_SD * p["hidden_scale"])
    attention *= layout.network_factor
    # With known directions, it may be that no input is left.
    attention /= xp.sqrt((attention**2).sum(axis=-1, keepdims=True) + 1e-12)
    gain = xp.exp(NETWORK_GAIN_SD * of_gain + UNIT_GAIN_SD * UNIT_SIZES)
    return p["hidden"] * attention * HIDDEN_NORM * gain[..., None], p["hidden_bias"] * gain


def weights_of(position: Array, layout: Layout) -> Weights:
    """In JAX for the sampler, and in NumPy for kept draws, which are a leading axis."""
    xp: Any = position.__array_namespace__()
    shapes = _shapes(layout)
    ends = np.cumsum([prod(shape) for shape in shapes.values()])
    p = {
        name: piece.reshape(*position.shape[:-1], *shapes[name])
        for name, piece in zip(shapes, xp.split(position, ends[:-1], axis=-1), strict=True)
    }
    of_linear, of_smooth, of_cuts, of_gain, of_network, of_shared = xp.split(p["parts"], 6, axis=-1)
    relevance, sparsity = p["relevance"][..., layout.owner], -SPARSITY * layout.log_width
    linear_scale = LINEAR(of_linear, relevance, sparsity) * layout.linear_factor
    if treated := layout.treated:
        linear_scale = xp.where(treated.main_scale > 0, treated.main_scale, linear_scale)

    of_curve = CURVE_RELEVANCE_SD * relevance[..., layout.ranks] + ROUGHNESS_SD * p["roughness"]
    of_curve += sparsity
    smooth_scale = SMOOTH(of_smooth[..., None], p["step_scale"], of_curve[..., None])
    linear, smooth = p["linear"] * linear_scale, p["smooth"] * smooth_scale
    if layout.directed is not None:
        linear, smooth = layout.directed.weights(p, linear_scale, layout.ranks, smooth)
    weak = p["weak"] * WEAK(of_shared, 0.0, -layout.log_width / 2) * layout.weak_factor
    linear += weak + (weak + SHARED(of_shared, 0.0) * linear) @ layout.sharing.T
    place, slope = CUT_PLACE_SD * p["cut_place"], CUT_SHARPNESS(0.0, p["cut_sharpness"])
    height_scale = CUT_HEIGHT(of_cuts[..., None], p["cut_scale"], of_curve[..., None, :])
    height = p["cut_height"] * height_scale * layout.curve_factor

    hidden, hidden_bias = _hidden_layer(p, relevance, of_gain, layout)
    output = p["output"] * OUTPUT(of_network, UNIT_SIZES)
    # Each unit's mean slope over normal inputs is taken out, so a strong linear effect needs no
    # large hidden weights, and the linear weights are nearly uncorrelated with them.
    mean_slope = output * gate_of(hidden_bias / xp.sqrt(1 + (hidden**2).sum(axis=-1)))
    # Likewise for the intercept: roughly what the uncentred terms add on average.
    drift = (output * gate_of(hidden_bias) * hidden_bias).sum(axis=-1)
    drift -= (height * xp.tanh(_MEAN_STEP_SLOPE * place)).sum(axis=(-2, -1))
    return Weights(
        intercept=layout.base + INTERCEPT_SD * p["intercept"] - drift,
        linear=linear - (mean_slope[..., None] * hidden).sum(axis=-2),
        smooth=smooth,
        cut_slope=slope,
        cut_bias=-slope * place,
        cut_height=height,
        hidden=hidden,
        hidden_bias=hidden_bias,
        output=output,
        modifiers=treated.modifiers(p, linear) if treated else None,
    )


def log_posterior(position: Array, data: ModelData) -> Array:
    weights = weights_of(position, data.layout)
    return log_likelihood(weights, data.rows) - position @ position / 2
