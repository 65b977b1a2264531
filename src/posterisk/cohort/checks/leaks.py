"""Predictors that know too much about the outcome."""

from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import final

import numpy as np

from posterisk.cohort.checks.per_column import ColumnCheck
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.names import names_a_duration, names_follow_up
from posterisk.cohort.schema import Predictor
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Bools, Floats, Ints
from posterisk.stats import auc

LEAK_AUC = 0.99
# Whether a cell is filled in is one yes or no, which seldom comes this close by any honest route.
LEAK_BY_MISSING_AUC = 0.9
VERY_STRONG_AUC = 0.92
FEWEST_OF_A_CLASS = 5
MOST_OF_A_CLASS = 20_000  # which put an AUC within about 0.005
BINS, MOST_BINS = 12, 60
# A group with one outcome only is reported when this many of the other were to be expected.
FEWEST_EXPECTED = 10

_CHECKS = (
    ColumnCheck(
        "leak",
        "One column alone all but determines the outcome",
        "If it was derived from the outcome or recorded after it, use {drop}.",
        "No column all but determines the outcome.",
    ),
    ColumnCheck(
        "separation",
        "A large group of patients has only one outcome, which is a possible leak",
        "If the group is defined by the outcome, or only known after it, use {drop}.",
        "No large group of patients has only one outcome.",
    ),
    ColumnCheck(
        "follow-up-time",
        "A column that may be follow-up time goes with the outcome. If it is, it leaks, and "
        "a yes-or-no outcome also ignores censoring",
        "Use {drop}, and define the outcome at one horizon that every patient reached.",
        "No column that is named like a follow-up time goes with the outcome.",
    ),
    ColumnCheck(
        "very-strong",
        "One column alone predicts the outcome very well",
        "Confirm that it was known at the time of prediction; if not, use {drop}.",
        f"Short of a leak, no column reaches an AUC of {VERY_STRONG_AUC} alone.",
    ),
)


@final
@dataclass(frozen=True)
class Strength:
    """What one predictor alone says about the outcome."""

    by_value: float  # an AUC, in whichever direction and shape is best
    by_missing: float
    shift: float  # the AUC of the values as they are, less 0.5
    shift_error: float


def check_leaks(cohort: Cohort) -> list[Finding]:
    if np.bincount(cohort.target.event, minlength=2).min() < FEWEST_OF_A_CLASS:
        why = f"With fewer than {FEWEST_OF_A_CLASS} rows of an outcome, chance looks like a leak."
        unchecked = partial(Finding, status=Status.NOT_ASSESSED, repair="Collect more patients.")
        return [unchecked(code=check.code, message=why) for check in _CHECKS]
    rng = np.random.default_rng(0)
    classes = (rng.permutation(np.flatnonzero(cohort.target.event == value)) for value in (0, 1))
    rows = np.concatenate([members[:MOST_OF_A_CLASS] for members in classes])
    half = rng.integers(2, size=cohort.patient.max() + 1)[cohort.patient[rows]]
    leaks, separating, times, strong = {}, {}, {}, {}
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        groups = _groups(predictor, x[rows])
        strength = _strength(predictor, x[rows], groups, cohort.target.event[rows], half)
        name = predictor.name
        if strength.by_missing >= LEAK_BY_MISSING_AUC:
            leaks[name] = f"AUC {strength.by_missing:.3f} by being missing"
        elif strength.by_value >= LEAK_AUC:
            leaks[name] = f"AUC {strength.by_value:.3f}"
        else:
            if strength.by_value >= VERY_STRONG_AUC:
                strong[name] = f"AUC {strength.by_value:.3f}"
            if evidence := _pure_group(predictor, x, cohort.target.event):
                separating[name] = evidence
        if _is_follow_up(predictor, x[rows], strength):
            direction = "longer" if strength.shift > 0 else "shorter"
            times[name] = f"{direction} with the event, AUC {0.5 + abs(strength.shift):.2f}"
    return list(map(ColumnCheck.finding, _CHECKS, (leaks, separating, times, strong)))


def _groups(predictor: Predictor, x: Floats) -> Ints:
    """Levels or bins from 1, and 0 for a missing value."""
    missing = np.isnan(x)
    edges = np.unique(x[~missing])
    if predictor.kind == "number" and len(edges) > BINS:
        bins = int(np.clip((~missing).sum() // 20, BINS, MOST_BINS))
        edges = np.unique(np.quantile(x[~missing], np.linspace(0, 1, bins + 1)[1:]))
    return np.where(missing, 0, 1 + np.searchsorted(edges, x))


def _strength(predictor: Predictor, x: Floats, groups: Ints, outcome: Ints, half: Ints) -> Strength:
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
    """Each row's group's event rate; from other patients, if small groups would flatter."""
    size = groups.max() + 1

    def rates(rows: Bools) -> Floats:
        events = np.bincount(groups[rows], outcome[rows], size) + outcome.mean()
        return np.asarray(events / (np.bincount(groups[rows], minlength=size) + 1))[groups]

    if size <= max(3, np.bincount(outcome).min() / 10):
        return rates(half >= 0)
    return np.where(half == 0, rates(half == 1), rates(half == 0))


def _pure_group(predictor: Predictor, x: Floats, outcome: Ints) -> str | None:
    """A level, or the missing or recorded rows: a quarter of one class and none of the other."""
    missing = np.isnan(x)
    splits = [(missing.astype(np.int64), ["where it is recorded", "where it is missing"])]
    if predictor.kind == "category":
        levels = ["", *(f"at {level!r}" for level in predictor.levels)]
        splits.append((np.nan_to_num(x + 1).astype(np.int64), levels))
    elif len(np.unique(x[:1_000])) <= BINS + 1 and len(values := np.unique(x[~missing])) <= BINS:
        codes = np.where(missing, 0, 1 + np.searchsorted(values, x))
        splits.append((codes, ["", *(f"at {value:g}" for value in values)]))
    totals = np.bincount(outcome)
    for groups, names in splits:
        counts = np.bincount(2 * groups + outcome, minlength=2 * len(names)).reshape(-1, 2)
        for name, pair in zip(names, counts, strict=True):
            only = int(pair.argmax())
            expected = pair[only] * totals[1 - only] / totals[only]
            large = pair[only] >= max(totals[only] / 4, FEWEST_EXPECTED)
            if name and not pair.min() and large and expected >= FEWEST_EXPECTED:
                return f"{'all' if only else 'none'} of {pair[only]:,} rows {name} had the event"
    return None


def _is_follow_up(predictor: Predictor, x: Floats, strength: Strength) -> bool:
    """An event ends follow-up, so a vaguely named time counts most when events have less of it."""
    shift = strength.shift
    weak = abs(shift) < max(3 * strength.shift_error, 0.05)
    if weak or np.nanmax(x) <= 1 or len(np.unique(x[~np.isnan(x)])) <= 3:
        return False
    if names_follow_up(predictor.name, predictor.label):
        return True
    return names_a_duration(predictor.name, predictor.label) and not -0.1 < shift < 0.25
