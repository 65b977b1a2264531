"""The layers that every saved model is made of.

Activations are shaped (draw, patient, unit). A draw axis of length one, in an activation or a
parameter, is shared by all draws.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, final

import numpy as np
from numpy.typing import NDArray

from posterisk.records import Floats

# Kept in the precision it was frozen in, which sets the file's size. Arithmetic is float64.
Parameter = NDArray[np.floating[Any]]
Function = Literal["relu", "leaky_relu", "gelu", "tanh", "cube"]

_FUNCTIONS: dict[Function, Callable[[Floats], Floats]] = {
    "relu": lambda x: np.maximum(x, 0.0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "gelu": lambda x: 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x * x * x))),
    "tanh": np.tanh,
    "cube": lambda x: x * x * x,
}


@final
@dataclass(frozen=True)
class Affine:
    weight: Parameter  # (draw, unit in, unit out)
    bias: Parameter  # (draw, unit out)

    def __call__(self, x: Floats) -> Floats:
        return x @ self.weight + self.bias[:, None, :]


@final
@dataclass(frozen=True)
class Diagonal:
    """An affine layer in which each unit sees only its own input."""

    weight: Parameter  # (draw, unit)
    bias: Parameter  # (draw, unit)

    def __call__(self, x: Floats) -> Floats:
        return x * self.weight[:, None, :] + self.bias[:, None, :]


@final
@dataclass(frozen=True)
class Elementwise:
    function: Function

    def __call__(self, x: Floats) -> Floats:
        return _FUNCTIONS[self.function](x)


Layer = Affine | Diagonal | Elementwise


@final
@dataclass(frozen=True)
class Block:
    """One term of the log-odds. Its last layer has a single unit."""

    name: str
    inputs: tuple[int, ...]  # positions among the encoded inputs; they may repeat
    layers: tuple[Layer, ...]

    def __call__(self, encoded: Floats) -> Floats:
        """From (patient, input) to (draw, patient)."""
        x = encoded[None, :, list(self.inputs)]
        for layer in self.layers:
            x = layer(x)
        return x[:, :, 0]
