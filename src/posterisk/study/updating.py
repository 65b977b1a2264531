"""A saved model's intercept and slope, or its baseline hazard, refitted to a new cohort."""

from dataclasses import replace
from typing import NamedTuple, final

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import TimeToEvent
from posterisk.core.counts import Shown
from posterisk.core.records import Floats, Ints, Record
from posterisk.models.baseline_update import updated_baseline
from posterisk.models.keys import UPDATED
from posterisk.models.recalibration import log_odds_draws
from posterisk.models.training import assign_folds
from posterisk.scoring.model import RiskModel
from posterisk.scoring.summary import summarise
from posterisk.stats import NotEstimable
from posterisk.stats.platt import MIN_SLOPE, fit_platt
from posterisk.study.held_out import risks_by

_FOLDS = 5
_FEWEST_PATIENTS = 10  # of each outcome
# Two parameters need no more rows of each outcome than this, and every row holds all its draws.
_MOST_ROWS = 25_000


@final
class Update(Record):
    """Each draw's log-odds become intercept + slope × log-odds. A model of hazards has neither."""

    key: str
    intercept: float | None = None
    slope: float | None = None
    folds: Shown  # of the cross-validation behind this key's performance


class Updated(NamedTuple):
    record: Update
    model: RiskModel  # fitted on all rows
    risks: Floats  # (horizon, row), each from an update without that patient


def updated(model: RiskModel, cohort: Cohort, rng: np.random.Generator) -> Updated:
    target = cohort.target
    patients = (np.unique(cohort.patient[target.strata == value]) for value in (0, 1))
    if min(map(len, patients)) < _FEWEST_PATIENTS:
        raise NotEstimable(f"It needs {_FEWEST_PATIENTS} patients with each outcome.")
    if isinstance(target, TimeToEvent):
        return _with_new_baseline(model, cohort, target, rng)
    return _with_new_line(model, cohort, rng)


def _with_new_baseline(
    model: RiskModel, cohort: Cohort, target: TimeToEvent, rng: np.random.Generator
) -> Updated:
    values, fold = cohort.values, assign_folds(target.strata, cohort.patient, _FOLDS, rng)
    risks, completed = np.empty((len(target.horizons), len(target))), model.completed(values)
    for held_out in range(_FOLDS):
        kept = fold != held_out
        posterior = updated_baseline(model.posterior, completed[kept], target.take(kept))
        risks[:, ~kept] = risks_by(
            target.horizons, replace(model, posterior=posterior).filled, values[~kept]
        )
    record = Update(key=model.key + UPDATED, folds=_FOLDS)
    posterior = updated_baseline(model.posterior, completed, target)
    return Updated(record, model.updated(posterior, values, key=record.key), risks)


def _with_new_line(model: RiskModel, cohort: Cohort, rng: np.random.Generator) -> Updated:
    y = cohort.target.event
    rows, weight = _sample(y, rng)
    weight *= len(np.unique(cohort.patient)) / len(y)
    log_odds = log_odds_draws(model.filled, cohort.values[rows])
    intercept, slope = fit_platt(y[rows], log_odds, weight)
    if slope < 2 * MIN_SLOPE:
        raise NotEstimable("In this cohort, higher risks do not go with more events.")

    fold = assign_folds(y, cohort.patient, _FOLDS, rng)
    risk = np.empty(len(y))
    for held_out in range(_FOLDS):
        kept = fold[rows] != held_out
        line = fit_platt(y[rows][kept], log_odds[:, kept], weight[kept])
        values = cohort.values[fold == held_out]
        shifted = replace(model, posterior=model.posterior.recalibrated(*line))
        summary = summarise(shifted.filled, values, model.threshold)
        risk[fold == held_out] = summary.risk

    record = Update(key=model.key + UPDATED, intercept=intercept, slope=slope, folds=_FOLDS)
    return Updated(
        record, model.recalibrated(intercept, slope, cohort.values, key=record.key), risk[None]
    )


def _sample(y: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Rows drawn within each outcome, and how many rows each stands for."""
    strata = [np.flatnonzero(y == value) for value in (0, 1)]
    drawn = [rng.permutation(stratum)[:_MOST_ROWS] for stratum in strata]
    rows = np.sort(np.concatenate(drawn))
    return rows, (np.bincount(y) / np.bincount(y[rows]))[y[rows]]
