"""The predictors' joint distribution: a Gaussian mixture copula, which holds only aggregates.

Each predictor has a latent variable, and so has each state of being not measured. A value at a knot
confines its latent to an interval. Within a component, this is approximated by moment matching: it
counts as the noisy observation that would leave the latent the same mean and variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.scoring.missing.margin import LEAST_VARIANCE, Margin, truncated_normal

FILLS = 400
# Where each fill falls among the components' chances. The two of a pair are neighbours, and the
# golden ratio spreads any run of pairs evenly.
PAIR_RANKS = (np.arange(FILLS // 2) * (np.sqrt(5) - 1) / 2 % 1).argsort().argsort()
PLACES = (2 * PAIR_RANKS[:, None] + [0.5, 1.5]).ravel() / FILLS
_CELLS_AT_ONCE = 1 << 21


class Mixture(NamedTuple):
    shares: Floats  # (component,)
    means: Floats  # (component, latent)
    covariances: Floats  # (component, latent, latent)


@final
@dataclass(frozen=True, eq=False)
class Joint:
    margins: tuple[Margin, ...]  # one for each predictor, then one for each state
    states: tuple[int, ...]  # the predictors that can be "not measured, as in development"
    mixture: Mixture
    noise: Floats  # (fill, latent), frozen so that a patient's result is repeatable

    def __post_init__(self) -> None:
        arrays, size = (*self.mixture, self.noise), len(self.margins)
        count = self.mixture.shares.size
        shapes = [(count,), (count, size), (count, size, size), (FILLS, size)]
        if not count or [each.shape for each in arrays] != shapes:
            raise ValueError("The joint distribution's arrays disagree in shape.")
        if not (
            all(np.isfinite(each).all() for each in arrays)
            and self.mixture.shares.min() > 0
            and np.linalg.eigvalsh(self.mixture.covariances).min() > 0
        ):
            raise ValueError("The joint distribution is not a distribution.")
        if not all(0 <= state < self.predictors for state in self.states):
            raise ValueError("The joint distribution has a state of no predictor.")

    @property
    def predictors(self) -> int:
        return len(self.margins) - len(self.states)

    @property
    def has_state(self) -> Bools:
        return np.isin(np.arange(self.predictors), self.states)

    @property
    def rows_at_once(self) -> int:
        """How many rows `latents` can take in bounded memory."""
        return max(1, _CELLS_AT_ONCE // self.mixture.covariances.size)

    def without_states(self) -> "Joint":
        """The distribution of the values alone, which treats every blank as uninformative."""
        count, (shares, means, covariances) = self.predictors, self.mixture
        mixture = Mixture(shares, means[:, :count], covariances[:, :count, :count])
        return Joint(self.margins[:count], (), mixture, self.noise[:, :count])

    def marginal(self, predictors: Sequence[int]) -> "Joint":
        """Of these predictors alone, with their states."""
        states = [at for at in predictors if at in self.states]
        latents = [*predictors, *(self.predictors + self.states.index(at) for at in states)]
        shares, means, covariances = self.mixture
        return Joint(
            tuple(self.margins[at] for at in latents),
            tuple(predictors.index(at) for at in states),
            Mixture(shares, means[:, latents], covariances[:, latents][:, :, latents]),
            self.noise[:, latents],
        )

    @cached_property
    def knot_observations(self) -> tuple[Floats, ...]:
        """For each latent, shaped (3, component, knot): the observation, its variance, and the log
        of the knot's chance over that observation's density."""
        spreads = np.sqrt(np.diagonal(self.mixture.covariances, axis1=1, axis2=2))
        tables = []
        for margin, centre, sd in zip(
            self.margins, self.mixture.means.T[..., None], spreads.T[..., None], strict=True
        ):
            mass, mean, variance = truncated_normal(*(margin.intervals[:, None] - centre) / sd)
            seen, error = mean / (1 - variance), variance / (1 - variance)
            log_density = -(seen * mean + np.log(2 * np.pi * sd**2 / (1 - variance))) / 2
            correction = np.where(mass > 0, np.log(mass + (mass == 0)) - log_density, 0)
            tables.append(np.array([centre + sd * seen, sd**2 * error, correction]))
        return tuple(tables)

    def _observations(self, values: Floats, unknown: Bools) -> Floats:
        """The same three, shaped (3, component, row, latent). A hidden latent's first is NaN."""
        blank = np.where(unknown, np.nan, np.isnan(values))[:, list(self.states)]
        columns, found = np.hstack([values, blank]).T, []
        for margin, table, x in zip(self.margins, self.knot_observations, columns, strict=True):
            knot, between = margin.place(x)
            exact = np.array([between, LEAST_VARIANCE * ~np.isnan(between), np.zeros(len(x))])
            found.append(np.where(knot < 0, exact[:, None], table[..., knot]))
        return np.stack(found, axis=-1)

    def latents(self, values: Floats, unknown: Bools, fills: Ints) -> Floats:
        """Given each row's known values, from fills shaped (row or 1, fill) to (row, latent, fill).

        Only the hidden latents have a meaning.
        """
        shares, means, covariances = self.mixture
        seen, error, correction = self._observations(values, unknown)
        # With the known latents first, one Cholesky factor holds the others' means and covariance.
        order = np.argsort(np.isnan(seen[0]), axis=1, kind="stable")
        rows = np.arange(len(values))[:, None]
        gap = (seen - means[:, None])[:, rows, order]
        hidden = np.isnan(gap[0])
        covariance = covariances[:, order[:, :, None], order[:, None, :]]
        np.einsum("...ii->...i", covariance)[...] += error[:, rows, order]
        factor = np.linalg.cholesky(covariance)
        whitened = np.zeros_like(gap)
        for at in range((~hidden).sum(axis=1).max()):
            rest = gap[..., at] - np.einsum("kri,kri->kr", factor[..., at, :at], whitened[..., :at])
            whitened[..., at] = np.where(hidden[:, at], 0, rest / factor[..., at, at])
        misfit = whitened**2 / 2 + ~hidden * np.log(np.einsum("...ii->...i", factor))
        log_chance = np.log(shares)[:, None] + (correction - misfit).sum(axis=2)
        chances = np.exp(log_chance - log_chance.max(axis=0)).cumsum(axis=0)[..., None]
        chosen = (chances < PLACES[fills % FILLS] * chances[-1]).sum(axis=0)

        noise = self.noise[fills % FILLS].swapaxes(1, 2)
        shocks = np.broadcast_to(noise, (len(values), *noise.shape[1:]))[rows, order]
        shocks *= hidden[..., None]
        centres = means[:, order] + np.einsum("krij,krj->kri", factor, whitened)
        drawn = np.empty_like(shocks)
        for component in np.unique(chosen):
            own = centres[component, ..., None] + factor[component] @ shocks
            np.copyto(drawn, own, where=chosen[:, None] == component)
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
        return self.filled(values, unknown, self.latents(values, unknown, which[None]))

    def one_fill_each(self, values: Floats, unknown: Bools) -> Floats:
        """A completed cohort, for figures that average over its rows."""
        completed, incomplete = values.copy(), np.flatnonzero(unknown.any(axis=1))
        for start in range(0, len(incomplete), self.rows_at_once):
            rows = incomplete[start : start + self.rows_at_once]
            latents = self.latents(values[rows], unknown[rows], rows[:, None])
            completed[rows] = self.filled(values[rows], unknown[rows], latents)[0]
        return completed
