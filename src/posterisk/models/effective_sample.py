"""The effective sample size of a weighted or clustered sample, for a pseudo-likelihood.

Weights make a fit describe the population, but leave the scale of its likelihood open. The scale is
set so that a pilot regression's posterior variance of the log-odds, averaged over patients, equals
the design-based one. This is Rao and Scott's mean design effect. Kish's formula would ignore
clusters, and would discard most of the information in a case-cohort sample.
"""

from dataclasses import replace

import numpy as np
import scipy

from posterisk.core.records import Floats
from posterisk.models.design import plain_design, with_intercept
from posterisk.models.encoders import encode
from posterisk.models.families import family_of
from posterisk.models.survival.event_times import PILOT_PENALTY
from posterisk.models.training import Training
from posterisk.stats.inputs import patient_codes
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.follow_up import EVENT

_MOST_LEVERAGE = 0.75


def with_design_effect(training: Training, rng: np.random.Generator) -> Training:
    """The same rows with their design effect estimated. Their weights must be positive."""
    survey = training.survey
    if survey is None:
        return training
    cluster = training.copied(survey.cluster)
    if not np.ptp(survey.weight) and len(np.unique(cluster)) == len(np.unique(training.unit)):
        return training
    # The pilot takes Kish's scale, so that a few heavy rows cannot be fitted exactly.
    relative = survey.weight / survey.weight.mean()
    pilot = replace(training, design_effect=float(np.mean(relative**2)))
    influence = relative[:, None] * _influence(pilot, rng)

    unit = patient_codes(training.unit, len(relative))
    by_unit = scipy.sparse.csr_array((np.ones(len(unit)), (unit, np.arange(len(unit)))))
    squares = np.square(by_unit @ influence).sum(axis=1)
    at_random = (squares * np.bincount(unit) / np.bincount(unit, relative)).sum()
    design = Sampling.of(relative, cluster, survey.stratum[survey.cluster])
    # A few clusters can look alike by chance, so a design is never credited with a gain.
    variance = max(squares.sum(), np.square(design.deviations(influence)).sum())
    return replace(training, design_effect=float(variance / at_random) if at_random else 1.0)


def _influence(training: Training, rng: np.random.Generator) -> Floats:
    """Each row's score, whitened by the information and divided by 1 - leverage, as in HC3."""
    training = training.for_cause(EVENT)
    design = with_intercept(plain_design(training, encode(training)))
    expected, variance = family_of(design).moments(design, rng)
    rooted = design.inputs * np.sqrt(design.weight * variance)[:, None]
    prior = np.append(1e-3, np.full(rooted.shape[1] - 1, PILOT_PENALTY))
    factor = np.linalg.cholesky(rooted.T @ rooted + np.diag(prior))
    whitened = scipy.linalg.solve_triangular(factor, design.inputs.T, lower=True).T
    leverage = design.weight * variance * np.einsum("ri,ri->r", whitened, whitened)
    whitened *= ((design.outcome - expected) / (1 - leverage.clip(max=_MOST_LEVERAGE)))[:, None]
    return np.asarray(whitened)
