"""Microcanonical Langevin Monte Carlo, started and preconditioned by mean-field VI."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
import optax
from blackjax.mcmc import mclmc
from blackjax.mcmc.integrators import IntegratorState
from jax import Array
from numpy.typing import NDArray

CHAINS = 4
ENERGY_VARIANCE = 0.002  # per dimension

LogDensity = Callable[[Array, Any], Array]


class Chain(NamedTuple):
    state: IntegratorState
    variance: Array
    step_size: Array
    key: Array


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, None, 0, 0, None))
def _start(log_density: LogDensity, data: Any, mean: Array, seed: Array, steps: Array) -> Chain:
    adam = optax.adam(lambda step: 0.05 * (1 + jnp.cos(jnp.pi * step / steps)))
    key, chain_key = jax.random.split(jax.random.key(seed))

    def loss(fitted: Array, noise: Array) -> Array:
        mean, log_spread = fitted
        return -log_density(mean + jnp.exp(log_spread) * noise, data) - log_spread.sum()

    def improve(step: Array, carry: tuple[Array, Any]) -> tuple[Array, Any]:
        fitted, moments = carry
        noise = jax.random.normal(jax.random.fold_in(key, step), mean.shape)
        change, moments = adam.update(jax.grad(loss)(fitted, noise), moments)
        return fitted + change, moments

    fitted = jnp.stack([mean, jnp.full_like(mean, -2.0)])
    (mean, log_spread), _ = jax.lax.fori_loop(0, steps, improve, (fitted, adam.init(fitted)))
    state = mclmc.init(mean, lambda position: log_density(position, data), key)
    return Chain(state, jnp.exp(2 * log_spread), jnp.float32(0.05 * mean.size**0.5), chain_key)


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, None, 0, None, None))
def _advance(log_density: LogDensity, data: Any, chain: Chain, steps: Array, gain: Array) -> Chain:
    kernel = mclmc.build_kernel(
        desired_energy_var=ENERGY_VARIANCE, desired_energy_var_max_ratio=100
    )
    dimension = chain.variance.size

    def move(_: Array, chain: Chain) -> Chain:
        key, step_key = jax.random.split(chain.key)
        state, info = kernel(
            step_key,
            chain.state,
            lambda position: log_density(position, data),
            chain.variance,
            4 * dimension**0.5,
            chain.step_size,
        )
        rejected = (state.position == chain.state.position).all()
        excess = jnp.where(rejected, 10, info.energy_change**2 / (dimension * ENERGY_VARIANCE))
        step_size = chain.step_size * jnp.exp(gain * (1 - jnp.minimum(excess, 10)))
        return Chain(state, chain.variance, step_size, key)

    return jax.lax.fori_loop(0, steps, move, chain)


@final
@dataclass
class Sampler:
    log_density: LogDensity
    data: Any
    chains: Chain

    @classmethod
    def warmed_up(
        cls,
        log_density: LogDensity,
        data: Any,
        dimension: int,
        steps: int,
        rng: np.random.Generator,
    ) -> "Sampler":
        means = 0.3 * rng.standard_normal((CHAINS, dimension), np.float32)
        seeds = rng.integers(2**32, size=CHAINS, dtype=np.uint32)
        chains = _start(log_density, data, means, seeds, steps)
        for gain in (0.05, 0.01):
            chains = _advance(log_density, data, chains, steps // 2, gain)
        return cls(log_density, data, chains)

    def draw(self, draws: int, spacing: int) -> NDArray[np.float32]:
        """Positions, shaped (chain, draw, dimension). Nothing adapts any more."""
        kept = []
        for _ in range(draws):
            self.chains = _advance(self.log_density, self.data, self.chains, spacing, 0.0)
            kept.append(np.asarray(self.chains.state.position))
        return np.stack(kept, axis=1)
