"""Statistics from pseudo-values in place of weights, for censoring within strata.

Where some rows cannot reach the horizon, weights let other rows of the same stratum stand for
them, with those rows' predictions. That flatters a model which ranks the two differently, as one
that ignores the date of entry does. A pseudo-value leaves each row its own prediction, and borrows
only its outcome. Any statistic that is linear in each row's outcome can use it.
"""

import numpy as np

from posterisk.core.records import Floats
from posterisk.stats.inputs import totals
from posterisk.stats.survival.follow_up import FollowUp
from posterisk.stats.survival.influence import Linearised
from posterisk.stats.survival.pseudo_values import pseudo_values


def scored_outcome(follow_up: FollowUp) -> Floats:
    """What a row's loss is computed from: its pseudo-value, or else 1 for a case and 0."""
    return pseudo_values(follow_up) if follow_up.is_stratified else follow_up.event.astype(float)


def mean_over_all(follow_up: FollowUp, values: Floats) -> tuple[float, Floats]:
    """The mean of a function of the pseudo-values, and each row's influence on it."""
    share = follow_up.weight / follow_up.weight.sum()
    mean = float(share @ values)
    return mean, share * (values - mean)


def auc_of_pseudo_values(follow_up: FollowUp, score: Floats) -> Linearised:
    """Each row counts as a case by its pseudo-value, and as a control by the rest."""
    outcome, rank = pseudo_values(follow_up), np.unique(score, return_inverse=True)[1]
    case, control = (x / x.sum() for x in follow_up.weight * np.array([outcome, 1 - outcome]))

    def share_below(mass: Floats) -> Floats:
        tied = totals(rank, mass)
        return np.take(tied.cumsum() - tied / 2, rank)

    as_case, as_control = share_below(control), 1 - share_below(case)
    area = float(case @ as_case)
    influence = case * (as_case - area) + control * (as_control - area)
    return Linearised.of(follow_up, min(max(area, 0.0), 1.0), influence, (0.0, 1.0), bessel=True)
