"""Signs that the times are in another unit, or that two codes of the outcome are exchanged.

Both compare the outcomes with the risks that these very patients were given, so a cohort that is
simply sicker or healthier passes.
"""

from itertools import combinations
from math import sqrt
from typing import NamedTuple

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.matching.reference import Reference, spaced
from posterisk.stats.ranks import average_ranks
from posterisk.stats.survival.follow_up import CENSORED, COMPETING

_ROWS = 500  # of a file, or of each outcome, whose risks are worked out
_CLEAR = 3.09  # a one-sided level of 0.001
# Units of time differ by factors of 7, 12, 30 and 365, and by 4.3 for weeks and months. Once the
# predictors are allowed for, two cohorts' event rates seldom differ by as much.
_OTHER_UNIT = 5.0
# Follow-up that reaches the horizon as it stands is evidence for its unit, so more is needed.
_OTHER_UNIT_DESPITE_FOLLOW_UP = 15.0
_SAME_UNIT = 2.0


class EventRate(NamedTuple):
    """The events by the last horizon, against the number expected over the same time at risk."""

    ratio: float
    low: float
    high: float
    reach: float  # the 90th percentile of follow-up, as a multiple of the last horizon

    @property
    def suggests_another_unit(self) -> bool:
        if self.ratio < 1:
            is_long = self.reach > _OTHER_UNIT
            return is_long and self.ratio < 1 / _OTHER_UNIT and self.high < 1 / _SAME_UNIT
        # The further that follow-up falls short of the horizon, the less other evidence is needed.
        least = _OTHER_UNIT if self.reach < 1 else _OTHER_UNIT_DESPITE_FOLLOW_UP
        return self.low > _SAME_UNIT and (self.ratio > least or self.reach < 1 / _OTHER_UNIT)

    @property
    def is_ordinary(self) -> bool:
        return 1 / _SAME_UNIT <= self.ratio <= _SAME_UNIT


class CumulativeHazard(NamedTuple):
    """Of any event, for a file's patients on average."""

    times: Floats
    hazards: Floats
    competes: bool

    @classmethod
    def of(cls, reference: Reference, values: Floats, weight: Floats) -> "CumulativeHazard":
        rows = spaced(np.flatnonzero(weight), _ROWS)
        times = max(reference.schema.outcome.horizons) / 2.0 ** np.arange(5, -1, -1)
        risks = [reference.risks(values[rows], time) for time in times.tolist()]
        mean = np.average(np.sum(risks, axis=1).clip(max=0.999), axis=1, weights=weight[rows])
        return cls(np.r_[0, times], np.r_[0, -np.log1p(-mean)], len(risks[0]) > 1)

    def event_rate(self, time: Floats, cause: Ints, weight: Floats) -> EventRate:
        """A standardised incidence ratio, with Poisson limits by the square-root transformation."""
        last = self.times[-1]
        ended = (cause != CENSORED) & (time <= last) & ((cause != COMPETING) | self.competes)
        count = int(np.sum(ended & (weight > 0)))
        per_event = float(weight[ended].mean() if count else weight.mean())
        expected = max(float(weight @ np.interp(time, self.times, self.hazards)) / per_event, 1e-9)
        low, high = (max(sqrt(count) + side * _CLEAR / 2, 0) ** 2 for side in (-1, 1))
        reach = float(np.quantile(time, 0.9) / last)
        return EventRate(count / expected, low / expected, high / expected, reach)


class Exchange(NamedTuple):
    causes: tuple[int, int]
    is_ranked_backwards: bool  # if not, it shows in how common the two are


def exchanged(
    reference: Reference, values: Floats, cause: Ints, time: Floats | None
) -> Exchange | None:
    """Find two outcomes that fit the risks far better with their codes exchanged.

    Either the risks rank the two groups clearly backwards, or they do not rank them rightly and
    the groups' sizes mirror those that were expected.
    """
    rows = np.concatenate([spaced(np.flatnonzero(cause == c), _ROWS) for c in np.unique(cause)])
    last = max(reference.schema.outcome.horizons, default=None)
    risks = reference.risks(values[rows], last)
    risks = np.vstack([1 - risks.sum(axis=0), risks]).clip(1e-6)  # by cause
    sampled = cause[rows]
    pairs = list(combinations([c for c in np.unique(cause).tolist() if c < len(risks)], 2))

    def ranking(a: int, b: int, coded: Ints) -> float:
        odds = risks[b] / risks[a]
        return _rank_sum_z(odds[coded == b], odds[coded == a])

    def total_if_exchanged(found: Exchange) -> float:
        a, b = found.causes
        coded = np.select([sampled == a, sampled == b], [b, a], sampled)
        return sum(ranking(*pair, coded) for pair in pairs)

    found = []
    for a, b in pairs:
        z = ranking(a, b, sampled)
        if z < -_CLEAR:
            found.append(Exchange((a, b), is_ranked_backwards=True))
        # A model says nothing of how many are censored.
        elif z < _CLEAR / 2 and (time is None or a != CENSORED):
            counted = cause if time is None or last is None else cause[time <= last]
            stands_for = np.bincount(cause)[sampled] / np.bincount(sampled)[sampled]
            expected = np.log(stands_for @ risks[b] / (stands_for @ risks[a]))
            if _mirrors(int(np.sum(counted == b)), int(np.sum(counted == a)), expected):
                found.append(Exchange((a, b), is_ranked_backwards=False))
    return max(found, key=total_if_exchanged, default=None)


def _rank_sum_z(higher: Floats, lower: Floats) -> float:
    """Wilcoxon's statistic, positive if the first group's values are the higher."""
    ranks = average_ranks(np.r_[higher, lower])
    variance = len(higher) * len(lower) * ranks.var() / (len(ranks) - 1)
    return float((ranks[: len(higher)] - ranks.mean()).sum() / sqrt(variance)) if variance else 0.0


def _mirrors(count: int, other: int, expected: float) -> bool:
    """Whether the groups' log ratio is far from the expected one, and near its opposite."""
    observed = np.log((count + 0.5) / (other + 0.5))
    error = sqrt(1 / (count + 0.5) + 1 / (other + 0.5))
    gap = abs(observed - expected)
    return bool(
        gap > max(np.log(_OTHER_UNIT), _CLEAR * error) and abs(observed + expected) < gap / 3
    )
