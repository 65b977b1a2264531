"""What the network sees: encoded inputs, and a basis of soft steps for each continuous one."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.cohort.encoders import fit_encoding, normal_score, z_score
from posterisk.cohort.encoding import Encoding, Interpolated
from posterisk.models.training import Training
from posterisk.records import Floats, Ints

KNOTS = np.array([-1.5, -0.75, 0.0, 0.75, 1.5])
SHARPNESS = np.full(5, 1.5)


@final
@dataclass(frozen=True)
class Features:
    encoding: Encoding
    ranks: Ints  # the positions of the normal scores among the inputs
    centres: Floats  # (curve, step): each step's mean over the training rows


def steps_of(ranks: Floats) -> Floats:
    """From normal scores to soft steps, on a new last axis."""
    return np.tanh(SHARPNESS * (ranks[..., None] - KNOTS))


def fit_features(training: Training) -> Features:
    encoding = fit_encoding(
        training.values,
        training.predictors,
        lambda predictor, x: [normal_score(predictor, x), z_score(predictor, x, limit=4.0)],
    )
    ranks = encoding.inputs_of(Interpolated)
    centres = [steps_of(q).mean(axis=0) for q in encoding.apply(training.values).T[ranks]]
    return Features(encoding, ranks, np.reshape(centres, (len(ranks), len(KNOTS))))
