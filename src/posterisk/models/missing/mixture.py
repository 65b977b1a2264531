"""Fit a mixture of normals to the predictors' latents, by stochastic EM.

One normal cannot hold a small cluster of cases, which is where a model's high risks lie. So rows
with and without the event have components of their own.

The margins are fitted with it, as a Gaussian mixture copula requires. Normal scores would make
each latent one normal, whatever the clusters. The components would then overlap, and be drawn in
combinations of values that no patient has, where a model's risk can be anything.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import scipy

from posterisk.cohort.target import sampling_weight
from posterisk.core.records import Floats, Ints
from posterisk.models.training import Training
from posterisk.scoring.graph.threads import slices
from posterisk.scoring.missing.conditioning import Mixture
from posterisk.scoring.missing.margin import FARTHEST, Margin, truncated_normal
from posterisk.scoring.population import unequal, weighted_sample

_FEWEST_PATIENTS = 10  # behind a component's mean, for privacy
_MOST_COMPONENTS, _MOST_LATENTS = 8, 200  # of one outcome; the second sums over its components
_MOST_CELLS, _ROWS = 100_000, (1000, 8000)  # of one outcome
_LATENT_SWEEPS, _SWEEPS = 640, (24, 64)  # the margins settle slowly, so few latents get more sweeps
_AVERAGED = 8
_BLOCK_LATENTS = 48
_RIDGE, _TINY = 0.002, 1e-15
_GRID = np.linspace(-5.9, 5.9, 296)  # further out, a saved share would round to 0 or 1


def fit_mixture(
    margins: Sequence[Margin],
    states: Sequence[int],
    values: Floats,
    training: Training,
    correlation: Floats,
    rng: np.random.Generator,
) -> tuple[tuple[Margin, ...], Mixture]:
    """From the margins of one normal, to the mixture and the margins that suit it.

    The search starts from `correlation`, and a cohort with few rows stays near it.
    """
    size, outcome = len(margins), training.target.event.astype(np.int64)
    single = Mixture(np.ones(1), np.zeros((1, size)), correlation[None])
    if _are_too_few(training.patient, outcome):
        return tuple(margins), _as_saved(single)
    most, weight = np.clip(_MOST_CELLS // size, *_ROWS), sampling_weight(training.target)
    rows = np.concatenate(
        [_subsample(np.flatnonzero(outcome == k), weight, most, rng) for k in (0, 1)]
    )
    if _are_too_few(training.patient[rows], outcome[rows]):
        return tuple(margins), _as_saved(single)
    row_share = np.bincount(outcome, weight) / np.bincount(outcome[rows]) / weight.sum()
    outcome, patient = outcome[rows], training.patient[rows]
    # Repeated visits and imputations add rows, but little information.
    patients_per_row = len(np.unique(patient)) / len(rows)
    low, high, latents = np.stack(list(map(_intervals, margins, values[rows].T)), axis=-1)
    component = _first_components(latents, outcome, patients_per_row)
    for _ in range(3):
        latents = _gibbs_sweep(latents, low, high, single, np.zeros_like(component), rng)
    recent: list[Mixture] = []
    bounds = [np.array(margin.bounds) for margin in margins]
    sweeps = int(np.clip(_LATENT_SWEEPS // size, *_SWEEPS))
    for sweep in range(sweeps):
        members = [np.flatnonzero(component == k) for k in np.unique(component)]
        outcomes = outcome[[each[0] for each in members]]
        patients = np.array([len(np.unique(patient[each])) for each in members])
        counts, means, covariances = _moments(
            [latents[m] for m in members], patients_per_row, correlation
        )
        fitted = Mixture(counts * row_share[outcomes], means, covariances)
        recent = [each for each in recent if len(each.shares) == len(members)] + [fitted]
        if sweep < sweeps - _AVERAGED:  # mixtures can be averaged only on one scale
            fitted = _standardised(fitted)
            previous, bounds = bounds, _matched_bounds(margins, states, fitted)
            for each, at in product((latents, low, high), range(size)):
                each[:, at] = np.interp(each[:, at], previous[at], bounds[at])
        # Small components are removed one at a time, so that each outcome keeps at least one.
        excluded = outcome[:, None] != outcomes
        excluded[:, patients.argmin()] |= patients.min() < _FEWEST_PATIENTS
        perturbed = _log_joint_density(latents, fitted) + rng.gumbel(size=excluded.shape)
        component = np.where(excluded, -np.inf, perturbed).argmax(axis=1)
        latents = _gibbs_sweep(latents, low, high, fitted, component, rng)
    averaged = [np.mean(part, axis=0) for part in zip(*recent[-_AVERAGED:], strict=True)]
    parts = []
    for k in (1, 0):
        kept = (outcomes == k) & (patients >= _FEWEST_PATIENTS)
        own = Mixture(*(part[kept] for part in averaged))
        parts.append(_merged_unless_better(own, latents[outcome == k], patients_per_row))
    mixture = _as_saved(Mixture(*map(np.concatenate, zip(*parts, strict=True))))
    return tuple(map(_with_bounds, margins, _matched_bounds(margins, states, mixture))), mixture


def _standardised(mixture: Mixture) -> Mixture:
    """With each latent's mean 0 and variance 1. Free bounds would otherwise let them drift."""
    shares, means, covariances = mixture
    weights = shares / shares.sum()
    gaps = means - weights @ means
    sd = np.sqrt(weights @ (np.einsum("kii->ki", covariances) + gaps**2))
    return Mixture(shares, gaps / sd, covariances / np.outer(sd, sd))


