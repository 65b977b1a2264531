"""One predictor's distribution, as a map between its values and a latent normal variable."""

from functools import cached_property
from math import erfc
from statistics import NormalDist
from typing import Annotated, Self, final

import numpy as np
from pydantic import Field, model_validator

from posterisk.core.records import Floats, Ints, Record
from posterisk.scoring.graph.interpolation import count_below, interpolate

# The least variance that a known value leaves its latent, and what that falls short of one by.
LEAST_VARIANCE = 1e-3
FARTHEST = 8.0
_LEAST_MASS = 1e-200  # a tail's moments are inexact below this
Share = Annotated[float, Field(ge=0, le=1)]


def truncated_normal(start: Floats, stop: Floats) -> tuple[Floats, Floats, Floats]:
    """A standard normal's mass in each interval, and its mean and variance there.

    An interval without mass is taken for its point nearest zero.
    """
    side, beyond = np.where(start > 0, 1, -1), np.vectorize(erfc, otypes=[float])
    mass = side * (beyond(side * start / np.sqrt(2)) - beyond(side * stop / np.sqrt(2))) / 2
    mass[mass < _LEAST_MASS] = 0
    first, last = (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) for z in (start, stop))
    with np.errstate(all="ignore"):
        mean = np.where(mass > 0, (first - last) / mass, np.clip(0, start, stop))
        variance = np.where(mass > 0, 1 + (start * first - stop * last) / mass - mean**2, 0)
    return mass, mean, variance.clip(LEAST_VARIANCE, 1 - LEAST_VARIANCE)


@final
class Margin(Record):
    """Each knot holds the latents between two bounds. Numbers run straight between.

    A bound is given as a standard normal's share below it, which is the share of patients only if
    the latent is that normal.
    """

    knots: Annotated[tuple[float, ...], Field(min_length=1)]  # a category's codes, in any order
    below: tuple[Share, ...]
    through: tuple[Share, ...]
    is_number: bool = False
    is_whole: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        shares = np.column_stack([self.below, self.through]).ravel()
        if len(shares) != 2 * len(self.knots) or (np.diff(shares) < 0).any():
            raise ValueError("each knot needs two shares, and they may not fall")
        return self

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """On the latent scale: where each knot starts, and where it stops."""
        return tuple(
            NormalDist().inv_cdf(share) if 0 < share < 1 else FARTHEST * (2 * share - 1)
            for pair in zip(self.below, self.through, strict=True)
            for share in pair
        )

    @property
    def intervals(self) -> Floats:
        """The bounds, shaped (start or stop, knot)."""
        return np.reshape(self.bounds, (-1, 2)).T

    def place(self, x: Floats) -> tuple[Ints, Floats]:
        """Each value's knot or −1, and its latent if it lies between knots or else NaN."""
        knots = np.array(self.knots)
        if self.is_number:
            x = x.clip(knots[0], knots[-1])
        order = np.argsort(knots)
        at = order[np.searchsorted(knots[order], x).clip(max=len(knots) - 1)]
        between = np.interp(x, knots.repeat(2), self.bounds) if self.is_number else np.nan
        is_knot = knots[at] == x
        return np.where(is_knot, at, -1), np.where(is_knot, np.nan, between)

    def score(self, x: Floats) -> Floats:
        """The latent's mean given each value. It is NaN for a blank or a new level."""
        knot, between = self.place(x)
        return np.where(knot < 0, between, truncated_normal(*self.intervals)[1][knot])

    def value(self, latent: Floats) -> Floats:
        if not self.is_number:
            return np.array(self.knots).take(count_below(latent, np.array(self.bounds[1:-1:2])))
        x = interpolate(latent, self.bounds, np.repeat(self.knots, 2))
        return np.floor(x + 0.5) if self.is_whole else x
