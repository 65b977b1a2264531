"""A small simulated cohort with every kind of column."""

import numpy as np
from scipy.special import expit

from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.training import Training

PREDICTORS = (
    Predictor(name="marker", kind="number"),
    Predictor(name="noise", kind="number"),
    Predictor(name="smoker", kind="number"),
    Predictor(name="stage", kind="category", levels=("I", "II", "III")),
)


def true_risk(values):
    return expit(-1.5 + 2 * values[:, 0] + 0.5 * values[:, 2] + 0.8 * (values[:, 3] == 2))


def mixed(rows, seed=0, **options):
    rng = np.random.default_rng(seed)
    values = np.column_stack(
        [*rng.normal(size=(2, rows)), rng.integers(2, size=rows), rng.integers(3, size=rows)]
    )
    values[rng.random(rows) < 0.2, 1] = np.nan
    values[rng.random(rows) < 0.1, 3] = np.nan
    outcome = (rng.random(rows) < true_risk(values)).astype(np.int64)
    return Training(PREDICTORS, values, BinaryTarget(outcome), np.arange(rows), **options)


def learn(estimator, training, seed=0):
    return estimator.learn(training, np.random.default_rng(seed))


def draws_of(estimator, training, seed=0):
    return learn(estimator, training, seed).posterior.risk_draws(mixed(50, seed=99).values)
