"""A number with its interval, or the reason why there is none."""

from collections.abc import Callable, Sequence
from statistics import fmean

from posterisk.core.estimates import Estimate, NotEstimable


def estimate_of(statistic: Callable[[], Estimate | float]) -> Estimate:
    """Record a statistic's value and any limits, or why it cannot be estimated."""
    return recorded(attempt(statistic))


def attempt(statistic: Callable[[], Estimate | float]) -> Estimate | str:
    """A statistic's interval, or the reason why it cannot be estimated."""
    try:
        value = statistic()
    except NotEstimable as error:
        return str(error)
    return value if isinstance(value, Estimate) else Estimate(value)


def averaged(repeats: Sequence[Estimate | str]) -> Estimate | str:
    """The mean over repeats of a value, its limits and its standard error.

    The repeats share their patients, so averaging them must not narrow the interval. Leaving out
    a repeat that failed would bias the rest, so one failure is a failure of the mean.
    """
    if failures := [repeat for repeat in repeats if isinstance(repeat, str)]:
        return failures[0]
    intervals = [repeat for repeat in repeats if isinstance(repeat, Estimate)]

    def mean(part: str) -> float | None:
        values = [getattr(each, part) for each in intervals]
        return None if None in values else fmean(values)

    note = next((each.note for each in intervals if each.note), None)
    estimate = fmean(each.value for each in intervals)
    return Estimate(estimate, mean("low"), mean("high"), mean("se"), note)


def recorded(value: Estimate | str) -> Estimate:
    if isinstance(value, str):
        return Estimate(reason=value)
    return Estimate(estimate=value.estimate, low=value.low, high=value.high, reason=value.note)


def mean_estimate(repeats: Sequence[Estimate | str]) -> Estimate:
    return recorded(averaged(repeats))
