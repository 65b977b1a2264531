"""Cox regression with a normal prior, under the names that `ridge` gives logistic regression.

The partial likelihood has no intercept, so coefficient 0 is always zero.
"""

from functools import partial

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.design import Design
from posterisk.stats.matrix import Sparse, invert
from posterisk.stats.newton import ImplicitInformation, maximise, project
from posterisk.stats.survival.follow_up import EVENT, FollowUp
from posterisk.stats.survival.partial_likelihood import CoxLikelihood, PartialLikelihood, RiskSets


def _risk_sets(design: Design) -> RiskSets:
    assert design.time is not None
    rows = np.arange(len(design.time))
    return RiskSets.of(FollowUp(design.time, design.outcome, np.inf, rows, design.weight), EVENT)


def summed_log_loss(design: Design, coefficients: Floats) -> float:
    likelihood = PartialLikelihood(_risk_sets(design), design.inputs, coefficients)
    return -float(design.weight.mean()) * likelihood.logarithm


def mode(design: Design, penalty: float, start: Floats | None = None) -> Floats:
    """Maximise Efron's partial likelihood less penalty/2 x the squared slopes."""
    start = np.zeros(design.inputs.shape[1]) if start is None else start
    # The risk sets scale weights to a mean of one, so the penalty is scaled with them.
    penalty /= float(design.weight.mean())
    if design.constraints is None and isinstance(design.matrix, Sparse):
        return _sparse_mode(design, design.matrix, penalty, start)
    likelihood = CoxLikelihood(_risk_sets(design), design.inputs[:, 1:])
    slopes = maximise(
        likelihood.logarithm,
        likelihood.derivatives,
        start[1:],
        penalty=penalty,
        constraints=_on_slopes(design.constraints),
        scale=design.scale[1:],
    )
    return np.append(0.0, slopes)


def _sparse_mode(design: Design, matrix: Sparse, penalty: float, start: Floats) -> Floats:
    """The same mode, without the information matrix, which is costly for many levels."""
    sets = _risk_sets(design)
    events = np.bincount(sets.cases, sets.weight[sets.cases], len(sets.weight))

    def at(beta: Floats) -> PartialLikelihood:
        return PartialLikelihood(sets, matrix.times(beta)[:, None], np.ones(1))

    def derivatives(beta: Floats) -> tuple[Floats, ImplicitInformation]:
        likelihood = at(beta)
        exposure = likelihood.exposure()
        step = partial(matrix.newton_step, variance=exposure, product=likelihood.exposure_change)
        return matrix.sums(events - exposure), step

    found = maximise(
        lambda beta: at(beta).logarithm, derivatives, start, penalty=penalty, scale=design.scale
    )
    return np.append(0.0, found[1:])


def _on_slopes(constraints: Floats | None) -> Floats | None:
    return None if constraints is None else constraints[:, 1:]


def slope_information(design: Design, coefficients: Floats) -> Floats:
    likelihood = CoxLikelihood(_risk_sets(design), design.inputs[:, 1:])
    return float(design.weight.mean()) * likelihood.derivatives(coefficients[1:])[1]


def laplace_draws(design: Design, penalty: float, draws: int, rng: np.random.Generator) -> Floats:
    """Coefficients from Laplace's approximation, in antithetic pairs: (draw, coefficient)."""
    centre, weight = mode(design, penalty)[1:], float(design.weight.mean())
    score, information = CoxLikelihood(_risk_sets(design), design.inputs[:, 1:]).derivatives(centre)
    covariance = invert(weight * information + penalty * np.eye(len(centre)))
    if design.constraints is not None:
        # At a bound the gradient is not zero, so the local Gaussian is centred beyond it.
        centre = centre + covariance @ (weight * score - penalty * centre)
    half = rng.standard_normal(((draws + 1) // 2, len(centre))) @ np.linalg.cholesky(covariance).T
    slopes = centre + np.vstack([half, -half])[:draws]
    return np.pad(project(slopes, covariance, _on_slopes(design.constraints)), ((0, 0), (1, 0)))
