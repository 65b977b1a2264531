"""How often a study claims to beat the true risks, on simulated cohorts.

    python -m benchmarks.true_risks [STUDIES]

The true risks are given to `--compare` on five scales, one at a time, so that no correction for
several scores hides a false win. The model knows the right predictors, and the regressions the
right form, which makes it as strong a challenger as there can be. In the "lumpy" cohorts a flag
splits the risks into two clusters, and another predictor is skewed. A sixth column, the truth with
noise added, shows that a win is still found where there is one.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.tables import print_table
from posterisk.evidence.assess import assess
from posterisk.evidence.verdicts.contrasts import planned_answers
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.engine import fold_jobs, study_data
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import prepare
from posterisk.study.running.tasks import Task, run_task

SCALES = {
    "fraction": lambda risk: risk,
    "percentage": lambda risk: 100 * risk,
    "logit": logit,
    "rank": lambda risk: risk.argsort().argsort() + 1.0,
    "points": lambda risk: 20 + 150 * np.sqrt(risk),
}
COLUMNS = [*SCALES, "noisy"]
# The model, whether there is a time to event, the shape, the patients, and the share of STUDIES.
SETTINGS = [
    ("logistic", False, "normal", 300, 1),
    ("logistic", False, "lumpy", 2000, 1),
    ("cox", True, "normal", 300, 1),
    ("cox", True, "lumpy", 2000, 1),
    ("bayes", False, "lumpy", 400, 0.1),
    ("bayes", True, "normal", 400, 0.1),
]


def cohort(rows, shape, timed, rng):
    x = rng.normal(size=(rows, 3))
    linear = -1.3 + x @ [0.9, -0.6, 0.4]
    if shape == "lumpy":
        x[:, 0], x[:, 1] = x[:, 0] > 0.6, np.exp(0.6 * x[:, 1])
        linear = -3 + x @ [2.5, 0.5, 0.3]
    risk = -np.expm1(-np.exp(linear)).clip(-1 + 1e-9) if timed else expit(linear)
    table = pd.DataFrame(x, columns=[*"abc"]).assign(noisy=linear + rng.normal(size=rows))
    table = table.assign(**{name: scale(risk) for name, scale in SCALES.items()})
    if not timed:
        return table.assign(event=rng.binomial(1, risk))
    time, end = rng.exponential(np.exp(-linear)), rng.uniform(0.3, 3, rows)
    return table.assign(event=(time < end).astype(int), time=np.minimum(time, end))


def wins(model, timed, shape, rows, seed, columns=COLUMNS):
    """For each column, whether one study said that it beats it."""
    follow_up = {"time": "time", "horizon": 1} if timed else {}
    named = {"predictor": [*"abc"], "compare": columns, "models": model}
    table = cohort(rows, shape, timed, np.random.default_rng([seed, rows, timed]))
    prepared = prepare(Plan(outcome="event", seed=seed, **named, **follow_up), table)
    reply = run_task(study_data(prepared), Task(tuple(fold_jobs(prepared))))
    own = FinishedJobs(prepared, reply.results).predictions
    won = {}
    for name, score in prepared.cohort.scores.items():
        alone = replace(prepared, cohort=replace(prepared.cohort, scores={name: score}))
        finished = FinishedJobs(alone, reply.results)
        evidence = assess(
            finished.tested,
            own | finished.rivals,
            focus=model,
            references=[],
            seed=seed,
            resamples=10,  # the verdict does not rest on them
            questions=finished.questions(model),
        )
        (answer,) = planned_answers(evidence, None)
        won[name] = answer.answer == "Yes"
    return won


def main(studies):
    def rows():
        for model, timed, shape, size, share in SETTINGS:
            count = round(share * studies)
            found = pd.DataFrame(wins(model, timed, shape, size, seed) for seed in range(count))
            outcome = "time to event" if timed else "yes or no"
            setting = {"Model": model, "Outcome": outcome, "Risks": shape, "Patients": size}
            yield setting | {"Studies": count} | found.sum().to_dict()

    print_table(rows())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
