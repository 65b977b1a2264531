"""Writes the simulated cohorts that the manual's guides use, into the folder of this file.

No row is a real patient. Each cohort comes from the same invented model of heart failure.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def patients(rows, rng, *, mean_age=68):
    age = rng.normal(mean_age, 10, rows).clip(30, 95).round()
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "age": age.astype(int),
            "sex": rng.choice(["female", "male"], rows, p=[0.4, 0.6]),
            "ejection_fraction": rng.normal(38, 10, rows).clip(10, 70).round().astype(int),
            "creatinine": np.exp(rng.normal(0.1 + 0.008 * (age - 68), 0.3)).round(2),  # mg/dL
            "diabetes": rng.choice(["no", "yes"], rows, p=[0.7, 0.3]),
        }
    )


def severity(table):
    """The true log hazard ratio, which is also the log odds ratio of the yes-or-no cohorts."""
    return (
        0.05 * (table.age - 68)
        + 0.2 * (table.sex == "male")
        - 0.05 * (table.ejection_fraction - 38)
        + 1.5 * np.log(table.creatinine)
        + 0.5 * (table.diabetes == "yes")
    )


def followed(table, rng, *, deaths_a_year):
    """Follow each patient until death, a transplant or the last contact."""
    rows = len(table)
    years = {
        "died": rng.exponential(1 / (deaths_a_year * np.exp(severity(table)))),
        "transplant": rng.exponential(1 / (0.015 * np.exp(-0.06 * (table.age - 68)))),
        "alive": rng.uniform(1, 8, rows),
    }
    ends = pd.DataFrame(years)
    days = np.ceil(365.25 * ends.min(axis=1)).astype(int)
    return table.assign(days=days, status=ends.idxmin(axis=1))


def died(log_odds, rng):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def heart(rng):
    return followed(patients(1500, rng), rng, deaths_a_year=0.05)


def other_hospital(rng):
    """Older patients with a higher baseline hazard, under other names, codes and units."""
    table = followed(patients(1000, rng, mean_age=71), rng, deaths_a_year=0.08)
    table = table.assign(
        id=table.id + 5000,
        sex=table.sex.str[0].str.upper(),
        creatinine=(88.4 * table.creatinine).round().astype(int),  # µmol/L
    )
    return table.rename(columns={"sex": "gender"})


def case_control(rng):
    """400 deaths and 800 survivors, drawn from a population in which about 5% die."""
    population = patients(20_000, rng)
    population["died"] = died(severity(population) - 3.75, rng)
    cases, controls = (population[population.died == each] for each in (1, 0))
    return pd.concat([cases.head(400), controls.head(800)]).sort_values("id")


def trial(rng):
    """The drug has an odds ratio of 0.55 in everyone."""
    table = patients(2000, rng)
    table["arm"] = rng.choice(["placebo", "drug"], len(table))
    return table.assign(
        died=died(severity(table) - 1.5 + np.log(0.55) * (table.arm == "drug"), rng)
    )


if __name__ == "__main__":
    for seed, make in enumerate((heart, other_hospital, case_control, trial)):
        file = Path(__file__).with_name(f"{make.__name__.replace('_', '-')}.csv")
        make(np.random.default_rng(seed)).to_csv(file, index=False, lineterminator="\n")
