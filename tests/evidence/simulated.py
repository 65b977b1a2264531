"""Simulated predictions whose true risks are known."""

import numpy as np
from scipy.special import expit

from posterisk.evidence.assess import assess
from posterisk.evidence.predictions import Predicted, Predictions


def simulate(rows=600, seed=0):
    """Outcomes, their true log-odds, and a generator for more."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1.2, 1.5, rows)
    return (rng.random(rows) < expit(log_odds)).astype(int), log_odds, rng


def assessed(y, log_odds_by_key, *, patient=None, fold=None, site=None, subgroups=None, **options):
    models = {key: Predicted(np.atleast_2d(expit(x)), 0.3) for key, x in log_odds_by_key.items()}
    patient = np.arange(len(y)) if patient is None else patient
    predictions = Predictions(y, patient, models, fold, site, subgroups or {})
    return assess(predictions, **{"seed": 0, "resamples": 200} | options)


def statuses(evidence):
    return {finding.code: finding.status.value for finding in evidence.findings}
