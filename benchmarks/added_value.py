"""How often a study calls an added column a gain, on simulated cohorts.

    python -m benchmarks.added_value [STUDIES]

Five predictors carry the risk. The sixth is noise, an echo of the first, or a true marker with an
odds or hazard ratio of 1.65 for each SD. The network gets a quarter as many studies.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.tables import print_table
from posterisk.models.keys import Key
from posterisk.study.assessing.assembly import assemble
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.engine import fold_jobs, study_data
from posterisk.study.jobs.all_rows import FinalJob
from posterisk.study.jobs.results import Failure
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.preparation import prepare
from posterisk.study.running.tasks import Task, run_task

SETTINGS = [
    (model, rows, marker)
    for model, rows in (("logistic", 200), ("logistic", 1000), ("cox", 500), ("bayes", 500))
    for marker in ("noise", "echo", "true")
    if model != "bayes" or marker != "echo"
]


def cohort(rows, marker, timed, rng):
    x = rng.normal(size=(rows, 6))
    if marker == "echo":
        x[:, 5] = 0.8 * x[:, 0] + 0.6 * x[:, 5]
    linear = -1.5 + x @ [0.8, -0.6, 0.4, 0.3, 0.2, 0.5 * (marker == "true")]
    table = pd.DataFrame(x, columns=[*"abcde", "marker"])
    if not timed:
        return table.assign(event=rng.binomial(1, expit(linear)))
    time, end = rng.exponential(np.exp(-linear)), rng.uniform(0.3, 3, rows)
    return table.assign(event=(time < end).astype(int), time=np.minimum(time, end))


def is_a_gain(model, rows, marker, seed):
    timed = {"time": "time", "horizon": 1} if model == "cox" else {}
    plan = Plan(outcome="event", added="marker", models=model, resamples=100, seed=seed, **timed)
    prepared = prepare(plan, cohort(rows, marker, timed, np.random.default_rng([seed, rows])))
    reply = run_task(study_data(prepared), Task(tuple(fold_jobs(prepared))))
    unsaved = {FinalJob(Key(model)): Failure("Only the folds are needed here.")}
    finished = FinishedJobs(prepared, reply.results | unsaved)
    return assemble(finished, None).verdict["added-value"].answer == "Yes"


def main(studies):
    def rows():
        for model, size, marker in SETTINGS:
            count = studies // (4 if model == "bayes" else 1) // (4 if marker == "true" else 1)
            gains = sum(is_a_gain(model, size, marker, seed) for seed in range(count))
            shown = f"{gains} of {count} ({gains / count:.1%})"
            yield {"Model": model, "Patients": size, "Column": marker, "Called a gain": shown}

    print_table(rows())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
