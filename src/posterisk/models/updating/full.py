"""Bayesian updating, with an existing model as the prior.

The new linear predictor is the old one, times a slope, plus a correction that is additive in the
predictors. The correction's prior is normal about zero. Its covariance is the old posterior's, as
far as the correction's terms can express that, plus a variance for what differs between cohorts.
That variance is averaged over by its marginal likelihood, so the model moves only as far as the
data ask. The posterior is Laplace's approximation.
"""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
import scipy

from posterisk.cohort.target import TimeToEvent, sampling_weight
from posterisk.core.records import Bools, Floats
from posterisk.models.encoders import encode, normal_score
from posterisk.models.regression.spline import curves_of
from posterisk.models.training import Training
from posterisk.models.updating.corrections import Correction, corrected
from posterisk.models.updating.hazards import updated_baseline
from posterisk.models.updating.offsets import OffsetLikelihood, likelihoods_of
from posterisk.scoring.graph.encoding import Interpolated
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.stats.newton import maximise
from posterisk.stats.platt import fit_intercept, stratified_sample

DRAWS = 400  # when the existing model has only one
_SLOPE_SD, _INTERCEPT_SD = 0.3, 1.0
# The SDs of a change in a standardised effect between two cohorts, and of a new predictor's effect.
# Each is as likely as the next beforehand.
_CHANGES = (0.005, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5)
_NEW_EFFECTS = (0.1, 0.25, 0.6)
_CURVE_SHARE = 0.4  # a curve's SD, as a share of its straight line's
_MOST_ROWS = 5_000  # of each outcome
_STEADYING = 1e-3  # a ridge for the projection, since some terms may repeat others


def updated_in_full(
    posterior: FrozenPosterior, training: Training, added: Collection[int], rng: np.random.Generator
) -> FrozenPosterior:
    """`posterior` reads the training's predictors other than `added`, which come last.

    The rows hold no unknown values. The level is fitted before and after, without any prior.
    """
    everyone, posterior = training, _levelled(posterior, training, training.weight, rng)
    kept, weight = stratified_sample(training.target.event, training.weight, _MOST_ROWS, rng)
    encoding = encode(training, lambda index, x: [normal_score(index, x)])
    training = training.take(kept)
    inputs = encoding.apply(training.values)
    curves = curves_of(encoding, inputs)
    terms = np.column_stack([np.ones(len(inputs)), inputs, *curves])
    curved = [encoding.sources[at] for at in encoding.inputs_of(Interpolated)]
    sources = [*encoding.sources, *(at for at, x in zip(curved, curves, strict=True) for _ in x.T)]
    sizes = np.where(np.arange(len(sources)) < inputs.shape[1], 1, _CURVE_SHARE)
    draws = DRAWS if posterior.draws == 1 else posterior.draws
    corrections = [
        _correction(each, terms, sizes, np.isin(sources, list(added)) | each.is_new, draws, rng)
        for each in likelihoods_of(posterior, training, weight)
    ]
    posterior = corrected(posterior, encoding, corrections)
    # A case-control sample was fitted as it stands, and only now corrected to its population.
    return _levelled(posterior, everyone, sampling_weight(everyone.target), rng)


def _levelled(
    posterior: FrozenPosterior, training: Training, weight: Floats, rng: np.random.Generator
) -> FrozenPosterior:
    """With a mean risk that is the observed one."""
    target, values = training.target, training.values
    if isinstance(target, TimeToEvent):
        return updated_baseline(posterior, values, target, training.patient)
    rows, weight = stratified_sample(target.event, weight, _MOST_ROWS, rng)
    log_odds = posterior.log_odds_draws(values[rows])
    return posterior.recalibrated(fit_intercept(target.event[rows], log_odds, weight), 1.0)


def _correction(
    likelihood: OffsetLikelihood,
    terms: Floats,
    sizes: Floats,
    is_new: Bools,
    draws: int,
    rng: np.random.Generator,
) -> Correction:
    """The parameters are the slope less 1, and then the coefficients of `terms`."""
    ridge = len(terms) * np.diag(np.append(0, np.where(is_new, 1 / _STEADYING, _STEADYING)))
    old = np.linalg.solve(terms.T @ terms + ridge, terms.T @ likelihood.deviations.T).T
    inherited = np.pad(old.T @ old / len(old), (1, 0))
    logarithm, derivatives = likelihood.given(terms)
    fits: list[tuple[Floats, Floats]] = []
    evidence, mode = [], np.zeros(len(inherited))
    for change, new in product(_CHANGES, _NEW_EFFECTS if is_new.any() else _NEW_EFFECTS[:1]):
        sds = [_SLOPE_SD, _INTERCEPT_SD, *sizes * np.where(is_new, new, change)]
        prior = np.linalg.inv(inherited + np.diag(np.square(sds)))
        mode = maximise(logarithm, derivatives, mode, penalty=prior, tolerance=1e-4)
        factor = np.linalg.cholesky(derivatives(mode)[1] + prior)
        occam = np.linalg.slogdet(prior)[1] / 2 - np.log(factor.diagonal()).sum()
        evidence.append(logarithm(mode) - mode @ prior @ mode / 2 + occam)
        fits.append((mode, factor.astype(float)))
    sample = _mixture_draws(fits, scipy.special.softmax(evidence), draws, rng)
    slope = 1 + sample[:, 0]
    # What the terms express of each old draw gives way to the new posterior. The rest stays.
    coefficients = sample[:, 1:] - slope[:, None] * old
    coefficients[:, 0] -= sample[:, 0] * likelihood.centres
    return Correction(slope, coefficients)


def _mixture_draws(
    normals: Sequence[tuple[Floats, Floats]], shares: Floats, draws: int, rng: np.random.Generator
) -> Floats:
    """From means and Cholesky factors of precisions, in antithetic pairs."""
    pairs = -(-draws // 2)
    chosen = np.searchsorted(shares.cumsum()[:-1], (np.arange(pairs) + 0.5) / pairs)
    drawn = np.empty((pairs, 2, len(normals[0][0])))
    for at, (mean, factor) in enumerate(normals):
        noise = rng.normal(size=(len(mean), np.sum(chosen == at)))
        away = scipy.linalg.solve_triangular(factor.T, noise).T
        drawn[chosen == at] = np.stack([mean + away, mean - away], axis=1)
    return np.asarray(rng.permutation(drawn).reshape(2 * pairs, -1)[:draws])
