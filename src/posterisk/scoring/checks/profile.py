"""Rounded aggregates of the development cohort, one profile a predictor."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Annotated, Literal, Self, final

import numpy as np
from pydantic import Field, model_validator

from posterisk.cohort.schema import Predictor
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats, Record
from posterisk.scoring.population import sample_levels, shares_below, unequal

Fraction = Annotated[float, Field(ge=0, le=1)]
_KNOT_LEVELS = np.array([0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99])
# "Far" is half as far again from the median as the range's end. A small cohort's range is short,
# so it is also at least as far as 4.25 SDs would be, were the values normal.
_FAR = 0.5
_FAR_IN_SDS = 4.25
# In the public cohorts, few real values lie this many ranges beyond the range of all the others.
_OUTLIER_RANGES = 5
_MOST_CODES = 4  # with so few distinct knots, a number is a code or a count


@final
class Spread(Record):
    """A summary of a number's values. The two lowest and two highest do not affect the ranges."""

    mean: float
    sd: float
    quartiles: tuple[float, float, float]
    low: float  # the development range, rounded
    high: float
    floor: float  # beyond these, a value is far outside it
    ceiling: float
    knots: Annotated[tuple[float, ...], Field(min_length=1, max_length=32)]
    ranks: tuple[Annotated[float, Field(gt=0, lt=1)], ...]  # each knot's mid-rank, as a share
    codes: tuple[float, ...] = ()  # when the only values are two such as 0 and 1

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.knots) != len(self.ranks):
            raise ValueError("each knot needs a rank")
        return self


@final
class Profile(Record):
    """Shares have three significant digits, so a share is zero only when no row had the thing."""

    name: str
    missing: Fraction
    spread: Spread | None = None  # for a number that was observed five times or more
    shares: tuple[Fraction, ...] = ()  # for a category: each level's share of the observed values


def _digits(x: float) -> float:
    return float(f"{x:.3g}")


def _rounded(x: float, scale: float, direction: Callable[[float], float] = round) -> float:
    """To a multiple of the power of ten that `scale` starts in."""
    if not scale > 1e-12 * abs(x):
        return x
    places = -math.floor(math.log10(scale))
    return float(round(direction(round(x * 10.0**places, 6)) / 10.0**places, places))


def _range_end(end: float, tail: float) -> float:
    """To a multiple of 1, 2 or 5 times a power of ten, that is at most a fifth of the tail."""
    if not tail > 0:
        return end
    power = 10.0 ** math.floor(math.log10(tail / 5) + 1e-9)
    step = power * max(m for m in (1, 2, 5) if m == 1 or m * power <= tail / 5)
    return _rounded(step * round(end / step), 1.5 * power)


