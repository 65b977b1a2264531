"""Jackknife pseudo-values: an outcome for every row, censored or not, whose mean is the risk."""

import numpy as np

from posterisk.core.records import Floats
from posterisk.stats.survival.follow_up import (
    CENSORED,
    EVENT,
    FollowUp,
    following,
    products_before,
    ratio_or_zero,
)
from posterisk.stats.survival.influence import mean_and_influence


def pseudo_values(follow_up: FollowUp) -> Floats:
    """Pseudo-values n F - (n - 1) F(without the row), as R's `prodlim::jackknife`.

    F is the Aalen-Johansen risk. They can lie outside 0 to 1. In large samples their mean given the
    predictors is the true risk, if censoring is independent of the predictors (van Geloven et al.,
    BMJ 2022;377:e069249). With unequal weights the jackknife is the infinitesimal one, as in
    `survival::pseudo`. So it is when the censoring weights depend on the patient. F is then the
    weighted risk, and censoring need only be independent given the predictors.

    >>> pseudo_values(FollowUp.of([1, 2, 3, 9], [1, 0, 1, 0], horizon=5)).round(6).tolist()
    [1.0, 0.5, 1.5, -0.5]
    """
    follow_up.require_horizon()
    weight = follow_up.weight
    if not follow_up.lost.any():
        return follow_up.event.astype(float)
    if np.ptp(weight) or not follow_up.is_marginal:
        risk, influence = mean_and_influence(follow_up, follow_up.event)
        return risk + ratio_or_zero(influence * weight.sum(), weight)
    rows = len(follow_up)
    without = _risk_without_each(FollowUp.of(follow_up.time, follow_up.cause, follow_up.horizon))
    values: Floats = rows * follow_up.table.incidence[-1] - (rows - 1) * without
    return values


def _risk_without_each(follow_up: FollowUp) -> Floats:
    """The leave-one-out risks in linear time: a row affects only the hazards until it leaves."""
    table, step = follow_up.table, follow_up.step
    others, ended = table.at_risk - 1, table.events + table.competing
    free_before = products_before(1 - ratio_or_zero(ended, others))
    gained = free_before * ratio_or_zero(table.events, others)
    risk_before = gained.cumsum() - gained
    risk_after = ratio_or_zero(table.incidence[-1] - table.incidence, following(table.event_free))
    events = ratio_or_zero(table.events[step] - (follow_up.status == EVENT), others[step])
    survival = 1 - ratio_or_zero(ended[step] - (follow_up.status != CENSORED), others[step])
    risk: Floats = risk_before[step] + free_before[step] * (events + survival * risk_after[step])
    return risk
