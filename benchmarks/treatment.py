"""Benefit in simulated trials: coverage, claims of variation, and error beside two rivals.

    python -m benchmarks.treatment [--rows N...] [--trials N] [--tests N] [--timed]
                                   [--econml PYTHON]

`--trials` is the number of trials of each truth and size that the models are fitted to, and
`--tests` the number in which variation is tested for. EconML is not a dependency, so its causal
forest runs only if `--econml` names a Python that has it.
"""

import argparse
import subprocess
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks.tables import print_table
from posterisk.cohort.arms import Arms, under_control
from posterisk.cohort.schema import Predictor
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.evidence.treatment.modifiers import variation
from posterisk.models.registry import MODELS
from posterisk.models.training import Training
from posterisk.scoring.benefit import benefits_of, by_arm
from posterisk.study.running.workers import run_locally

# The treatment's log ratio, and what each SD of the second predictor adds to it.
TRUTHS = {"No effect": (0.0, 0.0), "Constant": (-0.5, 0.0), "Interaction": (-0.5, 0.5)}
SLOPES = np.array([0.7, 0.4, -0.3, 0.0, 0.0, 0.0, 0.5, 0.0])  # the last two are yes or no
PREDICTORS = (
    *(Predictor(name=f"x{k}", kind="number") for k in range(len(SLOPES))),
    Predictor(name="arm", kind="category", levels=("0", "1"), is_treatment=True, control="0"),
)
NEW_PATIENTS = 1000


def trial(truth, rows, seed, timed=False):
    """The trial, some new patients, and their true benefit."""
    rng = np.random.default_rng([seed, rows, list(TRUTHS).index(truth), timed])
    x = rng.normal(size=(rows + NEW_PATIENTS, len(SLOPES)))
    x[:, -2:] = x[:, -2:] > 0.5
    arm, (effect, interaction) = rng.integers(2, size=len(x)), TRUTHS[truth]
    linear = x @ SLOPES - 1.4 + np.outer([0, 1], effect + interaction * x[:, 1])
    own = linear[arm, np.arange(len(x))][:rows]
    if timed:
        risk = -np.expm1(-np.exp(linear))
        time, leaves = rng.exponential(np.exp(-own)), rng.uniform(0, 3, rows)
        target = TimeToEvent(np.minimum(time, leaves), (time < leaves).astype(np.int64), (1.0,))
    else:
        risk, target = expit(linear), BinaryTarget(rng.binomial(1, expit(own)))
    values = np.column_stack([x, arm])
    training = Training(PREDICTORS, values[:rows], target, np.arange(rows))
    return training, under_control(PREDICTORS, values[rows:]), (risk[0] - risk[1])[rows:], rng


def error(benefit, true):
    return np.mean((benefit - true) ** 2)


def fitted(_, case):
    """The mean squared error of the benefit and the coverage of its intervals, by model."""
    truth, rows, _, timed = case
    training, new, true, rng = trial(*case)
    found = {"truth": truth, "rows": rows}
    for name, model in (("bayes", "bayes"), ("ridge", "cox" if timed else "logistic")):
        posterior = MODELS[model].estimator().learn(training, rng).posterior
        got = benefits_of(by_arm(posterior, Arms.of(PREDICTORS)), new)
        found[name] = error(got.benefit[0], true)
        found[f"{name} bias"] = np.mean(got.benefit[0] - true)
        found[f"{name} coverage"] = np.mean((got.low[0] <= true) & (true <= got.high[0]))
    if not timed:
        plain = LogisticRegression(C=np.inf).fit(training.values, training.target.event)
        treated = np.column_stack([new[:, :-1], np.ones(len(new))])
        found["plain"] = error(
            (plain.predict_proba(new) - plain.predict_proba(treated))[:, 1], true
        )
    return found


def claimed(_, case):
    """Whether variation is claimed, with baseline risks from a cross-validated regression."""
    training, _, _, rng = trial(*case)
    values, target = training.values, training.target
    (risk, fold), estimator = np.empty((2, len(values))), MODELS["spline"].estimator(draws=2)
    for number, (kept, held) in enumerate(training.splits(5, rng)):
        posterior = estimator.learn(training.take(kept), rng).posterior
        risk[held] = posterior.risk_draws(under_control(PREDICTORS, values[held])).mean(axis=0)
        fold[held] = number
    found = variation(PREDICTORS, values, target, training.patient, values[:, -1] == 1, risk, fold)
    return found.is_shown, found.is_hinted


def forest_errors(python, cases):
    """The forest is fitted to the same trials, in the other Python."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.npz") for number in range(len(cases))]
        for file, case in zip(files, cases, strict=True):
            training, new, true, _ = trial(*case)
            np.savez(file, values=training.values, event=training.target.event, new=new, true=true)
        script = Path(__file__).with_name("treatment_econml.py")
        done = subprocess.run([python, script, *files], check=True, stdout=subprocess.PIPE)
    return [float(line) for line in done.stdout.split()]


def print_fits(fits):
    labels = {
        "bayes": "`bayes`",
        "ridge": "Ridge",
        "plain": "Regression",
        "forest": "Causal forest",
    }
    print_table(
        {"Truth": truth, "Patients": f"{rows:,}"}
        | {
            f"Coverage, {labels[x]}": f"{own[f'{x} coverage'].mean():.1%}"
            for x in ("bayes", "ridge")
        }
        | {
            f"Error, {label}": f"{100 * own[name].mean() ** 0.5:.2f}"
            for name, label in labels.items()
            if name in own
        }
        | {"Bias, `bayes`": f"{100 * own['bayes bias'].mean():.2f}"}
        for (truth, rows), own in fits.groupby(["truth", "rows"], sort=False)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 5000])
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--tests", type=int, default=200)
    parser.add_argument("--timed", action="store_true", help="Simulate a time to event.")
    parser.add_argument("--econml", type=Path)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    if cases := list(product(TRUTHS, given.rows, range(given.trials), [given.timed])):
        done = dict(run_locally(fitted, None, cases, given.jobs))
        fits = pd.DataFrame([done[case] for case in cases])
        if given.econml and not given.timed:
            fits["forest"] = forest_errors(given.econml, cases)
        print_fits(fits)
    if cases := list(product(TRUTHS, given.rows, range(given.tests), [given.timed])):
        rows = [
            (*case[:2], *found) for case, found in run_locally(claimed, None, cases, given.jobs)
        ]
        shares = pd.DataFrame(rows).groupby([0, 1], sort=False).mean()
        print_table(
            {
                "Truth": truth,
                "Patients": f"{size:,}",
                "Claimed": f"{a:.1%}",
                "Or hinted": f"{b:.1%}",
            }
            for (truth, size), a, b in shares.itertuples()
        )


if __name__ == "__main__":
    main()
