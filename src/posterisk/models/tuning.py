"""Inner folds: how settings are judged without leaving the training rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.design import Design, design_of
from posterisk.models.training import Training
from posterisk.scoring.encoding import Encoding

# Held-out rows of the rarer outcome. Past this, another fold costs much and changes little.
_ENOUGH_HELD_OUT = 1000


def inner_folds(
    training: Training, folds: int, rng: np.random.Generator
) -> Iterator[tuple[Training, Training]]:
    """(kept, held-out) rows of every fold, or of the first few when the cohort is large."""
    held_out = 0
    for kept, held in training.splits(folds, rng):
        yield training.take(kept), training.take(held)
        held_out += np.bincount(training.target.event[held], minlength=2).min()
        if held_out >= _ENOUGH_HELD_OUT:
            return


def judging_weight(held_out: Training) -> Floats:
    """A rebalanced fit aims at equal classes, so it is judged on real rows weighted that way."""
    weight = held_out.weight
    if not held_out.rebalanced:
        return weight
    of_class = np.bincount(held_out.target.event, weight)[held_out.target.event]
    return np.asarray(weight * weight.sum() / (2 * of_class))


def inner_designs(
    training: Training,
    encode: Callable[[Training], Encoding],
    folds: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Encoding, Design, Design]]:
    """Each inner fold's own encoding, with the designs to fit on and to judge on."""
    for kept, held in inner_folds(training, folds, rng):
        encoding = encode(kept)
        unbalanced = replace(held, class_weights=False, smote=False)
        judged = replace(design_of(unbalanced, encoding, rng), weight=judging_weight(held))
        yield encoding, design_of(kept, encoding, rng), judged
