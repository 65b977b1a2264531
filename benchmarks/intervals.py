"""How often each 95% interval covers the truth, in simulated cohorts.

Usage: python -m benchmarks.intervals [--cohorts N]
"""

import argparse
from collections import Counter

import numpy as np
from scipy.special import expit

from posterisk.core.findings import Status
from posterisk.evidence.assess import assess
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.evidence.verdicts.judge import judged
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.observed import Censored, Observed
from posterisk.stats.survival.follow_up import FollowUp

THRESHOLD = 0.2
SHOWN = (
    *("auc", "average_precision", "log_loss", "brier", "oe_ratio", "calibration_in_the_large"),
    *("calibration_slope", "ece", "ici", "sensitivity", "mcc", "net_benefit"),
)
# Patients, rows a patient, the line from the true log-odds to the predicted, and any censoring.
SCENARIOS = {
    "Calibrated": (600, 1, 0.0, 1.0),
    "Miscalibrated": (600, 1, 1.2, 1.5),
    "Four rows a patient": (300, 4, 0.0, 1.0),
    "A third censored": (900, 1, 0.0, 1.0, 1 / 3),
}


def simulate(patients, visits, intercept, slope, rng):
    """A patient has one outcome, and a noisy view of their risk at each visit."""
    y = (rng.random(patients) < 0.15).repeat(visits)
    noise = 0.8 * rng.normal(size=patients).repeat(visits) + 0.6 * rng.normal(size=len(y))
    log_odds = np.log(0.15 / 0.85) + 1.3 * (1.3 * (y - 0.5) + noise)
    return y, expit(intercept + slope * log_odds), np.arange(patients).repeat(visits)


def true_values(intercept, slope, rng):
    y, risk, _ = simulate(2_000_000, 1, intercept, slope, rng)
    forecast = Forecast(Observed.of(y), risk, THRESHOLD)
    truth = {name: METRICS[name].of(forecast).value for name in SHOWN}
    return truth | ({"ece": 0.0, "ici": 0.0} if (intercept, slope) == (0, 1) else {})


def followed(y, censored, rng):
    """Events and losses fall evenly before a horizon of 1."""
    time, leaving = np.where(y, rng.random(len(y)), 2), rng.random(len(y)) / censored
    return Censored.from_follow_up(FollowUp.of(np.minimum(time, leaving), y & (time <= leaving), 1))


def shares(patients, visits, intercept, slope, censored=0, *, cohorts):
    rng = np.random.default_rng(0)
    truth, hits = true_values(intercept, slope, rng), Counter()
    for seed in range(cohorts):
        y, risk, patient = simulate(patients, visits, intercept, slope, rng)
        observed = followed(y, censored, rng) if censored else Observed.of(y, patient)
        models = {"model": [Repeat(Forecast(observed, risk, THRESHOLD))]}
        options = {"focus": "model", "references": [], "seed": seed, "resamples": 500}
        evidence = judged(
            assess(AssessedRows(observed), models, **options), observed, (), "evaluate"
        )
        for name in SHOWN:
            found = evidence.models["model"][name]
            hits[METRICS[name].label] += found.low <= truth[name] <= found.high
        (finding,) = (each for each in evidence.findings if each.code == "calibration")
        hits["Called miscalibrated"] += finding.status is Status.CONCERN
    return {label: count / cohorts for label, count in hits.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=500)
    cohorts = parser.parse_known_args()[0].cohorts
    columns = [shares(*scenario, cohorts=cohorts) for scenario in SCENARIOS.values()]
    print(f"| Of {cohorts} cohorts | {' | '.join(SCENARIOS)} |\n|{' --- |' * (len(columns) + 1)}")
    for label in columns[0]:
        print(f"| {label} | {' | '.join(f'{column[label]:.1%}' for column in columns)} |")


if __name__ == "__main__":
    main()