def _matched_bounds(
    margins: Sequence[Margin], states: Sequence[int], mixture: Mixture
) -> list[Floats]:
    """For each latent, the bounds at which the mixture gives each knot its share of the patients.

    A predictor that has a state has those shares among the patients in whom it was measured.
    """
    means, covariances = mixture.means.T, mixture.covariances.T  # the component is the last axis
    state_of = {predictor: len(margins) - len(states) + at for at, predictor in enumerate(states)}
    bounds: dict[int, Floats] = {}
    for at in reversed(range(len(margins))):  # the states first, since their bounds are needed
        shares, mean, variance = mixture.shares, means[at], covariances[at, at]
        if at in state_of:
            state = state_of[at]
            sd = np.sqrt(covariances[state, state])
            mass, shift, spread = truncated_normal(*(bounds[state][:2, None] - means[state]) / sd)
            slope = covariances[at, state] / sd
            shares, mean = shares * mass + _TINY, mean + slope * shift
            variance = variance - slope**2 * (1 - spread)
        below = scipy.special.ndtr((_GRID[:, None] - mean) / np.sqrt(variance)) @ shares
        scores = scipy.special.ndtri((below / shares.sum()).clip(_TINY, 1 - _TINY))
        wanted = np.array(margins[at].bounds)
        bounds[at] = np.where(np.abs(wanted) < FARTHEST, np.interp(wanted, scores, _GRID), wanted)
    return [bounds[at] for at in range(len(margins))]


def _with_bounds(margin: Margin, bounds: Floats) -> Margin:
    shares = scipy.special.ndtr(bounds).round(9).tolist()
    return Margin.model_validate(
        margin.model_dump() | {"below": shares[::2], "through": shares[1::2]}
    )


def _are_too_few(patient: Ints, outcome: Ints) -> bool:
    return min(len(np.unique(patient[outcome == k])) for k in (0, 1)) < _FEWEST_PATIENTS


