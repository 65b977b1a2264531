"""How often 95% intervals hold the true risk by a horizon, on simulated censored cohorts.

    python -m benchmarks.horizon_coverage [--models a,b] [--seeds N] [--resume FILE]

Within a scenario, the seeds take the shapes of the true log hazard ratio in turn.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.coverage import NEW_PATIENTS, judged, measure, print_by_model
from benchmarks.known_risks import HAZARDS, simulate_times
from benchmarks.tables import print_table
from posterisk.cohort.target import TimeToEvent

CENSORED = (10, 40, 70)  # percent, lost before the horizon and before any event
ROWS = (500, 2000)
SHAPES = ("linear", "smooth", "interacting", "step")
SCENARIO = ["hazards", "rows", "censored"]


def intervals_judged(_, case):
    seed, model, hazards, rows, censored = case
    rng = np.random.default_rng([seed, HAZARDS.index(hazards), rows, censored])
    shape = SHAPES[seed % len(SHAPES)]
    x, time, cause, risk = simulate_times(hazards, shape, censored / 100, rows + NEW_PATIENTS, rng)
    return judged(model, x, TimeToEvent(time[:rows], cause[:rows], (1.0,)), risk(1.0), rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="bayes,cox")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--resume", type=Path, help="Keep finished fits here, and skip them.")
    given = parser.parse_args()
    models = given.models.split(",")
    cases = list(product(range(given.seeds), models, HAZARDS, ROWS, CENSORED))
    fits = measure(intervals_judged, cases, ["seed", "model", *SCENARIO], given.jobs, given.resume)
    print_by_model(fits, SCENARIO)
    means = fits[fits.model == models[0]].groupby(SCENARIO).coverage.mean()
    print_table(
        {"Hazards": hazards}
        | {f"{n:,}, {lost}%": f"{c:.1%}" for (n, lost), c in means[hazards].items()}
        for hazards in HAZARDS
    )


if __name__ == "__main__":
    main()
