"""`spline`: ridge regression with a restricted cubic spline of each continuous predictor's rank."""

from dataclasses import replace
from typing import final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.models.design import Design, with_intercept
from posterisk.models.encoders import encode, rank_score
from posterisk.models.regression.logistic import LogisticClassifier, linear_block
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding, Interpolated
from posterisk.scoring.graph.layers import Affine, Block, Diagonal, Elementwise

# Harrell's five knots (5, 27.5, 50, 72.5 and 95%), as normal scores.
_KNOTS = np.array([-1.645, -0.598, 0.0, 0.598, 1.645])
# The SD of each curve beside the straight line's 1: more bends are shrunk harder.
_CURVE_SIZES = np.array([0.6, 0.4, 0.25])


def _powers(score: Floats) -> Floats:
    """The score, then its truncated cubes, along a new last axis."""
    beyond = np.maximum(score[..., None] - _KNOTS, 0)
    return np.concatenate([score[..., None], beyond * beyond * beyond], axis=-1)


def _curves_from_powers() -> Floats:
    """(power, curve): straight in both tails, and uncorrelated with a normal score itself."""
    reach = (_KNOTS[-1] - _KNOTS[:3]) / (_KNOTS[-1] - _KNOTS[-2])
    restricted = np.eye(6, 4)
    restricted[4:, 1:] = [-reach, reach - 1]
    nodes, masses = np.polynomial.hermite_e.hermegauss(99)
    covariance = np.cov(_powers(nodes) @ restricted, rowvar=False, aweights=masses, ddof=0)
    whitened = restricted @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    return np.asarray(whitened[:, 1:] * _CURVE_SIZES)


def _slopes_from_curves() -> Floats:
    """(point, curve): with the score's own slope added, Bernstein's coefficients of the slope.

    The slope is quadratic between knots and level outside, so it lies within their range.
    """
    edges = np.linspace(_KNOTS[:-1], _KNOTS[1:], 2, endpoint=False).T.ravel()
    edges = np.append(edges, _KNOTS[-1])
    beyond = np.maximum(edges[:, None] - _KNOTS, 0)
    between = 3 * beyond[:-1] ** 2 + 3 * beyond[:-1] * np.diff(edges)[:, None]
    of_cubes = np.vstack([3 * beyond[[0, -1]] ** 2, between[1:]])
    return np.asarray(_CURVES[0] + of_cubes @ _CURVES[1:])


_CURVES = _curves_from_powers()
_SLOPES = _slopes_from_curves()


def _with_curves(constraints: Floats, scores: Ints) -> Floats:
    """A constraint on a score's slope becomes one on the slope at every point of its spline."""
    rows = []
    for row in constraints:
        slopes = (
            np.kron(row[scores], _SLOPES) if row[scores].any() else np.zeros((1, 3 * len(scores)))
        )
        rows.append(np.hstack([np.tile(row, (len(slopes), 1)), slopes]))
    return np.vstack(rows)


def curves_of(encoding: Encoding, inputs: Floats) -> list[Floats]:
    """For each input that is a rank score, its spline's curves, shaped (row, curve)."""
    return [_powers(score) @ _CURVES for score in inputs[:, encoding.inputs_of(Interpolated)].T]


def spline_blocks(encoding: Encoding, coefficients: Floats) -> tuple[Block, ...]:
    """From draws of the intercept, of each input's slope, and then of each curve's coefficient."""
    scores, draws = encoding.inputs_of(Interpolated), len(coefficients)
    linear, curved = np.split(coefficients.copy(), [1 + len(encoding.sources)], axis=1)
    if not len(scores):
        return (linear_block(linear),)
    powers = curved.reshape(draws, len(scores), -1) @ _CURVES.T
    linear[:, 1 + scores] += powers[:, :, 0]
    shifts = -np.tile(_KNOTS, len(scores))[None]
    layers = (
        Diagonal(np.ones_like(shifts), shifts),
        Elementwise("relu"),
        Elementwise("cube"),
        Affine(powers[:, :, 1:].reshape(draws, -1, 1), np.zeros((1, 1))),
    )
    inputs = tuple(np.repeat(scores, len(_KNOTS)).tolist())
    return linear_block(linear), Block("smooth", inputs, layers)


@final
class SplineClassifier(LogisticClassifier):
    def _encode(self, training: Training) -> Encoding:
        return encode(training, lambda index, x: [rank_score(training, index, x)])

    def _expand(self, encoding: Encoding, design: Design) -> Design:
        constraints = design.constraints
        if constraints is not None:
            constraints = _with_curves(constraints, encoding.inputs_of(Interpolated))
        inputs = np.hstack([design.inputs, *curves_of(encoding, design.inputs)])
        return with_intercept(replace(design, inputs=inputs, constraints=constraints))

    def _blocks(self, encoding: Encoding, coefficients: Floats) -> tuple[Block, ...]:
        return spline_blocks(encoding, coefficients)
