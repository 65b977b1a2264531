"""Newton's method, which recognises a maximum at infinity instead of hiding it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import final

import numpy as np
import scipy

from posterisk.core.records import Bools, Floats

_MAX_STEPS = 200
_FAR = 10  # in log-odds or log hazard
_NO_EFFECT = 1e-9  # on the height, of doubling a coefficient
_FEWEST_FOR_FACTOR = 50  # coefficients; with fewer, the careful way costs nothing


@final
@dataclass(frozen=True)
class Maximum:
    coefficients: Floats
    height: float
    inverse_information: Floats
    unbounded: Bools  # the coefficients that have no finite maximum


def maximise(
    height: Callable[[Floats], float],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    design: Floats,
) -> Maximum:
    """Climb from zero. `derivatives` gives the gradient and the information."""
    beta = np.zeros(design.shape[1])
    reach = np.maximum(design.max(axis=0), -design.min(axis=0))
    reached, settled = height(beta), False
    for _ in range(_MAX_STEPS):
        gradient, information = derivatives(beta)
        # Far enough towards infinity, rounding is all that is left, and would mislead the others.
        effect = np.abs(gradient * beta) + np.abs(np.diag(information)) * beta**2
        gone = (np.abs(beta) * reach > _FAR) & (effect < _NO_EFFECT)
        if gone.any():
            gradient, information = gradient * ~gone, information * np.outer(~gone, ~gone)
            information[gone, gone] = _NO_EFFECT / beta[gone] ** 2
        if settled:
            break
        step = _solve(information, gradient)
        settled = float(gradient @ step) < 1e-8
        # The others' gain could hide one coefficient's leap to where the height is flat.
        step /= (np.abs(step) * reach / (_FAR + np.abs(beta) * reach)).max(initial=1.0)
        while (trial := height(beta + step)) < reached - 1e-10 * (1 - reached):
            step = step / 2
        settled |= trial <= reached  # stalled where the arithmetic runs out, on the way to infinity
        beta, reached = beta + step, trial

    # Towards infinity the height levels off while the steps keep their length.
    inverse = invert(information)
    step = inverse @ gradient
    unbounded = gone | (np.abs(step) * reach > 0.01)
    if unbounded.any():
        unbounded |= np.sqrt(np.diag(inverse)) * reach > 1e3
    return Maximum(beta, reached, inverse, unbounded)


def descend(
    objective: Callable[[Floats], float],
    newton: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats,
) -> Floats:
    """The minimum, where there surely is one. `newton` gives minus the gradient, and the step."""
    point, current = start, objective(start)
    for _ in range(_MAX_STEPS):
        descent, step = newton(point)
        if descent @ step < 1e-6:
            return point + step
        while (tried := objective(point + step)) > current:
            step /= 2
        point, current = point + step, tried
    raise ArithmeticError("The regression did not converge.")


def _clear_factor(gram: Floats) -> Floats | None:
    """Cholesky's factor of a large matrix, unless earlier columns nearly determine one."""
    if len(gram) >= _FEWEST_FOR_FACTOR:
        with suppress(np.linalg.LinAlgError):
            factor: Floats = scipy.linalg.cholesky(gram, lower=True, check_finite=False)
            if (np.diag(factor) ** 2 > 1e-8 * np.diag(gram)).all():
                return factor
    return None


def _solve(information: Floats, gradient: Floats) -> Floats:
    if (factor := _clear_factor(information)) is None:
        return invert(information) @ gradient
    return np.asarray(scipy.linalg.cho_solve((factor, True), gradient, check_finite=False))


def invert(information: Floats) -> Floats:
    """The inverse, which stays finite in the directions where the information vanishes."""
    scale = np.sqrt(np.diag(information).clip(1e-30))
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    vectors = vectors / scale[:, None]
    inverse: Floats = (vectors / values.clip(1e-15)) @ vectors.T
    return inverse


def independent(gram: Floats) -> list[int]:
    """The columns that earlier ones do not determine, found by elimination in order."""
    varying = np.flatnonzero(np.diag(gram) > 0)
    if _clear_factor(gram[np.ix_(varying, varying)]) is not None:
        return list(varying.tolist())
    left, kept = gram.copy(), []
    for position in range(len(gram)):
        if left[position, position] > 1e-9 * gram[position, position]:
            row = left[position, position:]
            left[position:, position:] -= np.outer(row, row) / row[0]
            kept.append(position)
    return kept
