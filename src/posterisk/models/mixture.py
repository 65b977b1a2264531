"""Fit a mixture of normals to the predictors' latents, by stochastic EM.

One normal cannot hold a small cluster of cases, which is where a model's high risks lie. So rows
with and without the event have components of their own.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from posterisk.cohort.target import sampling_weight
from posterisk.core.records import Floats, Ints
from posterisk.models.training import Training
from posterisk.scoring.joint import Mixture
from posterisk.scoring.margin import Margin
from posterisk.scoring.population import stand_ins, unequal

_FEWEST_PATIENTS = 10  # behind a component's mean, for privacy
_MOST_COMPONENTS, _MOST_LATENTS = 8, 200  # of one outcome; the second sums over its components
_MOST_CELLS, _ROWS = 100_000, (1000, 4000)  # of one outcome
_SWEEPS, _AVERAGED = 24, 8
_RIDGE, _TINY = 0.002, 1e-15


def fit_mixture(
    margins: Sequence[Margin],
    values: Floats,
    training: Training,
    correlation: Floats,
    rng: np.random.Generator,
) -> Mixture:
    """The search starts from `correlation`, and a cohort with few rows stays near it."""
    size, outcome = len(margins), training.target.event.astype(np.int64)
    single = Mixture(np.ones(1), np.zeros((1, size)), correlation[None])
    if _are_too_few(training.patient, outcome):
        return _as_saved(single)
    most, weight = np.clip(_MOST_CELLS // size, *_ROWS), sampling_weight(training.target)
    rows = np.concatenate([_drawn(np.flatnonzero(outcome == k), weight, most, rng) for k in (0, 1)])
    if _are_too_few(training.patient[rows], outcome[rows]):
        return _as_saved(single)
    stands_for = np.bincount(outcome, weight) / np.bincount(outcome[rows]) / weight.sum()
    outcome, patient = outcome[rows], training.patient[rows]
    # Repeated visits and imputations add rows, but tell little more.
    worth = len(np.unique(patient)) / len(rows)
    low, high, latents = np.stack(list(map(_intervals, margins, values[rows].T)), axis=-1)
    component = _first_components(latents, outcome, worth)
    for _ in range(3):
        latents = _redrawn(latents, low, high, single, np.zeros_like(component), rng)
    recent: list[Mixture] = []
    for _ in range(_SWEEPS):
        members = [np.flatnonzero(component == k) for k in np.unique(component)]
        outcomes = outcome[[each[0] for each in members]]
        patients = np.array([len(np.unique(patient[each])) for each in members])
        counts, means, covariances = _moments([latents[m] for m in members], worth, correlation)
        fitted = Mixture(counts * stands_for[outcomes], means, covariances)
        recent = [each for each in recent if len(each.shares) == len(members)] + [fitted]
        # Components dissolve one at a time, so that an outcome keeps its last.
        barred = outcome[:, None] != outcomes
        barred[:, patients.argmin()] |= patients.min() < _FEWEST_PATIENTS
        lots = _log_chances(latents, fitted) + rng.gumbel(size=barred.shape)
        component = np.where(barred, -np.inf, lots).argmax(axis=1)
        latents = _redrawn(latents, low, high, fitted, component, rng)
    averaged = [np.mean(part, axis=0) for part in zip(*recent[-_AVERAGED:], strict=True)]
    parts = []
    for k in (1, 0):
        kept = (outcomes == k) & (patients >= _FEWEST_PATIENTS)
        own = Mixture(*(part[kept] for part in averaged))
        parts.append(_merged_unless_better(own, latents[outcome == k], worth))
    return _as_saved(Mixture(*map(np.concatenate, zip(*parts, strict=True))))


def _are_too_few(patient: Ints, outcome: Ints) -> bool:
    return min(len(np.unique(patient[outcome == k])) for k in (0, 1)) < _FEWEST_PATIENTS


def _drawn(rows: Ints, weight: Floats, most: int, rng: np.random.Generator) -> Ints:
    """Of one outcome, in the population's proportions."""
    if (own := unequal(weight[rows])) is None:
        return rng.permutation(rows)[:most]
    return rows[stand_ins(own, min(most, len(rows)), rng)]


def _intervals(margin: Margin, x: Floats) -> Floats:
    """Where each value's latent may lie, and a first guess at it."""
    knot, between = margin.place(x)
    low, high = np.where(knot < 0, between, margin.intervals[:, knot])
    guess = np.nan_to_num(margin.score(x))
    return np.array([np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf), guess])


