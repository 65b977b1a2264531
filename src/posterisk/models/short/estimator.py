"""`short` and `points`: a few predictors that imitate the Bayesian neural network."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np

from posterisk.models.base import Fit, PosteriorClassifier, RiskClassifier
from posterisk.models.registry import MODELS, SHORT_SIZE
from posterisk.models.settings import AtLeastOne
from posterisk.models.short.points import points_model
from posterisk.models.short.search import Search, Submodel
from posterisk.models.short.terms import encoding_of
from posterisk.models.training import Training
from posterisk.scoring.graph.posterior import FrozenPosterior


@dataclass(eq=False, repr=False, kw_only=True)
class ShortClassifier(PosteriorClassifier):
    """Fits `reference`, and projects each of its draws onto at most `size` predictors."""

    size: AtLeastOne = SHORT_SIZE
    reference: Any = None  # an estimator; by default, the Bayesian neural network

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        reference: RiskClassifier = self.reference or MODELS["bayes"].estimator()
        return self.project(Search(reference.learn(training, rng).posterior, training))

    def _learn_event_times(self, training: Training, rng: np.random.Generator) -> Fit:
        return self._learn(training, rng)

    def project(self, search: Search) -> Fit:
        """Nothing here is random."""
        posterior = self._posterior(search.of_size(self.size), search)
        chosen = dict.fromkeys(posterior.encoding.sources)
        names = ", ".join(search.training.predictors[at].name for at in chosen)
        return Fit(posterior, {"predictors": names})

    def _posterior(self, model: Submodel, search: Search) -> FrozenPosterior:
        draws = model.projection.of_draws(model.coefficients)
        return search.reference.freeze("linear", encoding_of(model.terms), draws)


@final
class PointsClassifier(ShortClassifier):
    def _posterior(self, model: Submodel, search: Search) -> FrozenPosterior:
        return points_model(model, search.training)
