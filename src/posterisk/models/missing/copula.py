"""Fit a copula for the predictors' joint distribution, allowing for sampling weights."""

from collections.abc import Sequence
from math import factorial

import numpy as np
import scipy

from posterisk.cohort.arms import Arms
from posterisk.cohort.target import sampling_weight
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats
from posterisk.models.missing.mixture import fit_mixture
from posterisk.models.training import Training
from posterisk.scoring.checks.profile import quantiles, winsorised
from posterisk.scoring.missing.conditioning import FILLS, PAIR_RANKS, Mixture
from posterisk.scoring.missing.joint import Joint
from posterisk.scoring.missing.margin import Margin
from posterisk.scoring.population import shares_below

_MOST_ROWS = 20_000
_KNOT_LEVELS = scipy.special.ndtr(np.linspace(-2.7, 2.7, 28))
_GRID = np.linspace(-5, 5, 1001)
_TERMS = 16
_CONSTANT = Margin(knots=(0.0,), below=(0.0,), through=(1.0,))


def fit_joint(training: Training, states: Sequence[int], rng: np.random.Generator) -> Joint:
    """The predictors in `states` keep their blanks; the others' have been imputed."""
    if len(training.values) > _MOST_ROWS:
        training = training.take(rng.choice(len(training.values), _MOST_ROWS, replace=False))
    blank = np.isnan(training.values[:, list(states)]) * 1.0
    weight = sampling_weight(training.target)
    margins = (
        *margins_of(training.first_imputation),
        *(_discrete_margin(np.arange(2.0), x, weight) for x in blank.T),
    )
    values = np.hstack([training.values, blank])
    scores = np.column_stack([m.score(x) for m, x in zip(margins, values.T, strict=True)])
    correlation = _latent_correlation(_pairwise_correlation(scores, weight), margins)
    # The more predictors there are for the rows, the less a near-exact relation can be trusted.
    least = np.clip(len(margins) / (2 * len(np.unique(training.patient))), 0.005, 0.3)
    start = _positive_definite(correlation, least)
    margins, mixture = fit_mixture(margins, states, values, training, start, rng)
    if arms := Arms.of(training.predictors):
        # Randomisation makes the arm say nothing of another value, so any link is chance.
        mixture = _with_independent(mixture, arms.position)
    return Joint(margins, tuple(states), mixture, _noise(len(margins), rng))


def _with_independent(mixture: Mixture, latent: int) -> Mixture:
    """This latent becomes a standard normal in every component, and the others are unchanged."""
    means, covariances = mixture.means.copy(), mixture.covariances.copy()
    means[:, latent] = covariances[:, latent] = covariances[:, :, latent] = 0
    covariances[:, latent, latent] = 1
    return Mixture(mixture.shares, means, covariances)


def margins_of(training: Training) -> list[Margin]:
    return [
        _margin(x, training, is_number=predictor.kind == "number")
        for predictor, x in zip(training.predictors, training.values.T, strict=True)
    ]


def _margin(x: Floats, training: Training, *, is_number: bool) -> Margin:
    known = ~np.isnan(x)
    x, event, patient = x[known], training.target.event[known], training.patient[known]
    weight = sampling_weight(training.target)[known]
    if len(x) < PRIVACY_FLOOR:
        return _CONSTANT
    if not is_number:
        # One latent must order the levels, and their order by risk is the one that matters here.
        levels, level = np.unique(x, return_inverse=True)
        rate = (np.bincount(level, event) + PRIVACY_FLOOR * event.mean()) / (
            np.bincount(level) + PRIVACY_FLOOR
        )
        return _discrete_margin(levels[np.argsort(rate, kind="stable")], x, weight)
    clipped = winsorised(x)
    ordered = np.sort(clipped)
    # A point mass, as at a limit of detection, must be a knot exactly. Many patients share it.
    exact = np.quantile(ordered, _KNOT_LEVELS, method="nearest")
    is_point_mass = [len(np.unique(patient[x == each])) >= PRIVACY_FLOOR for each in exact]
    knots = np.unique(np.where(is_point_mass, exact, quantiles(ordered, _KNOT_LEVELS)))
    below, through = shares_below(clipped, knots, weight)
    below[0], through[-1] = 0, 1
    if len(knots) > 1:
        # An end that held no rows would lie at an infinite latent, and stretch its neighbours.
        through[0] = max(through[0], min(_KNOT_LEVELS[0], below[1]))
        below[-1] = min(below[-1], max(_KNOT_LEVELS[-1], through[-2]))
    return Margin(
        knots=knots.tolist(),
        below=below.round(4).tolist(),
        through=through.round(4).tolist(),
        is_number=True,
        is_whole=not (x % 1).any(),
    )


