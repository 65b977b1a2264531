"""A randomised treatment's terms in the network: a main effect, and shrunken interactions.

The treatment is kept out of the hidden layer, so its relative effect is constant but for the
interactions here. Their prior is sparse: nearly all stay near zero, and one can still be large.
"""

from typing import Any, NamedTuple

import numpy as np
from jax import Array

from posterisk.cohort.arms import Arms
from posterisk.core.records import Bools, Floats, Ints
from posterisk.models.bayes.hyperparameters import (
    MODIFIER,
    MODIFIER_SPARSITY,
    TREATMENT_SD,
    USUAL_MODIFIERS,
)
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding

_STARTING_SCALE = 0.5  # of each interaction, before its bend


class Treated(NamedTuple):
    arms: Array  # (arm,): the treatment's inputs
    main_scale: Array  # (input,): the prior SD of the main effect, and zero for the other inputs
    modifier_factor: Array  # (input,)
    sparsity: Array  # added to each log scale, so that more predictors bring no more variation

    @classmethod
    def of(cls, arms: Ints, may_modify: Bools) -> "Treated":
        # Two arms share one input, whose values are 2 apart. More arms have one each.
        per_contrast = 1 / (2 * np.sqrt(min(len(arms), 2)))
        main = np.isin(np.arange(len(may_modify)), arms) * TREATMENT_SD * per_contrast
        candidates = may_modify.sum() * min(len(arms), 2)
        sparsity = -MODIFIER_SPARSITY * np.log(max(candidates / USUAL_MODIFIERS, 1))
        scales: Any = (np.float32(x) for x in (main, may_modify * per_contrast, sparsity))
        positions: Any = arms.astype(np.int32)
        return cls(positions, *scales)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of its parameters. The last candidate for each arm is the linear part as a whole."""
        each = (len(self.arms), len(self.main_scale) + 1)
        return {"modifier_part": (1, 1), "modifier_scale": each, "modifier": each}

    def start(self, training: Training, encoding: Encoding) -> dict[str, tuple[Ints, Floats]]:
        """By parameter, the places that do not start at random, and their values."""
        awake = (np.log(_STARTING_SCALE) - MODIFIER.centre - self.sparsity) / MODIFIER.own_sd
        scale = MODIFIER(np.float64(0), awake, self.sparsity) * np.asarray(self.modifier_factor)
        crude = self._crude_interactions(training, encoding)
        sizes = np.zeros(self.shapes["modifier"])
        sizes[:, : crude.shape[1]] = crude / np.where(scale, scale, np.inf)[: crude.shape[1]]
        return {
            "linear": (np.asarray(self.arms), self._crude_main_effect(training, encoding)),
            "modifier_scale": (np.arange(sizes.size), np.full(sizes.size, awake)),
            "modifier": (np.arange(sizes.size), sizes.ravel().clip(-2, 2)),
        }

    def _crude_interactions(self, training: Training, encoding: Encoding) -> Floats:
        """Shaped (arm, input): one Newton step from no effects, for each product by itself."""
        inputs, event = encoding.apply(training.values), training.target.event
        arms = inputs[:, self.arms].T
        information = event.var() * arms**2 @ inputs**2
        return np.asarray((arms * (event - event.mean())) @ inputs / (information + 1))

    def _crude_main_effect(self, training: Training, encoding: Encoding) -> Floats:
        """The main effect's parameters that give each arm its own event rate, roughly."""
        arms = Arms.of(training.predictors)
        assert arms is not None
        _, first, arm = np.unique(arms.allocated(training.values), True, True)
        log_odds = np.log(np.bincount(arm, training.target.event) + 0.5)
        log_odds -= np.log(np.bincount(arm, 1 - training.target.event) + 0.5)
        inputs = encoding.apply(training.values[first])[:, self.arms]
        weights = np.linalg.lstsq(inputs - inputs.mean(axis=0), log_odds - log_odds.mean())[0]
        return np.asarray(weights / self.main_scale[self.arms])

    def modifiers(self, p: dict[str, Array], linear: Array) -> Array:
        """Shaped (arm, input): the weight of each input's product with each arm's."""
        size = p["modifier"] * MODIFIER(p["modifier_part"], p["modifier_scale"], self.sparsity)
        with_risk = size[..., -1:] * linear[..., None, :]
        weights: Array = (size[..., :-1] + with_risk) * self.modifier_factor
        return weights
