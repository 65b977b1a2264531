"""The risk that was observed, by the horizon and over time, and how long follow-up lasted."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.core.estimates import Interval, NotEstimable
from posterisk.core.records import Floats, Ints
from posterisk.stats.inputs import totals
from posterisk.stats.intervals import critical
from posterisk.stats.survival.follow_up import CENSORED, EVENT, FollowUp, ratio_or_zero
from posterisk.stats.survival.influence import Linearised, mean_and_influence


def incidence(follow_up: FollowUp, cause: int = EVENT) -> Linearised:
    """The Aalen-Johansen cumulative incidence at the horizon, with its influence function.

    F = Σ S(t-) × events / at risk, over the times up to the horizon, where S is the Kaplan-Meier
    probability of no event of either kind. It assumes independent censoring (Aalen and Johansen,
    Scandinavian Journal of Statistics 1978;5:141-150). It equals the censoring-weighted share of
    cases, which is the estimate when those weights depend on the patient.
    """
    risk, influence = mean_and_influence(follow_up, follow_up.status == cause)
    return Linearised.of(follow_up, risk, influence)


def observed_risk(follow_up: FollowUp, cause: int = EVENT) -> Interval:
    """The risk by the horizon, with the limits of R's `survfit(conf.type = "log-log")`.

    With one cause it is one minus Kaplan-Meier, with Greenwood's error and limits from log(-log)
    of survival. When events compete it is Aalen-Johansen's, with limits from that of the risk.

    >>> round(observed_risk(FollowUp.of([1, 2, 3, 9], [1, 0, 1, 0], horizon=5)).value, 3)
    0.625
    """
    risk = incidence(follow_up, cause)
    if not risk.se:
        return risk.estimate
    chance = risk.value if follow_up.competes else 1 - risk.value
    half_width = critical(follow_up.df) * risk.se / (chance * np.log(chance))
    limits = chance ** np.exp(np.clip([-half_width, half_width], -700, 700))
    low, high = np.sort(limits if follow_up.competes else 1 - limits).tolist()
    return Interval(risk.value, low, high, risk.se)


@final
@dataclass(frozen=True)
class Incidence:
    """A cumulative incidence curve. It stops where nobody is at risk, unless none was censored."""

    times: Floats
    risk: Floats
    at_risk: Ints  # rows followed until each time or later


def incidence_curve(follow_up: FollowUp, times: Floats) -> Incidence:
    """The observed risk at ascending times, none of them past the horizon."""
    if times.max() > follow_up.horizon:
        raise ValueError("times must not pass the horizon.")
    at_risk = len(follow_up) - np.searchsorted(np.sort(follow_up.time), times)
    known = (at_risk > 0) | follow_up.reaches_horizon.any()
    steps_taken = np.searchsorted(follow_up.step_times, times, side="right")
    risk = np.append(0, _by_step(follow_up))[steps_taken]
    return Incidence(times[known], risk[known], at_risk[known])


def _by_step(follow_up: FollowUp) -> Floats:
    if follow_up.is_marginal:
        return follow_up.table.incidence
    weight = follow_up.weight * follow_up.censoring_weight
    cases = totals(follow_up.step, weight * follow_up.event, len(follow_up.step_times))
    # If nobody reaches the horizon, the known outcomes do not stand for all the rows.
    everyone = weight if follow_up.reaches_horizon.any() else follow_up.weight
    return np.asarray(cases.cumsum() / everyone.sum()).clip(max=1)


def median_follow_up(follow_up: FollowUp) -> Interval:
    """The median follow-up by reverse Kaplan-Meier, with the default limits of R's `survfit`.

    Censoring is taken as the event, and events as censoring, over all of follow-up.

    >>> median_follow_up(FollowUp.of([1, 2, 3, 4], [1, 0, 0, 0], horizon=2)).value
    3.0
    """

    def reverse(until: float) -> FollowUp:
        left = (follow_up.cause == CENSORED).astype(np.int64)
        return replace(follow_up.marginal, cause=left, horizon=until)

    whole = reverse(np.inf)
    table, times = whole.table, whole.step_times[:-1]
    followed = table.event_free[1:]
    median = _median_time(times, followed)
    if median is None:
        raise NotEstimable("Events ended follow-up before half of it could be censored.")
    greenwood = np.sqrt(ratio_or_zero(table.events, table.at_risk * table.survivors).cumsum())[:-1]
    # Greenwood's errors take rows as independent, so they are scaled to the units' at the median.
    middle = np.searchsorted(times, median, side="right") - 1
    if not followed[middle]:
        return Interval(median, reason="No interval: all who remained were censored at this time.")
    scale = incidence(reverse(median)).se / (followed[middle] * greenwood[middle])
    factor = np.where(followed > 0, np.exp(critical(follow_up.df) * scale * greenwood), np.nan)
    low, high = _median_time(times, followed / factor), _median_time(times, followed * factor)
    reason = "The upper limit lies beyond the longest follow-up." if high is None else None
    return Interval(median, low, high, reason=reason)


def _median_time(times: Floats, curve: Floats) -> float | None:
    """When a curve falls to a half. If it rests there, the middle of that stretch."""
    reached, crossed = times[curve < 0.5 + 1e-9], times[curve < 0.5 - 1e-9]
    if not len(reached):
        return None
    return float((reached[0] + crossed[0]) / 2 if len(crossed) else reached[0])
