"""How often a study says that `bayes` beats regression, on simulated cohorts.

    python -m benchmarks.regression_wins [ROUNDS]

A win is borne out if, with all three refitted on the whole cohort, `bayes` has a lower expected log
loss than both regressions on 20,000 new patients. The interaction is an odds or hazard ratio of 2.2
for the product of two standard normal predictors. Only these three models run, so the last column
also gives the wins that would survive Bonferroni's correction for a default study's 15 comparisons.
"""

import sys
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit, xlogy
from scipy.stats import binomtest

from benchmarks.tables import print_table
from posterisk.evidence.assess import assess
from posterisk.evidence.verdicts.rivals import beats
from posterisk.models.registry import MODELS
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.engine import fold_jobs, study_data
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import prepare
from posterisk.study.running.tasks import Task, run_task

FRESH, DEFAULT_COMPARISONS = 20_000, 15
# The truth, the patients, and the studies of each kind of outcome in one round.
SETTINGS = [
    ("linear", 500, 2),
    ("curved", 500, 2),
    ("linear", 2000, 1),
    ("curved", 2000, 1),
    ("interaction", 2000, 2),
]


def cohort(truth, rows, timed, rng):
    """The table, and each patient's true risk."""
    x = rng.normal(size=(rows, 6))
    linear = -1.5 + x @ [0.8, -0.6, 0.4, 0.3, 0.2, 0]
    if truth == "curved":
        linear += 0.35 * (x[:, 2] ** 2 - 1) + 0.6 * np.sin(1.5 * x[:, 3])
        x[:, 0] = np.exp(x[:, 0])
    if truth == "interaction":
        linear += 0.8 * x[:, 0] * x[:, 1]
    table = pd.DataFrame(x, columns=[*"abcdef"])
    if not timed:
        return table.assign(event=rng.binomial(1, expit(linear))), expit(linear)
    time, end = rng.exponential(np.exp(-linear)), rng.uniform(0.3, 3, rows)
    table = table.assign(event=(time < end).astype(int), time=np.minimum(time, end))
    return table, -np.expm1(-np.exp(linear))


def study(truth, rows, timed, seed):
    rng = np.random.default_rng([seed, rows, timed, len(truth), ord(truth[0])])
    plain, follow_up = ("cox", {"time": "time", "horizon": 1}) if timed else ("logistic", {})
    models = ["bayes", plain, "spline"]
    plan = Plan(outcome="event", models=models, seed=seed, **follow_up)
    prepared = prepare(plan, cohort(truth, rows, timed, rng)[0])
    data = study_data(prepared)
    finished = FinishedJobs(prepared, run_task(data, Task(tuple(fold_jobs(prepared)))).results)
    options = {"focus": "bayes", "references": [plain], "seed": seed, "resamples": 200}
    results = assess(finished.tested, finished.predictions, **options)
    if beats(results, "bayes", plain).answer != "Yes":
        return Counter(studies=1)
    table, risk = cohort(truth, FRESH, timed, rng)

    def loss(name):
        posterior = MODELS[name].estimator().learn(data.everyone, rng).posterior
        predicted = posterior.risk_draws(table[[*"abcdef"]].to_numpy()).mean(axis=0)
        return -np.mean(xlogy(risk, predicted) + xlogy(1 - risk, 1 - predicted))

    own, *regressions = map(loss, models)
    p = max(c.loss_test.p for c in results.comparisons if "bayes" in (c.model, c.reference))
    corrected = p * DEFAULT_COMPARISONS < 0.05
    return Counter(studies=1, wins=1, false=int(own >= min(regressions)), corrected=int(corrected))


def share(count, studies):
    low, high = binomtest(count, studies).proportion_ci()
    return f"{count} of {studies} ({low:.1%} to {high:.1%})"


def main(rounds):
    totals = defaultdict(Counter)
    for turn in range(rounds):
        for truth, rows, each in SETTINGS:
            for timed in (False, True):
                for seed in range(turn * each, (turn + 1) * each):
                    totals[truth, rows, timed] += study(truth, rows, timed, seed)
        print(f"After round {turn + 1}:", dict(totals), file=sys.stderr, flush=True)
    print_table(
        {
            "Truth": truth,
            "Patients": rows,
            "Outcome": "time to event" if timed else "binary",
            "Wins": share(found["wins"], found["studies"]),
            "Not borne out": found["false"],
            "Wins, of 15 comparisons": found["corrected"],
        }
        for (truth, rows, timed), found in totals.items()
    )
    additive = sum((x for (truth, *_), x in totals.items() if truth != "interaction"), Counter())
    print("Not borne out, under additive truths:", share(additive["false"], additive["studies"]))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
