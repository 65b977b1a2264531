"""Maps from a model's raw output to risks, fitted on predictions for rows it had not seen.

The solvers are imported when used, since a study loads this before it can start its workers.
"""

from dataclasses import dataclass
from typing import final

import numpy as np
from scipy.special import expit

from posterisk.core.records import Floats, Ints
from posterisk.models.training import Training
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.scoring.missing.unknown import Filled
from posterisk.stats.inputs import log_odds
from posterisk.stats.platt import fit_platt

_MOST_SHIFT_ROWS = 2000


@final
@dataclass(frozen=True)
class InnerPredictions:
    """Inner folds' predictions for their held-out rows."""

    log_odds: Floats  # (draw, row)
    outcome: Ints
    weight: Floats


@final
@dataclass(frozen=True)
class LogOddsLine:
    """Each draw's log-odds become intercept + slope x themselves."""

    intercept: float = 0.0
    slope: float = 1.0

    def __call__(self, log_odds_draws: Floats) -> Floats:
        return np.asarray(expit(self.intercept + self.slope * log_odds_draws))


@final
@dataclass(frozen=True)
class Isotonic:
    """A rising function of the mean risk. It leaves one draw, and so no interval."""

    raw: Floats
    risk: Floats

    def __call__(self, log_odds_draws: Floats) -> Floats:
        return np.atleast_2d(np.interp(expit(log_odds_draws).mean(axis=0), self.raw, self.risk))


RiskMap = LogOddsLine | Isotonic


@final
@dataclass(frozen=True)
class _Mapped:
    source: Posterior
    risk_map: RiskMap

    def risk_draws(self, values: Floats) -> Floats:
        return self.risk_map(log_odds_draws(self.source, values))


def log_odds_draws(posterior: Posterior, values: Floats) -> Floats:
    if isinstance(posterior, Filled) and not posterior.unknown(values).any():
        posterior = posterior.source
    if isinstance(posterior, FrozenPosterior):
        return posterior.log_odds_draws(values)
    return log_odds(posterior.risk_draws(values))


def mapped(posterior: Posterior, risk_map: RiskMap) -> Posterior:
    """The posterior with its risks mapped. A line leaves a frozen one able to be saved."""
    if isinstance(posterior, FrozenPosterior) and isinstance(risk_map, LogOddsLine):
        return posterior.recalibrated(risk_map.intercept, risk_map.slope)
    return _Mapped(posterior, risk_map)


def platt(inner: InnerPredictions) -> LogOddsLine:
    return LogOddsLine(*fit_platt(inner.outcome, inner.log_odds, inner.weight))


def isotonic(inner: InnerPredictions) -> Isotonic:
    from sklearn.isotonic import IsotonicRegression

    # A run of non-events would otherwise get a risk of exactly 0, which the rows cannot support.
    floor = 0.5 / (inner.weight.sum() + 1)
    fitted = IsotonicRegression(y_min=floor, y_max=1 - floor)
    fitted.fit(expit(inner.log_odds).mean(axis=0), inner.outcome, inner.weight)
    return Isotonic(fitted.X_thresholds_, fitted.y_thresholds_)


def without_offset(training: Training) -> LogOddsLine:
    """Undo rebalancing, which adds log(non-events / events) to an ideal fit's log-odds."""
    non_events, events = np.bincount(training.target.event, training.weight)
    return LogOddsLine(intercept=float(np.log(events / non_events)))


def to_population(training: Training, posterior: Posterior) -> LogOddsLine | None:
    """The prior correction of a case-control sample: add the log ratio of the sampling rates.

    That holds for the mean risk, which is what the sample calibrates. With a rare outcome, draws
    shifted by the same amount would average too high, so their shift is solved to give the same
    total.
    """
    from scipy.optimize import brentq

    sampling, event = training.target.sampling, training.target.event
    if sampling is None or sampling.prevalence is None:
        return None
    control, case = np.bincount(event, sampling.weight) / np.bincount(event)
    offset = float(np.log(case / control))
    rows = np.argsort(event, kind="stable")[:: -(-len(event) // _MOST_SHIFT_ROWS)]
    draws, weight = log_odds_draws(posterior, training.values[rows]), sampling.weight[rows]
    if len(draws) == 1:
        return LogOddsLine(intercept=offset)
    events = expit(log_odds(expit(draws).mean(axis=0)) + offset) @ weight

    def excess(shift: float) -> float:
        return float(expit(draws + shift).mean(axis=0) @ weight - events)

    reach = np.ptp(draws, axis=0).max() + 1
    return LogOddsLine(intercept=brentq(excess, offset - reach, offset + reach))
