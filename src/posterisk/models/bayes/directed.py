"""The prior of a predictor whose direction is known: an additive effect that is smooth.

It enters no hidden unit and has no cut-off. A number's curve is a sum of rising basis functions,
whose positive weights follow a Gaussian process, so its slope may grow or fade but never jump.
"""

from typing import Any, NamedTuple

import numpy as np
from jax import Array

from posterisk.core.records import Ints
from posterisk.models.bayes.hyperparameters import KNOTS
from posterisk.models.directions import MonotonicConstraints

_SPACING = KNOTS[1] - KNOTS[0]
_LENGTH_SCALE = 1.3  # of the slope's logarithm, in SDs of the predictor
_LOG_SLOPE_SD, _ROUGHNESS_SD = 1.0, 0.3
_RESCALE = 1.5  # softplus keeps about half of a normal variable; this restores its mean square


def _gaussian_kernel(width: float) -> Any:
    return np.exp(-(np.subtract.outer(KNOTS, KNOTS) ** 2) / (2 * width**2)).astype(np.float32)


_PROCESS = _gaussian_kernel(_LENGTH_SCALE / 2**0.5) / np.linalg.norm(
    _gaussian_kernel(_LENGTH_SCALE / 2**0.5), axis=0
)
# Smooths the basis weights, so that no rise can be abrupt. It leaves equal weights unchanged.
_SMOOTHER = _gaussian_kernel(_SPACING) / _gaussian_kernel(_SPACING).sum(axis=0)


class Directed(NamedTuple):
    """`MonotonicConstraints`, padded to the network's size."""

    basis: Array  # (input, input)
    bound: Array  # (input,)
    curve_sign: Array  # (curve,): 0 for a free curve

    @classmethod
    def of(
        cls, monotonic: MonotonicConstraints, ranks: Ints, inputs: int, curves: int
    ) -> "Directed":
        used = len(monotonic.constrained)
        basis: Any = np.eye(inputs, dtype=np.float32)
        basis[:used, :used] = monotonic.basis
        bound: Any = np.pad(monotonic.constrained, (0, inputs - used))
        sign: Any = np.pad((np.diag(basis) * bound)[ranks], (0, curves - len(ranks)))
        # A normal score's slope is carried by its steps.
        basis[:, ranks[monotonic.constrained[ranks]]] = 0
        return cls(basis, bound, sign)

    def weights(
        self, p: dict[str, Array], scale: Array, ranks: Array, free_smooth: Array
    ) -> tuple[Array, Array]:
        """The linear and smooth weights, from the prior's standard normal parameters."""
        xp: Any = scale.__array_namespace__()
        slopes = scale * xp.where(
            self.bound, _RESCALE * xp.logaddexp(2 * p["linear"], 0) / 2, p["linear"]
        )
        spread = _LOG_SLOPE_SD * xp.exp(_ROUGHNESS_SD * p["roughness"])
        log_slope = spread[..., None] * (p["smooth"] @ _PROCESS)
        slope = xp.exp(log_slope - log_slope.max(axis=-1, keepdims=True)) @ _SMOOTHER
        slope /= slope.mean(axis=-1, keepdims=True)
        # Steps of height 2 at this spacing make a slope of one.
        own = (self.curve_sign * slopes[..., ranks] * float(_SPACING / 2))[..., None] * slope
        return slopes @ self.basis.T, xp.where(self.curve_sign[:, None] != 0, own, free_smooth)
