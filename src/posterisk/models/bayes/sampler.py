"""Unadjusted microcanonical Langevin Monte Carlo (MCLMC), at one gradient a step.

See Robnik and Seljak (Advances in Approximate Bayesian Inference, 2024). The momentum is partly
refreshed in the middle of each step, between two half moves, which is Leimkuhler and Matthews'
BAOAB order. Where the density is normal, a long step then adds almost no bias.

The compiled part only moves the chains. Their shared step size and preconditioner are tuned between
calls during warm-up, so one program serves any length of run, and nothing adapts afterwards.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.diagnostics import effective_sample_size, potential_scale_reduction
from jax import Array
from numpy.typing import NDArray

from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.models import noise
from posterisk.models.bayes.hyperparameters import CHAINS
from posterisk.models.devices import CPU, Device
from posterisk.models.diagnostics import Mixing
from posterisk.models.programs import program

_ENERGY_VARIANCE = 0.0015  # the squared energy error aimed at, per dimension
_REJECTED = 200  # a step with this many times that error is rejected, and the momentum reversed
_MOST_COUNTED = 30  # the cap on that multiple when tuning the step size
_MEMORY = 15.0  # how far momentum persists, in radii of the typical set
_JITTER = 0.7  # random shorter steps free a chain from a region too stiff for the full step
_MARGIN = 0.85  # the chains will meet stiffer regions than warm-up saw
_WINDOW = 10  # steps between adjustments
HIGHEST_R_HAT, FEWEST_EFFECTIVE_DRAWS = 1.1, 20

LogDensity = Callable[[Array, Any], Array]


class _State(NamedTuple):
    position: Array
    momentum: Array  # of length one
    log_density: Array
    gradient: Array


class _Trajectory(NamedTuple):
    state: _State
    error: Array  # summed over steps, as multiples of the target
    squared_gradient: Array  # summed over steps


def _momentum_update(momentum: Array, force: Array, distance: Array) -> tuple[Array, Array]:
    """The isokinetic update under a constant force, and the change in kinetic energy."""
    freedom, strength = momentum.size - 1, jnp.sqrt(force @ force) + 1e-12
    cosine, turn = momentum @ force / strength, distance * strength / freedom
    # Hyperbolic functions of the turn, in a form that a huge force cannot overflow.
    decay = jnp.exp(-turn)
    length = 1 + cosine + decay**2 * (1 - cosine)
    along = (1 - decay) * (1 + decay + cosine * (1 - decay)) / strength
    return (2 * decay * momentum + along * force) / length, freedom * (turn + jnp.log(length / 2))


def _partial_refresh(momentum: Array, seed: Array, distance: Array) -> Array:
    """Add Gaussian noise to the momentum, and restore its unit length."""
    dimension = momentum.size
    spread = jnp.sqrt(jnp.expm1(2 * distance / (_MEMORY * dimension**0.5)) / dimension)
    refreshed = momentum + spread * noise.normal(seed, dimension)
    return refreshed / jnp.sqrt(refreshed @ refreshed)


@program("log_density")
def _advance(
    log_density: LogDensity,
    data: Any,
    states: _State,
    seeds: Any,
    scale: Any,
    step_size: Any,
    steps: Any,
) -> _Trajectory:
    def move(seed: Array, step: Array, so_far: _Trajectory) -> _Trajectory:
        old = so_far.state
        size = step_size * (1 - _JITTER * noise.uniform(noise.derive(seed, 2 * step)))
        before, first_change = _momentum_update(old.momentum, scale * old.gradient, size / 2)
        after = _partial_refresh(before, noise.derive(seed, 2 * step + 1), size)
        position = old.position + size / 2 * scale * (before + after)
        density, gradient = jax.value_and_grad(log_density)(position, data)
        momentum, second_change = _momentum_update(after, scale * gradient, size / 2)

        energy_change = first_change + second_change - (density - old.log_density)
        error = energy_change**2 / (scale.size * _ENERGY_VARIANCE)
        taken = (error < _REJECTED) | jnp.isneginf(old.log_density)
        new = jax.tree.map(
            partial(jnp.where, taken),
            _State(position, momentum, density, gradient),
            old._replace(momentum=-old.momentum),
        )
        return _Trajectory(
            new,
            so_far.error + jnp.fmin(error, _MOST_COUNTED),
            so_far.squared_gradient + new.gradient**2,
        )

    def chain(state: _State, seed: Array) -> _Trajectory:
        start = _Trajectory(state, jnp.float32(0), jnp.zeros_like(scale))
        end: _Trajectory = jax.lax.fori_loop(0, steps, partial(move, seed), start)
        return end

    return jax.vmap(chain)(states, seeds)


@final
class Sampler:
    """Chains on a density whose prior is standard normal. Call `warm_up`, then `draw`."""

    def __init__(
        self,
        log_density: LogDensity,
        data: Any,
        dimension: int,
        rng: np.random.Generator,
        device: Device = CPU,
        known: Mapping[int, float] | None = None,
    ) -> None:
        """`known` holds starting values by position. The other parameters start at random."""
        self._data, self._rng, self.device = data, rng, device
        position, momentum = rng.standard_normal((2, CHAINS, dimension), np.float32)
        momentum /= np.linalg.norm(momentum, axis=1, keepdims=True)
        # The first step is always taken and fills in the density, which saves a compilation.
        unknown = np.full(CHAINS, -np.inf, np.float32)
        position *= 0.3
        for at, value in (known or {}).items():
            position[:, at] = value
        start: Any = (position, momentum, unknown, np.zeros_like(position))
        self._state = _State(*start)
        self.precision = np.full(dimension, 100.0)
        self.step_size = 0.05 * dimension**0.5
        # Compiled now, so that no turn on a GPU is spent on it.
        example = self._arguments(np.zeros(CHAINS, np.uint32), steps=0)
        self._advance = _advance.compiled(device, log_density, data, *example)

    def _arguments(self, seeds: Any, steps: int) -> tuple[_State, Any, Any, Any, Any]:
        scale = (self.precision**-0.5).astype(np.float32)
        return self._state, seeds, scale, np.float32(self.step_size), np.int32(steps)

    def _moves(self, count: int, steps: int) -> Iterator[_Trajectory]:
        """Make these moves in one turn on the device."""
        with self.device.turn():
            data = jax.device_put(self._data, self.device.in_jax)
            for _ in range(count):
                seeds = self._rng.integers(2**32, size=CHAINS, dtype=np.uint32)
                trajectory = self._advance(data, *self._arguments(seeds, steps))
                self._state = trajectory.state
                yield trajectory

    def warm_up(self, steps: int) -> None:
        """Precondition by the mean squared gradient, which estimates the mean curvature."""
        windows = -(-steps // _WINDOW)
        for window, (_, *sums) in enumerate(self._moves(windows, _WINDOW)):
            error, squared = (np.asarray(each).mean(axis=0) / _WINDOW for each in sums)
            settling = window >= 0.8 * windows
            self.step_size *= np.exp((0.15 if settling else 0.4) * (1 - error) / (1 + error))
            if not settling:
                recent = max(1 / (window + 1), 0.15)
                self.precision = np.maximum((1 - recent) * self.precision + recent * squared, 1)
        self.step_size *= _MARGIN

    def draw(self, draws: int, spacing: int) -> NDArray[np.float32]:
        """Positions `spacing` steps apart, shaped (chain, draw, dimension)."""
        kept = [np.asarray(each.state.position) for each in self._moves(draws, spacing)]
        return np.stack(kept, axis=1)


@program()
def _r_hat_and_ess(draws: Any) -> tuple[Array, Array]:
    half = draws.shape[1] // 2
    halves = jnp.concatenate([draws[:, :half], draws[:, -half:]])
    return potential_scale_reduction(halves), effective_sample_size(halves)


def mixing_of(log_odds: Floats, chains: int, *, lengthened: bool) -> Mixing:
    """Split R-hat and the effective sample size, as medians over patients.

    `log_odds` is shaped (draw, patient), with one chain's draws after another's.
    """
    each = np.array(_r_hat_and_ess(log_odds.reshape(chains, -1, log_odds.shape[1])))
    # Chains that never move have an infinite R-hat, which a record cannot hold.
    r_hat, effective = np.nan_to_num(np.median(each, axis=1)).tolist()
    return Mixing(r_hat=r_hat, effective_draws=effective, lengthened=lengthened)


def is_poor(mixing: Mixing) -> bool:
    return mixing.r_hat > HIGHEST_R_HAT or mixing.effective_draws < FEWEST_EFFECTIVE_DRAWS


def findings_of(mixing: Mixing, steps: int) -> tuple[Finding, ...]:
    """A concern if the chains still mix poorly."""
    if not is_poor(mixing):
        return ()
    finding = Finding(
        code="poor-mixing",
        status=Status.CONCERN,
        message=f"The sampler mixed poorly, even in a run of twice the length (R-hat "
        f"{mixing.r_hat:.2f}, {mixing.effective_draws:.0f} effective draws). Risks and their "
        "limits will vary with the seed.",
        repair=phrase("Take more steps, say {settings}.", settings={"bayes": {"steps": 4 * steps}}),
    )
    return (finding,)
