"""Unpenalised logistic regression that recognises separation instead of hiding it."""

from dataclasses import dataclass
from typing import final

import numpy as np
import scipy

from posterisk.core.records import Bools, Floats, Ints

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


def fit_logistic(x: Floats, y: Bools, patient: Ints, offset: Floats | float = 0.0) -> LogisticFit:
    """Maximum likelihood by Newton's method, on a design of full rank.

    The covariance is the inverse information, as in R's `glm`. When patients have several rows it
    is the sandwich over patients, as in `sandwich::vcovCL(type = "HC0")`.
    """
    sign = np.where(y, 1.0, -1.0)

    def log_likelihood(beta: Floats) -> float:
        return float(scipy.special.log_expit(sign * (x @ beta + offset)).sum())

    beta = np.zeros(x.shape[1])
    reached, settled = log_likelihood(beta), False
    for _ in range(_MAX_STEPS):
        miss = scipy.special.expit(-sign * (x @ beta + offset))
        inverse = _inverse_information(x, miss * (1 - miss))
        gradient = (sign * miss) @ x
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
    patients = int(patient.max()) + 1
    if patients < len(y):
        by_patient = scipy.sparse.csr_array((sign * miss, (patient, np.arange(len(y)))))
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
