"""How often 95% intervals hold the true risk of new patients, on simulated cohorts.

    python -m benchmarks.coverage [--models a,b] [--rows N...] [--seeds N] [--resume FILE]

The interval score is the width, plus 40 times any distance from the interval to the true risk.
Lower is better. A model with too few draws for limits is given its draws' percentiles all the same.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.known_risks import SHAPES, simulate
from benchmarks.tables import print_table
from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget
from posterisk.models.registry import MODELS
from posterisk.models.training import Training
from posterisk.study.running.workers import run_locally

EVENT_RATES = (0.03, 0.3)
NEW_PATIENTS = 1000
CASE = ["model", "rows", "shape", "rate", "seed"]


def intervals_judged(_, case):
    model, rows, shape, rate, seed = case
    rng = np.random.default_rng([seed, rows, list(SHAPES).index(shape), EVENT_RATES.index(rate)])
    x, outcome, risk = simulate(shape, rate, rows + NEW_PATIENTS, rng)
    return judged(model, x, BinaryTarget(outcome[:rows]), risk, rng)


def judged(model, x, target, risk, rng):
    """Fit on the first rows, which the target covers, and judge the intervals of the rest."""
    rows = len(target)
    predictors = tuple(Predictor(name=f"x{k}", kind="number") for k in range(x.shape[1]))
    training = Training(predictors, x[:rows], target, np.arange(rows))
    draws = MODELS[model].estimator().learn(training, rng).posterior.risk_draws(x[rows:])
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    miss = np.abs(risk[rows:] - risk[rows:].clip(low, high))
    return np.mean(miss == 0), np.mean(high - low), np.mean(high - low + 40 * miss)


def measure(work, cases, names, jobs, resume):
    done = {}
    if resume and resume.exists():
        done = {row[:-3]: row[-3:] for row in pd.read_csv(resume).itertuples(False, None)}

    def table(cases):
        rows = [(*case, *done[case]) for case in cases]
        return pd.DataFrame(rows, columns=[*names, "coverage", "width", "score"])

    waiting = [case for case in cases if case not in done]
    for case, result in run_locally(work, None, waiting, jobs):
        done[case] = result
        if resume:
            table(done).to_csv(resume, index=False)
    return table(cases)


def print_by_model(fits, scenario):
    rows = []
    for model, own in fits.groupby("model", sort=False):
        scenarios = own.groupby(scenario).coverage.mean()
        by_size = own.groupby("rows")[["coverage", "width"]].mean()
        rows.append(
            {"Model": f"`{model}`", "Mean": f"{scenarios.mean():.1%}"}
            | {"Worst scenario": f"{scenarios.min():.1%}", "Score": f"{own.score.mean():.3f}"}
            | {f"{n:,} rows": f"{c:.1%} ({w:.3f})" for n, c, w in by_size.itertuples()}
        )
    print_table(rows)


def print_by_scenario(fits):
    means = fits.groupby(["shape", "rate", "rows"], sort=False).coverage.mean()
    print_table(
        {"Truth": shape}
        | {f"{rate:.0%}, {n:,}": f"{c:.1%}" for (rate, n), c in means[shape].sort_index().items()}
        for shape in SHAPES
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="bayes,dropout,variational,ensemble,logistic")
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 2000, 10_000])
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--resume", type=Path, help="Keep finished fits here, and skip them.")
    given = parser.parse_args()
    models = given.models.split(",")
    cases = list(product(models, given.rows, SHAPES, EVENT_RATES, range(given.seeds)))
    fits = measure(intervals_judged, cases, CASE, given.jobs, given.resume)
    print_by_model(fits, ["rows", "shape", "rate"])
    print_by_scenario(fits[fits.model == models[0]])


if __name__ == "__main__":
    main()
