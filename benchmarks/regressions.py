"""The regressions' held-out log loss and calibration slope, by how their penalty is chosen.

    python -m benchmarks.regressions COHORTS_FOLDER SURVIVAL_FOLDER

Each public cohort gets two repeats of five folds. Each simulated truth gets 20 cohorts of 400
patients, and each fit is judged on 2,000 new ones.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cohorts import listed_cohorts
from benchmarks.horizon_accuracy import predictors_and_target
from benchmarks.regression_wins import cohort
from benchmarks.tables import print_table
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.models.frames import predictors_and_values
from posterisk.models.regression.logistic import LogisticClassifier
from posterisk.models.regression.spline import SplineClassifier
from posterisk.models.training import Training
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS

BINARY = ["wdbc", "pima", "heart_uci", "nwtco", "asah", "hypothyroid"]
CENSORED = ["pbc", "mgus2", "colon", "lung", "veteran", "whas500"]
ROWS, FRESH, COHORTS = 400, 2000, 20


def cross_validated(kind):
    class CrossValidated(kind):
        def _learn(self, training, rng):
            penalty = self._cross_validated_penalty(training, rng)
            return kind(penalty=penalty, draws=self.draws)._learn(training, rng)

    return CrossValidated


def training_of(table, target):
    return Training(*predictors_and_values(table), target, np.arange(len(table)))


def predicted(kind, training, kept, held, rng):
    posterior = kind(draws=100).learn(training.take(kept), rng).posterior
    return posterior.risk_draws(training.values[held]).mean(axis=0)


def figures(target, risk):
    forecast = Forecast(target.observed(np.arange(len(risk))), risk, 0.5)
    return [METRICS[name].of(forecast).value for name in ("log_loss", "calibration_slope")]


def out_of_fold(training, kind):
    for seed in (0, 1):
        rng, risk = np.random.default_rng(seed), np.empty(len(training.target))
        for kept, held in training.splits(5, rng):
            risk[held] = predicted(kind, training, kept, held, rng)
        yield figures(training.target, risk)


def on_new_patients(truth, timed, kind):
    kept, held = np.split(np.arange(ROWS + FRESH), [ROWS])
    for seed in range(COHORTS):
        rng = np.random.default_rng(seed)
        table, _ = cohort(truth, ROWS + FRESH, timed, rng)
        event = table.pop("event").to_numpy()
        target = BinaryTarget(event)
        if timed:
            target = TimeToEvent(table.pop("time").to_numpy(), event, (1,))
        risk = predicted(kind, training_of(table, target), kept, held, rng)
        yield figures(target.take(held), risk)


def trials(cohorts, survival):
    for each in listed_cohorts(cohorts, BINARY):
        yield each.name, partial(out_of_fold, each.training())
    for entry in json.loads((survival / "cohorts.json").read_text()):
        if entry["name"] in CENSORED:
            training = training_of(*predictors_and_target(survival, entry))
            yield f"{entry['name']}, censored", partial(out_of_fold, training)
    for truth in ("linear", "curved"):
        for timed in (False, True):
            yield (
                f"Simulated, {truth}{', censored' * timed}",
                partial(on_new_patients, truth, timed),
            )


def row(name, trial):
    cells = {"Cohort": name}
    for label, kind in (("Straight", LogisticClassifier), ("Splines", SplineClassifier)):
        ours, other = (np.array([*trial(each)]) for each in (kind, cross_validated(kind)))
        cells[label] = "{:.4f}, {:.2f}".format(*ours.mean(axis=0))
        cells[f"{label}, cross-validated"] = "{:.4f}, {:.2f}".format(*other.mean(axis=0))
        if len(ours) == COHORTS:
            errors = (ours - other).std(axis=0, ddof=1) / np.sqrt(COHORTS)
            print(name, label, "standard errors of the gaps:", errors.round(4), file=sys.stderr)
    return cells


if __name__ == "__main__":
    print_table(row(*each) for each in trials(*map(Path, sys.argv[1:])))
