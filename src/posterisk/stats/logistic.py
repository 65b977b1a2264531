"""Unpenalised logistic regression and its odds ratios. Separation is named, not hidden."""

from dataclasses import dataclass
from typing import final

import numpy as np
import scipy

from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.stats.intervals import wald
from posterisk.stats.matrix import matrix_of
from posterisk.stats.newton import independent, maximise
from posterisk.stats.observed import Observed

SEPARATED = "Separation: some of its values occur with one outcome only, so the ratio is unbounded."
REDUNDANT = "In these rows it is constant, or follows from earlier predictors."
ALL_SEPARATED = "Separation: the predictors together tell the outcomes apart without error."


@final
@dataclass(frozen=True)
class LogisticFit:
    coefficients: Floats
    covariance: Floats
    log_likelihood: float
    unbounded: Bools  # the coefficients that have no finite maximum

    @property
    def se(self) -> Floats:
        se: Floats = np.sqrt(np.diag(self.covariance).clip(0))
        return se


def fit_logistic(x: Floats, observed: Observed, offset: Floats | float = 0.0) -> LogisticFit:
    """Maximum likelihood by Newton's method, on a design of full rank.

    The covariance is the inverse information, as in R's `glm`. With weights or several rows a
    patient it is the sandwich over patients, as in `sandwich::vcovCL(type = "HC0")`. For a
    sample it is that of `survey::svyglm`.
    """
    sign, weight = np.where(observed.event, 1.0, -1.0), observed.weight / observed.weight.mean()
    matrix = matrix_of(x)

    def log_likelihood(beta: Floats) -> float:
        return float(weight @ scipy.special.log_expit(sign * (matrix.times(beta) + offset)))

    def missed(beta: Floats) -> Floats:
        miss: Floats = scipy.special.expit(-sign * (matrix.times(beta) + offset))
        return miss

    def derivatives(beta: Floats) -> tuple[Floats, Floats]:
        miss = missed(beta)
        return matrix.sums(weight * sign * miss), matrix.gram(weight * miss * (1 - miss))

    fit = maximise(log_likelihood, derivatives, x)
    inverse = fit.inverse_information
    patients, rows = observed.units, np.arange(len(x))
    scores = weight * sign * missed(fit.coefficients)
    if observed.sampling:
        influence = observed.sampling.deviations(x * scores[:, None]) @ inverse
        inverse = influence.T @ influence
    elif not observed.is_simple:
        by_patient = scipy.sparse.csr_array((scores, (observed.unit, rows)))
        influence = by_patient @ x @ inverse
        inverse = influence.T @ influence * (patients / (patients - 1) if patients > 1 else 0)
    return LogisticFit(fit.coefficients, inverse, fit.height, fit.unbounded)


def log_odds_ratios(observed: Observed, columns: list[Floats]) -> list[Estimate]:
    """One coefficient a column, with Wald's interval, as R's `glm` with an intercept.

    When only some terms separate, the others converge, and their values are given.
    """
    observed.require_both_outcomes()
    design = np.ones((len(observed), len(columns) + 1), order="F")
    for position, column in enumerate(columns, start=1):
        design[:, position] = column - column.mean() if np.ptp(column) else 0
    kept = independent(matrix_of(design).gram(np.ones(len(design))))
    if len(kept) < design.shape[1]:
        design = design[:, kept]
    fit = fit_logistic(design, observed)
    if fit.log_likelihood > -1e-6:
        raise NotEstimable(ALL_SEPARATED)
    terms = {
        position: Estimate(reason=SEPARATED)
        if unbounded
        else wald(float(value), float(se), df=observed.df)
        for position, value, se, unbounded in zip(
            kept, fit.coefficients, fit.se, fit.unbounded, strict=True
        )
    }
    return [terms.get(at + 1, Estimate(reason=REDUNDANT)) for at in range(len(columns))]
