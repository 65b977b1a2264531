"""The predictors' joint distribution: a Gaussian mixture copula, which holds only aggregates.

Each predictor has a latent variable, and so has each state of being not measured. A value at a knot
confines its latent to an interval. Within a component, this is approximated by moment matching: it
counts as the noisy observation that would leave the latent the same mean and variance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.scoring.graph.threads import slices
from posterisk.scoring.missing.conditioning import (
    FILLS,
    Conditioner,
    Mixture,
    Observations,
    chosen_components,
)
from posterisk.scoring.missing.margin import LEAST_VARIANCE, Margin, truncated_normal

_ROWS_AT_ONCE = 1000


class Imputed(NamedTuple):
    """One predictor's fills, in the rows that lack it."""

    predictor: int
    rows: Ints
    latents: Floats  # (row, fill)
    values: Floats  # (row, fill); NaN where it is drawn as not measured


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

    def __getstate__(self) -> dict[str, Any]:
        """Workers are sent the fields alone."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @property
    def predictors(self) -> int:
        return len(self.margins) - len(self.states)

    @property
    def has_state(self) -> Bools:
        return np.isin(np.arange(self.predictors), self.states)

    @property
    def predictor_of(self) -> Ints:
        """By latent."""
        return np.array([*range(self.predictors), *self.states])

    def latents_of(self, predictor: int) -> list[int]:
        """Its own, then that of any state."""
        if predictor not in self.states:
            return [predictor]
        return [predictor, self.predictors + self.states.index(predictor)]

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

    @cached_property
    def _conditioner(self) -> Conditioner:
        """A latent's usual error is that of its commonest knot, or of a value between knots."""
        errors = np.full(self.mixture.means.shape, LEAST_VARIANCE)
        for at, (margin, table) in enumerate(
            zip(self.margins, self.knot_observations, strict=True)
        ):
            shares = np.subtract(margin.through, margin.below)
            if shares.max() > 1 - shares.sum():
                errors[:, at] = table[1, :, shares.argmax()]
        return Conditioner(self.mixture, errors)

    def observations(self, values: Floats, unknown: Bools) -> Observations:
        blank = np.where(unknown, np.nan, np.isnan(values))[:, list(self.states)]
        columns, found = np.hstack([values, blank]).T, []
        for margin, table, x in zip(self.margins, self.knot_observations, columns, strict=True):
            knot, between = margin.place(x)
            exact = np.array([between, LEAST_VARIANCE * ~np.isnan(between), np.zeros(len(x))])
            found.append(np.where(knot < 0, exact[:, None], table[..., knot]))
        return Observations(*np.stack(found, axis=-1))

    def value(self, predictor: int, latent: Floats, state: Floats | None = None) -> Floats:
        """From its `latents_of`. A value can be drawn as not measured."""
        drawn = self.margins[predictor].value(latent)
        if state is None:
            return drawn
        is_blank = self.margins[self.latents_of(predictor)[1]].value(state) == 1
        return np.where(is_blank, np.nan, drawn)

    def imputed(self, values: Floats, unknown: Bools, fills: Ints) -> Iterator[Imputed]:
        """Each unknown value given its row's known ones, for fills shaped (row or 1, fill)."""
        observed = self.observations(values, unknown)
        cell = observed.hidden.cumsum().reshape(observed.hidden.shape) - 1
        latents = np.empty((observed.hidden.sum(), fills.shape[1]))
        shared_noise = self.noise.T[:, fills[0] % FILLS]
        for rows, hidden, conditional in self._conditioner.conditionals(observed):
            if len(fills) == 1:
                own, noise = fills, shared_noise[hidden]
            else:
                own, noise = fills[rows], self.noise.T[hidden[..., None], fills[rows, None] % FILLS]
            chosen = chosen_components(conditional.log_chance, own)[:, None]
            drawn = np.empty_like(noise)
            for component, (_, centres, factors) in enumerate(zip(*conditional, strict=True)):
                drawn = np.where(chosen == component, factors @ noise + centres[..., None], drawn)
            latents[cell[rows[:, None], hidden]] = drawn
        for predictor in np.flatnonzero(unknown.any(axis=0)).tolist():
            rows = np.flatnonzero(unknown[:, predictor])
            latent, *state = (latents[cell[rows, at]] for at in self.latents_of(predictor))
            yield Imputed(predictor, rows, latent, self.value(predictor, latent, *state))

    def fills(self, values: Floats, unknown: Bools, which: Ints) -> Floats:
        """Coded matrices, shaped (fill, row, predictor). `which` may have a row for each row."""
        filled = np.repeat(values[None], which.shape[-1], axis=0)
        for each in self.imputed(values, unknown, np.atleast_2d(which)):
            filled[:, each.rows, each.predictor] = each.values.T
        return filled

    def one_fill_each(self, values: Floats, unknown: Bools) -> Floats:
        """A completed cohort, for figures that average over its rows."""
        completed, incomplete = values.copy(), np.flatnonzero(unknown.any(axis=1))
        for rows in (incomplete[part] for part in slices(len(incomplete), _ROWS_AT_ONCE)):
            completed[rows] = self.fills(values[rows], unknown[rows], rows[:, None])[0]
        return completed
