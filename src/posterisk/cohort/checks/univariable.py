"""The univariable AUC of each predictor, from its values and from its missingness."""

from dataclasses import dataclass
from math import sqrt
from typing import final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import Predictor
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats import auc

MAX_PER_CLASS = 20_000  # enough rows to estimate an AUC to about 0.005
BINS, MAX_BINS = 12, 60


@final
@dataclass(frozen=True)
class Strength:
    """How well one predictor discriminates on its own."""

    by_value: float  # an AUC, in whichever direction and shape is best
    by_missing: float
    shift: float  # the AUC of the values as they are, less 0.5
    shift_error: float


def strengths(cohort: Cohort) -> dict[str, Strength]:
    """Return each predictor's strength by name. The cohort must have both outcomes."""
    event, rng = cohort.target.event, np.random.default_rng(0)
    classes = (rng.permutation(np.flatnonzero(event == value)) for value in (0, 1))
    rows = np.concatenate([members[:MAX_PER_CLASS] for members in classes])
    half = rng.integers(2, size=cohort.patient.max() + 1)[cohort.patient[rows]]
    return {
        predictor.name: _strength(predictor, x[rows], event[rows], half)
        for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True)
    }


def _groups(predictor: Predictor, x: Floats) -> Ints:
    """Number each row's level or quantile bin from 1. A missing value is group 0."""
    missing = np.isnan(x)
    edges = np.unique(x[~missing])
    if predictor.kind == "number" and len(edges) > BINS:
        bins = int(np.clip((~missing).sum() // 20, BINS, MAX_BINS))
        edges = np.unique(np.quantile(x[~missing], np.linspace(0, 1, bins + 1)[1:]))
    return np.where(missing, 0, 1 + np.searchsorted(edges, x))


def _strength(predictor: Predictor, x: Floats, outcome: Ints, half: Ints) -> Strength:
    groups = _groups(predictor, x)
    observed = groups > 0
    everyone, seen = np.bincount(outcome), np.bincount(outcome[observed], minlength=2)
    by_missing = 0.5 + abs(seen[1] / everyone[1] - seen[0] / everyone[0]) / 2
    by_value = auc(outcome, _group_rates(groups, outcome, half))
    if predictor.kind == "category" or (seen < np.minimum(20, everyone / 2)).any():
        return Strength(by_value, by_missing, 0.0, 1.0)
    shift = auc(outcome[observed], x[observed]) - 0.5
    error = sqrt((1 / seen[0] + 1 / seen[1]) / 12)
    return Strength(max(by_value, 0.5 + abs(shift)), by_missing, shift, error)


def _group_rates(groups: Ints, outcome: Ints, half: Ints) -> Floats:
    """Give each row its group's event rate.

    If the groups are small, the rates are cross-fitted between two halves of the patients.
    """
    size = groups.max() + 1

    def rates(rows: Bools) -> Floats:
        events = np.bincount(groups[rows], outcome[rows], size) + outcome.mean()
        return np.asarray(events / (np.bincount(groups[rows], minlength=size) + 1))[groups]

    if size <= max(3, np.bincount(outcome).min() / 10):
        return rates(half >= 0)
    return np.where(half == 0, rates(half == 1), rates(half == 0))
