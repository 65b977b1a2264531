"""Simulated cohorts whose true risks are known."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from posterisk.core.records import Floats, Ints

CORRELATION = 0.5  # between neighbouring predictors
SPREAD = 1.3  # the standard deviation of the true log-odds, which gives an AUC near 0.8

# Columns 0-3 are normal, 4 and 5 log-normal, 6 and 7 binary. Some play no part in each shape.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda x: x[0] - 0.7 * x[1] + 0.4 * x[2] + 0.4 * x[4] + 0.8 * x[6],
    "smooth": lambda x: np.sin(1.5 * x[0]) + 0.4 * x[1] ** 2 + np.log(x[4]) + 0.6 * x[6],
    "interacting": lambda x: 0.6 * x[0] + 0.7 * x[0] * x[2] + x[6] * x[3] + 0.7 * np.log(x[4]),
    "step": lambda x: 1.5 * (x[0] > 0.5) + (x[2] < -1) + 1.2 * (x[4] > 2) + 0.6 * x[6],
    "noise": lambda x: np.zeros_like(x[0]),
}


def _predictors(rows: int, rng: np.random.Generator) -> Floats:
    lag = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    x = rng.multivariate_normal(np.zeros(8), CORRELATION**lag, rows, method="cholesky")
    return np.column_stack([x[:, :4], np.exp(0.7 * x[:, 4:6]), x[:, 6] > 0, x[:, 7] > 1])


def simulate(
    shape: str, event_rate: float, rows: int, rng: np.random.Generator
) -> tuple[Floats, Ints, Floats]:
    """Predictors, outcomes and true risks."""
    x = _predictors(rows, rng)
    signal = SHAPES[shape](x.T)
    log_odds = SPREAD * signal / (signal.std() or 1)
    intercept = brentq(lambda a: expit(a + log_odds).mean() - event_rate, -20, 20)
    risk = expit(intercept + log_odds)
    return x, rng.binomial(1, risk), risk


HAZARDS = ("proportional", "crossing", "competing")
_HAZARD_SPREAD = 0.9  # the standard deviation of the true log hazard ratio


def simulate_times(
    hazards: str, shape: str, censored: float, rows: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Ints, Callable[[float], Floats]]:
    """Predictors, times, causes, and the true risks by any time. The horizon is 1.

    Hazards are Weibull's. Crossing ones fall with time where x6 is 0 and rise where it is 1. The
    competing cause is twice as common as the event. `censored` is the share lost before both.
    """
    x = _predictors(rows, rng)
    signal = SHAPES[shape](x.T)
    rate = 0.35 * np.exp(_HAZARD_SPREAD * (signal - signal.mean()) / (signal.std() or 1))
    power = np.where(x[:, 6], 2.0, 0.6) if hazards == "crossing" else np.full(rows, 1.3)
    other = (hazards == "competing") * 0.8 * np.exp(0.4 * x[:, 0] + 0.5 * x[:, 3])
    event, competing, leaving = rng.exponential(size=(3, rows))
    event, competing = (event / rate) ** (1 / power), competing / other.clip(1e-12)
    known = np.minimum(np.minimum(event, competing), 1)
    pace = np.quantile(leaving / known, censored)
    times = np.stack([leaving / pace, event, competing])

    def risk(horizon: float) -> Floats:
        grid = horizon * np.linspace(0, 1, 401)[:, None] ** 2
        spared = np.exp(-other * (grid[1:] + grid[:-1]) / 2)
        return (spared * -np.diff(np.exp(-rate * grid**power), axis=0)).sum(axis=0)

    return x, times.min(axis=0), times.argmin(axis=0), risk
