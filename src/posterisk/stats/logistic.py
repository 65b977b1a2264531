"""Unpenalised logistic regression and its odds ratios. Separation is named, not hidden."""

from dataclasses import dataclass
from typing import final

import numpy as np
import scipy

from posterisk.core.estimates import Estimate, NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.stats.intervals import wald
from posterisk.stats.observed import Observed

SEPARATED = "Separation: some of its values occur with one outcome only, so the ratio is unbounded."
REDUNDANT = "In these rows it is constant, or follows from earlier predictors."
ALL_SEPARATED = "Separation: the predictors together tell the outcomes apart without error."
_MAX_STEPS = 200
_ROWS_AT_ONCE = 16_384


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
    patient it is the sandwich over patients, as in `sandwich::vcovCL(type = "HC0")`.
    """
    sign, weight = np.where(observed.event, 1.0, -1.0), observed.weight / observed.weight.mean()

    def log_likelihood(beta: Floats) -> float:
        return float(weight @ scipy.special.log_expit(sign * (x @ beta + offset)))

    beta = np.zeros(x.shape[1])
    reached, settled = log_likelihood(beta), False
    for _ in range(_MAX_STEPS):
        miss = scipy.special.expit(-sign * (x @ beta + offset))
        inverse = _inverse_information(x, weight * miss * (1 - miss))
        gradient = (weight * sign * miss) @ x
        step = inverse @ gradient
        if settled:
            break
        settled = gradient @ step < 1e-8
        while (trial := log_likelihood(beta + step)) < reached - 1e-10 * (1 - reached):
            step = step / 2
        beta, reached = beta + step, trial

    # Under separation the likelihood levels off while Newton's steps keep their length.
    reach = np.maximum(x.max(axis=0), -x.min(axis=0))
    unbounded = np.abs(step) * reach > 0.01
    if unbounded.any():
        unbounded |= np.sqrt(np.diag(inverse)) * reach > 1e3
    patients, rows = observed.units, np.arange(len(x))
    if patients < len(x) or observed.is_weighted:
        by_patient = scipy.sparse.csr_array((weight * sign * miss, (observed.unit, rows)))
        influence = by_patient @ x @ inverse
        inverse = influence.T @ influence * (patients / (patients - 1) if patients > 1 else 0)
    return LogisticFit(beta, inverse, reached, unbounded)


def _inverse_information(x: Floats, variance: Floats) -> Floats:
    information = np.zeros((x.shape[1], x.shape[1]))
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        information += x[rows].T @ (x[rows] * variance[rows, None])
    scale = np.sqrt(np.diag(information).clip(1e-30))
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    vectors = vectors / scale[:, None]
    inverse: Floats = (vectors / values.clip(1e-15)) @ vectors.T
    return inverse


def log_odds_ratios(observed: Observed, columns: list[Floats]) -> list[Estimate]:
    """One coefficient a column, with Wald's interval, as R's `glm` with an intercept.

    When only some terms separate, the others converge, and their values are given.
    """
    observed.require_both_outcomes()
    design = np.ones((len(observed), len(columns) + 1))
    for position, column in enumerate(columns, start=1):
        design[:, position] = column - column.mean() if np.ptp(column) else 0
    kept = _independent(design.T @ design)
    if len(kept) < design.shape[1]:
        design = design[:, kept]
    fit = fit_logistic(design, observed)
    if fit.log_likelihood > -1e-6:
        raise NotEstimable(ALL_SEPARATED)
    terms = {
        position: Estimate(reason=SEPARATED) if unbounded else wald(float(value), float(se))
        for position, value, se, unbounded in zip(
            kept, fit.coefficients, fit.se, fit.unbounded, strict=True
        )
    }
    return [terms.get(at + 1, Estimate(reason=REDUNDANT)) for at in range(len(columns))]


def _independent(gram: Floats) -> list[int]:
    """The columns that earlier ones do not determine, found by elimination in order."""
    left, kept = gram.copy(), []
    for position in range(len(gram)):
        if left[position, position] > 1e-9 * gram[position, position]:
            left -= np.outer(left[position], left[position]) / left[position, position]
            kept.append(position)
    return kept
