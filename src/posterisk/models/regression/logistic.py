"""`logistic`, `cox` and `single`: ridge regression, on every predictor or on the best one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.base import Fit, PosteriorClassifier, learn_hazards
from posterisk.models.design import Design, design_of, scaled, with_inputs, with_intercept
from posterisk.models.encoders import encode
from posterisk.models.families import family_of
from posterisk.models.regression.penalty import RidgePrior, marginal_prior
from posterisk.models.settings import AtLeastOne, Positive
from posterisk.models.training import Training
from posterisk.models.tuning import inner_designs
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.layers import Affine, Block
from posterisk.scoring.graph.posterior import FrozenPosterior

# Strongest first: each fit starts from the last, and a tie goes to the simpler model.
_PENALTIES = np.logspace(4, -2, 13)
_UNTUNED_PENALTY = 1.0
# A prior SD of 2.5 on each standardised slope: weak, but finite under separation.
_WEAK_PENALTY = 1 / 2.5**2


def linear_block(coefficients: Floats) -> Block:
    """From draws of the intercept and of one slope for each encoded input."""
    layer = Affine(coefficients[:, 1:, None], coefficients[:, :1])
    return Block("linear", tuple(range(coefficients.shape[1] - 1)), (layer,))


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticClassifier(PosteriorClassifier):
    """`penalty` is the prior precision of each standardised slope; None has the data choose it."""

    penalty: Positive | None = None
    draws: AtLeastOne = 400

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        penalty = self.penalty
        if penalty is None and (training.class_weights or training.smote):
            penalty = self._cross_validated_penalty(training, rng)
        encoding = self._encode(training)
        design = self._expand(encoding, design_of(training, encoding, rng))
        # A spline's curves follow the intercept and the encoded inputs.
        is_curve = np.arange(design.inputs.shape[1]) > len(encoding.sources)
        # A randomised treatment is unrelated to the rest, so the penalty is chosen without it.
        shrunk = ~np.isin(np.arange(len(is_curve)), 1 + training.arm_inputs(encoding))
        if penalty is None:
            prior = marginal_prior(with_inputs(design, shrunk), is_curve[shrunk])
        else:
            prior = RidgePrior(penalty)
        scales = np.where(shrunk, prior.scales(is_curve), np.sqrt(prior.penalty / _WEAK_PENALTY))
        regression = family_of(design).regression
        draws = regression.laplace_draws(scaled(design, scales), prior.penalty, self.draws, rng)
        chosen = {"penalty": prior.penalty}
        if is_curve.any():
            chosen["curve penalty"] = prior.penalty / prior.curve_scale**2
        return Fit(FrozenPosterior(encoding, self._blocks(encoding, draws * scales)), chosen)

    def _cross_validated_penalty(self, training: Training, rng: np.random.Generator) -> float:
        """A rebalanced likelihood counts each case many times, so its integral would mislead."""
        losses = np.zeros(len(_PENALTIES))
        for encoding, kept, held in inner_designs(training, self._encode, 5, rng):
            fitted, validation = self._expand(encoding, kept), self._expand(encoding, held)
            coefficients = None
            for index, penalty in enumerate(_PENALTIES):
                coefficients = family_of(fitted).regression.mode(fitted, penalty, coefficients)
                losses[index] += family_of(validation).regression.summed_log_loss(
                    validation, coefficients
                )
        return float(_PENALTIES[losses.argmin()]) if losses.any() else _UNTUNED_PENALTY

    def _encode(self, training: Training) -> Encoding:
        return encode(training)

    def _expand(self, encoding: Encoding, design: Design) -> Design:
        return with_intercept(design)

    def _blocks(self, encoding: Encoding, coefficients: Floats) -> tuple[Block, ...]:
        return (linear_block(coefficients),)


@final
class CoxEstimator(LogisticClassifier):
    """Given event times, the ridge regression is a cause-specific Cox regression."""


@final
@dataclass(eq=False, repr=False, kw_only=True)
class SinglePredictorClassifier(PosteriorClassifier):
    """Takes the one predictor with the best AIC."""

    draws: AtLeastOne = 400

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        return self._among(range(len(training.predictors)), training, rng)[1]

    def _learn_event_times(self, training: Training, rng: np.random.Generator) -> Fit:
        """The event, which is fitted first, chooses the predictor for both causes."""
        candidates = list(range(len(training.predictors)))

        def learn(cause: Training) -> Fit:
            best, fit = self._among(candidates, cause, rng)
            candidates[:] = [best]
            return fit

        return learn_hazards(learn, training, rng)

    def _among(
        self, candidates: Iterable[int], training: Training, rng: np.random.Generator
    ) -> tuple[int, Fit]:
        encoding = encode(training)
        design = design_of(training, encoding, rng)
        regression = family_of(design).regression

        def alone(predictor: int) -> Design:
            return with_intercept(with_inputs(design, np.array(encoding.sources) == predictor))

        def loss(predictor: int) -> float:
            own = alone(predictor)
            # On log loss alone, a category with many levels would win even if it were noise.
            coefficients = regression.mode(own, _WEAK_PENALTY)
            return regression.summed_log_loss(own, coefficients) + len(coefficients)

        best = min(candidates, key=loss)
        coefficients = regression.laplace_draws(alone(best), _WEAK_PENALTY, self.draws, rng)
        steps = tuple(step for step in encoding.steps if step.predictor == best)
        posterior = FrozenPosterior(Encoding(steps=steps), (linear_block(coefficients),))
        return best, Fit(posterior, chosen={"predictor": training.predictors[best].name})
