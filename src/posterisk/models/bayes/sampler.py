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
from blackjax.diagnostics import effective_sample_size, potential_scale_reduction
from blackjax.mcmc.integrators import (
    IntegratorState,
    generate_isokinetic_integrator,
    mclachlan_coefficients,
)
from jax import Array
from numpy.typing import NDArray

from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.models import noise
from posterisk.models.diagnostics import Mixing

CHAINS = 4
_ENERGY_VARIANCE = 0.002  # the squared energy error aimed at, per dimension
_REFUSED = 100  # a step with this many times that error is turned back
_MOST_COUNTED = 30  # and none counts for more than this in tuning
_MEMORY = 2.5  # how far momentum persists, in radii of the typical set
_JITTER = 0.6  # random shorter steps free a chain from a region too stiff for the full step
_MARGIN = 0.85  # the chains will meet stiffer regions than warm-up saw
_WINDOW = 10  # steps between adjustments
HIGHEST_R_HAT, FEWEST_EFFECTIVE_DRAWS = 1.1, 20

# McLachlan's step as two mirrored stages. Looping over them compiles the gradient only once.
_OUTER = mclachlan_coefficients[0]
_STAGES = np.array([[_OUTER, 0.5, 0.5 - _OUTER], [0.5 - _OUTER, 0.5, _OUTER]], np.float32)

LogDensity = Callable[[Array, Any], Array]


class _Travel(NamedTuple):
    state: IntegratorState
    error: Array  # summed over steps, as multiples of the aim
    squared_gradient: Array  # summed over steps


def _refreshed(momentum: Array, seed: Array, distance: Array) -> Array:
    dimension = momentum.size
    spread = jnp.sqrt(jnp.expm1(2 * distance / (_MEMORY * dimension**0.5)) / dimension)
    shaken = momentum + spread * noise.normal(seed, dimension)
    return shaken / jnp.sqrt(shaken @ shaken)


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
    def stage(state: IntegratorState, lengths: Array) -> Any:
        integrator = generate_isokinetic_integrator(list(lengths))
        return integrator(lambda position: log_density(position, data), variance)(state, 1.0)

    def move(step: Array, so_far: _Travel) -> _Travel:
        size = step_size * (1 - _JITTER * noise.uniform(noise.derive(seed, 2 * step)))
        old = so_far.state
        momentum = _refreshed(old.momentum, noise.derive(seed, 2 * step + 1), size)
        new, kinetic_changes = jax.lax.scan(stage, old._replace(momentum=momentum), size * _STAGES)
        energy_change = kinetic_changes.sum() - new.logdensity + old.logdensity
        error = energy_change**2 / (variance.size * _ENERGY_VARIANCE)
        taken = (error < _REFUSED) | jnp.isneginf(old.logdensity)
        new = jax.tree.map(partial(jnp.where, taken), new, old._replace(momentum=-momentum))
        return _Travel(
            new,
            so_far.error + jnp.fmin(error, _MOST_COUNTED),
            so_far.squared_gradient + new.logdensity_grad**2,
        )

    start = _Travel(state, jnp.float32(0), jnp.zeros_like(variance))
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


@jax.jit
def _diagnosed(draws: jax.Array) -> tuple[jax.Array, jax.Array]:
    half = draws.shape[1] // 2
    halves = jnp.concatenate([draws[:, :half], draws[:, -half:]])
    return potential_scale_reduction(halves), effective_sample_size(halves)


def mixing_of(log_odds: Floats, chains: int, *, lengthened: bool) -> Mixing:
    """Medians over patients, from (draw, patient) with one chain's draws after another's."""
    each = np.array(_diagnosed(log_odds.reshape(chains, -1, log_odds.shape[1])))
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
