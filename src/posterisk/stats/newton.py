"""Newton's method, which recognises a maximum at infinity instead of hiding it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.core.records import Bools, Floats

_MAX_STEPS = 200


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
    reached, settled = height(beta), False
    for _ in range(_MAX_STEPS):
        gradient, information = derivatives(beta)
        inverse = invert(information)
        step = inverse @ gradient
        if settled:
            break
        settled = float(gradient @ step) < 1e-8
        while (trial := height(beta + step)) < reached - 1e-10 * (1 - reached):
            step = step / 2
        settled |= trial <= reached  # stalled where the arithmetic runs out, on the way to infinity
        beta, reached = beta + step, trial

    # Towards infinity the height levels off while the steps keep their length.
    reach = np.maximum(design.max(axis=0), -design.min(axis=0))
    unbounded = np.abs(step) * reach > 0.01
    if unbounded.any():
        unbounded |= np.sqrt(np.diag(inverse)) * reach > 1e3
    return Maximum(beta, reached, inverse, unbounded)


def invert(information: Floats) -> Floats:
    """The inverse, which stays finite in the directions where the information vanishes."""
    scale = np.sqrt(np.diag(information).clip(1e-30))
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    vectors = vectors / scale[:, None]
    inverse: Floats = (vectors / values.clip(1e-15)) @ vectors.T
    return inverse


def independent(gram: Floats) -> list[int]:
    """The columns that earlier ones do not determine, found by elimination in order."""
    left, kept = gram.copy(), []
    for position in range(len(gram)):
        if left[position, position] > 1e-9 * gram[position, position]:
            left -= np.outer(left[position], left[position]) / left[position, position]
            kept.append(position)
    return kept
