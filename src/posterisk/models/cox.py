"""Cox regression with a normal prior, under the names that `ridge` gives logistic regression.

The partial likelihood has no intercept, so coefficient 0 is always zero.
"""

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.design import Design
from posterisk.stats.newton import Maximum, maximise
from posterisk.stats.survival.follow_up import EVENT, FollowUp
from posterisk.stats.survival.partial_likelihood import PartialLikelihood, RiskSets


def _risk_sets(design: Design) -> RiskSets:
    assert design.time is not None
    rows = np.arange(len(design.time))
    return RiskSets.of(FollowUp(design.time, design.outcome, np.inf, rows, design.weight), EVENT)


def summed_log_loss(design: Design, coefficients: Floats) -> float:
    likelihood = PartialLikelihood(_risk_sets(design), design.inputs, coefficients)
    return -float(design.weight.mean()) * likelihood.logarithm


def _maximum(design: Design, penalty: float, start: Floats) -> Maximum:
    """Its coefficients are measured from `start`."""
    # The risk sets scale weights to a mean of one, which would count repeated rows as evidence.
    sets, inputs, weight = _risk_sets(design), design.inputs[:, 1:], float(design.weight.mean())

    def height(step: Floats) -> float:
        slopes = start + step
        likelihood = PartialLikelihood(sets, inputs, slopes)
        return weight * likelihood.logarithm - penalty * float(slopes @ slopes) / 2

    def derivatives(step: Floats) -> tuple[Floats, Floats]:
        likelihood = PartialLikelihood(sets, inputs, start + step)
        gradient = weight * likelihood.score() - penalty * (start + step)
        return gradient, weight * likelihood.information() + penalty * np.eye(len(step))

    return maximise(height, derivatives, inputs)


def mode(design: Design, penalty: float, start: Floats | None = None) -> Floats:
    """Maximise Efron's partial likelihood less penalty/2 x the squared slopes."""
    slopes = np.zeros(design.inputs.shape[1] - 1) if start is None else start[1:]
    return np.append(0.0, slopes + _maximum(design, penalty, slopes).coefficients)


def laplace_draws(design: Design, penalty: float, draws: int, rng: np.random.Generator) -> Floats:
    """Coefficients, shaped (draw, coefficient), in mirrored pairs about the mode."""
    peak = _maximum(design, penalty, np.zeros(design.inputs.shape[1] - 1))
    root = np.linalg.cholesky(peak.inverse_information)
    half = rng.standard_normal(((draws + 1) // 2, len(root))) @ root.T
    return np.pad(peak.coefficients + np.vstack([half, -half])[:draws], ((0, 0), (1, 0)))
