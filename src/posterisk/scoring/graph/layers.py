"""The layers that every saved model is made of.

Activations are shaped (draw, patient, unit). A draw axis of length one, in an activation or a
parameter, is shared by all draws.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, final

import numpy as np
from numpy.typing import NDArray

from posterisk.core.records import Floats, Ints

# Kept in the precision it was frozen in, which sets the file's size. Arithmetic is float64.
Parameter = NDArray[np.floating[Any]]
Precision = type[np.floating[Any]]
Function = Literal["relu", "leaky_relu", "gelu", "tanh", "cube"]

GELU_CUBIC = 0.044715
_GELU_SCALE = -2 * (2 / np.pi) ** 0.5


def _gelu(x: Floats) -> Floats:
    """The tanh form of GELU, written as x / (1 + exp(-2u)), which is cheaper."""
    gate = x * x
    gate *= GELU_CUBIC * _GELU_SCALE
    gate += _GELU_SCALE
    gate *= x
    with np.errstate(over="ignore"):
        np.exp(gate, out=gate)
    gate += 1.0
    x /= gate
    return x


def _tanh(x: Floats) -> Floats:
    """As 1 - 2 / (1 + exp(2x)). On most processors NumPy's own tanh takes twice as long."""
    with np.errstate(over="ignore"):
        x *= 2.0
        np.exp(x, out=x)
    x += 1.0
    np.divide(-2.0, x, out=x)
    x += 1.0
    return x


# Each overwrites its argument and returns it.
IN_PLACE: dict[Function, Callable[[Floats], Floats]] = {
    "relu": lambda x: x.clip(0.0, np.inf, out=x),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x, out=x),
    "gelu": _gelu,
    "tanh": _tanh,
    "cube": lambda x: np.multiply(x, x * x, out=x),
}


def _check_parameters(weight: Parameter, bias: Parameter, axes: int) -> None:
    if weight.ndim != axes or bias.ndim != 2 or weight.shape[-1] != bias.shape[-1]:
        raise ValueError(f"A weight shaped {weight.shape} cannot have a bias shaped {bias.shape}.")
    if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
        raise ValueError("A layer holds a weight that is not finite.")


@final
@dataclass(frozen=True)
class Affine:
    weight: Parameter  # (draw, unit in, unit out)
    bias: Parameter  # (draw, unit out)

    def __post_init__(self) -> None:
        _check_parameters(self.weight, self.bias, axes=3)

    def __call__(self, x: Floats) -> Floats:
        return x @ self.weight + self.bias[:, None, :]


@final
@dataclass(frozen=True)
class Diagonal:
    """An affine layer in which each unit sees only its own input."""

    weight: Parameter  # (draw, unit)
    bias: Parameter  # (draw, unit)

    def __post_init__(self) -> None:
        _check_parameters(self.weight, self.bias, axes=2)

    def __call__(self, x: Floats) -> Floats:
        return x * self.weight[:, None, :] + self.bias[:, None, :]


@final
@dataclass(frozen=True)
class Elementwise:
    function: Function

    def __call__(self, x: Floats) -> Floats:
        return IN_PLACE[self.function](x.astype(np.float64))


Layer = Affine | Diagonal | Elementwise


def count_draws(*layers: Layer) -> int:
    """The one length, other than one, that the layers' draw axes have."""
    lengths = {
        len(parameter)
        for layer in layers
        if not isinstance(layer, Elementwise)
        for parameter in (layer.weight, layer.bias)
    } - {1}
    if len(lengths) > 1 or 0 in lengths:
        raise ValueError(f"Layers disagree on the number of draws: {sorted(lengths)}.")
    return max(lengths, default=1)


def _take(layer: Layer, draws: slice | Ints) -> Layer:
    if isinstance(layer, Elementwise):
        return layer
    return type(layer)(*(x if len(x) == 1 else x[draws] for x in (layer.weight, layer.bias)))


def _of_units(layer: Layer, units: Ints, has_bias: bool) -> Layer:
    if isinstance(layer, Elementwise):
        return layer
    if isinstance(layer, Diagonal):
        return Diagonal(layer.weight[:, units], layer.bias[:, units])
    return Affine(layer.weight[:, units], layer.bias * has_bias)


@final
@dataclass(frozen=True)
class Block:
    """One term of one of the head's outputs. Its last layer has a single unit."""

    name: str
    inputs: tuple[int, ...]  # positions among the encoded inputs; they may repeat
    layers: tuple[Layer, ...]
    output: int = 0

    def __post_init__(self) -> None:
        units = len(self.inputs)
        for layer in self.layers:
            if isinstance(layer, Elementwise):
                continue
            if layer.weight.shape[1] != units:
                raise ValueError(
                    f"Block {self.name!r} passes {units} units to a layer that takes "
                    f"{layer.weight.shape[1]}."
                )
            units = layer.weight.shape[-1]
        if units != 1:
            raise ValueError(f"Block {self.name!r} ends in {units} units, not one.")

    def take(self, draws: slice | Ints) -> "Block":
        return replace(self, layers=tuple(_take(layer, draws) for layer in self.layers))

    @property
    def is_additive(self) -> bool:
        """Whether its units meet only in a last, weighted sum."""
        sums = [isinstance(layer, Affine) for layer in self.layers]
        return bool(self.inputs) and sum(sums) == 1 and sums[-1]

    def terms(self, groups: Sequence[int]) -> list[tuple[int, "Block"]]:
        """An additive block as a sum of one for each group of inputs, given each input's group."""
        inputs, terms = np.array(self.inputs), []
        group_of = np.asarray(groups)[inputs]
        for place, group in enumerate(np.unique(group_of).tolist()):
            units = np.flatnonzero(group_of == group)
            layers = tuple(_of_units(layer, units, place == 0) for layer in self.layers)
            terms.append((group, replace(self, inputs=(*inputs[units].tolist(),), layers=layers)))
        return terms

    def __call__(self, encoded: Floats) -> Floats:
        """From (patient, input) to (draw, patient). The definition that `Evaluator` speeds up."""
        x = encoded[None].take(self.inputs, axis=2)
        for layer in self.layers:
            x = layer(x)
        return x[:, :, 0]
