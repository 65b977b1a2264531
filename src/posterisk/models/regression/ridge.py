"""Logistic regression with a normal prior: its mode, and Gaussian draws around it.

Coefficient 0 is the intercept, and column 0 of a design's inputs is all ones.
"""

from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from posterisk.core.records import Floats
from posterisk.models.design import Design
from posterisk.stats.logistic import LogisticLikelihood
from posterisk.stats.matrix import Sparse
from posterisk.stats.newton import ImplicitInformation, maximise, project

# All but flat, yet enough to keep the intercept finite.
_INTERCEPT_PRECISION = 1e-3


def _likelihood(design: Design, noise_sd: Floats | None = None) -> LogisticLikelihood:
    return LogisticLikelihood(design.matrix, design.outcome, design.weight, noise_sd=noise_sd)


def _prior_precision(design: Design, penalty: float) -> Floats:
    return np.append(_INTERCEPT_PRECISION, np.full(design.inputs.shape[1] - 1, penalty))


def summed_log_loss(design: Design, coefficients: Floats) -> float:
    return -_likelihood(design).logarithm(coefficients)


def mode(
    design: Design, penalty: float, start: Floats | None = None, noise_sd: Floats | None = None
) -> Floats:
    """Maximise the log-likelihood less penalty/2 x the squared slopes.

    With `noise_sd`, each row's log-likelihood is averaged over normal noise in its log-odds.
    """
    likelihood, matrix = _likelihood(design, noise_sd), design.matrix

    def derivatives(beta: Floats) -> tuple[Floats, Floats | ImplicitInformation]:
        if design.constraints is None and isinstance(matrix, Sparse):
            residual, variance = likelihood.by_row(beta)
            return matrix.sums(residual), partial(matrix.newton_step, variance=variance)
        return likelihood.derivatives(beta)

    return maximise(
        likelihood.logarithm,
        derivatives,
        np.zeros(design.inputs.shape[1]) if start is None else start,
        penalty=_prior_precision(design, penalty),
        constraints=design.constraints,
        tolerance=1e-6,  # tuning fits many modes, and this often saves a step
    )


def slope_information(design: Design, coefficients: Floats) -> Floats:
    """The information about the slopes, with the intercept left free."""
    _, information = _likelihood(design).derivatives(coefficients)
    own, shared = information[0, 0] + _INTERCEPT_PRECISION, information[0, 1:]
    return np.asarray(information[1:, 1:] - np.outer(shared, shared) / own)


def laplace_draws(design: Design, penalty: float, draws: int, rng: np.random.Generator) -> Floats:
    """Coefficients, shaped (draw, coefficient), with the covariance of Laplace's approximation.

    Centred on the mode, the draws' mean risk would overstate rare events. So the centre is moved
    to where a Gaussian of this covariance best fits the posterior.
    """
    peak, precision = mode(design, penalty), _prior_precision(design, penalty)
    score, information = _likelihood(design).derivatives(peak)
    factor = np.linalg.cholesky(information + np.diag(precision))
    root = solve_triangular(factor, np.eye(len(peak)), lower=True)
    centre = mode(design, penalty, peak, np.linalg.norm(design.matrix.times(root.T), axis=1))
    # Antithetic pairs cancel most of the Monte Carlo error in a patient's mean risk.
    half = rng.standard_normal(((draws + 1) // 2, len(peak))) @ root
    noise = np.vstack([half, -half])[:draws]
    if design.constraints is None:
        return np.asarray(centre + noise)
    # At a bound the gradient is not zero, so the local Gaussian is centred beyond it.
    covariance = root.T @ root
    centre = centre + covariance @ (score - precision * peak)
    return project(centre + noise, covariance, design.constraints)
