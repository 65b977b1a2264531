"""Training rows as the matrix that a likelihood sees, with any rebalancing applied."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.models.smote import interpolated_rows, shortfall, whole_rows
from posterisk.models.training import Training
from posterisk.scoring.encoding import Encoding


@final
@dataclass(frozen=True)
class Design:
    inputs: Floats  # (row, input); real rows first, then any synthetic ones
    outcome: Ints
    weight: Floats  # of each row's log-likelihood


def design_of(training: Training, encoding: Encoding, rng: np.random.Generator) -> Design:
    """Class weights are N / (2 x the class's size). After SMOTE they are both 1."""
    inputs, weight = encoding.apply(training.values), training.weight
    outcome, (rarer, count) = training.target.event, shortfall(training)
    if training.class_weights and not training.smote:
        weight = weight * (weight.sum() / (2 * np.bincount(outcome, weight)))[outcome]
    if not (training.smote and count):
        return Design(inputs, outcome, weight)
    if training.interpolate_indicators:
        synthetic = interpolated_rows(inputs[outcome == rarer], count, rng)
    else:
        synthetic = encoding.apply(whole_rows(training, rarer, count, rng))
    return Design(
        np.vstack([inputs, synthetic]),
        np.append(outcome, np.full(count, rarer)),
        np.append(weight, np.ones(count)),
    )
