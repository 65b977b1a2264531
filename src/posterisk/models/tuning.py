"""Inner cross-validation, which tunes settings within the training rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.design import Design, design_of, plain_design
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.heads import LogisticHead
from posterisk.stats.inputs import log_odds

# Held-out rows of the rarer outcome. Past this, another fold costs much and changes little.
_ENOUGH_HELD_OUT = 1000


def inner_folds(
    training: Training, folds: int, rng: np.random.Generator
) -> Iterator[tuple[Training, Training]]:
    """(kept, held-out) rows of every fold, or of the first few when the cohort is large."""
    held_out = 0
    # A fold has too few rows to tell by itself whether censoring depends on the predictors.
    training = replace(training, target=training.target.for_groups(training.patient))
    for kept, held in training.splits(folds, rng):
        yield training.take(kept), training.take(held)
        held_out += np.bincount(training.target.event[held], minlength=2).min()
        if held_out >= _ENOUGH_HELD_OUT:
            return


def _class_balanced(weight: Floats, held_out: Training) -> Floats:
    """A rebalanced fit aims at equal classes, so it is validated on rows weighted that way."""
    if not (held_out.class_weights or held_out.smote):
        return weight
    of_class = np.bincount(held_out.target.event, weight)[held_out.target.event]
    return np.asarray(weight * weight.sum() / (2 * of_class))


def validation_weight(held_out: Training) -> Floats:
    """For the loss of a risk, with inverse probability of censoring weights."""
    censoring = held_out.target.censoring_weight(held_out.patient)
    return _class_balanced(held_out.weight * censoring, held_out)


def validation_design(held_out: Training, encoding: Encoding) -> Design:
    """For a likelihood, which allows for any censoring itself."""
    weight = _class_balanced(held_out.weight, held_out)
    return replace(plain_design(held_out, encoding), weight=weight)


def held_out_loss(risk: Floats, held_out: Training) -> float:
    """The summed log loss by which settings are compared."""
    return float(
        validation_weight(held_out) @ LogisticHead.loss(log_odds(risk), held_out.target.event)
    )


def inner_designs(
    training: Training,
    encode: Callable[[Training], Encoding],
    folds: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Encoding, Design, Design]]:
    """Each inner fold's own encoding, with its training and validation designs."""
    for kept, held in inner_folds(training, folds, rng):
        encoding = encode(kept)
        yield encoding, design_of(kept, encoding, rng), validation_design(held, encoding)
