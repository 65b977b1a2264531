"""The coefficients whose risks are nearest to given ones, by Kullback-Leibler divergence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np
from scipy.linalg import block_diag

from posterisk.core.estimates import NotEstimable
from posterisk.core.records import Floats
from posterisk.models.short.reference import Reference
from posterisk.models.short.terms import Term
from posterisk.stats.newton import maximise, project

_INTERCEPT_PRECISION = 1e-6
# In nats, summed over rows. Two draws of a posterior lie about one apart for each coefficient.
_TOLERANCE, _DRAW_TOLERANCE = 1e-7, 1e-2
_MOST_STEPS, _MOST_HALVINGS = 200, 30
_DRAWS_AT_ONCE = 50


@final
@dataclass(frozen=True)
class Projection:
    """Coefficients are shaped (draw, coefficient), and the first is the intercept."""

    reference: Reference
    inputs: Floats
    penalty: Floats
    constraints: Floats  # (constraint, coefficient): sums that may not be negative

    @classmethod
    def onto(cls, terms: Sequence[Term], reference: Reference) -> "Projection":
        return cls(
            reference,
            np.column_stack(
                [np.ones(len(reference.values)), *(t.inputs(reference.values) for t in terms)]
            ),
            block_diag(_INTERCEPT_PRECISION, *(term.penalty for term in terms)),
            block_diag(np.empty((0, 1)), *(term.constraints for term in terms)),
        )

    @classmethod
    def onto_total(cls, total: Floats, reference: Reference) -> "Projection":
        """With a risk that never falls as the total rises."""
        inputs = np.column_stack([np.ones(len(total)), total])
        return cls(reference, inputs, _INTERCEPT_PRECISION * np.eye(2), np.array([[0.0, 1.0]]))

    def objective(self, coefficients: Floats, risk: Floats) -> Floats:
        penalty = np.sum(coefficients @ self.penalty * coefficients, axis=1) / 2
        return np.asarray(self.reference.loss(coefficients @ self.inputs.T, risk) + penalty)

    def covariance(self, coefficients: Floats) -> Floats:
        """The inverse of the objective's curvature."""
        _, by_row = self.reference.derivatives(coefficients @ self.inputs.T, self.reference.risk)
        return np.asarray(np.linalg.inv(self.inputs.T * by_row @ self.inputs + self.penalty), float)

    def of_mean(self, start: Floats | None = None) -> Floats:
        """The projection of the mean risks, by Fisher scoring. `start` may lack the last terms."""
        reference, inputs, first = self.reference, self.inputs, np.zeros(len(self.penalty))
        if start is not None:
            first[: start.shape[1]] = start[0]

        def derivatives(beta: Floats) -> tuple[Floats, Floats]:
            gradient, variance = reference.derivatives((inputs @ beta)[None], reference.risk)
            return -gradient[0] @ inputs, inputs.T * variance @ inputs

        return maximise(
            lambda beta: -float(reference.loss((inputs @ beta)[None], reference.risk)[0]),
            derivatives,
            first,
            penalty=self.penalty,
            constraints=self.constraints,
            tolerance=2 * _TOLERANCE,  # a step gains half of the squared decrement
        )[None]

    def of_draws(self, mean: Floats) -> Floats:
        """Each draw's own projection, which starts from the mean's.

        Newton's method for each of hundreds of draws would be slow. So they move in batches, by
        gradient descent with the mean's curvature as the preconditioner.
        """
        inverse, draws = self.covariance(mean), self.reference.draws
        found = np.repeat(mean, len(draws), axis=0)
        for start in range(0, len(draws), _DRAWS_AT_ONCE):
            moving = np.arange(len(draws))[start : start + _DRAWS_AT_ONCE]
            before = self.objective(found[moving], draws[moving])
            for _ in range(_MOST_STEPS):
                found[moving], after = self._improved(found[moving], before, draws[moving], inverse)
                improving = before - after > _DRAW_TOLERANCE
                moving, before = moving[improving], after[improving]
                if not len(moving):
                    break
            else:
                raise NotEstimable("The projection of the draws did not converge.")
        return found

    def _improved(
        self, now: Floats, before: Floats, risk: Floats, inverse: Floats
    ) -> tuple[Floats, Floats]:
        """One step for each draw, with its objective. No step makes that worse."""
        residual, by_row = self.reference.derivatives(now @ self.inputs.T, risk)
        gradient = residual @ self.inputs + now @ self.penalty
        step = -gradient @ inverse
        # The length that is best under the draw's own curvature along that line.
        curvature = np.sum(by_row * (step @ self.inputs.T) ** 2, axis=1)
        curvature += np.sum(step @ self.penalty * step, axis=1)
        length = -np.sum(gradient * step, axis=1) / curvature.clip(1e-300)
        tried = project(now + length.clip(max=4)[:, None] * step, inverse, self.constraints)
        after = self.objective(tried, risk)
        for _ in range(_MOST_HALVINGS):
            if not (worse := after > before + _TOLERANCE).any():
                break
            tried[worse] = (tried[worse] + now[worse]) / 2
            after[worse] = self.objective(tried[worse], risk[worse])
        return tried, after
