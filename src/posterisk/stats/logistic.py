"""The logistic likelihood, and unpenalised odds ratios with a check for separation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np
import scipy

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats.matrix import Matrix, independent_columns, matrix_of
from posterisk.stats.newton import MaximumLikelihood, maximum_likelihood
from posterisk.stats.outcomes import WeightedOutcomes
from posterisk.stats.regression import ALL_SEPARATED, Regression

_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(15)
_MASSES = _MASSES / _MASSES.sum()


@final
@dataclass(frozen=True)
class LogisticLikelihood:
    """Σ weight × log P(outcome), where the log-odds are `matrix` times β, plus `offset`.

    With `noise_sd`, each row's term is averaged over normal noise in its log-odds, by
    Gauss-Hermite quadrature.
    """

    matrix: Matrix
    outcome: Bools | Ints
    weight: Floats
    offset: Floats | float = 0.0
    noise_sd: Floats | None = None

    @cached_property
    def _sign(self) -> Floats:
        return np.where(self.outcome, 1.0, -1.0)

    def _margins(self, beta: Floats) -> Floats:
        """The log-odds of each row's own outcome; with noise, shaped (node, row)."""
        margin = self._sign * (self.matrix.times(beta) + self.offset)
        return margin if self.noise_sd is None else margin + np.outer(_NODES, self.noise_sd)

    def _over_noise(self, values: Floats) -> Floats:
        return values if self.noise_sd is None else _MASSES @ values

    def logarithm(self, beta: Floats) -> float:
        margin = self._margins(beta)
        by_row = np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))  # quicker than log_expit
        return float(self.weight @ self._over_noise(by_row))

    def by_row(self, beta: Floats) -> tuple[Floats, Floats]:
        """Each row's residual and variance, times its weight."""
        miss = scipy.special.expit(-self._margins(beta))
        residual = self._sign * self._over_noise(miss)
        return self.weight * residual, self.weight * self._over_noise(miss * (1 - miss))

    def derivatives(self, beta: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        residual, variance = self.by_row(beta)
        return self.matrix.sums(residual), self.matrix.gram(variance)


def fit_logistic(
    x: Floats, observed: WeightedOutcomes, offset: Floats | float = 0.0
) -> MaximumLikelihood:
    """Maximum likelihood by Newton's method, on a design of full rank.

    The covariance is the inverse information, as in R's `glm`. With weights or several rows a
    patient it is the sandwich over patients, as in `sandwich::vcovCL(type = "HC0")`. For a
    sample it is that of `survey::svyglm`.
    """
    weight = observed.weight / observed.weight.mean()
    likelihood = LogisticLikelihood(matrix_of(x), observed.event, weight, offset)
    fit = maximum_likelihood(likelihood.logarithm, likelihood.derivatives, x)
    if observed.is_simple:
        return fit
    residual, _ = likelihood.by_row(fit.coefficients)
    influence = observed.variance.deviations(x * residual[:, None], bessel=True) @ fit.covariance
    return replace(fit, covariance=influence.T @ influence)


def logistic_regression(observed: WeightedOutcomes, columns: list[Floats]) -> Regression:
    """As R's `glm` with an intercept.

    When only some terms separate, the others converge, and their values are given.
    """
    observed.require_both_outcomes()
    design = np.ones((len(observed), len(columns) + 1), order="F")
    for position, column in enumerate(columns, start=1):
        design[:, position] = column - column.mean() if np.ptp(column) else 0
    kept = independent_columns(matrix_of(design).gram(np.ones(len(design))))
    if len(kept) < design.shape[1]:
        design = design[:, kept]
    fit = fit_logistic(design, observed)
    if fit.log_likelihood > -1e-6:
        raise NotEstimable(ALL_SEPARATED)
    slopes = MaximumLikelihood(
        fit.coefficients[1:], fit.log_likelihood, fit.covariance[1:, 1:], fit.unbounded[1:]
    )
    return Regression(
        len(columns),
        [position - 1 for position in kept[1:]],
        slopes,
        has_sandwich=not observed.is_simple,
        df=observed.df,
        events=observed.minority_class_size,
    )


def log_odds_ratios(observed: WeightedOutcomes, columns: list[Floats]) -> list[Interval]:
    return logistic_regression(observed, columns).log_ratios
