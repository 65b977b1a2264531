"""A simulated randomised trial, with each patient's true risk under every arm."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.simulated import quick_plan

EFFECTS = {"placebo": 0.0, "drug": -0.7, "sham": 0.0}  # log odds ratios


def true_risk(table, arm, interaction=0.0):
    """`interaction` adds to the drug's log odds ratio for each SD of the marker."""
    effect = EFFECTS[arm] + (arm == "drug") * interaction * table["marker"]
    return expit(-0.6 + 0.08 * (table["age"] - 60) + 0.4 * (table["sex"] == "M") + effect)


def simulated_trial(rows=900, arms=("placebo", "drug"), interaction=0.0, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, rows).round(1),
            "sex": rng.choice(["F", "M"], rows),
            "marker": rng.normal(size=rows).round(3),
            "arm": rng.choice(arms, rows),
        }
    )
    risk = sum(true_risk(table, arm, interaction) * (table["arm"] == arm) for arm in arms)
    return table.assign(died=(rng.random(rows) < risk).astype(int))


def trial_plan(**options):
    plain = {"id": None, "site": None, "models": ["logistic"], "folds": 3}
    return quick_plan(**plain | {"treatment": "arm", "randomised": True} | options)
