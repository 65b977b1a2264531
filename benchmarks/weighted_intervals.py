"""How often each 95% interval covers the population's value, in simulated samples of it.

Usage: python -m benchmarks.weighted_intervals [--samples N]
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.tables import print_table
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.evidence.assess import assess
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Observed
from posterisk.stats.sampling import Sampling

THRESHOLD, STRATA, CLUSTERS = 0.15, 15, 2
SHOWN = (
    *("auc", "average_precision", "log_loss", "brier", "scaled_brier", "oe_ratio"),
    *("calibration_in_the_large", "calibration_slope", "sensitivity", "ppv", "net_benefit"),
)


def patients(count, rng, shift=0.0):
    """A predictor, the risk from it, and an outcome. A cluster's `shift` moves both."""
    x = rng.normal(size=count) + shift
    return x, expit(-2.3 + 1.1 * x), rng.random(count) < expit(-2.3 + 1.1 * x + shift)


def by_predictor(rng):
    x, risk, y = patients(6000, rng)
    chance = 0.05 + 0.5 * expit(1.5 * x - 0.5)
    kept = rng.random(len(x)) < chance
    return risk[kept], y[kept], Sampling.of(1 / chance[kept])


def case_cohort(rng):
    _, risk, y = patients(4000, rng)
    kept = y | (rng.random(len(y)) < 0.15)
    return risk[kept], y[kept], Sampling.of(np.where(y, 1, 1 / 0.15)[kept])


def case_control(prevalence, rng):
    _, risk, y = patients(6000, rng)
    kept = np.r_[np.flatnonzero(y)[:300], np.flatnonzero(~y)[:300]]
    return risk[kept], y[kept], Sampling.case_control(y[kept], np.arange(600), prevalence)


def survey(rng):
    cluster = np.arange(STRATA * CLUSTERS).repeat(250)
    x, risk, y = patients(len(cluster), rng, rng.normal(0, 0.2, STRATA * CLUSTERS)[cluster])
    chance = 0.1 + 0.5 * expit(x)
    kept = rng.random(len(x)) < chance
    return risk[kept], y[kept], Sampling.of(1 / chance[kept], cluster[kept], cluster[kept] // 2)


def whole_population(cluster_sd):
    rng, size = np.random.default_rng(1), 3_000_000
    _, risk, y = patients(size, rng, rng.normal(0, cluster_sd, size))
    return Forecast(Observed.of(y), risk, THRESHOLD)


def censored(y, sampling, rng):
    """Events fall evenly before a horizon of 1, and a third of the patients leave before it."""
    time, leaving = np.where(y, rng.random(len(y)), 2), 3 * rng.random(len(y))
    return TimeToEvent(np.minimum(time, leaving), (y & (time <= leaving)) * 1, (1.0,), sampling)


def coverage(draw, population, samples, timed=False):
    rng, hits = np.random.default_rng(0), Counter()
    truth = {name: METRICS[name].of(population).value for name in SHOWN}
    for seed in range(samples):
        risk, y, sampling = draw(rng)
        target = censored(y, sampling, rng) if timed else BinaryTarget(y * 1, sampling)
        observed = target.observed(np.arange(len(y)))
        models = {"m": [Repeat(Forecast(observed, risk, THRESHOLD))]}
        found = assess(
            AssessedRows(observed), models, focus="m", references=[], seed=seed, resamples=400
        ).models["m"]
        hits.update(name for name in SHOWN if found[name].low <= truth[name] <= found[name].high)
    # With censoring, the calibration line is on another scale than the population's.
    shown = [name for name in SHOWN if not (timed and name.startswith("calibration"))]
    return {name: f"{hits[name] / samples:.1%}" if name in shown else "" for name in SHOWN}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--samples", type=int, default=1000)
    samples = parser.parse_args().samples
    plain, clustered = whole_population(0), whole_population(0.2)
    designs = {
        "Sampled by a predictor": (by_predictor, plain, samples),
        "Case-cohort": (case_cohort, plain, samples),
        "Case-control": (partial(case_control, plain.observed.rate), plain, samples),
        "Survey of 30 clusters": (survey, clustered, samples),
        "The survey, censored": (survey, clustered, samples, True),
    }
    print_table({"Design": name, **coverage(*given)} for name, given in designs.items())
