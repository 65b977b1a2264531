"""What the network sees: encoded inputs, and a basis of soft steps for each continuous one."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.models.encoders import fit_encoding, normal_score, z_score
from posterisk.models.training import Training
from posterisk.scoring.encoding import Encoding, Interpolated

# Overlapping steps that add up to smooth curves, well into the tails.
KNOTS = np.linspace(-2.4, 2.4, 9)
SHARPNESS = 2.0


@final
@dataclass(frozen=True)
class Features:
    """Inputs and steps are measured from these centres."""

    encoding: Encoding
    ranks: Ints  # the positions of the normal scores; each is followed by its z-score
    input_centres: Floats
    step_centres: Floats  # (curve, step)


def steps_of(ranks: Floats) -> Floats:
    """From normal scores to soft steps, on a new last axis."""
    return np.tanh(SHARPNESS * (ranks[..., None] - KNOTS))


def encoding_of(training: Training) -> Encoding:
    return fit_encoding(
        training.values,
        training.predictors,
        lambda predictor, x: [normal_score(predictor, x), z_score(predictor, x, limit=6.0)],
    )


def centred(encoding: Encoding, inputs: Floats, share: Floats) -> Features:
    """Centre on the mean of rows that count by `share`, which sums to one."""
    ranks = encoding.inputs_of(Interpolated)
    steps = [share @ steps_of(inputs[:, position]) for position in ranks]
    return Features(encoding, ranks, share @ inputs, np.reshape(steps, (len(ranks), len(KNOTS))))
