"""Cox regression with a normal prior, under the names that `ridge` gives logistic regression.

The partial likelihood has no intercept, so coefficient 0 is always zero.
"""

from contextlib import suppress

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.design import Design
from posterisk.models.directions import climb, projected_draws
from posterisk.stats.matrix import MostlyUsual
from posterisk.stats.newton import descend, maximise
from posterisk.stats.survival.follow_up import EVENT, FollowUp
from posterisk.stats.survival.partial_likelihood import PartialLikelihood, RiskSets


def _risk_sets(design: Design) -> RiskSets:
    assert design.time is not None
    rows = np.arange(len(design.time))
    return RiskSets.of(FollowUp(design.time, design.outcome, np.inf, rows, design.weight), EVENT)


def summed_log_loss(design: Design, coefficients: Floats) -> float:
    likelihood = PartialLikelihood(_risk_sets(design), design.inputs, coefficients)
    return -float(design.weight.mean()) * likelihood.logarithm


def _maximum(design: Design, penalty: float, start: Floats) -> tuple[Floats, Floats, Floats]:
    """The slopes at the mode, and the centre and covariance of the Gaussian that fits there."""
    # The risk sets scale weights to a mean of one, which would count repeated rows as evidence.
    sets, inputs, weight = _risk_sets(design), design.inputs[:, 1:], float(design.weight.mean())

    def height(slopes: Floats) -> float:
        likelihood = PartialLikelihood(sets, inputs, slopes)
        return weight * likelihood.logarithm - penalty * float(slopes @ slopes) / 2

    def derivatives(slopes: Floats) -> tuple[Floats, Floats]:
        likelihood = PartialLikelihood(sets, inputs, slopes)
        gradient = weight * likelihood.score() - penalty * slopes
        return gradient, weight * likelihood.information() + penalty * np.eye(len(slopes))

    if design.rises is None:
        found = maximise(lambda x: height(start + x), lambda x: derivatives(start + x), inputs)
        return start + found.coefficients, start + found.coefficients, found.inverse_information
    peak = climb(height, derivatives, start, design.rises[:, 1:])
    gradient, information = derivatives(peak)
    covariance = np.asarray(np.linalg.inv(information), float)
    return peak, peak + covariance @ gradient, covariance


def _wide_mode(design: Design, matrix: MostlyUsual, penalty: float, start: Floats) -> Floats:
    """The same mode, without the information matrix, which is costly for many levels."""
    sets, precision = _risk_sets(design), np.full(len(start), penalty / design.weight.mean())
    events = np.bincount(sets.cases, sets.weight[sets.cases], len(sets.weight))

    def likelihood(coefficients: Floats) -> PartialLikelihood:
        return PartialLikelihood(sets, matrix.times(coefficients)[:, None], np.ones(1))

    def objective(coefficients: Floats) -> float:
        return float(precision @ coefficients**2) / 2 - likelihood(coefficients).logarithm

    def newton(coefficients: Floats) -> tuple[Floats, Floats]:
        at = likelihood(coefficients)
        descent = matrix.sums(events - (exposure := at.exposure())) - precision * coefficients
        return descent, matrix.newton_step(descent, precision, exposure, at.exposure_change)

    return np.append(0.0, descend(objective, newton, start)[1:])


def mode(design: Design, penalty: float, start: Floats | None = None) -> Floats:
    """Maximise Efron's partial likelihood less penalty/2 x the squared slopes."""
    start = np.zeros(design.inputs.shape[1]) if start is None else start
    if design.rises is None and isinstance(design.matrix, MostlyUsual):
        # A predictor that orders the events exactly takes hazards to their cap, where it stalls.
        with suppress(ArithmeticError):
            return _wide_mode(design, design.matrix, penalty, start)
    return np.append(0.0, _maximum(design, penalty, start[1:])[0])


def laplace_draws(design: Design, penalty: float, draws: int, rng: np.random.Generator) -> Floats:
    """Coefficients, shaped (draw, coefficient), in mirrored pairs about the mode."""
    is_wide = design.rises is None and isinstance(design.matrix, MostlyUsual)
    start = mode(design, penalty) if is_wide else np.zeros(design.inputs.shape[1])
    _, centre, covariance = _maximum(design, penalty, start[1:])
    half = rng.standard_normal(((draws + 1) // 2, len(centre))) @ np.linalg.cholesky(covariance).T
    rises = None if design.rises is None else design.rises[:, 1:]
    slopes = projected_draws(centre + np.vstack([half, -half])[:draws], covariance, rises)
    return np.pad(slopes, ((0, 0), (1, 0)))
