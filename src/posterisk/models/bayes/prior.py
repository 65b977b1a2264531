"""The prior: a map from independent standard normal parameters to the network's weights.

Each weight is a normal variable times a scale, and the scale's logarithm sums terms for the whole
part, the predictor and the weight itself. So most weights stay near zero and a few can be large.
"""

from math import log, pi, prod, sqrt
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jax import Array

from posterisk.models.bayes.features import KNOTS, Features
from posterisk.models.bayes.likelihood import Rows, Weights, log_likelihood, rows_of
from posterisk.models.bayes.pilot import Piloted

UNITS = 16
CUT_OFFS = 2  # for each curve


class Layout(NamedTuple):
    """What each input is. Padding has a factor of zero."""

    owner: Array  # (input,): whose relevance it takes; a z-score shares its normal score's
    linear_factor: Array  # (input,)
    network_factor: Array  # (input,)
    ranks: Array  # (curve,): the input under each curve
    curve_factor: Array  # (curve,)
    base_log_odds: Array  # at the centre of the inputs


class Problem(NamedTuple):
    rows: Rows
    layout: Layout


def problem_of(pilot: Piloted, features: Features, capacity: int) -> Problem:
    rows = rows_of(pilot, features, capacity)
    owner = np.arange(rows.inputs.shape[1])
    linear, network = np.tile(owner < len(features.input_centres), (2, 1)).astype(np.float32)
    z_scores = features.ranks + 1
    owner[z_scores], linear[z_scores], network[z_scores] = features.ranks, 0.5, 0.8
    ranks = np.pad(features.ranks, (0, rows.steps.shape[1] // len(KNOTS) - len(features.ranks)))
    curve = (np.arange(len(ranks)) < len(features.ranks)).astype(np.float32)
    base = np.float32(pilot.influence @ pilot.log_odds)
    return Problem(rows, Layout(*jax.device_put((owner, linear, network, ranks, curve, base))))


def _shapes(layout: Layout) -> dict[str, tuple[int, ...]]:
    inputs, curves = len(layout.owner), len(layout.ranks)
    return {
        "intercept": (),
        "parts": (5,),
        "relevance": (inputs,),
        "linear": (inputs,),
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
        "gain": (UNITS,),
        "hidden_bias": (UNITS,),
        "output_scale": (UNITS,),
        "output": (UNITS,),
    }


def dimension_of(layout: Layout) -> int:
    return sum(prod(shape) for shape in _shapes(layout).values())


def _tempered(log_scale: Array, bend: float) -> Array:
    """Exponential below `bend` and linear above, which keeps the posterior's curvature bounded."""
    xp: Any = log_scale.__array_namespace__()
    return cast(Array, bend * xp.logaddexp(log_scale - log(bend), 0))


def weights_of(position: Array, layout: Layout) -> Weights:
    """In JAX for the sampler, and in NumPy for kept draws, which saves a second compilation."""
    xp: Any = position.__array_namespace__()
    shapes = _shapes(layout)
    pieces = xp.split(position, np.cumsum([prod(shape) for shape in shapes.values()])[:-1])
    p = {name: piece.reshape(shapes[name]) for name, piece in zip(shapes, pieces, strict=True)}
    of_linear, of_smooth, of_cuts, of_gain, of_network = p["parts"]
    relevance = p["relevance"][layout.owner]

    linear_scale = _tempered(-1.7 + of_linear + 0.7 * relevance, 2.0) * layout.linear_factor

    of_curve = 0.9 * relevance[layout.ranks] + 0.8 * p["roughness"]
    smooth_scale = _tempered(-3 + 0.6 * of_smooth + of_curve[:, None] + 0.8 * p["step_scale"], 0.5)

    place = 1.2 * p["cut_place"]
    slope = _tempered(2.5 + 0.8 * p["cut_sharpness"], 20.0)
    cut_scale = _tempered(-2.4 + 0.5 * of_cuts + of_curve + p["cut_scale"], 0.5)
    height = p["cut_height"] * cut_scale * layout.curve_factor

    attention = 0.6 * relevance + 0.5 * p["network_relevance"][layout.owner]
    attention = xp.exp(attention + 0.6 * p["hidden_scale"]) * layout.network_factor
    attention /= xp.linalg.norm(attention, axis=1, keepdims=True)
    gain = xp.exp(0.5 * of_gain + 0.5 * p["gain"])
    hidden_bias = p["hidden_bias"] * gain
    # The part's scale varies little, so a small cohort cannot rule out interactions.
    output = p["output"] * _tempered(-1.25 + 0.5 * of_network + 0.7 * p["output_scale"], 0.5)

    # Roughly what the uncentred terms add on average, which the intercept need not chase.
    gate = (1 + xp.tanh(sqrt(2 / pi) * (hidden_bias + 0.044715 * hidden_bias**3))) / 2  # of GELU
    drift = output @ (gate * hidden_bias) - xp.vdot(height, xp.tanh(0.85 * place))
    return Weights(
        intercept=layout.base_log_odds + 2 * p["intercept"] - drift,
        linear=p["linear"] * linear_scale,
        smooth=p["smooth"] * smooth_scale,
        cut_slope=slope,
        cut_bias=-slope * place,
        cut_height=height,
        hidden=p["hidden"] * attention * 1.5 * gain[:, None],
        hidden_bias=hidden_bias,
        output=output,
    )


def log_posterior(position: Array, problem: Problem) -> Array:
    weights = weights_of(position, problem.layout)
    return log_likelihood(weights, problem.rows) - position @ position / 2
