"""A number with its interval, or the reason why there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, final

from pydantic import ConfigDict, Field, with_config

from posterisk.core.counts import WHY_HIDDEN


class NotEstimable(ValueError):
    """The input is valid but does not determine the statistic. The message says why."""


@final
@with_config(ConfigDict(allow_inf_nan=False, revalidate_instances="always"))
@dataclass(frozen=True)
class Interval:
    """A value with 95% limits. `reason` explains whatever is absent or unusual."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    se: Annotated[float | None, Field(exclude=True)] = None
    reason: str | None = None

    @property
    def note(self) -> str | None:
        """The public name for `reason`."""
        return self.reason

    @property
    def value(self) -> float:
        """The estimate, for a caller that cannot go on without one."""
        if self.estimate is None:
            raise NotEstimable(self.reason)
        return self.estimate

    def negated(self) -> "Interval":
        """A difference, taken the other way round."""
        ends = (self.estimate, self.high, self.low)
        estimate, low, high = (None if each is None else -each for each in ends)
        return Interval(estimate, low, high, self.se, self.reason)

    def side_of(self, value: float) -> int:
        """Return +1 if the whole interval is above `value`, -1 if it is below, and otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        return int(self.low > value) - int(self.high < value)


HIDDEN = Interval(reason=WHY_HIDDEN)


def estimate_of(statistic: Callable[[], Interval | float]) -> Interval:
    """Compute a statistic, and return its `Interval` or the reason why it is not estimable."""
    try:
        value = statistic()
    except NotEstimable as error:
        return Interval(reason=str(error))
    return value if isinstance(value, Interval) else Interval(float(value))


def averaged(repeats: Sequence[Interval]) -> Interval:
    """The mean over repeats of a value, its limits and its standard error.

    The repeats share their patients, so averaging them must not narrow the interval. Leaving out
    a repeat that failed would bias the rest, so one failure is a failure of the mean.
    """
    if failures := [repeat for repeat in repeats if repeat.estimate is None]:
        return failures[0]

    def mean(part: str) -> float | None:
        values = [getattr(each, part) for each in repeats]
        return None if None in values else fmean(values)

    reason = next((each.reason for each in repeats if each.reason), None)
    return Interval(mean("estimate"), mean("low"), mean("high"), mean("se"), reason)
