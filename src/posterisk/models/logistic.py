"""`logistic` and `single`: ridge regression, on every predictor or on the best one."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.models import ridge
from posterisk.models.base import Fit, PosteriorClassifier
from posterisk.models.design import Design, design_of
from posterisk.models.encoders import fit_encoding
from posterisk.models.settings import AtLeastOne, Positive
from posterisk.models.training import Training
from posterisk.models.tuning import inner_designs
from posterisk.scoring.encoding import Encoding
from posterisk.scoring.layers import Affine, Block
from posterisk.scoring.posterior import FrozenPosterior

# Strongest first: each fit starts from the last, and a tie goes to the simpler model.
_PENALTIES = np.logspace(4, -2, 13)
_UNTUNED_PENALTY = 1.0
# A prior SD of 2.5 on each standardised slope: weak, but finite under separation.
_WEAK_PENALTY = 1 / 2.5**2


def with_intercept(design: Design) -> Design:
    return replace(design, inputs=np.column_stack([np.ones(len(design.inputs)), design.inputs]))


def linear_block(coefficients: Floats) -> Block:
    """From draws of the intercept and of one slope for each encoded input."""
    layer = Affine(coefficients[:, 1:, None], coefficients[:, :1])
    return Block("linear", tuple(range(coefficients.shape[1] - 1)), (layer,))


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticClassifier(PosteriorClassifier):
    """`penalty` is the prior precision of each standardised slope; None tunes it."""

    penalty: Positive | None = None
    draws: AtLeastOne = 400

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        penalty = self._tuned_penalty(training, rng) if self.penalty is None else self.penalty
        encoding = self._encode(training)
        design = self._expand(encoding, design_of(training, encoding, rng))
        coefficients = ridge.laplace_draws(design, penalty, self.draws, rng)
        posterior = FrozenPosterior(encoding, self._blocks(encoding, coefficients))
        return Fit(posterior, chosen={"penalty": penalty})

    def _tuned_penalty(self, training: Training, rng: np.random.Generator) -> float:
        losses = np.zeros(len(_PENALTIES))
        for encoding, kept, held in inner_designs(training, self._encode, 5, rng):
            fitted, judged = self._expand(encoding, kept), self._expand(encoding, held)
            coefficients = None
            for index, penalty in enumerate(_PENALTIES):
                coefficients = ridge.mode(fitted, penalty, coefficients)
                losses[index] += ridge.summed_log_loss(judged, coefficients)
        return float(_PENALTIES[losses.argmin()]) if losses.any() else _UNTUNED_PENALTY

    def _encode(self, training: Training) -> Encoding:
        return fit_encoding(training.values, training.predictors)

    def _expand(self, encoding: Encoding, design: Design) -> Design:
        return with_intercept(design)

    def _blocks(self, encoding: Encoding, coefficients: Floats) -> tuple[Block, ...]:
        return (linear_block(coefficients),)


@final
@dataclass(eq=False, repr=False, kw_only=True)
class SinglePredictorClassifier(PosteriorClassifier):
    """Takes the one predictor with the best AIC."""

    draws: AtLeastOne = 400

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        encoding = fit_encoding(training.values, training.predictors)
        design = design_of(training, encoding, rng)

        def alone(predictor: int) -> Design:
            inputs = design.inputs[:, np.array(encoding.sources) == predictor]
            return with_intercept(replace(design, inputs=inputs))

        def loss(predictor: int) -> float:
            own = alone(predictor)
            # On log loss alone, a category with many levels would win even if it were noise.
            coefficients = ridge.mode(own, _WEAK_PENALTY)
            return ridge.summed_log_loss(own, coefficients) + len(coefficients)

        best = min(range(len(training.predictors)), key=loss)
        coefficients = ridge.laplace_draws(alone(best), _WEAK_PENALTY, self.draws, rng)
        steps = tuple(step for step in encoding.steps if step.predictor == best)
        posterior = FrozenPosterior(Encoding(steps=steps), (linear_block(coefficients),))
        return Fit(posterior, chosen={"predictor": training.predictors[best].name})
