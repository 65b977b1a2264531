"""Microcanonical Langevin Monte Carlo (MCLMC) on BlackJAX's integrator.

The compiled part only moves the chains. Their shared step size and preconditioner are tuned between
calls during warm-up, so one program serves any length of run, and nothing adapts afterwards.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.integrators import (
    IntegratorState,
    isokinetic_mclachlan,
    partially_refresh_momentum,
)
from jax import Array
from numpy.typing import NDArray

CHAINS = 4
_ENERGY_VARIANCE = 0.002  # the squared energy error aimed at, per dimension
_REFUSED = 100  # a step with this many times that error is turned back
_MOST_COUNTED = 30  # and none counts for more than this in tuning
_MEMORY = 2.5  # how far momentum persists, in radii of the typical set
_JITTER = 0.6  # random shorter steps free a chain from a region too stiff for the full step
_MARGIN = 0.85  # the chains will meet stiffer regions than warm-up saw
_WINDOW = 10  # steps between adjustments

LogDensity = Callable[[Array, Any], Array]


class _Travel(NamedTuple):
    state: IntegratorState
    key: Array
    error: Array  # summed over steps, as multiples of the aim
    squared_gradient: Array  # summed over steps


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, None, 0, 0, None, None, None))
def _advance(
    log_density: LogDensity,
    data: Any,
    state: IntegratorState,
    seed: Array,
    variance: Array,
    step_size: Array,
    steps: Array,
) -> tuple[IntegratorState, Array, Array]:
    integrate = isokinetic_mclachlan(lambda position: log_density(position, data), variance)
    dimension = variance.size

    def move(_: Array, so_far: _Travel) -> _Travel:
        key, size_key, noise_key = jax.random.split(so_far.key, 3)
        size = step_size * (1 - _JITTER * jax.random.uniform(size_key))
        old = so_far.state
        momentum = partially_refresh_momentum(
            old.momentum, noise_key, size, _MEMORY * dimension**0.5
        )
        new, kinetic_change = integrate(old._replace(momentum=momentum), size)
        energy_change = kinetic_change - new.logdensity + old.logdensity
        error = energy_change**2 / (dimension * _ENERGY_VARIANCE)
        taken = (error < _REFUSED) | jnp.isneginf(old.logdensity)
        new = jax.tree.map(partial(jnp.where, taken), new, old._replace(momentum=-momentum))
        return _Travel(
            new,
            key,
            so_far.error + jnp.fmin(error, _MOST_COUNTED),
            so_far.squared_gradient + new.logdensity_grad**2,
        )

    start = _Travel(state, jax.random.key(seed), jnp.float32(0), jnp.zeros_like(variance))
    end = jax.lax.fori_loop(0, steps, move, start)
    return end.state, end.error / steps, end.squared_gradient / steps


@final
class Sampler:
    """Chains on a density whose prior is standard normal. Call `warm_up`, then `draw`."""

    def __init__(
        self, log_density: LogDensity, data: Any, dimension: int, rng: np.random.Generator
    ) -> None:
        self._log_density, self._data, self._rng = log_density, data, rng
        position, momentum = rng.standard_normal((2, CHAINS, dimension), np.float32)
        momentum /= np.linalg.norm(momentum, axis=1, keepdims=True)
        # The first step is always taken and fills in the density, which saves a compilation.
        unknown = np.full(CHAINS, -np.inf, np.float32)
        start = IntegratorState(0.3 * position, momentum, unknown, np.zeros_like(position))
        self._state = jax.device_put(start)
        self.precision = np.full(dimension, 100.0)
        self.step_size = 0.1 * dimension**0.5

    def _move(self, steps: int) -> tuple[Array, Array]:
        self._state, error, squared_gradient = _advance(
            self._log_density,
            self._data,
            self._state,
            self._rng.integers(2**32, size=CHAINS, dtype=np.uint32),
            (1 / self.precision).astype(np.float32),
            np.float32(self.step_size),
            np.int32(steps),
        )
        return error, squared_gradient

    def warm_up(self, steps: int) -> None:
        """Precondition by the mean squared gradient, which estimates the mean curvature."""
        windows = -(-steps // _WINDOW)
        for window in range(windows):
            error, squared = (np.asarray(each).mean(axis=0) for each in self._move(_WINDOW))
            settling = window >= 0.8 * windows
            self.step_size *= np.exp((0.25 if settling else 0.6) * (1 - error) / (1 + error))
            if not settling:
                recent = max(1 / (window + 1), 0.25)
                self.precision = np.maximum((1 - recent) * self.precision + recent * squared, 1)
        self.step_size *= _MARGIN

    def draw(self, draws: int, spacing: int) -> NDArray[np.float32]:
        """Positions `spacing` steps apart, shaped (chain, draw, dimension)."""
        kept = []
        for _ in range(draws):
            self._move(spacing)
            kept.append(np.asarray(self._state.position))
        return np.stack(kept, axis=1)
