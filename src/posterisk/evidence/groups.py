"""Performance within subgroups, sites and folds."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterisk import stats
from posterisk.core.estimates import Estimate
from posterisk.core.records import Ints
from posterisk.evidence.estimate import estimate_of, recorded
from posterisk.evidence.records import CoreMetrics, Fold, Group
from posterisk.evidence.sample import Measured, Sample

Partition = Mapping[str, Ints]  # the rows of each level
_NUMBER_OR_BAND = re.compile(r"[<≥]?(-?\d*\.?\d+(?:e[-+]?\d+)?)(?: to <\S+)?")


def _place(level: str) -> tuple[float, bool, str]:
    """A band, such as "<50", "50 to <65" or "≥65", stands at the first number in its name."""
    band = _NUMBER_OR_BAND.fullmatch(level)
    return (float(band[1]) if band else np.inf, not level.startswith("<"), level)


def partition(labels: NDArray[np.generic]) -> Partition:
    """The rows of each level, with numbers and bands in their order and before text."""
    codes, levels = pd.factorize(pd.Series(labels, dtype=object).fillna("(missing)").astype(str))
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    order = sorted(range(len(levels)), key=lambda index: _place(levels[index]))
    return {levels[index]: members[index] for index in order}


def assess_groups(sample: Sample, levels: Partition) -> tuple[tuple[Group, ...], list[Measured]]:
    groups, measured = [], []
    for level, rows in levels.items():
        part = sample.take(rows)
        metrics = part.by_formula()
        measured.append(metrics)
        groups.append(
            Group(
                level=level,
                threshold=part.row_threshold.mean().round(12),
                rows=len(rows),
                events=int(part.y.sum()),
                confusion=part.confusion,
                **{name: recorded(metrics[name]) for name in CoreMetrics.model_fields},
            )
        )
    return tuple(groups), measured


def assess_folds(sample: Sample, folds: list[Partition]) -> tuple[Fold, ...]:
    records = []
    for repeat, (risk, positive) in enumerate(sample.repeats):
        for fold, rows in folds[repeat].items():
            y, patient = sample.y[rows], sample.patient[rows]
            correct = positive[rows] == y
            records.append(
                Fold(
                    repeat=repeat + 1,
                    fold=int(fold),
                    rows=len(rows),
                    events=int(y.sum()),
                    errors=int(np.sum(~correct)),
                    accuracy=recorded(stats.proportion(correct, patient=patient)),
                    auc=estimate_of(partial(stats.auc_interval, y, risk[rows], patient=patient)),
                )
            )
    return tuple(records)


def fold_mean(estimates: list[Estimate]) -> Estimate:
    """Folds share their training rows, so their spread gives no valid interval."""
    values = [each.estimate for each in estimates if each.estimate is not None]
    if not values:
        return Estimate(reason="It cannot be estimated in any fold.")
    reason = f"The mean of {len(values)} of {len(estimates)} folds, which are not independent."
    return Estimate(estimate=float(np.mean(values)), reason=reason)
