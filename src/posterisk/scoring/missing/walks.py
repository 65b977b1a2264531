"""The hidden latents along walks on which one row becomes another, a predictor at a time.

Changing one observation changes each component's covariance by a matrix of rank one, as in a Kalman
filter. So a whole walk costs about as much as one Cholesky factor.
"""

from collections.abc import Iterator
from typing import NamedTuple, final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.threads import slices
from posterisk.scoring.missing.conditioning import FILLS, chosen_components, diagonal
from posterisk.scoring.missing.joint import Joint

_CELLS_AT_ONCE = 1 << 19


class _Changes(NamedTuple):
    """What each change of an observation does. The axes start (component, walk, change)."""

    direction: Floats  # the hidden latents' covariances with the latent that is observed
    shift: Floats  # the mean moves by this times the direction
    shrinkage: Floats  # the covariance falls by this times the direction's outer product
    log_chance: Floats


@final
class Walks:
    """From the first of two rows to the second. They lack the same unknown values."""

    def __init__(self, joint: Joint, ends: Floats, unknown: Ints) -> None:
        observed = joint.observations(ends, np.isin(np.arange(joint.predictors), unknown)[None])
        self._joint, self._unknown, self._is_hidden = joint, unknown, observed.hidden
        self._hidden = np.flatnonzero(self._is_hidden.any(axis=0))
        self._wanted = np.flatnonzero(np.isin(joint.predictor_of, unknown))
        # An observation multiplies the density by exp(constant + pull x z - weight x z² / 2).
        error = np.where(self._is_hidden, 1, observed.error)
        seen, weight = np.nan_to_num(observed.seen), ~self._is_hidden / error
        pull = weight * seen
        constant = observed.correction - (pull * seen + np.log(error)) / 2
        self._weight, self._pull, self._constant = (
            each[:, 1] - each[:, 0] for each in (weight, pull, constant)
        )
        self._reweighs = np.asarray(self._weight.any(axis=0))
        self._changing = np.flatnonzero(
            self._reweighs | self._pull.any(axis=0) | self._constant.any(axis=0)
        )

        shares, means, covariances = joint.mixture
        known = np.flatnonzero(~self._is_hidden[0])
        marginal = covariances[:, known][:, :, known]
        diagonal(marginal)[...] += error[:, 0, known]
        gap, cross = (seen[:, 0] - means)[:, known, None], covariances[:, known]
        solved = np.linalg.solve(marginal, np.concatenate([gap, cross], axis=2))
        explained = cross.swapaxes(1, 2) @ solved
        self._mean, self._covariance = means + explained[..., 0], covariances - explained[..., 1:]
        misfit = (gap * solved[..., :1]).sum(axis=(1, 2)) + np.linalg.slogdet(marginal)[1]
        self._log_chance = np.log(shares) + observed.correction[:, 0].sum(axis=1) - misfit / 2

    def filled(self, orders: Ints, fills: Ints) -> Iterator[tuple[int, Floats]]:
        """Each unknown predictor with its values, at the start and after each step.

        A walk has an order of the predictors that differ, and fills of its own. The values are
        shaped (step, walk, fill).
        """
        joint, drawn = self._joint, self._latents(orders, fills)
        for predictor in self._unknown.tolist():
            own = np.searchsorted(self._wanted, joint.latents_of(predictor))
            yield predictor, joint.value(predictor, *(drawn[at] for at in own))

    def _latents(self, orders: Ints, fills: Ints) -> Floats:
        drawn = np.empty((len(self._wanted), orders.shape[1] + 1, *fills.shape))
        hidden, changes = len(self._hidden), len(self._changing) + 1
        cells = len(self._mean) * changes * max(hidden * max(hidden, fills.shape[1]), changes)
        step_of = np.zeros((len(orders), self._joint.predictors), np.int64)
        np.put_along_axis(step_of, orders, np.arange(1, orders.shape[1] + 1), axis=1)
        steps = step_of[:, self._joint.predictor_of[self._changing]]
        sequence = self._changing[np.argsort(steps, axis=1, kind="stable")]
        done = (steps[:, None] <= np.arange(orders.shape[1] + 1)[:, None]).sum(axis=2)
        effects = self._changes(sequence)
        for walks in slices(len(orders), _CELLS_AT_ONCE // cells):
            own = _Changes(*(each[:, walks] for each in effects))
            some = self._after(own, sequence[walks], done[walks], fills[walks])
            drawn[:, :, walks] = some.transpose(2, 1, 0, 3)
        return drawn

    def _changes(self, sequence: Ints) -> _Changes:
        """`sequence` lists each walk's changing latents in the order in which they change."""
        walks, count = sequence.shape
        order = np.hstack([sequence, np.tile(self._hidden, (walks, 1))])
        mean = self._mean[:, order]
        columns = self._covariance[:, sequence[:, :, None], order[:, None, :]]
        weight, pull = self._weight[:, sequence], self._pull[:, sequence]
        before, shift, shrinkage = np.empty((3, *weight.shape))
        for at in range(count):
            column, earlier = columns[:, :, at, at:], columns[:, :, :at, at:]
            column -= ((shrinkage[..., :at] * earlier[..., 0])[..., None, :] @ earlier)[..., 0, :]
            scale, before[..., at] = 1 + weight[..., at] * column[..., 0], mean[..., at]
            shrinkage[..., at] = weight[..., at] / scale
            shift[..., at] = (pull[..., at] - weight[..., at] * mean[..., at]) / scale
            mean[..., at:] += shift[..., at, None] * column
        variance = diagonal(columns[..., :count])
        scale = 1 + weight * variance
        log_chance = self._constant[:, sequence] + before * (pull - weight * before / 2)
        log_chance += (variance * scale * shift**2 - np.log(scale)) / 2
        return _Changes(columns[..., count:], shift, shrinkage, log_chance)

    def _after(self, changes: _Changes, sequence: Ints, done: Ints, fills: Ints) -> Floats:
        """Once `done` of each walk's changes are made, shaped (walk, step, latent, fill)."""
        walks, hidden = np.arange(len(done))[:, None], self._hidden
        wanted = np.searchsorted(hidden, self._wanted)
        moves = changes.direction[..., wanted] * changes.shift[..., None]
        centres = _running(self._mean[:, self._wanted], moves)[:, walks, done]
        log_chance = _running(self._log_chance, changes.log_chance)[:, walks, done]
        chosen = chosen_components(log_chance, fills[:, None])[:, :, None]

        # Most changes move the mean alone, and need no new factor.
        reweighs = self._reweighs.take(sequence)
        which = np.nonzero(reweighs)[1].reshape(len(done), -1)
        direction = changes.direction[:, walks, which]
        falls = -changes.shrinkage[:, walks, which, None] * direction
        covariances = _running(
            self._covariance[:, hidden[:, None], hidden], falls[..., None] * direction[..., None, :]
        )
        changed = np.equal(sequence[walks, which, None], hidden).cumsum(axis=1)
        at_first, at_last = self._is_hidden[:, hidden]
        is_hidden = np.where(np.pad(changed, ((0, 0), (1, 0), (0, 0))), at_last, at_first)
        covariances *= is_hidden[..., None] & is_hidden[..., None, :]
        diagonal(covariances)[...] += ~is_hidden
        noise = self._joint.noise.T[hidden[:, None], fills[:, None, None] % FILLS]
        shocks = np.linalg.cholesky(covariances)[..., wanted, :] @ noise
        factor_of = np.pad(reweighs.cumsum(axis=1), ((0, 0), (1, 0)))[walks, done]
        drawn = np.empty((*done.shape, len(wanted), fills.shape[1]))
        for component, (centre, shock) in enumerate(zip(centres, shocks, strict=True)):
            np.add(shock[walks, factor_of], centre[..., None], out=drawn, where=chosen == component)
        return drawn


def _running(start: Floats, changes: Floats) -> Floats:
    """From (component, ...) and (component, walk, change, ...): the start, then each total."""
    components, walks, count, *rest = changes.shape
    totals = np.empty((components, walks, count + 1, *rest))
    totals[:, :, 0] = start[:, None]
    for at in range(count):
        np.add(totals[:, :, at], changes[:, :, at], out=totals[:, :, at + 1])
    return totals
