"""The default model as a scikit-learn estimator."""

from typing import final

import jax
import numpy as np

from posterisk.models.base import Fit, PosteriorClassifier, Seed
from posterisk.models.bayes.features import fit_features
from posterisk.models.bayes.freezing import freeze
from posterisk.models.bayes.mixing import effective_draws, r_hat
from posterisk.models.bayes.prior import dimension_of, log_posterior, problem_of, weights_of
from posterisk.models.bayes.sampler import CHAINS, Sampler
from posterisk.models.compilation import keep_compiled_programs
from posterisk.models.design import design_of
from posterisk.models.learned import Mixing
from posterisk.models.training import Training
from posterisk.records import Finding, Status

_weights_of_draws = jax.jit(jax.vmap(weights_of, in_axes=(0, None)))


@final
class BayesianRiskClassifier(PosteriorClassifier):
    """Linear, smooth and interaction terms, whose sizes the data choose. Nothing needs tuning."""

    def __init__(self, *, draws: int = 400, steps: int = 1000, random_state: Seed = None) -> None:
        self.draws = draws
        self.steps = steps
        self.random_state = random_state

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        keep_compiled_programs()
        features = fit_features(training)
        design = design_of(training, features.encoding, rng)
        problem = problem_of(design, features, training.capacity)
        dimension = dimension_of(problem)
        sampler = Sampler.warmed_up(log_posterior, problem, dimension, self.steps // 4 + 20, rng)
        watched = training.values[rng.permutation(len(training.values))[:128]]
        each = -(-self.draws // CHAINS)
        for length in (1, 2):
            positions = sampler.draw(each, -(-length * self.steps // each))
            posterior = freeze(
                _weights_of_draws(positions.reshape(-1, dimension), problem), features
            )
            log_odds = posterior.log_odds_draws(watched).reshape(CHAINS, each, -1)
            mixing = Mixing(
                r_hat=np.median(r_hat(log_odds)),
                effective_draws=np.median(effective_draws(log_odds)),
                lengthened=length > 1,
            )
            if mixing.r_hat < 1.1:
                return Fit(posterior, mixing=mixing)
        finding = Finding(
            code="poor-mixing",
            status=Status.CONCERN,
            message=f"The sampler's chains disagree (R-hat {mixing.r_hat:.2f}) after a longer run.",
        )
        return Fit(posterior, findings=(finding,), mixing=mixing)
