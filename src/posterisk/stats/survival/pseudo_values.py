"""Jackknife pseudo-values: an outcome for every row, censored or not, whose mean is the risk."""

import numpy as np

from posterisk.core.records import Floats
from posterisk.stats.survival.follow_up import (
    CENSORED,
    EVENT,
    FollowUp,
    following,
    products_before,
    share,
)
from posterisk.stats.survival.influence import mean_and_influence


def pseudo_values(follow_up: FollowUp) -> Floats:
    """n F - (n - 1) F(without the row), as R's `prodlim::jackknife`. They can lie outside 0 to 1.

    With unequal case weights the jackknife is the infinitesimal one, as in `survival::pseudo`.

    >>> pseudo_values(FollowUp.of([1, 2, 3, 9], [1, 0, 1, 0], horizon=5)).round(6).tolist()
    [1.0, 0.5, 1.5, -0.5]
    """
    follow_up.require_horizon()
    weight = follow_up.weight
    if not follow_up.lost.any():
        return follow_up.event.astype(float)
    if np.ptp(weight):
        risk, influence = mean_and_influence(follow_up, follow_up.event)
        return risk + share(influence * weight.sum(), weight)
    rows = len(follow_up)
    without = _risk_without_each(FollowUp.of(follow_up.time, follow_up.cause, follow_up.horizon))
    values: Floats = rows * follow_up.table.incidence[-1] - (rows - 1) * without
    return values


def _risk_without_each(follow_up: FollowUp) -> Floats:
    """A row's absence shrinks the risk sets until it leaves, and changes no hazard after that."""
    table, step = follow_up.table, follow_up.step
    others, ended = table.at_risk - 1, table.events + table.competing
    free_before = products_before(1 - share(ended, others))
    gained = free_before * share(table.events, others)
    risk_before = gained.cumsum() - gained
    risk_after = share(table.incidence[-1] - table.incidence, following(table.event_free))
    events = share(table.events[step] - (follow_up.status == EVENT), others[step])
    survival = 1 - share(ended[step] - (follow_up.status != CENSORED), others[step])
    risk: Floats = risk_before[step] + free_before[step] * (events + survival * risk_after[step])
    return risk
