"""A simulated cohort with several endpoints, each a flag and a time, as teaching files have."""

import numpy as np
import pandas as pd

BASELINE = ("AGE", "SEX", "SYSBP", "CIGPDAY", "BMI", "PREVCHD", "PREVHYP")
END = 8_000


def followed(rows=1_500, *, staggered=False, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "AGE": rng.integers(32, 70, rows),
            "SEX": rng.integers(2, size=rows),
            "SYSBP": rng.normal(132, 20, rows).round(),
            "CIGPDAY": rng.integers(2, size=rows) * rng.integers(1, 40, rows),
            "BMI": rng.normal(26, 4, rows).round(2),
            "PREVCHD": (rng.random(rows) < 0.05).astype(int),
        }
    )
    frame["PREVHYP"] = (frame.SYSBP > 145).astype(int)
    hazard = np.exp((frame.AGE - 50) / 20 + (frame.SYSBP - 132) / 60 + 0.4 * frame.SEX)

    def onset(mean_years):
        return np.ceil(rng.exponential(365 * mean_years / hazard))

    infarct, stroke, angina = onset(200), onset(300), onset(200)
    cardiovascular = np.minimum(infarct, stroke)
    fatal = np.where(rng.random(rows) < 0.25, cardiovascular, np.inf)
    death = np.minimum(onset(90), fatal)
    censored = rng.integers(END // 2, END, rows) if staggered else np.full(rows, END)
    lost = np.where(rng.random(rows) < 0.03, rng.integers(1, END, rows), END)
    endpoints = {
        ("ANGINA", "TIMEAP"): angina,
        ("HOSPMI", "TIMEMI"): infarct,
        ("ANYCHD", "TIMECHD"): np.minimum(angina, infarct) * (1 - frame.PREVCHD),
        ("STROKE", "TIMESTRK"): stroke,
        ("CVD", "TIMECVD"): cardiovascular,
        ("HYPERTEN", "TIMEHYP"): onset(25) * (1 - frame.PREVHYP),
    }
    frame["DEATH"], frame["TIMEDTH"] = (death <= censored) * 1, np.minimum(death, censored)
    seen_until = np.minimum(frame.TIMEDTH, lost)
    for (flag, time), day in endpoints.items():
        frame[flag], frame[time] = (day <= seen_until) * 1, np.minimum(day, seen_until)
    return frame
