"""The hidden latents of a mixture of normals, given noisy observations of the others."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.scoring.graph.threads import slices

FILLS = 400
# Where each fill falls among the components' chances. The two of a pair are neighbours, and the
# golden ratio spreads any run of pairs evenly.
PAIR_RANKS = (np.arange(FILLS // 2) * (np.sqrt(5) - 1) / 2 % 1).argsort().argsort()
PLACES = (2 * PAIR_RANKS[:, None] + [0.5, 1.5]).ravel() / FILLS
_CELLS_AT_ONCE = 1 << 19
_HUGE = 1e100


class Mixture(NamedTuple):
    shares: Floats  # (component,)
    means: Floats  # (component, latent)
    covariances: Floats  # (component, latent, latent)


class Observations(NamedTuple):
    """Each is shaped (component, row, latent)."""

    seen: Floats  # NaN for a hidden latent
    error: Floats  # its variance
    correction: Floats  # the log of the value's chance over the observation's density

    @property
    def hidden(self) -> Bools:
        return np.asarray(np.isnan(self.seen[0]))


class Conditional(NamedTuple):
    """Some rows' hidden latents, in each component."""

    log_chance: Floats  # (component, row), up to a constant for each row
    centres: Floats  # (component, row, latent)
    factors: Floats  # (component, row, latent, latent): the covariances' Cholesky factors


def chosen_components(log_chance: Floats, fills: Ints) -> Ints:
    """From log chances shaped (component, ...) to each fill's component, shaped (..., fill)."""
    chances = np.exp(log_chance - log_chance.max(axis=0)).cumsum(axis=0)[..., None]
    return np.asarray((chances[:-1] < PLACES[fills % FILLS] * chances[-1]).sum(axis=0))


def diagonal(matrices: Floats) -> Floats:
    """A view that can be written to."""
    return np.asarray(np.einsum("...ii->...i", matrices))


@final
class Conditioner:
    """Most of a row's latents are observed with their usual error.

    One precision matrix, shared by all rows, conditions on those. Only the rest, which are hidden
    or have another error, need a factorisation of the row's own.
    """

    def __init__(self, mixture: Mixture, usual_error: Floats) -> None:
        self._mixture, self._usual_error = mixture, usual_error  # (component, latent)

    @cached_property
    def _precision(self) -> Floats:
        covariances = self._mixture.covariances.copy()
        diagonal(covariances)[...] += self._usual_error
        return np.asarray(np.linalg.inv(covariances))

    @cached_property
    def _log_determinant(self) -> Floats:
        return np.asarray(np.linalg.slogdet(self._precision)[1])

    def conditionals(self, observed: Observations) -> Iterator[tuple[Ints, Ints, Conditional]]:
        """Rows with equally many hidden latents, then those latents and their distribution."""
        hidden, (components, _, size) = observed.hidden, observed.seen.shape
        unusual = hidden | (observed.error != self._usual_error[:, None]).any(axis=0)
        order = np.argsort(hidden.astype(np.int8) + unusual, axis=1, kind="stable")
        counts = hidden.sum(axis=1)
        for count in np.unique(counts[counts > 0]).tolist():
            alike = np.flatnonzero(counts == count)
            # Past a half, the shared matrix saves less than the inverse that it calls for.
            own = int(unusual[alike].sum(axis=1).max())
            own = own if 2 * own <= size else size
            for part in slices(len(alike), _CELLS_AT_ONCE // (components * own**2)):
                rows, latents = alike[part], order[alike[part], -own:]
                some = Observations(*(each[:, rows] for each in observed))
                yield rows, latents[:, -count:], self._conditional(some, latents, count)

    def _conditional(self, observed: Observations, latents: Ints, hidden: int) -> Conditional:
        """`latents` lists each row's own latents, of which the last are hidden."""
        rows, (_, own) = np.arange(len(latents))[:, None], latents.shape
        log_chance, centres, covariances = self._given_the_rest(observed.seen, latents)
        # With the known latents first, one Cholesky factor holds the others' means and covariance.
        # A last row that holds the known ones' gaps comes out whitened.
        bordered, known = np.zeros((*log_chance.shape, own + 1, own + 1)), own - hidden
        bordered[..., :own, :own], bordered[..., own, own] = covariances, _HUGE
        diagonal(bordered)[..., :known] += observed.error[:, rows, latents[:, :known]]
        bordered[..., own, :known] = observed.seen[:, rows, latents[:, :known]]
        bordered[..., own, :known] -= centres[..., :known]
        factor = np.linalg.cholesky(bordered)
        whitened, last = factor[..., own, :known], factor[..., known:own, :]
        misfit = whitened**2 / 2 + np.log(diagonal(factor)[..., :known])
        return Conditional(
            log_chance + observed.correction.sum(axis=2) - misfit.sum(axis=2),
            centres[..., known:] + np.einsum("krij,krj->kri", last[..., :known], whitened),
            last[..., known:own],
        )

    def _given_the_rest(self, seen: Floats, latents: Ints) -> tuple[Floats, Floats, Floats]:
        """The components' log chances, and these latents' means and covariances."""
        shares, means, covariances = self._mixture
        rows, size = np.arange(len(latents))[:, None], means.shape[1]
        pairs = latents[:, :, None] * size + latents[:, None, :]
        log_chance = np.log(shares)[:, None].repeat(len(latents), axis=1)
        if latents.shape[1] == size:
            return log_chance, means[:, latents], covariances.reshape(-1, size**2).take(pairs, 1)
        gap = seen - means[:, None]
        gap[:, rows, latents] = 0
        pull = gap @ self._precision
        own_pull = pull[:, rows, latents]
        precision = self._precision.reshape(-1, size**2).take(pairs, axis=1)
        covariance = np.linalg.inv(precision)
        shift = np.einsum("krij,krj->kri", covariance, own_pull)
        log_chance -= ((gap * pull).sum(axis=2) - (shift * own_pull).sum(axis=2)) / 2
        log_chance += self._log_determinant[:, None] / 2
        log_chance -= np.log(diagonal(np.linalg.cholesky(precision))).sum(axis=2)
        diagonal(covariance)[...] -= self._usual_error[:, latents]
        return log_chance, means[:, latents] - shift, covariance
