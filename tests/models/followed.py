"""Simulated cohorts with censored follow-up and known risks."""

import numpy as np

from benchmarks.known_risks import simulate_times
from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import TimeToEvent
from posterisk.models.training import Training

PREDICTORS = tuple(Predictor(name=f"x{k}", kind="number") for k in range(8))


def followed(rows, hazards="competing", horizons=(1.0, 0.4), seed=0):
    """Training rows, 40% of them lost early, and their true risks by any time."""
    x, time, cause, risk = simulate_times(hazards, "linear", 0.4, rows, np.random.default_rng(seed))
    return Training(PREDICTORS, x, TimeToEvent(time, cause, horizons), np.arange(rows)), risk