def winsorised(x: Floats) -> Floats:
    """The column with each gross outlier, such as a wrong unit, moved to the nearest inlier.

    One such cell would dominate a mean and an SD. A column without any is returned as it is.
    """
    ordered = np.sort(x[~np.isnan(x)])
    if len(ordered) < 3 or ordered[0] == ordered[-1]:
        return x
    outer = min(max(2, len(ordered) // 200), (len(ordered) + 1) // 4)
    low, high = ordered[outer], ordered[-1 - outer]
    # Where nearly all values are equal, the nearest other value gives the scale.
    reach = _OUTLIER_RANGES * (high - low or np.abs(ordered[ordered != low] - low).min())
    inliers = ordered[(low - reach <= ordered) & (ordered <= high + reach)]
    return np.asarray(x.clip(inliers[0], inliers[-1]))


def mid_ranks(ordered: Floats, knots: Floats) -> Floats:
    """Each knot's mid-rank, as a share. Tied values take the mean of their ranks."""
    below = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    return (below + 1) / (2 * len(ordered) + 2)


def _edge(count: int) -> float:
    return min(max(0.001, 2 / max(count - 1, 1)), 0.5)


def quantiles(observed: Floats, levels: Floats) -> Floats:
    """Quantiles that stay clear of the extremes, rounded to a hundredth of the spread or less."""
    method: Literal["linear", "nearest"] = "linear" if (observed % 1).any() else "nearest"
    edge = _edge(len(observed))
    wanted = np.clip([0.0, 0.25, 0.75, 1.0, *levels], edge, 1 - edge)
    low, lower, upper, high, *points = np.quantile(observed, wanted, method=method).tolist()
    scale = (upper - lower or high - low or abs(low)) / 100
    return np.array([_rounded(point, scale) for point in points])


def _reach(count: int, down: float, up: float) -> Floats:
    """How far each tail may extend, in multiples of its length, before a value is flagged."""
    end_in_sds = max(-NormalDist().inv_cdf(_edge(count)), 1.0)
    # The longer tail of a skewed measurement is also the heavier, so it gets more room.
    skew = math.sqrt(up / down)
    room: Floats = np.clip([1 / skew, skew], 1, 3)
    return room * max(_FAR, _FAR_IN_SDS / end_in_sds - 1)


def _spread(observed: Floats, weight: Floats | None) -> Spread:
    """The ranges are unweighted, and the other summaries use any sampling weights."""
    levels = np.array([0.0, 0.25, 0.5, 0.75, 1.0, *_KNOT_LEVELS])
    low, lower, median, upper, high, *points = quantiles(observed, levels).tolist()
    # A tail of no length, as with many zeros, gets a twentieth of the whole range.
    least = (high - low or abs(median)) / 20
    down, up = median - low or least, high - median or least
    knots = np.unique(points)
    reach = _reach(len(observed), down, up) if len(knots) > _MOST_CODES else np.full(2, _FAR)
    below, above = reach * np.maximum([down, up], least)
    # For a measurement that stays well above zero, a third of its low end is already far below.
    lowest = low / 3 if observed.min() > median / 5 > 0 else -math.inf
    # Where nobody had a negative value, one is more likely a code for missing.
    floor = max(low - below, lowest, 0.0 if observed.min() >= 0 else -math.inf)
    floor = _rounded(floor, down / 10, math.floor)
    ceiling = _rounded(high + above, up / 10, math.ceil)
    low, high = _range_end(low, down), _range_end(high, up)
    ranks = mid_ranks(np.sort(observed), knots)
    mean, sd = float(observed.mean()), float(observed.std(ddof=1))
    if (weight := unequal(weight)) is not None:
        ranks = np.mean(shares_below(observed, knots, weight), axis=0)
        mean = float(np.average(observed, weights=weight))
        sd = math.sqrt(np.cov(observed, aweights=weight, ddof=0) / (1 - 1 / len(observed)))
        quarters = sample_levels(observed, [0.25, 0.5, 0.75], weight)
        lower, median, upper = quantiles(observed, quarters).tolist()
    ends, whole = (observed.min(), observed.max()), not (observed % 1).any()
    return Spread(
        mean=_rounded(mean, sd / 100),
        sd=_digits(sd),
        quartiles=(lower, median, upper),
        low=low,
        high=high,
        floor=min(low, floor),
        ceiling=max(high, ceiling),
        knots=tuple(knots.tolist()),
        ranks=tuple(ranks.round(4).clip(1e-4, 1 - 1e-4).tolist()),
        codes=ends if whole and ends[1] - ends[0] == 1 else (),
    )


def profile_of(predictor: Predictor, x: Floats, weight: Floats | None = None) -> Profile:
    """Any weights are positive."""
    weight, known = np.ones(len(x)) if weight is None else weight, ~np.isnan(x)
    observed, own = x[known], weight[known]
    missing = _digits(1 - own.sum() / weight.sum())
    if predictor.kind == "number":
        spread = _spread(winsorised(observed), own) if len(observed) >= PRIVACY_FLOOR else None
        return Profile(name=predictor.name, missing=missing, spread=spread)
    seen = observed >= 0
    totals = np.bincount(observed[seen].astype(int), own[seen], len(predictor.levels))
    shares = tuple(_digits(total / (own.sum() or 1)) for total in totals)
    return Profile(name=predictor.name, missing=missing, shares=shares)
