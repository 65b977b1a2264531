"""Logistic regression with a normal prior: its mode, and Gaussian draws around it.

Coefficient 0 is the intercept, and column 0 of a design's inputs is all ones.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from posterisk.core.records import Floats
from posterisk.models.design import Design
from posterisk.models.directions import projected, projected_draws
from posterisk.scoring.heads import LogisticHead
from posterisk.stats.matrix import MostlyUsual
from posterisk.stats.newton import descend

# All but flat, yet enough to keep the intercept finite.
_INTERCEPT_PRECISION = 1e-3
_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(15)
_MASSES = _MASSES / _MASSES.sum()


def summed_log_loss(design: Design, coefficients: Floats) -> float:
    log_odds = design.matrix.times(coefficients)
    return float(design.weight @ LogisticHead.loss(log_odds, design.outcome))


def _prior_precision(design: Design, penalty: float) -> Floats:
    return np.append(_INTERCEPT_PRECISION, np.full(design.inputs.shape[1] - 1, penalty))


def _curvature(design: Design, variance: Floats, precision: Floats) -> Floats:
    return design.matrix.gram(design.weight * variance) + np.diag(precision)


def mode(
    design: Design, penalty: float, start: Floats | None = None, spread: Floats | None = None
) -> Floats:
    """Minimise the summed log loss plus penalty/2 x the squared slopes, by Newton's method.

    With `spread`, each row's loss is averaged over normal noise of that SD in its log-odds.
    """
    precision = _prior_precision(design, penalty)
    noise = np.zeros((1, 1)) if spread is None else spread[:, None] * _NODES
    masses = np.ones(1) if spread is None else _MASSES

    def blurred(log_odds: Floats) -> Floats:
        return np.logaddexp(0, log_odds[:, None] + noise) @ masses

    def objective(coefficients: Floats) -> float:
        loss = LogisticHead.loss(design.matrix.times(coefficients), design.outcome, blurred)
        return float(design.weight @ loss + precision @ coefficients**2 / 2)

    def newton(coefficients: Floats) -> tuple[Floats, Floats]:
        risks = expit(design.matrix.times(coefficients)[:, None] + noise)
        residual = design.weight * (design.outcome - risks @ masses)
        descent = design.matrix.sums(residual) - precision * coefficients
        variance = (risks * (1 - risks)) @ masses
        if design.rises is None and isinstance(design.matrix, MostlyUsual):
            return descent, design.matrix.newton_step(descent, precision, design.weight * variance)
        curvature = _curvature(design, variance, precision)
        step = np.asarray(np.linalg.solve(curvature, descent), float)
        if design.rises is not None:
            aim, inverse = (coefficients + step)[None], np.asarray(np.linalg.inv(curvature), float)
            step = projected(aim, inverse, design.rises)[0] - coefficients
        return descent, step

    return descend(objective, newton, np.zeros(len(precision)) if start is None else start)


def laplace_draws(design: Design, penalty: float, draws: int, rng: np.random.Generator) -> Floats:
    """Coefficients, shaped (draw, coefficient), with the covariance of Laplace's approximation.

    Centred on the mode, the draws' mean risk would overstate rare events. So the centre is moved
    to where a Gaussian of this covariance best fits the posterior.
    """
    peak = mode(design, penalty)
    risk = expit(design.matrix.times(peak))
    curvature = _curvature(design, risk * (1 - risk), _prior_precision(design, penalty))
    root = solve_triangular(np.linalg.cholesky(curvature), np.eye(len(peak)), lower=True)
    centre = mode(design, penalty, peak, spread=np.linalg.norm(design.matrix.times(root.T), axis=1))
    # Mirrored pairs cancel most of the Monte Carlo error in a patient's mean risk.
    half = rng.standard_normal(((draws + 1) // 2, len(peak))) @ root
    if design.rises is not None:
        # At a bound the posterior still slopes, and the Gaussian that fits it there lies beyond.
        pull = design.matrix.sums(design.weight * (design.outcome - risk))
        centre = centre + root.T @ root @ (pull - _prior_precision(design, penalty) * peak)
    return projected_draws(centre + np.vstack([half, -half])[:draws], root.T @ root, design.rises)
