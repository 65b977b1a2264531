"""Follow-up split into intervals, for a piecewise exponential model."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.cohort.target import TimeToEvent
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats, Ints
from posterisk.stats.survival.follow_up import CENSORED, EVENT

MOST_INTERVALS = 16
_FEWEST_INTERVALS = 4
_EVENTS_AN_INTERVAL = 8
# Cut-points mix quantiles of the events with equal spacing, so a quiet stretch has an interval.
_TIME_SHARE = 0.25


@final
@dataclass(frozen=True)
class Spells:
    """Each row's time at risk, up to the last horizon."""

    ends: Floats  # (interval,)
    time: Floats
    last: Ints  # the interval in which that time ends
    cause: Ints  # CENSORED for a row that passed the last horizon
    weight: Floats

    @classmethod
    def of(cls, target: TimeToEvent, weight: Floats) -> "Spells":
        horizon = max(target.horizons)
        time = target.time.clip(max=horizon)
        cause = np.where(target.time > horizon, CENSORED, target.cause)
        if not np.any(cause == EVENT) or not time.any():
            message = (
                "A fit has no event, or no follow-up, by the last horizon. Set a later {horizon}."
            )
            raise PosteriskError(phrase(message))
        ends = _ends(time, cause, target.horizons)
        last = np.searchsorted(ends, time)
        time = np.maximum(
            _expected_times(time, cause, weight / weight.max()), np.append(0, ends)[last]
        )
        return cls(ends, time, last, cause, weight)

    @property
    def causes(self) -> int:
        return int(self.cause.max())

    @property
    def widths(self) -> Floats:
        return np.diff(self.ends, prepend=0.0)

    def exposure(self, rows: slice | Ints = slice(None)) -> Floats:
        """The time spent in each interval, shaped (row, interval)."""
        return (self.time[rows, None] - (self.ends - self.widths)).clip(0, self.widths)

    def events(self, cause: int, exposure: Floats) -> Floats:
        """Each interval's weighted events, smoothed by one pseudo-event so that none is zero."""
        counts = np.bincount(self.last, self.weight * (self.cause == cause), len(self.ends))
        smoothed = counts + exposure / exposure.sum(axis=-1, keepdims=True)
        return np.asarray(smoothed * counts.sum() / (counts.sum() + 1))


def _ends(time: Floats, cause: Ints, horizons: tuple[float, ...]) -> Floats:
    """The intervals' ends. They include each horizon, and someone is at risk in every interval."""
    events, longest = np.sort(time[cause != CENSORED]), time.max()
    wanted = np.clip(len(events) // _EVENTS_AN_INTERVAL, _FEWEST_INTERVALS, MOST_INTERVALS)
    earlier = sorted({each for each in horizons if each < longest})[: MOST_INTERVALS // 2]
    seen = np.unique(time[time > 0])
    progress = (1 - _TIME_SHARE) * np.searchsorted(events, seen, "right") / len(events)
    progress += _TIME_SHARE * seen / longest
    levels = np.linspace(0, 1, min(wanted, MOST_INTERVALS - len(earlier)), endpoint=False)[1:]
    # Rounded up to two digits, so that a saved end is no patient's time.
    cuts = seen[np.searchsorted(progress, levels)]
    unit = 10 ** (np.floor(np.log10(cuts)) - 1)
    cuts = np.array([float(f"{cut:.2g}") for cut in np.ceil((cuts / unit).round(6)) * unit])
    return np.unique([*cuts[cuts < longest], *earlier, max(horizons)])


def _expected_times(time: Floats, cause: Ints, weight: Floats) -> Floats:
    """Each event's expected time, given that it came since the previous time that was recorded.

    With times in whole years, say, counting the last year in full would understate every hazard.
    """
    seen, step = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(step, weight)[::-1])[::-1]
    chance = (np.bincount(step, weight * (cause != CENSORED)) / at_risk).clip(1e-4, 1 - 1e-4)
    remainder = 1 / chance + 1 / np.log1p(-chance)  # of the gap, under a constant hazard
    return np.where(cause == CENSORED, time, time - (np.diff(seen, prepend=0) * remainder)[step])
