"""Forward search for projection predictive variable selection.

Each step adds the predictor that most lowers the Kullback-Leibler divergence from the reference
model. See Piironen, Paasiniemi and Vehtari, Electronic Journal of Statistics 2020;14:2155-2197.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import final

import numpy as np

from posterisk.core.records import Floats
from posterisk.models.short.projection import Projection
from posterisk.models.short.reference import Reference
from posterisk.models.short.terms import Term, candidates_in
from posterisk.models.training import Training
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.stats.newton import project

_SHORTLIST = 6  # of terms, ranked by one Newton step, that are then fitted in full
# In nats. A bend that gains less is not worth a line of the equation.
_LEAST_COST = 0.1


@final
@dataclass(frozen=True)
class Submodel:
    terms: tuple[Term, ...]  # in the order chosen
    projection: Projection
    coefficients: Floats  # of the mean risks

    @classmethod
    def of(
        cls, terms: Sequence[Term], reference: Reference, start: Floats | None = None
    ) -> "Submodel":
        projection = Projection.onto(terms, reference)
        return cls(tuple(terms), projection, projection.of_mean(start))

    @property
    def by_term(self) -> list[Floats]:
        ends = np.cumsum([1, *(term.width for term in self.terms)])
        return np.split(self.coefficients[0], ends)[1:-1]

    @cached_property
    def divergence(self) -> float:
        reference = self.projection.reference
        return (
            float(self.projection.objective(self.coefficients, reference.risk)[0])
            - reference.least_loss
        )

    def cost(self, terms: Sequence[Term]) -> float:
        """Akaike's penalty, with this model's misfit to the reference risks as the dispersion."""
        dispersion = 2 * self.divergence / self.projection.reference.weight.sum()
        return max(dispersion, _LEAST_COST) * sum(term.width for term in terms)


@final
class Search:
    """A forward search on the rows that `posterior` was fitted on, extended on demand."""

    def __init__(self, posterior: Posterior, training: Training) -> None:
        assert isinstance(posterior, FrozenPosterior)
        self.training, self.reference = training, Reference.of(posterior, training)
        self._found: list[Submodel] = []
        self._further = _forward(self.reference, candidates_in(training))

    def of_size(self, size: int) -> Submodel:
        """Smaller, if there are not so many predictors."""
        self._found += islice(self._further, max(0, size - len(self._found)))
        return self._found[:size][-1]


def _forward(reference: Reference, candidates: Sequence[Term]) -> Iterator[Submodel]:
    """Of one predictor, two, and so on. Each holds the predictors of the one before."""
    model, left = Submodel.of((), reference), list(candidates)
    while left:
        gains = _likely_gains(model, left) - [model.cost([term]) for term in left]
        shortlist = [left[at] for at in np.argsort(-gains, kind="stable")[:_SHORTLIST]]
        tried = [Submodel.of((*model.terms, t), reference, model.coefficients) for t in shortlist]
        model = _best(tried)
        left = [term for term in left if term.predictor != model.terms[-1].predictor]
        model = _reshaped(model, candidates)
        yield model


def _best(models: Sequence[Submodel]) -> Submodel:
    nearest = min(models, key=lambda model: model.divergence)
    return min(models, key=lambda model: model.divergence + nearest.cost(model.terms))


def _reshaped(model: Submodel, candidates: Sequence[Term]) -> Submodel:
    """Choose again between a line and a spline for each earlier predictor, given the new one."""
    for place, term in enumerate(model.terms[:-1]):
        for other in candidates:
            if other.predictor == term.predictor and other is not term:
                terms = (*model.terms[:place], other, *model.terms[place + 1 :])
                model = _best([model, Submodel.of(terms, model.projection.reference)])
    return model


def _likely_gains(model: Submodel, terms: Sequence[Term]) -> Floats:
    """Half the score statistic for adding each term."""
    reference, inputs = model.projection.reference, model.projection.inputs
    residual, by_row = reference.derivatives(model.coefficients @ inputs.T, reference.risk)
    inverse, gains = model.projection.covariance(model.coefficients), []
    for term in terms:
        new = term.inputs(reference.values)
        weighted, score = new.T * by_row, residual[0] @ new
        shared = weighted @ inputs
        information = weighted @ new + term.penalty - shared @ inverse @ shared.T
        spread = np.asarray(np.linalg.inv(information), float)
        # A term that could only go against its direction gains nothing.
        step = project(-(spread @ score)[None], spread, term.constraints)[0]
        gains.append(-score @ step / 2)
    return np.array(gains)
