"""Models of repeated visits, on simulated cohorts whose true risks are known.

    python -m benchmarks.visits [risks] [metrics] [scale] [--seeds N]

A marker wanders from year to year, and sets that year's hazard. So the true risk from a visit
follows from the marker then, by recursion over the years to come.
"""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.processes import posterisk
from benchmarks.tables import print_table
from posterisk.cohort.loading.cohorts import load_cohort, load_risks
from posterisk.cohort.options import CohortOptions
from posterisk.evidence.predictions import AssessedRows
from posterisk.models.registry import MODELS
from posterisk.models.training import Training
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS

HORIZON, YEARS = 3, 10
# The chance of a visit in a year, and the marker's correlation from one year to the next.
SCHEDULES = {
    "Yearly, steady marker": (1.0, 0.95),
    "Yearly, restless marker": (1.0, 0.6),
    "Every third year": (0.33, 0.85),
}
PATIENTS = (300, 1500)
MEASURES = ("auc", "brier", "oe_ratio", "calibration_slope", "net_benefit")
OPTIONS = {"outcome": "status", "id": "id", "start": "year", "time": "end", "horizon": HORIZON}
_GRID = np.linspace(-6, 6, 241)


def hazard(marker, group):
    return np.exp(-3 + 0.9 * marker + 0.15 * np.abs(marker) + 0.5 * group)


def true_risks(correlation):
    """By group, over the grid of the marker."""
    step = np.exp(-((_GRID - correlation * _GRID[:, None]) ** 2) / (2 - 2 * correlation**2))
    step /= step.sum(axis=1, keepdims=True)
    free = np.ones((2, len(_GRID)))
    for _ in range(HORIZON):
        free = np.exp(-hazard(_GRID, np.arange(2)[:, None])) * (free @ step.T)
    return 1 - free


def simulated(patients, schedule, rng):
    """A long file. `risk` is the truth, and the study closes between 6 and 13 years after entry."""
    chance, correlation = SCHEDULES[schedule]
    marker = rng.normal(size=(YEARS + HORIZON, patients))
    for year in range(1, len(marker)):
        marker[year] = correlation * marker[year - 1] + (1 - correlation**2) ** 0.5 * marker[year]
    group, years = rng.integers(2, size=patients), np.arange(len(marker))[:, None]
    wait = rng.exponential(1 / hazard(marker, group))
    event = np.where(wait < 1, years + wait, np.inf).min(axis=0)
    leaves = np.minimum(rng.uniform(6, len(marker), patients), rng.exponential(30, patients))
    end = np.minimum(event, leaves)
    comes = ((rng.random(marker.shape) < chance) | (years == 0)) & (years < np.minimum(end, YEARS))
    patient, year = np.nonzero(comes.T)
    x, by_group = marker[year, patient], true_risks(correlation)
    table = pd.DataFrame({"id": patient, "year": year, "marker": x, "group": group[patient]})
    table[["steady", "fixed"]] = rng.normal(size=(patients, 2))[patient]
    table["noise"], table["steady"] = rng.normal(size=len(x)), table.steady + 0.5 * x
    risks = [np.interp(x, _GRID, each) for each in by_group]
    outcome = {"end": end[patient], "status": (event < leaves)[patient].astype(int)}
    return table.assign(**outcome, risk=np.choose(group[patient], risks))


def risk_coverage(seeds):
    """Of `bayes`'s intervals, at the visits of new patients."""
    for schedule, patients in product(SCHEDULES, PATIENTS):
        found = []
        for seed in range(seeds):
            rng = np.random.default_rng([seed, patients, list(SCHEDULES).index(schedule)])
            table, new = (simulated(n, schedule, rng) for n in (patients, 500))
            cohort = load_cohort(table, CohortOptions(**OPTIONS, drop="risk"))
            predictors = cohort.schema.predictors
            training = Training(predictors, cohort.values, cohort.target, cohort.patient)
            posterior = MODELS["bayes"].estimator().learn(training, rng).posterior
            draws = posterior.risk_draws(new[[each.name for each in predictors]].to_numpy(float))
            low, high = np.quantile(draws, [0.025, 0.975], axis=0)
            found.append([np.mean((low <= new.risk) & (new.risk <= high)), np.mean(high - low)])
        coverage, width = np.mean(found, axis=0)
        size = {"Visits": schedule, "Patients": f"{patients:,}"}
        yield size | {"Coverage": f"{coverage:.1%}", "Width": f"{width:.3f}"}


def _metrics(table):
    cohort = load_risks(
        table[[*list(OPTIONS.values())[:4], "risk"]], CohortOptions(**OPTIONS), ["risk"]
    )
    forecast = Forecast(AssessedRows.of(cohort).observed, cohort.values[:, 0], 0.2)
    return [METRICS[name].of(forecast) for name in MEASURES]


def metric_coverage(cohorts):
    """Of the true risks' figures, against their values in 200,000 patients."""
    for schedule in SCHEDULES:
        rng = np.random.default_rng(list(SCHEDULES).index(schedule))
        truth = [each.value for each in _metrics(simulated(200_000, schedule, rng))]
        samples = (_metrics(simulated(400, schedule, rng)) for _ in range(cohorts))
        covered = [[x.low <= t <= x.high for x, t in zip(s, truth, strict=True)] for s in samples]
        shares = zip(MEASURES, np.mean(covered, axis=0), strict=True)
        yield {"Visits": schedule} | {METRICS[name].label: f"{x:.1%}" for name, x in shares}


def scale(patients=1_000):
    """A default study and its scoring, with ten times the visits."""
    measured = []
    for size in (patients, 10 * patients):
        with TemporaryDirectory() as scratch:
            file, run = Path(scratch, "visits.csv"), Path(scratch, "run")
            table = simulated(size, next(iter(SCHEDULES)), np.random.default_rng(0))
            table.drop(columns="risk").to_csv(file, index=False)
            flags = [f"--{key}={value}" for key, value in OPTIONS.items()]
            study = posterisk("study", file, *flags, "--jobs=1", "--out", run)
            score = posterisk("score", run / "model.posterisk", file, "--out", run / "scores.csv")
        measured.append((len(table), {"`study`": study, "`score`": score}))
    (few, small), (many, large) = measured
    for name, each in large.items():
        yield {
            "Command": name,
            "Visits": f"{few:,} and {many:,}",
            "CPU time": f"{each.cpu_seconds / small[name].cpu_seconds:.1f}",
            "Memory": f"{each.gigabytes / small[name].gigabytes:.1f}",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["risks", "metrics", "scale"])
    parser.add_argument("--seeds", type=int, default=10)
    given = parser.parse_args()
    parts = {"risks": risk_coverage(given.seeds), "metrics": metric_coverage(500), "scale": scale()}
    for name in given.parts:
        print_table(parts[name])


if __name__ == "__main__":
    main()
