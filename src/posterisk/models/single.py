"""`single`: logistic regression on the one predictor with the best AIC."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.models import ridge
from posterisk.models.base import Fit, PosteriorClassifier, Seed
from posterisk.models.design import Design, design_of
from posterisk.models.encoders import fit_encoding
from posterisk.models.logistic import linear_block, with_intercept
from posterisk.models.settings import Count
from posterisk.models.training import Training
from posterisk.scoring.encoding import Encoding
from posterisk.scoring.posterior import FrozenPosterior

# A prior SD of 2.5 on each standardised slope: weak, but finite under separation.
_PENALTY = 1 / 2.5**2


@final
@dataclass(eq=False, repr=False, kw_only=True)
class SinglePredictorClassifier(PosteriorClassifier):
    draws: Count = 400
    random_state: Seed = None

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        encoding = fit_encoding(training.values, training.predictors)
        design = design_of(training, encoding, rng)

        def alone(predictor: int) -> Design:
            inputs = design.inputs[:, np.array(encoding.sources) == predictor]
            return with_intercept(replace(design, inputs=inputs))

        def loss(predictor: int) -> float:
            own = alone(predictor)
            # On log loss alone, a category with many levels would win even if it were noise.
            coefficients = ridge.mode(own, _PENALTY)
            return ridge.summed_log_loss(own, coefficients) + len(coefficients)

        best = min(range(len(training.predictors)), key=loss)
        coefficients = ridge.laplace_draws(alone(best), _PENALTY, self.draws, rng)
        steps = tuple(step for step in encoding.steps if step.predictor == best)
        posterior = FrozenPosterior(Encoding(steps=steps), (linear_block(coefficients),))
        return Fit(posterior, chosen={"predictor": training.predictors[best].name})
