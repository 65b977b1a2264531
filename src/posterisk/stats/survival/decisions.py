"""Net benefit at a horizon, as R's `dcurves::dca`, from the risk among those who are treated."""

from dataclasses import replace

import numpy as np

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Bools, Floats
from posterisk.stats.inputs import fraction
from posterisk.stats.survival.follow_up import FollowUp, LifeTable
from posterisk.stats.survival.imputed import mean_over_all, scored_outcome
from posterisk.stats.survival.influence import Linearised, mean_and_influence

_NONE_FOLLOWED = "None of those at or above this threshold was followed as far as the horizon."


def _benefit(risk: float, threshold: float) -> float:
    """The net benefit of treating one patient with this risk."""
    return (risk - fraction(threshold, "threshold")) / (1 - threshold)


def net_benefit(follow_up: FollowUp, positive: Bools, threshold: float) -> Linearised:
    """Net benefit at threshold t: the share treated × (F - (1 - F) t / (1 - t)).

    F is the Aalen-Johansen risk among the treated, so censoring need only be independent among
    them. This extends Vickers and Elkin (Medical Decision Making 2006;26:565-574) to censored data.
    Censoring weights that depend on the patient are the whole cohort's.

    >>> follow_up = FollowUp.of([1, 2, 3, 9], [1, 0, 1, 0], horizon=5)
    >>> net_benefit(follow_up, np.array([True] * 4), threshold=0.5).value
    0.25
    """
    weight = follow_up.weight / follow_up.weight.sum()
    treated = float(weight @ positive)
    if not treated:
        return Linearised.of(follow_up, 0.0, np.zeros(len(weight)))
    if not follow_up.reaches_horizon[positive].any():
        raise NotEstimable(_NONE_FOLLOWED)
    if follow_up.is_stratified:
        by_row = positive * (scored_outcome(follow_up) - threshold) / (1 - threshold)
        return Linearised.of(follow_up, *mean_over_all(follow_up, by_row), bessel=True)
    if follow_up.is_marginal:
        among = replace(follow_up.marginal, case_weight=weight * positive)
        risk, on_risk = mean_and_influence(among, among.event)
    else:
        risk, on_risk = mean_and_influence(follow_up, follow_up.event, positive)
    each = _benefit(risk, threshold)
    influence = each * weight * (positive - treated) + treated * on_risk / (1 - threshold)
    return Linearised.of(follow_up, treated * each, influence, bessel=True)


def net_benefit_gain(follow_up: FollowUp, positive: Bools, threshold: float) -> Linearised:
    """Net benefit less that of the better of treating all and treating none."""
    benefit = net_benefit(follow_up, positive, threshold)
    treat_all = net_benefit(follow_up, np.ones_like(positive), threshold)
    return benefit.or_less(benefit.minus(treat_all))


def decision_curve(follow_up: FollowUp, risk: Floats, thresholds: Floats) -> list[Interval]:
    """The net benefit of treating at risk >= threshold, without limits, for each threshold."""
    order = np.argsort(follow_up.step)
    step, status, risk = follow_up.step[order], follow_up.status[order], risk[order]
    weight = follow_up.weight[order] / follow_up.weight.sum()
    reaches_horizon = follow_up.reaches_horizon[order]
    outcome = scored_outcome(follow_up)[order]
    known = weight if follow_up.is_stratified else weight * follow_up.censoring_weight[order]

    def at(threshold: float) -> Interval:
        rows = risk >= threshold
        if not weight[rows].any():
            return Interval(0.0)
        if not (reaches_horizon[rows].any() and (follow_up.is_marginal or known[rows].any())):
            return Interval(reason=_NONE_FOLLOWED)
        if not follow_up.is_marginal:
            observed = float(np.average(outcome[rows], weights=known[rows]))
            return Interval(float(weight @ rows) * _benefit(observed, threshold))
        table = LifeTable.of(step[rows], status[rows], weight[rows], len(follow_up.step_times))
        return Interval(float(table.at_risk[0]) * _benefit(float(table.incidence[-1]), threshold))

    return [at(threshold) for threshold in thresholds.tolist()]
