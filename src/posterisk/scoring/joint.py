"""The predictors' joint distribution, as aggregates: a Gaussian copula.

Each predictor has a latent normal variable, and so has each state of being not measured. A known
value puts its latent in an interval, which stands as a normal observation with its two moments.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Annotated, Self, final

import numpy as np
from pydantic import Field, model_validator

from posterisk.core.records import Bools, Floats, Ints, Record

FILLS = 400
# The least variance that a known value leaves its latent, and what that falls short of one by.
LEAST_VARIANCE = 1e-3
_FARTHEST = 8.0
_CELLS_AT_ONCE = 1 << 20
Share = Annotated[float, Field(ge=0, le=1)]


@final
class Margin(Record):
    """Each knot holds the rows between two cumulative shares. Numbers run straight between."""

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
            NormalDist().inv_cdf(share) if 0 < share < 1 else _FARTHEST * (2 * share - 1)
            for pair in zip(self.below, self.through, strict=True)
            for share in pair
        )

    @cached_property
    def moments(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The latent's mean at each knot, and its variance."""
        start, stop = np.reshape(self.bounds, (-1, 2)).T
        mass = np.subtract(self.through, self.below)
        first, last = (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) for z in (start, stop))
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = np.where(mass > 0, (first - last) / mass, start)
            variance = np.where(mass > 0, 1 + (start * first - stop * last) / mass - mean**2, 0)
        held = variance.clip(LEAST_VARIANCE, 1 - LEAST_VARIANCE)
        return tuple(mean.tolist()), tuple(held.tolist())

    def latent(self, x: Floats) -> tuple[Floats, Floats]:
        """Its mean and variance, given each value. The mean is NaN for a blank or a new level."""
        knots, (means, variances) = np.array(self.knots), np.array(self.moments)
        if self.is_number:
            x = x.clip(knots[0], knots[-1])
        order = np.argsort(knots)
        at = order[np.searchsorted(knots[order], x).clip(max=len(knots) - 1)]
        between = np.interp(x, knots.repeat(2), self.bounds) if self.is_number else np.nan
        is_knot = knots[at] == x
        return np.where(is_knot, means[at], between), np.where(
            is_knot, variances[at], LEAST_VARIANCE
        )

    def value(self, latent: Floats) -> Floats:
        if not self.is_number:
            return np.array(self.knots)[np.searchsorted(self.bounds[1:-1:2], latent)]
        x: Floats = np.interp(latent, self.bounds, np.repeat(self.knots, 2))
        return np.floor(x + 0.5) if self.is_whole else x


@final
@dataclass(frozen=True, eq=False)
class Joint:
    margins: tuple[Margin, ...]  # one for each predictor, then one for each state
    states: tuple[int, ...]  # the predictors that can be "not measured, as in development"
    correlation: Floats  # (latent, latent)
    noise: Floats  # (fill, latent), frozen so that a patient's result is repeatable

    def __post_init__(self) -> None:
        size = len(self.margins)
        if self.correlation.shape != (size, size) or self.noise.shape != (FILLS, size):
            raise ValueError("The joint distribution's arrays disagree in shape.")
        if not (np.isfinite(self.noise).all() and np.linalg.eigvalsh(self.correlation)[0] > 0):
            raise ValueError("The joint distribution is not a distribution.")
        if not all(0 <= state < self.predictors for state in self.states):
            raise ValueError("The joint distribution has a state of no predictor.")

    @property
    def predictors(self) -> int:
        return len(self.margins) - len(self.states)

    @property
    def has_state(self) -> Bools:
        return np.isin(np.arange(self.predictors), self.states)

    def without_states(self) -> "Joint":
        """Of the values alone: none is drawn as not measured, and no blank tells anything."""
        count = self.predictors
        return Joint(
            self.margins[:count], (), self.correlation[:count, :count], self.noise[:, :count]
        )

    def latents(self, values: Floats, unknown: Bools, noise: Floats) -> Floats:
        """Given each row's known values, from noise shaped (row or 1, latent, fill) to the same."""
        blank = np.where(unknown, np.nan, np.isnan(values))[:, list(self.states)]
        columns = zip(self.margins, np.hstack([values, blank]).T, strict=True)
        mean, variance = np.array([margin.latent(x) for margin, x in columns]).transpose(1, 2, 0)
        hidden = np.isnan(mean)
        seen, error = (np.where(hidden, 0, x / (1 - variance)) for x in (mean, variance))
        # With the known latents first, one Cholesky factor holds the others' means and covariance.
        order, rows = np.argsort(hidden, axis=1, kind="stable"), np.arange(len(values))[:, None]
        covariance = self.correlation[order[:, :, None], order[:, None, :]]
        covariance += error[rows, order, None] * np.eye(len(self.margins))
        factor = np.linalg.cholesky(covariance)
        whitened = np.linalg.solve(factor, seen[rows, order, None])
        shocks = np.broadcast_to(noise, (len(values), *noise.shape[1:]))[rows, order]
        drawn = factor @ np.where(hidden[rows, order, None], shocks, whitened)
        return np.asarray(drawn[rows, order.argsort(axis=1)])

    def filled(self, values: Floats, unknown: Bools, latents: Floats) -> Floats:
        """Coded matrices, shaped (fill, row, predictor). A value can be drawn as not measured."""
        filled = np.repeat(values[None], latents.shape[2], axis=0)
        for predictor in np.flatnonzero(unknown.any(axis=0)).tolist():
            rows = unknown[:, predictor]
            drawn = self.margins[predictor].value(latents[rows, predictor])
            if predictor in self.states:
                state = self.predictors + self.states.index(predictor)
                drawn[self.margins[state].value(latents[rows, state]) == 1] = np.nan
            filled[:, rows, predictor] = drawn.T
        return filled

    def fills(self, values: Floats, unknown: Bools, which: Ints) -> Floats:
        noise = self.noise[which % FILLS].T[None]
        return self.filled(values, unknown, self.latents(values, unknown, noise))

    def one_fill_each(self, values: Floats, unknown: Bools) -> Floats:
        """A completed cohort, for figures that average over its rows."""
        completed, incomplete = values.copy(), np.flatnonzero(unknown.any(axis=1))
        at_once = max(1, _CELLS_AT_ONCE // self.correlation.size)
        for start in range(0, len(incomplete), at_once):
            rows = incomplete[start : start + at_once]
            latents = self.latents(values[rows], unknown[rows], self.noise[rows % FILLS, :, None])
            completed[rows] = self.filled(values[rows], unknown[rows], latents)[0]
        return completed
