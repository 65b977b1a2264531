"""How often a large, externally validated study gets the best verdict, on simulated cohorts.

    python -m benchmarks.verdicts [SOUND_STUDIES] [STUDIES_OF_EACH_FAULT]

Each cohort has 5,000 patients, at an event rate of roughly 8% to 35%, and the threshold is near
that rate. The external patients are older. Every file has what real ones have: blanks, a stage that
is coded 1 to 4, a stray word among numbers and a few missing outcomes. Even seeds use `external`,
and odd ones `validate`. Nothing is confirmed.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.tables import print_table
from posterisk import run_study, validate
from posterisk.scoring.matching.misfit import Misfit

ROWS = 5_000
SEEDS = range(100, 1_000)  # lower ones were used while the rules were written
KINDS = ("binary", "timed")
# The true log-odds in the external cohort, from the model's own. `sign` alternates.
WRONG_RISKS = {
    "odds out by 1.5": lambda x, table, sign: x + sign * np.log(1.5),
    "slope of 0.7 or 1.43": lambda x, table, sign: x.mean() + 0.7**sign * (x - x.mean()),
    "a subgroup's odds out by 2": lambda x, table, sign: x + _in(table.sex == "F", sign, 2),
    "a subgroup's slope of 0.4": lambda x, table, sign: np.where(
        table.sex == "F", x.mean() + 0.4 * (x - x.mean()), x
    ),
    "a site's odds out by 2.5": lambda x, table, sign: x + _in(table.centre == "A", sign, 2.5),
    "odds out by only 1.25": lambda x, table, sign: x + sign * np.log(1.25),
}
FAULTS = (
    *list(WRONG_RISKS)[:-1],
    "a leak",
    "a leak by being missing",
    "no benefit at the threshold",
    "30% shared with development",
    "wrong units",
)
SLIGHT = list(WRONG_RISKS)[-1]  # barely beyond what the verdict tolerates


def _in(group, sign, factor):
    """The others are moved a little the other way, so that the overall level hides the fault."""
    return sign * np.log(factor) * np.where(group, 1, -0.7 * group.mean() / (1 - group.mean()))


def cohort(kind, fault, rate, sign, rng, *, is_external):
    table = pd.DataFrame(
        {
            "age": rng.normal(60 + 2 * is_external, 10, ROWS).round(1),
            "pressure": rng.normal(135, 20, ROWS).round(),
            "cholesterol": rng.normal(210, 35, ROWS).round(),
            "stage": rng.integers(1, 5, ROWS),
            "sex": rng.choice(["F", "M"], ROWS, p=[0.3, 0.7]),
            "centre": rng.choice([*"ABCD"], ROWS),
        }
    )
    centred = table.iloc[:, :4].to_numpy() - [60, 135, 210, 2.5]
    x = centred @ [0.08, 0.025, 0.002, 0.45] + 0.3 * (table.sex == "M").to_numpy()
    x = logit(rate) - 0.5 + x * (0.2 if fault == "no benefit at the threshold" else 1)
    if is_external and fault in WRONG_RISKS:
        x = WRONG_RISKS[fault](x, table, sign)
    if kind == "binary":
        table["event"] = rng.binomial(1, expit(x))
    else:
        time, end = rng.exponential(5 / np.exp(x)), rng.uniform(2, 15, ROWS)
        table["event"], table["years"] = 1 * (time < end), np.minimum(time, end)
    had_it = table.event * (table.get("years", 0) <= 5)
    if fault == "a leak":
        table["cost"] = rng.normal(20 + 2.5 * had_it)
    if fault == "a leak by being missing":
        table["cost"] = np.where(rng.random(ROWS) < 0.04 + 0.92 * had_it, np.nan, rng.random(ROWS))
    if is_external and fault == "wrong units":
        table["cholesterol"] /= 38.67
    table["cholesterol"] = table.cholesterol.mask(rng.random(ROWS) < 0.03)
    table["pressure"] = ["see notes", *map(str, table.pressure[1:])]
    table["event"] = table.event.mask(np.arange(ROWS) >= ROWS - 5)
    return table


def grade_of(kind, fault, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    rate, sign = rng.uniform(0.08, 0.35), (-1) ** (seed // 2)
    own, other = (cohort(kind, fault, rate, sign, rng, is_external=x) for x in (False, True))
    if fault == "30% shared with development":
        other = pd.concat([own[: 3 * ROWS // 10], other[3 * ROWS // 10 :]])
    threshold = round(rate / 3 if fault == "no benefit at the threshold" else rate, 2)
    judging = {"subgroup": "sex", "site": "centre", "resamples": 100}
    fitting = {"models": "logistic", "threshold": threshold, "folds": 2, "jobs": 0, **judging}
    if kind == "timed":
        fitting |= {"models": "cox", "time": "years", "horizon": 5}
    fitting["settings"] = {fitting["models"]: {"penalty": 1.0, "draws": 40}}
    try:
        if seed % 2:
            result = validate(run_study(own, "event", **fitting).model, other, **judging)
        else:
            result = run_study(own, "event", external={"other": other}, **fitting)
    except Misfit:
        return "stopped"
    return result.study.results.conclusion.grade


def main(sound=60, faulty=8):
    def rows():
        for fault in (None, *FAULTS, SLIGHT):
            for kind in KINDS:
                count = faulty if fault else sound
                grades = Counter(grade_of(kind, fault, seed) for seed in SEEDS[:count])
                yield {
                    "Fault": fault or "none",
                    "Outcome": kind,
                    "Best verdict": f"{grades.pop('validated', 0)} of {count}",
                    "The others": ", ".join(f"{n} {grade}" for grade, n in grades.most_common()),
                }

    print_table(rows())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
