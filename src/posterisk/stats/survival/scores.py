"""Losses at a horizon, weighted for censoring, as R's `riskRegression::Score`."""

import numpy as np

from posterisk.core.records import Floats
from posterisk.stats.scores import row_squared_error
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.imputed import mean_over_all, scored_outcome
from posterisk.stats.survival.influence import Linearised, mean_and_influence


def mean_loss(follow_up: FollowUp, loss: Floats) -> Linearised:
    """Σ w × loss / Σ w, with inverse probability of censoring weights w.

    The loss may be any linear function of `scored_outcome`, or a difference between two losses. The
    influence function allows for the estimation of the weights.
    """
    average = mean_over_all if follow_up.is_stratified else mean_and_influence
    mean, influence = average(follow_up, loss)
    within = (0.0 if loss.min() >= 0 else -np.inf, np.inf)
    return Linearised.of(follow_up, mean, influence, within, bessel=True)


def brier(follow_up: FollowUp, risk: Floats) -> Linearised:
    """The mean of (event by the horizon - risk)², weighted by inverse probability of censoring.

    >>> brier(FollowUp.of([1, 2, 9], [1, 0, 0], horizon=5), np.full(3, 0.5)).value
    0.25
    """
    return mean_loss(follow_up, row_squared_error(scored_outcome(follow_up), risk))


def scaled_brier(follow_up: FollowUp, risk: Floats) -> Linearised:
    """The index of prediction accuracy: 1 - Brier / (F (1 - F)), F being the observed risk."""
    observed = follow_up.weighted()
    observed.require_both_outcomes()
    model, null = brier(follow_up, risk), brier(follow_up, np.full(len(risk), observed.rate))
    ratio = model.value / null.value
    influence = (ratio * null.influence - model.influence) / null.value
    return Linearised(1 - ratio, influence, (-np.inf, 1.0), follow_up.df)
