"""Check for target leakage: predictors that reveal the outcome."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from posterisk.cohort.checks.follow_up import with_known_outcomes
from posterisk.cohort.checks.follow_up_columns import FOLLOW_UP, follow_up_columns
from posterisk.cohort.checks.per_column import MAX_INTEGER_CODES, ColumnCheck
from posterisk.cohort.checks.univariable import Strength, strengths
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.schema import Predictor
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats, Ints

LEAK_AUC = 0.99
# Missingness is a single yes or no, which seldom reaches this AUC unless it leaks.
LEAK_BY_MISSING_AUC = 0.9
VERY_STRONG_AUC = 0.92
MIN_PER_CLASS = 5
# Separation is reported if at least this many rows with the other outcome were expected.
MIN_EXPECTED = 10
# A small group who all have the event can be a narrower endpoint, such as death in hospital.
MIN_NESTED, NESTED_MAX_P = 20, 1e-8

_CHECKS = (
    ColumnCheck(
        "leak",
        "One column alone all but determines the outcome",
        "If it was derived from the outcome or recorded after it, {drop:use}.",
        "No column all but determines the outcome.",
    ),
    ColumnCheck(
        "separation",
        "A group of patients has only one outcome, which is a possible leak",
        "If the group is defined by the outcome, or only known after it, {drop:use}.",
        "No large group of patients has only one outcome.",
    ),
    FOLLOW_UP,
)
_VERY_STRONG = ColumnCheck(
    "very-strong",
    "One column alone predicts the outcome suspiciously well",
    "Was each such column known at the time of prediction? Strength alone is no fault, so "
    "only for one that was not, {drop:use}.",
    f"Short of a leak, no column reaches an AUC of {VERY_STRONG_AUC} alone.",
)


def check_leaks(cohort: Cohort) -> list[Finding]:
    known = with_known_outcomes(cohort)
    if np.bincount(known.target.event, minlength=2).min() < MIN_PER_CLASS:
        why = f"With fewer than {MIN_PER_CLASS} rows of an outcome, chance looks like a leak."
        unchecked = partial(Finding, status=Status.NOT_ASSESSED, repair="Collect more patients.")
        return [unchecked(code=check.code, message=why) for check in (*_CHECKS, _VERY_STRONG)]
    alone = strengths(known)
    leaks, separating, strong = leaking(alone), {}, {}
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        name = predictor.name
        if name not in leaks and alone[name].by_value >= VERY_STRONG_AUC:
            strong[name] = f"AUC {alone[name].by_value:.3f}"
        if name not in leaks and (evidence := _separation(predictor, x, cohort.target.strata)):
            separating[name] = evidence
    found = (leaks, separating, follow_up_columns(cohort, alone))
    # Many honest predictors are this strong, so no repair offers to drop several at once.
    drop = list(strong) if len(strong) == 1 else None
    return [*map(ColumnCheck.finding, _CHECKS, found), _VERY_STRONG.finding(strong, drop=drop)]


def leaking(alone: Mapping[str, Strength]) -> dict[str, str]:
    """The predictors that all but determine the outcome, each with its evidence."""
    leaks = {}
    for name, strength in alone.items():
        if strength.by_missing >= LEAK_BY_MISSING_AUC:
            leaks[name] = f"AUC {strength.by_missing:.3f} by being missing"
        elif strength.by_value >= LEAK_AUC:
            leaks[name] = f"AUC {strength.by_value:.3f}"
    return leaks


def _separation(predictor: Predictor, x: Floats, outcome: Ints) -> str | None:
    """Look for separation: a large group in which every patient has the same outcome.

    A group is a level, or the rows in which the predictor is missing or recorded. An outcome of -1
    is censored. A group with events and censored rows is not reported, since that is normal for the
    last year of entry, in which nobody can reach the horizon.

    """
    missing = np.isnan(x)
    values = np.unique(x[~missing])
    splits = [(missing.astype(np.int64), ["where it is recorded", "where it is missing"])]
    if predictor.kind == "category":
        levels = ["", *(f"at {level!r}" for level in predictor.levels)]
        splits.append((np.nan_to_num(x + 1).astype(np.int64), levels))
    elif len(values) <= MAX_INTEGER_CODES:
        codes = np.where(missing, 0, 1 + np.searchsorted(values, x))
        splits.append((codes, ["", *(f"at {value:g}" for value in values)]))
    totals = np.bincount(outcome[outcome >= 0])
    rate = float(totals[1] / totals.sum())
    for groups, names in splits:
        counts = np.bincount(3 * groups + outcome + 1, minlength=3 * len(names)).reshape(-1, 3)
        for name, censored, pair in zip(names, counts[:, 0], counts[:, 1:], strict=True):
            only = int(pair.argmax())
            pure = not pair.min() and not (only and censored)
            expected = pair[only] * totals[1 - only] / totals[only]
            large = pair[only] >= max(totals[only] / 4, MIN_EXPECTED)
            nested = pair[1] >= MIN_NESTED and rate ** int(pair[1]) < NESTED_MAX_P
            if name and pure and (nested or (large and expected >= MIN_EXPECTED)):
                return f"{'all' if only else 'none'} of {pair[only]:,} rows {name} had the event"
    return None
