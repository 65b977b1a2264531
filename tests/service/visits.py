"""Simulated visits, and a small model of them for each way in which a visit can be timed."""

import json
from functools import cache

import numpy as np
import pandas as pd

from posterisk import run_study

DAYS = {"start": "day", "time": "end"}
DATES = {"start": "seen", "time": "left"}
CLOCKS = {
    "days": DAYS,
    "dates": DATES,
    "dropped": DAYS | {"drop": ["day"]},
    "age-from-dates": DATES | {"derive": {"age": "years(born, seen)", "load": "marker * dose"}},
    "derived": {"start": "age", "time": "exit"}
    | {"derive": {"age": "days(born, seen)", "exit": "days(born, left)"}},
}


def simulated_visits(patients=120, seed=0):
    """The marker is often not measured, and the sex is recorded only at the first visit."""
    rng, rows = np.random.default_rng(seed), []
    for patient in range(patients):
        level, sex = rng.normal(), rng.choice(["F", "M"])
        event, lost = rng.exponential(1200 * np.exp(-level)), rng.uniform(700, 2000)
        entry = pd.Timestamp("2010-01-01") + pd.Timedelta(days=int(rng.integers(1000)))
        born, end = entry - pd.Timedelta(days=int(rng.integers(15_000, 25_000))), min(event, lost)
        days = np.r_[0, rng.integers(100, 300, 4).cumsum()]
        for day in days[days < end].tolist():
            rows.append(
                {
                    "patient": f"S{seed}P{patient}",
                    "day": day,
                    "end": int(end) + 1,
                    "born": born,
                    "seen": entry + pd.Timedelta(days=day),
                    "left": entry + pd.Timedelta(days=int(end) + 1),
                    "died": int(event < lost),
                    "marker": round(rng.normal(5 + level, 0.3), 2) if rng.random() < 0.7 else None,
                    "dose": round(rng.uniform(1, 3), 1),
                    "sex": None if day else sex,
                }
            )
    frame = pd.DataFrame(rows)
    return frame.assign(**{name: frame[name].astype(str) for name in ("born", "seen", "left")})


@cache
def model_of(clock):
    options = CLOCKS[clock]
    predictors = ["marker", "dose", "sex", *{"age", "load"} & {*options.get("derive", ())}]
    study = run_study(
        simulated_visits(),
        "died",
        id="patient",
        predictor=sorted(predictors),
        horizon=[365, 730],
        time_unit="days",
        threshold=0.2,
        models="cox",
        settings={"cox": {"draws": 48}},
        folds=2,
        refits=0,
        resamples=200,
        jobs=0,
        **options,
    )
    return study.model


# One patient, whose marker is first unknown, then measured, and then carried forward.
HISTORY = pd.DataFrame(
    {
        "patient": "A",
        "day": [0, 152, 366, 731],
        "seen": ["2020-01-13", "2020-06-13", "2021-01-13", "2022-01-13"],
        "born": ["1960-05-20"] * 4,
        "marker": [None, 4.5, None, 6.5],
        "dose": [1.5, 2, 2.5, None],
        "sex": ["M", None, None, None],
    }
)


def records(frame):
    return json.loads(frame.to_json(orient="records"))


def known_risks(model, horizon=None):
    """The risk at each visit of `HISTORY`, from values that are filled in by hand."""
    filled = HISTORY.assign(marker=[np.nan, 4.5, 4.5, 6.5], dose=[1.5, 2, 2.5, 2.5], sex=1)
    lived = 21_787 + filled.day
    filled = filled.assign(
        days_since_first_visit=filled.day,
        load=filled.marker * filled.dose,
        age=lived / 365.25 if "load" in model.schema.derived else lived,
    )
    values = filled[[each.name for each in model.schema.predictors]].to_numpy(float)
    return model.at(horizon).with_blanks("unknown").filled.risk_draws(values).mean(axis=0)
