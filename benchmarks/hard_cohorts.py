"""Simulated cohorts that break ordinary fits, judged on new patients with known risks.

python -m benchmarks.hard_cohorts
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.tables import print_table
from posterisk import BayesianRiskClassifier

NEW_PATIENTS = 2000


def _normal(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows + NEW_PATIENTS, columns))).add_prefix("x")


def few_rows(rng):
    x = _normal(rng, 60, 5)
    return x, expit(-1.9 + 1.5 * x.x0)


def rare_event(rng):
    x = _normal(rng, 6000, 5)
    return x, expit(-6.9 + 1.5 * x.x0)


def wide(rng):
    x = _normal(rng, 80, 120)
    return x, expit(2.5 * x.x0)


def many_levels(rng):
    x = _normal(rng, 1000, 2)
    ward = rng.integers(200, size=len(x))
    return x.assign(ward=pd.Categorical(ward)), expit(x.x0 + rng.normal(0, 0.5, 200)[ward] - 1)


def redundant(rng):
    x = _normal(rng, 300, 2)
    return x.assign(twin=x.x0, constant=1.0, empty=np.nan), expit(1.5 * x.x0 - 1)


def separated(rng):
    x = _normal(rng, 200, 3)
    return x, (x.x0 > 0.3).astype(float)


def outlier(rng):
    x = _normal(rng, 300, 3)
    risk = expit(1.5 * x.x0 - 1)
    x.loc[0, "x0"] = -1e12
    return x, risk


HARD = {
    "60 rows, about 12 events": few_rows,
    "0.3% events in 6,000 rows": rare_event,
    "120 columns, 80 rows": wide,
    "A 200-level category": many_levels,
    "Constant, empty and duplicated columns": redundant,
    "Perfect separation": separated,
    "An outlier of 10¹²": outlier,
}


def judged(make, seed, **settings):
    """The share of the possible gain in log loss that the fit makes, its coverage and its O:E.

    The last is the O:E on the training rows, in which chance plays no part.
    """
    rng = np.random.default_rng(seed)
    x, risk = make(rng)
    outcome, truth = rng.binomial(1, risk)[:-NEW_PATIENTS], risk.to_numpy()[-NEW_PATIENTS:]
    model = BayesianRiskClassifier(random_state=seed, **settings).fit(x[:-NEW_PATIENTS], outcome)
    draws = model.predict_draws(x[-NEW_PATIENTS:])

    def loss(p):
        p = np.clip(p, 1e-15, 1 - 1e-15)
        return -np.mean(truth * np.log(p) + (1 - truth) * np.log1p(-p))

    no_skill, fitted, best = loss(outcome.mean()), loss(draws.mean(axis=0)), loss(truth)
    # A true risk of exactly 0 or 1 counts as held when the interval comes this near.
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    slack = 1e-3 * np.isin(truth, (0, 1))
    held = (low - slack <= truth) & (truth <= high + slack)
    own = outcome.mean() / model.predict_draws(x[:-NEW_PATIENTS]).mean()
    return (no_skill - fitted) / (no_skill - best), held.mean(), truth.mean() / draws.mean(), own


def main():
    def row(name, make):
        gain, coverage, ratio, _ = np.mean([judged(make, seed) for seed in range(4)], axis=0)
        cells = {"Gain": f"{gain:.0%}", "Coverage": f"{coverage:.0%}", "O:E": f"{ratio:.2f}"}
        return {"Cohort": name} | cells

    print_table(row(*each) for each in HARD.items())


if __name__ == "__main__":
    main()
