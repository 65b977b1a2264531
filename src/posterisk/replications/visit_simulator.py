"""Simulated children who are seen each year, and gain autoantibodies. None is a real child.

A child moves month by month from no autoantibody to one, two and three, and from each of those
states to diabetes. The next step depends only on the state, the age and the child's background, so
the risk from any visit is known exactly. The rates are invented to be plausible.
"""

import numpy as np
import pandas as pd

from posterisk.core.records import Floats, Ints
from posterisk.replications.simulator import backgrounds

CHILDREN = 3_000
HORIZON = 5  # years
_ANTIBODIES = ("iaa", "gada", "ia2a")
_FIRST_TO_APPEAR = (0.5, 0.4, 0.1)
# A year's rates, by the number of autoantibodies: of gaining one more, and of diabetes.
_GAINS = np.array([0.035, 0.2, 0.35, 0.0])
_ONSETS = np.array([0.0003, 0.015, 0.08, 0.16])
_FADING = 0.12  # a year of age, in the log rate of gaining one
_FIRST_VISIT, _CLOSE = 6, (96, 180)  # in months of age; the study ends at different ages
_DROPOUT, _MISSED, _UNTESTED = 0.025, 0.1, 0.04  # a year; of visits; of tests


def simulate_teddy_visits(seed: int = 0) -> pd.DataFrame:
    """A row for each visit, with the ages in years at it and at the end of follow-up.

    `true_risk` is that of diabetes within `HORIZON` years, given the autoantibodies that the child
    really has, whether or not each was tested at that visit.
    """
    rng = np.random.default_rng(seed)
    children, effects = _children(rng)
    months = _CLOSE[1] + 12 * HORIZON
    state, onset = np.zeros((months + 1, CHILDREN), dtype=np.int64), np.full(CHILDREN, np.inf)
    for month in range(months):
        gain, diabetes = (x[np.arange(CHILDREN), state[month]] for x in _chances(month, effects))
        draw = rng.random(CHILDREN)
        onset[np.isinf(onset) & (draw < diabetes)] = month + 1
        state[month + 1] = state[month] + ((diabetes <= draw) & (draw < diabetes + gain))
    leaves = np.minimum(rng.integers(*_CLOSE, CHILDREN), 7 + rng.geometric(_DROPOUT / 12, CHILDREN))
    end, planned = np.minimum(onset, leaves), np.arange(_FIRST_VISIT, _CLOSE[1], 12)
    comes = (rng.random((CHILDREN, len(planned))) > _MISSED) | (planned == _FIRST_VISIT)
    child, visit = np.nonzero(comes & (planned < end[:, None]))
    count = state[planned[visit], child]

    table = children.iloc[child].reset_index(drop=True).assign(age_years=planned[visit] / 12)
    # Each child's autoantibodies appear in an order of their own.
    place = (rng.exponential(size=(CHILDREN, 3)) / _FIRST_TO_APPEAR).argsort().argsort()[child]
    for at, name in enumerate(_ANTIBODIES):
        result = pd.Series(np.where(place[:, at] < count, "positive", "negative"))
        table[name] = result.mask((rng.random(len(child)) < _UNTESTED) & (visit > 0))
    return table.assign(
        end_years=(end[child] / 12).round(4),
        diabetes=(onset <= leaves)[child].astype(int),
        true_risk=_risks(planned, effects)[visit, child, count].round(6),
    )


def _children(rng: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
    """Their backgrounds, and the log rate ratios for gaining an autoantibody and for diabetes."""
    columns, effects = backgrounds(CHILDREN, rng)
    names = [f"simulated-{n:04}" for n in range(1, CHILDREN + 1)]
    return pd.DataFrame({"child": names, **columns}), effects


def _chances(month: int, effects: Floats) -> tuple[Floats, Floats]:
    """In one month, of gaining an autoantibody and of diabetes, each shaped (child, state)."""
    gain = _GAINS * np.exp(effects[:, :1] - _FADING * month / 12)
    return gain / 12, _ONSETS * np.exp(effects[:, 1:] / 2) / 12


def _risks(planned: Ints, effects: Floats) -> Floats:
    """By backward recursion from each visit's horizon, shaped (visit, child, state)."""
    risks = np.zeros((len(planned), len(effects), len(_GAINS)))
    for risk, start in zip(risks, planned, strict=True):
        for month in reversed(range(start, start + 12 * HORIZON)):
            gain, diabetes = _chances(month, effects)
            risk += diabetes * (1 - risk) + gain * (np.roll(risk, -1, axis=1) - risk)
    return risks
