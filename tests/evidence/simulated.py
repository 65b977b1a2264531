"""Simulated predictions whose true risks are known."""

import numpy as np
from scipy.special import expit

from posterisk.evidence.assess import assess
from posterisk.evidence.predictions import AssessedRows, Repeat, partition
from posterisk.evidence.verdicts.judge import judged
from posterisk.evidence.verdicts.rivals import baselines_for
from posterisk.stats.forecast import Forecast
from posterisk.stats.observed import Observed


def simulate(rows=600, seed=0):
    """Outcomes, their true log-odds, and a generator for more."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1.2, 1.5, rows)
    return (rng.random(rows) < expit(log_odds)).astype(int), log_odds, rng


def assessed(y, models, *, patient=None, fold=None, site=None, subgroups=None, **options):
    """Each model is its log-odds, for one repeat or several, or else a whole forecast."""
    observed, focus = Observed.of(y, patient), options.pop("focus", None)
    groups = {name: partition(labels) for name, labels in (subgroups or {}).items()}
    sites = {} if site is None else partition(site)
    tested = AssessedRows(
        observed, sites, groups, sites_held_out=options.pop("sites_held_out", False)
    )
    repeats = {
        key: [Repeat(x)]
        if isinstance(x, Forecast)
        else [Repeat(Forecast(observed, p, 0.3), fold) for p in np.atleast_2d(expit(x))]
        for key, x in models.items()
    }
    options = {"references": baselines_for(observed), "seed": 0, "resamples": 200} | options
    evidence = assess(tested, repeats, focus=focus or next(iter(models)), **options)
    return judged(evidence, observed, baselines_for(observed), "study" if focus else "evaluate")


def statuses(evidence):
    return {finding.code: finding.status.value for finding in evidence.findings}
