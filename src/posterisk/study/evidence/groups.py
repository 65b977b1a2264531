"""Performance within subgroups, sites and folds, and its summary across sites."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from posterisk import stats
from posterisk.records import Floats, Ints
from posterisk.stats.random_effects import random_effects
from posterisk.study.evidence.estimate import Estimate, estimate_of, recorded
from posterisk.study.evidence.records import CoreMetrics, Fold, Group, SiteSummary
from posterisk.study.evidence.sample import Measured, Sample

Partition = Mapping[str, Ints]  # the rows of each level


class Scale(NamedTuple):
    """A scale on which a metric's true values may be taken as normal between sites."""

    name: str
    onto: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]


_NUMBER_OR_BAND = re.compile(r"[<≥]?(-?\d*\.?\d+(?:e[-+]?\d+)?)(?: to <\S+)?")
_PLAIN = Scale("plain", np.positive, np.positive, np.ones_like)
_LOG = Scale("log", np.log, lambda x: np.exp(np.minimum(x, 700)), np.reciprocal)
_LOGIT = Scale("logit", logit, expit, lambda x: 1 / (x * (1 - x)))
_SCALES = {
    "auc": _LOGIT,
    "log_loss": _LOG,
    "brier": _LOGIT,
    "oe_ratio": _LOG,
    "calibration_in_the_large": _PLAIN,
    "calibration_slope": _PLAIN,
}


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
                rows=len(rows),
                events=int(part.y.sum()),
                confusion=part.confusion,
                **{name: recorded(metrics[name]) for name in CoreMetrics.model_fields},
            )
        )
    return tuple(groups), measured


def across_sites(sites: list[Measured]) -> dict[str, SiteSummary]:
    return {
        name: _summary([site[name] for site in sites], scale) for name, scale in _SCALES.items()
    }


def _summary(sites: list[stats.Interval | str], scale: Scale) -> SiteSummary:
    usable = [site for site in sites if isinstance(site, stats.Interval) and site.se]
    values, se = np.array([(site.estimate, site.se) for site in usable]).reshape(-1, 2).T
    try:
        fit = random_effects(scale.onto(values), se * scale.derivative(values))
    except stats.NotEstimable as error:
        absent = Estimate(reason=str(error))
        return SiteSummary(sites=len(usable), mean=absent, new_site=absent, scale=scale.name)
    note = None
    if len(usable) < len(sites):
        note = f"From {len(usable)} of {len(sites)} sites; the rest give it no standard error."

    def around(limits: Floats) -> stats.Interval:
        mean, low, high = scale.back(np.r_[fit.mean, limits]).tolist()
        return stats.Interval(mean, low, high, note=note)

    return SiteSummary(
        sites=len(usable),
        mean=recorded(around(fit.limits)),
        new_site=estimate_of(lambda: around(fit.prediction_limits)),
        tau=fit.tau,
        i_squared=fit.i_squared,
        scale=scale.name,
    )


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
