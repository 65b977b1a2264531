"""How well scores rank those who have the event by a horizon, or have it sooner."""

from typing import NamedTuple

import numpy as np

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Floats, Ints
from posterisk.stats.discrimination import placements
from posterisk.stats.survival.follow_up import COMPETING, FollowUp, ratio_or_zero
from posterisk.stats.survival.imputed import auc_of_pseudo_values
from posterisk.stats.survival.influence import Linearised


def auc(follow_up: FollowUp, score: Floats) -> Linearised:
    """The time-dependent (cumulative/dynamic) AUC, as R's `riskRegression::Score`.

    It is P(a case scores above a control) + P(they tie) / 2, with each pair weighted by both rows'
    inverse probability of censoring weights (Blanche, Dartigues and Jacqmin-Gadda, Statistics in
    Medicine 2013). A case has the event by the horizon. A row with a competing event is a control.

    >>> auc(FollowUp.of([1, 2, 3, 9], [1, 0, 2, 0], horizon=5), np.array([3, 9, 1, 4])).value
    0.5
    """
    observed = follow_up.weighted()
    if follow_up.is_stratified:
        observed.require_both_outcomes()
        return auc_of_pseudo_values(follow_up, score)
    placed, case, weight = placements(observed, score), observed.event, observed.weight
    in_class = weight / np.where(case, weight @ case, weight @ ~case)
    area = min(1.0, float((in_class * case) @ placed))
    direct = in_class * (placed - area)
    influence = follow_up.censoring_fit.influence(direct)
    return Linearised.of(follow_up, area, influence, (0.0, 1.0), bessel=True)


class _Pairs(NamedTuple):
    """Each case with every row that leaves later. A pair weighs the product of its weights."""

    exit_order: Ints
    as_case: Floats
    as_other: Floats


def harrell_c(follow_up: FollowUp, score: Floats) -> Linearised:
    """Harrell's C up to the horizon, as R's `concordance`.

    It is the share of comparable pairs in which the case has the higher score, with ties as half. A
    case is compared with all who outlast it, and with all who have a competing event. Censoring
    decides which pairs are comparable, so the value depends on its distribution.

    >>> harrell_c(FollowUp.of([1, 2, 3, 9], [1, 0, 1, 0], 5), np.array([3, 9, 2, 1])).value
    0.75
    """
    return _concordance(follow_up, score, [_comparable(follow_up, follow_up.weight)])


def _comparable(follow_up: FollowUp, weight: Floats) -> _Pairs:
    last = 2 * len(follow_up) + 2
    exit_order = np.where(follow_up.status == COMPETING, last, _exit_order(follow_up))
    return _Pairs(exit_order, weight * follow_up.event, weight)


def weighted_c(follow_up: FollowUp, score: Floats) -> Linearised:
    """Uno's C, or Wolbers' when events compete, which do not depend on the censoring.

    It is Harrell's C with each pair weighted by the inverse probability that neither row was
    censored first, which assumes independent censoring. They are R's `concordance(timewt = "n/G2")`
    and `pec::cindex`. As in the first, the standard error takes the weights as known.

    When censoring depends on the patient, that probability differs for every pair. So only pairs of
    known outcomes are used, as in the AUC, which estimates the same quantity in n log n time.
    """
    weight, exit_order = follow_up.weighted().weight, _exit_order(follow_up)
    if not follow_up.is_marginal:
        return _concordance(follow_up, score, [_comparable(follow_up, weight)])
    cases = weight * follow_up.event
    uncensored = np.append(follow_up.table.censoring_survival, 0)[
        follow_up.step + follow_up.competes
    ]
    pairs = [_Pairs(exit_order, ratio_or_zero(cases, uncensored), follow_up.weight)]
    if follow_up.competes:
        competing = follow_up.status == COMPETING
        pairs.append(_Pairs(competing - 2 * follow_up.step, cases, weight * competing))
    return _concordance(follow_up, score, pairs)


def _exit_order(follow_up: FollowUp) -> Ints:
    """The order of leaving, in which censoring comes after the events that it ties with."""
    return 2 * follow_up.step + (follow_up.lost | follow_up.past_horizon)


def _concordance(follow_up: FollowUp, score: Floats, kinds: list[_Pairs]) -> Linearised:
    rank = np.unique(score, return_inverse=True)[1]
    # For each row, the weight of its pairs that are concordant, and of all its pairs.
    concordant, comparable = sum(
        _pair_weights(rank, exit_order, as_case, as_other)
        + _pair_weights(rank.max() - rank, -exit_order, as_other, as_case)
        for exit_order, as_case, as_other in kinds
    ) + np.zeros((2, len(rank)))
    if not comparable.any():
        raise NotEstimable("No row with the event can be compared with another.")
    c = float(np.clip(concordant.sum() / comparable.sum(), 0, 1))
    influence = 2 * (concordant - c * comparable) / comparable.sum()
    return Linearised.of(follow_up, c, influence, (0.0, 1.0))


def _pair_weights(rank: Ints, exit_order: Ints, own: Floats, other: Floats) -> Floats:
    """For each row, its weight times that of the later rows: those ranked lower, and all."""
    queries, others = np.flatnonzero(own), np.flatnonzero(other)
    queries, others = (rows[np.argsort(-exit_order[rows])] for rows in (queries, others))
    later = np.searchsorted(-exit_order[others], -exit_order[queries])
    weights = np.zeros((2, len(rank)))
    weights[0, queries] = _weight_below(rank[others], other[others], later, rank[queries])
    weights[1, queries] = _running(other[others])[later]
    return weights * own


def _running(values: Floats) -> Floats:
    return np.append(0, values.cumsum())


def _weight_below(rank: Ints, weight: Floats, stop: Ints, asked: Ints) -> Floats:
    """For each query, the weight of the first `stop` items that rank below it; ties count half.

    Items are partitioned by one bit of their rank after another, as in a wavelet matrix, while
    each query follows the stretch of items that agree with it so far.
    """
    start, below = np.zeros_like(stop), np.zeros(len(stop))
    for bit in reversed(range(int(max(rank.max(initial=0), asked.max(initial=0))).bit_length())):
        low, high_query = (rank >> bit) & 1 == 0, (asked >> bit) & 1 == 1
        lows, low_weight = np.append(0, low.cumsum()), _running(weight * low)
        below += high_query * (low_weight[stop] - low_weight[start])
        start, stop = (
            np.where(high_query, lows[-1] + end - lows[end], lows[end]) for end in (start, stop)
        )
        order = np.append(np.flatnonzero(low), np.flatnonzero(~low))
        rank, weight = rank[order], weight[order]
    tied = _running(weight)
    total: Floats = below + (tied[stop] - tied[start]) / 2
    return total
