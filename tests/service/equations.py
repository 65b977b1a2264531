"""Made-up equation files of each form, and their risks worked out by hand."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import posterisk
from posterisk.scoring.model import from_equation

HAZARD = """
source = "A made-up paper"
outcome_label = "death"
log_hazard_ratio = "0.04*age + 0.9*log(bili) + 0.8*edema - 2.5"
time_unit = "days"
baseline_survival = { 365 = 0.97, 1826 = 0.77 }
columns.age = { low = 18, high = 100 }
columns.edema.levels = { "0" = "None", "0.5" = "Mild", "1" = "Severe" }
"""
LOGISTIC = """
log_odds = "-4 + 0.04*age + if(sex = 'M', 0.3*bili, 0.5)"
threshold = 0.2
columns.sex.levels = { F = "Female", M = "Male" }
"""
POINTS = """
points = "(age >= 65) + 2*(bili > 2) + (sex = 'F')"
risks = { 0 = 0.02, 1 = 0.05, 3 = 0.2, 4 = 0.4 }
horizon = 2
time_unit = "years"
columns.sex.levels = { F = "Female", M = "Male" }
"""
TEXTS = {"hazard": HAZARD, "logistic": LOGISTIC, "points": POINTS}
PATIENTS = pd.DataFrame(
    {
        "age": [40, 65, 80, 70, 55, np.nan],
        "bili": [0.6, 3.1, 2.0, np.nan, np.nan, 1],
        "edema": [0, 0.5, 1, 0, 0, 0],
        "sex": ["M", "F", "M", "F", "M", "F"],
    }
)


def loaded(form, folder):
    (file := folder / f"{form}.toml").write_text(TEXTS[form])
    return posterisk.load(file)


@cache
def fully_updated():
    """The update of an equation that lacks a marker and a curve, and the simulated cohort."""
    rng, rows = np.random.default_rng(0), 400
    cohort = pd.DataFrame({"age": rng.integers(30, 90, rows), "sex": rng.choice(["F", "M"], rows)})
    cohort = cohort.assign(bili=rng.lognormal(size=rows).round(1), new=rng.normal(size=rows))
    risk = expit(-1.5 + 0.003 * (cohort["age"] - 55) ** 2 + cohort["new"])
    cohort["died"] = (rng.random(rows) < risk).astype(int)
    equation = from_equation(LOGISTIC.encode(), "logistic", "The equation")
    options = {"outcome": "died", "update": "full", "added": "new", "resamples": 100, "jobs": 0}
    return posterisk.validate(equation, cohort, **options).model, cohort


def by_hand(form, survival=0.77):
    age, bili, edema, sex = (PATIENTS[name].to_numpy() for name in PATIENTS)
    if form == "hazard":
        return 1 - survival ** np.exp(0.04 * age + 0.9 * np.log(bili) + 0.8 * edema - 2.5)
    if form == "logistic":
        return expit(-4 + 0.04 * age + np.where(sex == "M", 0.3 * bili, 0.5))
    return np.array([0.02, 0.4, 0.05, np.nan, np.nan, np.nan])
