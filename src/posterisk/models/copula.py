"""Fit the predictors' joint distribution to training rows."""

from collections.abc import Sequence
from math import factorial

import numpy as np
import scipy

from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.records import Floats, Ints
from posterisk.models.training import Training
from posterisk.scoring.joint import FILLS, Joint, Margin
from posterisk.scoring.profile import quantiles, winsorised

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
    margins = (*margins_of(training.once), *(_stepped(np.array([0, 1]), x) for x in blank.T))
    columns = zip(margins, np.hstack([training.values, blank]).T, strict=True)
    scores = np.column_stack([margin.latent(x)[0] for margin, x in columns])
    correlation = _latent_correlation(_pairwise_correlation(scores), margins)
    # The more predictors there are for the rows, the less a near-exact relation can be trusted.
    least = np.clip(len(margins) / (2 * len(np.unique(training.patient))), 0.005, 0.3)
    return Joint(margins, tuple(states), _definite(correlation, least), _noise(len(margins), rng))


def margins_of(training: Training) -> list[Margin]:
    return [
        _margin(x, training.target.event, is_number=predictor.kind == "number")
        for predictor, x in zip(training.predictors, training.values.T, strict=True)
    ]


def _margin(x: Floats, event: Ints, *, is_number: bool) -> Margin:
    x, event = x[~np.isnan(x)], event[~np.isnan(x)]
    if len(x) < PRIVACY_FLOOR:
        return _CONSTANT
    if not is_number:
        # One latent must order the levels, and their order by risk is the one that matters here.
        levels, level = np.unique(x, return_inverse=True)
        rate = (np.bincount(level, event) + PRIVACY_FLOOR * event.mean()) / (
            np.bincount(level) + PRIVACY_FLOOR
        )
        return _stepped(levels[np.argsort(rate, kind="stable")], x)
    ordered = np.sort(winsorised(x))
    knots = np.unique(quantiles(ordered, _KNOT_LEVELS))
    below, through = (np.searchsorted(ordered, knots, side) / len(x) for side in ("left", "right"))
    below[0], through[-1] = 0, 1
    return Margin(
        knots=knots.tolist(),
        below=below.round(4).tolist(),
        through=through.round(4).tolist(),
        is_number=True,
        is_whole=not (x % 1).any(),
    )


def _stepped(levels: Floats, x: Floats) -> Margin:
    edges = np.cumsum([0, *(np.mean(x == level) for level in levels)]).round(4).clip(max=1).tolist()
    return Margin(knots=levels.tolist(), below=edges[:-1], through=edges[1:])


def _pairwise_correlation(scores: Floats) -> Floats:
    """Each pair's, on the rows that have both. It shrinks to 0 when they are very few."""
    known, x = ~np.isnan(scores) * 1.0, np.nan_to_num(scores)
    rows = (known.T @ known).clip(1)
    mean = x.T @ known / rows
    variance = (x**2).T @ known / rows - mean**2
    scale = np.sqrt((variance * variance.T).clip(1e-12))
    varies = np.minimum(variance, variance.T) > 1e-9
    return np.asarray(varies * (x.T @ x / rows - mean * mean.T) / scale * rows / (rows + 3))


def _latent_correlation(observed: Floats, margins: Sequence[Margin]) -> Floats:
    """The correlation that gives the observed one after the margins' steps, as a polychoric does.

    By Mehler's formula, the second is a power series in the first.
    """
    density = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()
    hermite = np.polynomial.hermite_e.hermevander(_GRID, _TERMS)
    hermite /= np.sqrt([float(factorial(n)) for n in range(_TERMS + 1)])
    scores = np.array([margin.latent(margin.value(_GRID))[0] for margin in margins])
    terms = (scores * density @ hermite)[:, 1:]
    terms /= np.linalg.norm(terms, axis=1, keepdims=True).clip(1e-9)
    correlation = np.zeros_like(observed)
    for step in 0.5 ** np.arange(1, 13):
        implied = np.zeros_like(observed)
        for term in terms.T[::-1]:
            implied = (implied + np.outer(term, term)) * correlation
        correlation += step * np.sign(observed - implied)
    return np.where(observed == 0, 0, correlation)


def _definite(correlation: Floats, least: float) -> Floats:
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    raised = vectors * values.clip(least) @ vectors.T
    scaled = raised / np.sqrt(np.outer(np.diag(raised), np.diag(raised)))
    return np.asarray((scaled + scaled.T).astype(np.float32) / 2, dtype=np.float64)


def _noise(latents: int, rng: np.random.Generator) -> Floats:
    """Normal quantiles in pairs of opposite sign, which cancel most of the error of sampling."""
    half = scipy.special.ndtri(0.5 + (np.arange(FILLS // 2) + 0.5) / FILLS)
    shuffled = rng.permuted(np.tile(half, (latents, 1)), axis=1).T
    signed = shuffled * rng.choice([-1, 1], shuffled.shape)
    paired = np.stack([signed, -signed], axis=1).reshape(FILLS, latents)
    return paired.astype(np.float16).astype(np.float64)
