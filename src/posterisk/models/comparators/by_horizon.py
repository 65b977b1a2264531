"""Models without hazards on event times: one yes-or-no outcome for each horizon.

Rows with a known outcome get inverse probability of censoring weights, which suits any form of
risk. But the known outcomes of a group that leaves early are mostly events, and no weights can
correct its risk when nobody in it reaches the horizon, as with a study's last recruits. So when
censoring follows the predictors strongly, the censored rows' outcomes are imputed instead.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import scipy

from posterisk.cohort.target import BinaryTarget
from posterisk.core.records import Floats
from posterisk.models.base import Fit, RiskClassifier
from posterisk.models.design import plain_design, with_intercept
from posterisk.models.encoders import encode
from posterisk.models.regression import cox
from posterisk.models.regression.spline import SplineClassifier
from posterisk.models.survival.event_times import MOST_PILOT_ROWS, PILOT_PENALTY
from posterisk.models.training import Training
from posterisk.scoring.graph.posterior import ByHorizon, FrozenPosterior

# Censoring follows the predictors when a test at this level says so, and its log hazard ratio has
# this SD. Below that SD the weights move the mean risk by a percent or two at most.
_LEVEL, _LEAST_SD = 0.01, 0.15
_PILOT_DRAWS = 20
_TIME_GROUPS = 50


class ByHorizonClassifier(RiskClassifier):
    """A model without hazards."""

    def _learn_event_times(self, training: Training, rng: np.random.Generator) -> Fit:
        """One fit for each horizon. The findings and diagnostics are those of the first."""
        fits = {
            horizon: self._learn(rows, rng) for horizon, rows in _binary_trainings(training, rng)
        }
        first = training.target.horizons[0]
        posterior = ByHorizon({horizon: fit.posterior for horizon, fit in fits.items()}, first)
        return replace(fits[first], posterior=posterior)


def _binary_trainings(
    training: Training, rng: np.random.Generator
) -> Iterator[tuple[float, Training]]:
    """Each horizon, with training rows for the risk by then."""
    target, sample = training.event_times, replace(training, directions={})
    if len(target) > MOST_PILOT_ROWS:
        sample = sample.take(rng.choice(len(target), MOST_PILOT_ROWS, replace=False))
    pilot = None
    if censoring_follows_predictors(sample):
        pilot = cast(
            FrozenPosterior, SplineClassifier(draws=_PILOT_DRAWS).learn(sample, rng).posterior
        )
    for horizon in target.horizons:
        follow_up = target.follow_up(training.patient, horizon)
        follow_up.weighted().require_both_outcomes()
        event, lost = follow_up.event.astype(np.int64), follow_up.lost
        if pilot is None:
            weight = follow_up.censoring_weight
            rows = replace(training, target=BinaryTarget(event, target.sampling), row_weight=weight)
            yield horizon, rows.take(np.flatnonzero(weight))
        else:
            risk = _remaining_risk(pilot, training.values[lost], target.time[lost], horizon)
            event[lost] = _systematic_draw(risk, rng)
            yield horizon, replace(training, target=BinaryTarget(event, target.sampling))


def censoring_follows_predictors(training: Training) -> bool:
    """By the likelihood ratio of a ridge Cox regression for censoring before the last horizon."""
    target = training.event_times
    last = max(target.horizons)
    censored = target.follow_up(training.patient, last).censored_early
    if not censored.any():
        return False
    leaving = replace(target, cause=censored.astype(np.int64), horizons=(last,))
    design = with_intercept(plain_design(replace(training, target=leaving), encode(training)))
    fitted = cox.mode(design, PILOT_PENALTY)
    statistic = 2 * (cox.summed_log_loss(design, 0 * fitted) - cox.summed_log_loss(design, fitted))
    df = len(fitted) - 1
    # The statistic's excess over chance is about the count times the log hazard ratio's variance.
    variance = (statistic - df) / (design.weight @ censored)
    return bool(scipy.special.chdtrc(df, statistic) < _LEVEL and variance > _LEAST_SD**2)


def _remaining_risk(pilot: FrozenPosterior, values: Floats, time: Floats, horizon: float) -> Floats:
    """Each row's risk by the horizon, given that no event of either kind came by its `time`."""
    risk = np.empty(len(time))
    for rows in filter(len, np.array_split(np.argsort(time, kind="stable"), _TIME_GROUPS)):
        own, earlier = values[rows], pilot.at(max(float(np.median(time[rows])), 1e-9 * horizon))
        by_horizon, by_then = (p.risk_draws(own).mean(axis=0) for p in (pilot.at(horizon), earlier))
        event_free, competing = 1 - by_then, earlier.competing()
        if competing is not None:
            event_free -= competing.risk_draws(own).mean(axis=0)
        risk[rows] = (by_horizon - by_then) / event_free.clip(1e-12)
    return risk.clip(0, 1)


def _systematic_draw(risk: Floats, rng: np.random.Generator) -> Floats:
    """An outcome for each row, by systematic sampling in order of risk, which adds little noise."""
    order = np.argsort(risk, kind="stable")
    event = np.empty(len(risk))
    event[order] = np.diff(np.floor(rng.random() + risk[order].cumsum()), prepend=0)
    return event