def _subsample(rows: Ints, weight: Floats, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` rows of one outcome, with probability proportional to their weights."""
    if (own := unequal(weight[rows])) is None:
        return rng.permutation(rows)[:most]
    return rows[weighted_sample(own, min(most, len(rows)), rng)]


def _intervals(margin: Margin, x: Floats) -> Floats:
    """Where each value's latent may lie, and a first guess at it."""
    knot, between = margin.place(x)
    low, high = np.where(knot < 0, between, margin.intervals[:, knot])
    guess = np.nan_to_num(margin.score(x))
    return np.array([np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf), guess])


def _first_components(latents: Floats, outcome: Ints, patients_per_row: float) -> Ints:
    """Starting clusters, by repeatedly splitting the widest along its first principal axis."""
    size, component = latents.shape[1], outcome.copy()
    for k in (0, 1):
        wanted = np.sqrt(np.sum(outcome == k) * patients_per_row / (size + _FEWEST_PATIENTS))
        for _ in range(int(min(wanted, _MOST_COMPONENTS, _MOST_LATENTS / size)) - 1):
            clusters = [np.flatnonzero(component == c) for c in np.unique(component[outcome == k])]
            rows = max(clusters, key=lambda each: latents[each].var(axis=0).sum() * len(each))
            centred = latents[rows] - latents[rows].mean(axis=0)
            axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
            component[rows[centred @ axis > 0]] = component.max() + 1
    return component


def _moments(clusters: Sequence[Floats], patients_per_row: float, correlation: Floats) -> Mixture:
    """With counts for shares. Covariances shrink to the pooled one, and that to the start."""
    size, counts = len(correlation), np.array([len(each) for each in clusters], dtype=float)
    means = np.array([each.mean(axis=0) for each in clusters])
    scatter = np.array([(z - m).T @ (z - m) for z, m in zip(clusters, means, strict=True)])
    prior = size / patients_per_row
    pooled = (scatter.sum(axis=0) + prior * correlation) / (counts.sum() + prior)
    covariances = (scatter + prior * pooled) / (counts + prior)[:, None, None]
    return Mixture(counts, means, covariances + _RIDGE * np.eye(size))


def _log_joint_density(latents: Floats, mixture: Mixture) -> Floats:
    """The log of each component's share times its density, up to a constant: (row, component)."""
    columns = []
    for share, mean, covariance in zip(*mixture, strict=True):
        factor = np.linalg.cholesky(covariance)
        z = scipy.linalg.solve_triangular(
            factor, (latents - mean).T, lower=True, overwrite_b=True, check_finite=False
        )
        log_scale = np.log(share) - np.log(np.diag(factor)).sum()
        columns.append(log_scale - np.einsum("ir,ir->r", z, z) / 2)
    return np.transpose(columns)


def _merged_unless_better(mixture: Mixture, latents: Floats, patients_per_row: float) -> Mixture:
    """One normal with the same moments, unless the components win by Akaike's criterion."""
    shares, means, covariances = mixture
    weights, size = shares / shares.sum(), means.shape[1]
    gaps = means - weights @ means
    covariance = np.tensordot(weights, covariances, 1) + gaps.T * weights @ gaps
    merged = Mixture(shares.sum(keepdims=True), (weights @ means)[None], covariance[None])
    several, one = (
        scipy.special.logsumexp(_log_joint_density(latents, each), axis=1).sum() * patients_per_row
        for each in (mixture, merged)
    )
    rows = len(latents) * patients_per_row / len(shares)
    # A shrunk covariance spends only part of its parameters.
    parameters = 1 + size + size * (size + 1) / 2 * rows / (rows + size)
    return mixture if several - one > (len(shares) - 1) * parameters else merged


def _gibbs_sweep(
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
    is_free, uniform = low < high, np.empty(gap.shape)
    for k in np.unique(component):
        own = is_free & (component == k)
        uniform[own] = rng.random(own.sum())
    # One matrix product gives a block of latents the pull of all those outside it.
    for block in slices(len(gap), _BLOCK_LATENTS):
        within, outside = precision[:, block, block], precision[:, block].copy()
        outside[:, :, block] = 0
        pulls = outside @ gap if len(gap) > _BLOCK_LATENTS else np.zeros((len(within), *gap.shape))
        for place in np.flatnonzero(is_free[block].any(axis=1)):
            at = block.start + place
            free = np.flatnonzero(is_free[at])
            of = component[free]
            pull = (pulls[:, place] + within[:, place] @ gap[block])[of, free]
            centre = gap[at, free] - pull / precision[of, at, at]
            sd = (precision[:, at, at] ** -0.5)[of]
            ends = (np.array([low[at, free], high[at, free]]) - centre) / sd
            gap[at, free] = centre + sd * _truncated_quantile(ends, uniform[at, free])
    return np.asarray(gap.T + mean)


def _truncated_quantile(ends: Floats, uniform: Floats) -> Floats:
    """Of a standard normal between these ends."""
    side = np.where(ends[0] > 0, -1, 1)  # the lower tail keeps its digits
    first, last = scipy.special.ndtr(side * ends)
    share = first + uniform * (last - first)
    return np.asarray((side * scipy.special.ndtri(share.clip(_TINY, 1 - _TINY))).clip(*ends))


def _as_saved(mixture: Mixture) -> Mixture:
    shares, means, covariances = mixture
    parts = shares / shares.sum(), means, (covariances + covariances.swapaxes(1, 2)) / 2
    return Mixture(*(part.astype(np.float32).astype(np.float64) for part in parts))
