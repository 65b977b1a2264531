"""The prior: a map from independent standard normal parameters to the network's weights."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from posterisk.models.bayes.features import KNOTS, Features
from posterisk.models.bayes.likelihood import Rows, Weights, log_likelihood, rows_of
from posterisk.models.design import Design

UNITS = 16


class Problem(NamedTuple):
    rows: Rows
    present: Array  # (input,); zero for padding
    base_log_odds: Array


def problem_of(design: Design, features: Features, capacity: int) -> Problem:
    rows = rows_of(design, features, capacity)
    present = np.arange(rows.inputs.shape[1]) < design.inputs.shape[1]
    others, events = np.bincount(design.outcome, design.weight, minlength=2) + 0.5
    return Problem(rows, present.astype(np.float32), np.float32(np.log(events / others)))


def _shapes(problem: Problem) -> dict[str, tuple[int, ...]]:
    inputs, curves = len(problem.present), problem.rows.steps.shape[1] // len(KNOTS)
    return {
        "intercept": (),
        "scales": (3,),
        "relevance": (inputs,),
        "linear": (inputs,),
        "roughness": (curves, 1),
        "smooth": (curves, len(KNOTS)),
        "hidden": (UNITS, inputs),
        "hidden_bias": (UNITS,),
        "output": (UNITS,),
    }


def dimension_of(problem: Problem) -> int:
    return sum(int(np.prod(shape)) for shape in _shapes(problem).values())


def weights_of(position: Array, problem: Problem) -> Weights:
    shapes = _shapes(problem)
    parts = jnp.split(position, np.cumsum([int(np.prod(s)) for s in shapes.values()])[:-1])
    p = {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}
    relevance = jnp.exp(0.8 * p["relevance"]) * problem.present
    return Weights(
        intercept=problem.base_log_odds + 2 * p["intercept"],
        linear=p["linear"] * relevance * jnp.exp(p["scales"][0] - 1.5),
        smooth=p["smooth"] * jnp.exp(0.8 * p["roughness"] + p["scales"][1] - 2.5),
        hidden=p["hidden"] * 1.5 * relevance / jnp.linalg.norm(relevance),
        hidden_bias=p["hidden_bias"],
        output=p["output"] * jnp.exp(p["scales"][2] - 1) / UNITS**0.5,
    )


def log_posterior(position: Array, problem: Problem) -> Array:
    return log_likelihood(weights_of(position, problem), problem.rows) - position @ position / 2
