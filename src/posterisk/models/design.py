"""Training rows as the matrix that a likelihood sees, with any rebalancing applied."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.cohort.encoding import Encoding
from posterisk.models.training import Training
from posterisk.records import Floats, Ints


@final
@dataclass(frozen=True)
class Design:
    inputs: Floats  # (row, input); real rows first, then any synthetic ones
    outcome: Ints
    weight: Floats  # of each row's log-likelihood


def design_of(training: Training, encoding: Encoding, rng: np.random.Generator) -> Design:
    weight, outcome = training.weight, training.outcome
    if training.class_weights:
        weight = weight * (weight.sum() / (2 * np.bincount(outcome, weight)))[outcome]
    return Design(encoding.apply(training.values), outcome, weight)