def _first_components(latents: Floats, outcome: Ints, worth: float) -> Ints:
    """Each outcome's widest cluster is halved along its first principal axis, in turn."""
    size, component = latents.shape[1], outcome.copy()
    for k in (0, 1):
        wanted = np.sqrt(np.sum(outcome == k) * worth / (size + _FEWEST_PATIENTS))
        for _ in range(int(min(wanted, _MOST_COMPONENTS, _MOST_LATENTS / size)) - 1):
            clusters = [np.flatnonzero(component == c) for c in np.unique(component[outcome == k])]
            rows = max(clusters, key=lambda each: latents[each].var(axis=0).sum() * len(each))
            centred = latents[rows] - latents[rows].mean(axis=0)
            axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
            component[rows[centred @ axis > 0]] = component.max() + 1
    return component


def _moments(clusters: Sequence[Floats], worth: float, correlation: Floats) -> Mixture:
    """With counts for shares. Covariances shrink to the pooled one, and that to the start."""
    size, counts = len(correlation), np.array([len(each) for each in clusters], dtype=float)
    means = np.array([each.mean(axis=0) for each in clusters])
    scatter = np.array([(z - m).T @ (z - m) for z, m in zip(clusters, means, strict=True)])
    prior = size / worth
    pooled = (scatter.sum(axis=0) + prior * correlation) / (counts.sum() + prior)
    covariances = (scatter + prior * pooled) / (counts + prior)[:, None, None]
    return Mixture(counts, means, covariances + _RIDGE * np.eye(size))


def _log_chances(latents: Floats, mixture: Mixture) -> Floats:
    """Shaped (row, component), but for a constant."""
    columns = []
    for share, mean, covariance in zip(*mixture, strict=True):
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        z = (latents - mean) @ whitening.T
        height = np.log(share) + np.log(np.diag(whitening)).sum()
        columns.append(height - np.einsum("ri,ri->r", z, z) / 2)
    return np.transpose(columns)


def _merged_unless_better(mixture: Mixture, latents: Floats, worth: float) -> Mixture:
    """One normal with the same moments, unless the components win by Akaike's criterion."""
    shares, means, covariances = mixture
    weights, size = shares / shares.sum(), means.shape[1]
    gaps = means - weights @ means
    covariance = np.tensordot(weights, covariances, 1) + gaps.T * weights @ gaps
    merged = Mixture(shares.sum(keepdims=True), (weights @ means)[None], covariance[None])
    several, one = (
        scipy.special.logsumexp(_log_chances(latents, each), axis=1).sum() * worth
        for each in (mixture, merged)
    )
    rows = len(latents) * worth / len(shares)
    # A shrunk covariance spends only part of its parameters.
    parameters = 1 + size + size * (size + 1) / 2 * rows / (rows + size)
    return mixture if several - one > (len(shares) - 1) * parameters else merged


def _redrawn(
    latents: Floats,
    low: Floats,
    high: Floats,
    mixture: Mixture,
    component: Ints,
    rng: np.random.Generator,
) -> Floats:
    """A Gibbs sweep over the latents, each within its interval, given each row's component."""
    precision, mean = np.linalg.inv(mixture.covariances), mixture.means[component]
    gap, low, high = (np.ascontiguousarray((each - mean).T) for each in (latents, low, high))
    is_free, lots = low < high, np.empty(gap.shape)
    for k in np.unique(component):
        own = is_free & (component == k)
        lots[own] = rng.random(own.sum())
    for at in np.flatnonzero(is_free.any(axis=1)):
        free = np.flatnonzero(is_free[at])
        of = component[free]
        centre = gap[at, free] - (precision[:, at] @ gap)[of, free] / precision[of, at, at]
        sd = (precision[:, at, at] ** -0.5)[of]
        ends = (np.array([low[at, free], high[at, free]]) - centre) / sd
        side = np.where(ends[0] > 0, -1, 1)  # the lower tail keeps its digits
        first, last = scipy.special.ndtr(side * ends)
        share = first + lots[at, free] * (last - first)
        shock = side * scipy.special.ndtri(share.clip(_TINY, 1 - _TINY))
        gap[at, free] = centre + sd * shock.clip(*ends)
    return np.asarray(gap.T + mean)


def _as_saved(mixture: Mixture) -> Mixture:
    shares, means, covariances = mixture
    parts = shares / shares.sum(), means, (covariances + covariances.swapaxes(1, 2)) / 2
    return Mixture(*(part.astype(np.float32).astype(np.float64) for part in parts))
