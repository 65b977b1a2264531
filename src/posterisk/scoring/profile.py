"""Rounded aggregates of the development cohort, one profile a predictor."""

import math
from collections.abc import Callable
from typing import Annotated, Self, final

import numpy as np
from pydantic import Field, model_validator

from posterisk.cohort.schema import Predictor
from posterisk.records import Floats, Record

Fraction = Annotated[float, Field(ge=0, le=1)]
_KNOT_LEVELS = np.array([0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99])
# "Far" is this much of a tail's length, from the median to its end, beyond that end.
_FAR = 0.5


@final
class Spread(Record):
    """A number's observed values. The two lowest and two highest leave no trace in the ranges."""

    mean: float
    sd: float
    quartiles: tuple[float, float, float]
    low: float  # the development range, rounded outwards
    high: float
    floor: float  # beyond these, a value is far outside it
    ceiling: float
    knots: Annotated[tuple[float, ...], Field(min_length=1, max_length=32)]
    ranks: tuple[Annotated[float, Field(gt=0, lt=1)], ...]  # each knot's mid-rank, as a share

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
    spread: Spread | None = None  # for a number that was ever observed
    shares: tuple[Fraction, ...] = ()  # for a category: each level's share of the observed values


def _digits(x: float) -> float:
    return float(f"{x:.3g}")


def _rounded(x: float, scale: float, direction: Callable[[float], float] = round) -> float:
    """To a multiple of the power of ten that `scale` starts in."""
    if not scale > 1e-12 * abs(x):
        return x
    places = -math.floor(math.log10(scale))
    return float(round(direction(round(x * 10.0**places, 6)) / 10.0**places, places))


def twice_ranks(ordered: Floats, knots: Floats) -> Floats:
    """The count of values below each knot plus the count not above it."""
    below = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    return below.astype(np.float64)


def quantiles(observed: Floats, levels: Floats) -> Floats:
    """Quantiles that stay clear of the extremes, rounded to a hundredth of the spread or less."""
    edge = min(max(0.001, 2 / max(len(observed) - 1, 1)), 0.5)
    wanted = np.clip([0.0, 0.25, 0.75, 1.0, *levels], edge, 1 - edge)
    low, lower, upper, high, *points = np.quantile(observed, wanted, method="nearest").tolist()
    scale = (upper - lower or high - low or abs(low)) / 100
    return np.array([_rounded(point, scale) for point in points])


def _spread(observed: Floats) -> Spread:
    levels = np.array([0.0, 0.25, 0.5, 0.75, 1.0, *_KNOT_LEVELS])
    low, lower, median, upper, high, *points = quantiles(observed, levels).tolist()
    # A tail of no length, as in a pile of zeros, borrows some from the other.
    least = (high - low or abs(median)) / 20
    down, up = median - low or least, high - median or least
    floor = _rounded(low - _FAR * max(down, least), down / 10, math.floor)
    ceiling = _rounded(high + _FAR * max(up, least), up / 10, math.ceil)
    low, high = _rounded(low, down, math.floor), _rounded(high, up, math.ceil)
    knots = np.unique(points)
    ranks = (twice_ranks(np.sort(observed), knots) + 1) / (2 * len(observed) + 2)
    sd = float(observed.std(ddof=1)) if len(observed) > 1 else 0.0
    return Spread(
        mean=_rounded(float(observed.mean()), sd / 100),
        sd=_digits(sd),
        quartiles=(lower, median, upper),
        low=low,
        high=high,
        # Where nobody had a negative value, one is more likely a code for missing.
        floor=min(low, floor if observed.min() < 0 else max(floor, 0.0)),
        ceiling=max(high, ceiling),
        knots=tuple(knots.tolist()),
        ranks=tuple(ranks.round(4).clip(1e-4, 1 - 1e-4).tolist()),
    )


def profile_of(predictor: Predictor, x: Floats) -> Profile:
    observed = x[~np.isnan(x)]
    missing = _digits(1 - len(observed) / len(x))
    if predictor.kind == "number":
        spread = _spread(observed) if observed.size else None
        return Profile(name=predictor.name, missing=missing, spread=spread)
    counts = np.bincount(observed[observed >= 0].astype(int), minlength=len(predictor.levels))
    shares = tuple(_digits(count / max(len(observed), 1)) for count in counts)
    return Profile(name=predictor.name, missing=missing, shares=shares)
