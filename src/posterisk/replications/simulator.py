"""Simulated children, built to the margins published for the TEDDY cohort. None is a real child.

Shares and strengths of association follow the paper where it gives them. Everything else, such as
the genotype codes and the variables unrelated to the outcome, is invented to be plausible.
"""

from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from posterisk.core.records import Floats

# (with diabetes, without) by autoantibody status: the counts that fit the published statistics.
CHILDREN = {"yes": (267, 234), "no": (64, 7991)}
_POPULATION = 60_000

_DR4 = ("DR4-0401", "DR4-0402", "DR4-0404", "DR4-0405", "DR4-0408")
_HAPLOTYPE_PAIRS = {
    "DR3/4": tuple(product(["DR3-0301"], _DR4)),
    "DR4/4": tuple(combinations_with_replacement(_DR4, 2)),
    "DR4/8": tuple(product(_DR4, ["DR8-0801", "DR8-0802"])),
    "DR3/3": (("DR3-0301", "DR3-0301"),),
    "other": tuple(product(_DR4[:3], ["DR1-0101", "DR9-0901", "DR13-1302"])),
}
HLA_CODES = {name: tuple(map("/".join, pairs)) for name, pairs in _HAPLOTYPE_PAIRS.items()}
# By level: its share, and its log odds ratios for autoantibodies and, given those, for diabetes.
HLA = {
    "DR3/4": (0.393, 0.0, 0.0),
    "DR4/4": (0.195, -0.2, -0.45),
    "DR4/8": (0.173, -0.35, -0.85),
    "DR3/3": (0.204, -0.7, -1.15),
    "other": (0.035, -0.3, -0.5),
}
COUNTRY = {
    "United States": (0.416, 0.0, 0.0),
    "Sweden": (0.292, 0.15, 0.1),
    "Finland": (0.224, 0.25, 0.55),
    "Germany": (0.068, 0.15, 0.5),
}
RELATIVE = {"no": (0.89, 0.0, 0.0), "yes": (0.11, 1.1, np.log(2.08))}
SEX = {"female": (0.491, 0.0, 0.0), "male": (0.509, 0.0, 0.0)}

# Unrelated to the outcome: (mean, SD, decimals) of a measurement, and the share of "yes".
_MEASUREMENTS = {
    "birth_weight_g": (3500, 530, 0),
    "birth_length_cm": (50.8, 2.6, 1),
    "paternal_age": (33.0, 6.0, 1),
    "maternal_bmi": (24.8, 3.4, 1),
    "pregnancy_weight_gain_kg": (14.6, 5.0, 1),
}
_EXPOSURES = {
    "caesarean": 0.26,
    "first_born": 0.43,
    "smoking_in_pregnancy": 0.13,
    "gestational_diabetes": 0.06,
    "pre_eclampsia": 0.04,
    "infection_in_pregnancy": 0.55,
    "vitamin_d_in_pregnancy": 0.63,
    "mother_has_degree": 0.57,
}
_DRINKERS_BY_TRIMESTER = (0.22, 0.10, 0.12)
_MAX_MISSING = 0.018


def simulate_teddy(seed: int = 0) -> pd.DataFrame:
    """8,556 simulated children: an id, 23 candidate variables, `diabetes` and `true_risk`.

    Children are taken from a larger population by quota, so the counts by autoantibodies and
    outcome never vary. The quotas are in the population's own proportions, so `true_risk` remains
    each child's probability of diabetes.
    """
    rng = np.random.default_rng(seed)
    population = _population(rng)
    taken = [
        population[(population.autoantibodies == status) & (population.diabetes == outcome)][:count]
        for status, counts in CHILDREN.items()
        for outcome, count in zip((1, 0), counts, strict=True)
    ]
    children = pd.concat(taken).sample(frac=1, random_state=rng).reset_index(drop=True)
    size = len(children)
    children["hla"] = [codes[rng.integers(len(codes))] for codes in children.hla.map(HLA_CODES)]
    answers = [children.pop("diabetes"), children.pop("true_risk").round(6)]
    for trimester, share in enumerate(_DRINKERS_BY_TRIMESTER, start=1):
        drinks = (rng.random(size) < share) * rng.geometric(0.3, size)
        children[f"alcohol_trimester_{trimester}"] = drinks.astype(float)
    for name, (mean, sd, decimals) in _MEASUREMENTS.items():
        children[name] = rng.normal(mean, sd, size).clip(mean - 3 * sd).round(decimals)
    for name, share in _EXPOSURES.items():
        children[name] = np.where(rng.random(size) < share, "yes", "no")
    for name in children.select_dtypes("number").columns:
        most = _MAX_MISSING / (3 if name.startswith("alcohol") else 1)
        blank = rng.permutation(size) < size * rng.uniform(0.002, most)
        children[name] = children[name].mask(blank)
    children.insert(0, "child", [f"simulated-{number:04}" for number in range(1, size + 1)])
    return pd.concat([children, *answers], axis=1)


def backgrounds(children: int, rng: np.random.Generator) -> tuple[dict[str, object], Floats]:
    """The categories, and their summed effects on autoantibodies and on diabetes."""
    columns: dict[str, object] = {}
    effects = np.zeros((children, 2))
    categories = {"hla": HLA, "first_degree_relative": RELATIVE, "sex": SEX, "country": COUNTRY}
    for name, levels in categories.items():
        table = np.array(list(levels.values()))
        level = rng.choice(len(levels), children, p=table[:, 0])
        columns[name] = np.array(list(levels))[level]
        effects += table[level, 1:]
    return columns, effects


def _population(rng: np.random.Generator) -> pd.DataFrame:
    """Simulate autoantibodies from the other predictors, and diabetes from all of them."""
    columns, log_odds = backgrounds(_POPULATION, rng)
    age = rng.normal(30.6, 5.2, _POPULATION).clip(16, 48).round(1)
    weeks = (42.5 - rng.gamma(3.5, 0.86, _POPULATION)).round(1)
    log_odds += np.outer(age, [0.02, 0.04]) + np.outer(weeks, [-0.03, -0.12])

    positive_share = sum(CHILDREN["yes"]) / sum(map(sum, CHILDREN.values()))
    positive = rng.random(_POPULATION) < _with_mean(log_odds[:, 0], positive_share)
    risk = np.empty(_POPULATION)
    for rows, counts in ((positive, CHILDREN["yes"]), (~positive, CHILDREN["no"])):
        risk[rows] = _with_mean(log_odds[rows, 1], counts[0] / sum(counts))
    return pd.DataFrame(columns).assign(
        autoantibodies=np.where(positive, "yes", "no"),
        maternal_age=age,
        gestational_age_weeks=weeks,
        diabetes=(rng.random(_POPULATION) < risk).astype(int),
        true_risk=risk,
    )


def _with_mean(log_odds: Floats, mean: float) -> Floats:
    """Convert log-odds to probabilities, with the intercept that gives them this mean."""
    intercept = brentq(lambda shift: expit(log_odds + shift).mean() - mean, -20, 20)
    return np.asarray(expit(log_odds + intercept))