def _discrete_margin(levels: Floats, x: Floats, weight: Floats) -> Margin:
    shares = [np.average(x == level, weights=weight) for level in levels]
    edges = np.cumsum([0, *shares]).round(4).clip(max=1).tolist()
    return Margin(knots=levels.tolist(), below=edges[:-1], through=edges[1:])


def _pairwise_correlation(scores: Floats, weight: Floats) -> Floats:
    """Each pair's, on the rows that have both. It shrinks to 0 when they are very few."""
    known, x = ~np.isnan(scores) * 1.0, np.nan_to_num(scores)
    weight = (weight / weight.mean())[:, None]
    rows, total = (known.T @ known).clip(1), (known.T @ (weight * known)).clip(1e-12)
    mean = x.T @ (weight * known) / total
    variance = (x**2).T @ (weight * known) / total - mean**2
    covariance = x.T @ (weight * x) / total - mean * mean.T
    scale = np.sqrt((variance * variance.T).clip(1e-12))
    varies = np.minimum(variance, variance.T) > 1e-9
    return np.asarray(varies * covariance / scale * rows / (rows + 3))


def _latent_correlation(observed: Floats, margins: Sequence[Margin]) -> Floats:
    """The latent correlation that implies the observed one, as in a polychoric correlation.

    By Mehler's formula the observed one is a power series in the latent one, which is solved by
    bisection.
    """
    density = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()
    hermite = np.polynomial.hermite_e.hermevander(_GRID, _TERMS)
    hermite /= np.sqrt([float(factorial(n)) for n in range(_TERMS + 1)])
    scores = np.array([margin.score(margin.value(_GRID)) for margin in margins])
    terms = (scores * density @ hermite)[:, 1:]
    terms /= np.linalg.norm(terms, axis=1, keepdims=True).clip(1e-9)
    correlation = np.zeros_like(observed)
    for step in 0.5 ** np.arange(1, 13):
        implied = np.zeros_like(observed)
        for term in terms.T[::-1]:
            implied = (implied + np.outer(term, term)) * correlation
        correlation += step * np.sign(observed - implied)
    return np.where(observed == 0, 0, correlation)


def _positive_definite(correlation: Floats, least: float) -> Floats:
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    raised = vectors * values.clip(least) @ vectors.T
    return np.asarray(raised / np.sqrt(np.outer(np.diag(raised), np.diag(raised))))


def _noise(latents: int, rng: np.random.Generator) -> Floats:
    """Normal quantiles in antithetic pairs, which cancel most of the Monte Carlo error.

    Neighbouring pairs follow a Sobol sequence, so that even the few fills of a rare component are
    balanced.
    """
    pairs = FILLS // 2
    # Given a generator, SciPy spawns from its seed sequence, which a jumped one draws at random.
    sobol = scipy.stats.qmc.Sobol(latents, rng=int(rng.integers(2**63)))
    even = sobol.random_base2(pairs.bit_length())[:pairs] - 0.5
    half = scipy.special.ndtri(0.5 + (np.arange(pairs) + 0.5) / FILLS)
    signed = np.copysign(half[np.abs(even).argsort(axis=0).argsort(axis=0)], even)[PAIR_RANKS]
    paired = np.stack([signed, -signed], axis=1).reshape(FILLS, latents)
    return paired.astype(np.float16).astype(np.float64)
