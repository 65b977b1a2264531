"""The network on event times: one for each cause, under the hazard head.

In interval k, with u running from -1 to 1 over the intervals, a cause's log hazard ratio is

    (1 + fade u) network(x) + u drift . x

so all effects may weaken or strengthen together over time, and each may also drift by itself. The
ratio also saturates as the patients at highest risk leave, as it does under a gamma frailty: a
variance of 0 gives proportional hazards, and 1 proportional odds.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast, final

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from posterisk.core.records import Floats, Ints
from posterisk.models.bayes.freezing import freeze, uncentred
from posterisk.models.bayes.hyperparameters import (
    BASELINE_SD,
    DRIFT,
    FADE_SD,
    FRAILTY,
    MOST_CUMULATIVE,
    SPARSITY,
)
from posterisk.models.bayes.likelihood import (
    Features,
    RowBlocks,
    Weights,
    centred,
    output_of,
    rows_of,
    summed,
)
from posterisk.models.bayes.prior import Layout, dimension_of, layout_of, start_of, weights_of
from posterisk.models.design import Design
from posterisk.models.devices import CPU, Device
from posterisk.models.directions import MonotonicConstraints
from posterisk.models.survival.intervals import MOST_INTERVALS, Spells
from posterisk.models.training import Training
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.heads import HazardHead
from posterisk.scoring.graph.layers import Block
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.stats.survival.follow_up import CENSORED, EVENT

_LEAST_SATURATION = 1e-6  # keeps its logarithm finite
_SCALARS = 3  # the fade, the drift's scale and the frailty
_LEAST_EVENT_SHARE = 0.2  # of a subsample, for each cause that has enough events


class Crude(NamedTuple):
    """The hazards without predictors, shaped (cause, interval). Padding has a rate of zero."""

    rate: Array
    cumulative: Array  # at the middle of the interval
    share: Array  # of the cause's events
    position: Array  # u


class HazardData(NamedTuple):
    rows: RowBlocks  # whose outcome is the cause
    exposure: Array  # (block, interval, row)
    last: Array  # (block, interval, row): 1 where the row's follow-up ends
    layout: Layout
    crude: Crude


class CauseWeights(NamedTuple):
    network: Weights
    drift: Array  # (input,)
    fade: Array  # (interval,): the network's loading
    baseline: Array  # (interval,), as a multiple of the crude rate
    saturation: Array  # (interval,)


def _cause_weights(position: Array, layout: Layout, crude: Crude) -> CauseWeights:
    """Of one cause, in JAX, or in NumPy with a leading axis of draws."""
    xp: Any = position.__array_namespace__()
    sizes = np.cumsum([dimension_of(layout), _SCALARS, MOST_INTERVALS])
    network, scalars, baseline, drift = xp.split(position, sizes, axis=-1)
    fade, drift_scale, frailty = xp.split(scalars, _SCALARS, axis=-1)
    depletion = FRAILTY(0.0, frailty) * crude.cumulative + _LEAST_SATURATION
    drift_sd = DRIFT(0.0, drift_scale, -SPARSITY * layout.log_width) * layout.linear_factor
    drift, fade = drift * drift_sd, FADE_SD * fade
    if layout.directed is not None:
        # A known direction holds at every time, so its effect may weaken but not reverse or drift.
        drift, fade = drift * (layout.network_factor > 0), xp.tanh(fade)
    return CauseWeights(
        network=weights_of(network, layout),
        drift=drift,
        fade=1 + fade * crude.position,
        # The network's intercept sets the level, so the intervals only differ about it.
        baseline=xp.exp(BASELINE_SD * (baseline - baseline @ crude.share[:, None]) + depletion),
        saturation=xp.expm1(depletion),
    )


@jax.custom_jvp
def _product(loadings: Array, outputs: Array) -> Array:
    """A matrix product, spelled out so that XLA fuses it with what follows."""
    return cast(Array, sum(loadings[:, term, None] * row for term, row in enumerate(outputs)))


_product.defjvps(lambda change, _, a, b: change @ b, lambda change, _, a, b: a @ change)


def log_posterior(position: Array, data: HazardData) -> Array:
    rows, causes = data.rows, len(data.crude.rate)

    def of_cause(weights: CauseWeights, crude: Crude, cause: Array, block: Array) -> Array:
        # The head's hazard, as a ceiling times a sigmoid. Every sum over intervals or rows is a
        # matrix product, which XLA runs six times as fast as a broadcast and its gradient.
        ceiling = weights.baseline / weights.saturation
        loadings = jnp.stack([weights.fade, crude.position, jnp.log(weights.saturation)], axis=1)
        network = output_of(weights.network, rows, block)
        outputs = jnp.stack([network, weights.drift @ rows.inputs[block], jnp.ones_like(network)])
        spent = data.exposure[block] * jax.nn.sigmoid(_product(loadings, outputs))
        expected = (crude.rate * ceiling) @ (spent @ rows.weight[block])
        at_end = jnp.vstack([loadings.T, jnp.log(ceiling)]) @ data.last[block]
        log_hazard = at_end[3] + jax.nn.log_sigmoid(
            at_end[0] * outputs[0] + at_end[1] * outputs[1] + at_end[2]
        )
        return rows.weight[block] @ ((rows.outcome[block] == cause) * log_hazard) - expected

    def of_block(weights: CauseWeights, block: Array) -> Array:
        each = jax.vmap(of_cause, (0, 0, 0, None))
        return each(weights, data.crude, EVENT + jnp.arange(causes), block).sum()

    by_cause = jax.vmap(_cause_weights, (0, None, 0))
    weights = by_cause(position.reshape(causes, -1), data.layout, data.crude)
    return summed(of_block, weights, rows.blocks) - position @ position / 2


@final
@dataclass(frozen=True)
class HazardNetwork:
    """The posterior to be sampled, and what is needed to freeze its draws."""

    data: HazardData
    features: Features
    ends: Floats
    horizon: float

    @property
    def dimension(self) -> int:
        layout = self.data.layout
        each = dimension_of(layout) + _SCALARS + MOST_INTERVALS + len(layout.owner)
        return len(self.data.crude.rate) * each

    def start(self, training: Training) -> dict[int, float]:
        """As `start_of`, for each cause's network."""
        layout, causes = self.data.layout, len(self.data.crude.rate)
        return {
            cause * self.dimension // causes + at: value
            for cause in range(causes)
            for at, value in start_of(
                layout, training.for_cause(EVENT + cause), self.features.encoding
            ).items()
        }

    def freeze(self, positions: NDArray[np.float32]) -> FrozenPosterior:
        """From (chain, draw, dimension). Each cause has two outputs: its network and its drift."""
        layout, crudes = self.data.layout, self.data.crude
        causes, used, centres = len(crudes.rate), len(self.ends), self.features.input_centres
        draws = positions.reshape(-1, causes, self.dimension // causes)
        baseline, saturation = np.empty((2, len(draws), causes, used))
        loadings = np.zeros((len(draws), causes, used, 2 * causes))
        blocks: list[Block] = []
        for cause in range(causes):
            crude = Crude(*(part[cause] for part in crudes))
            drawn = _cause_weights(cast(Array, draws[:, cause]), layout, crude)
            blocks += [replace(b, output=2 * cause) for b in freeze(drawn.network, self.features)]
            drift = uncentred(np.asarray(drawn.drift)[:, : len(centres), None], 0.0, centres)
            blocks.append(Block("drift", tuple(range(len(centres))), (drift,), 2 * cause + 1))
            loadings[:, cause, :, 2 * cause] = drawn.fade[:, :used]
            loadings[:, cause, :, 2 * cause + 1] = crude.position[:used]
            baseline[:, cause] = (drawn.baseline * crude.rate)[:, :used]
            saturation[:, cause] = drawn.saturation[:, :used]
        head = HazardHead(self.ends, baseline / self.ends[-1], loadings, saturation, self.horizon)
        return FrozenPosterior(self.features.encoding, tuple(blocks), head)


def _subsample(cause: Ints, max_rows: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About `max_rows` random rows, oversampling a rare cause, with inverse-probability weights.

    The event's rows have a weight of one, so intervals widen for the information that was left out.
    """
    if len(cause) <= max_rows:
        return np.arange(len(cause)), np.ones(len(cause))
    counts = np.bincount(cause).clip(1)
    chance = (_LEAST_EVENT_SHARE * max_rows / counts).clip(max_rows / len(cause), 1)
    chance[CENSORED] = max(max_rows - chance[1:] @ counts[1:], 1) / counts[CENSORED]
    kept = np.flatnonzero(rng.random(len(cause)) < chance[cause])
    return kept, chance[EVENT] / chance.clip(max=1)[cause[kept]]


def _crude(spells: Spells, exposure: Floats) -> Crude:
    """From each interval's weighted time at risk. The unit of time is the last horizon."""
    events = np.stack([spells.events(EVENT + each, exposure) for each in range(spells.causes)])
    rise = events / exposure * spells.widths
    position = np.tile(np.linspace(-1, 1, len(exposure)), (spells.causes, 1))
    parts = (
        events / exposure * spells.ends[-1],
        (rise.cumsum(axis=1) - rise / 2).clip(max=MOST_CUMULATIVE),
        events / events.sum(axis=1, keepdims=True),
        position,
    )
    padding = ((0, 0), (0, 0), (0, MOST_INTERVALS - len(exposure)))
    return Crude(*np.pad(np.stack(parts, dtype=np.float32), padding))


def prepare(
    training: Training,
    encoding: Encoding,
    max_rows: int,
    rng: np.random.Generator,
    device: Device = CPU,
) -> HazardNetwork:
    target = training.event_times
    spells = Spells.of(target, training.weight)
    kept, inverse_chance = _subsample(spells.cause, max_rows, rng)
    design = Design(
        encoding.apply(training.values[kept]),
        spells.cause[kept],
        spells.weight[kept] * inverse_chance,
    )
    # The events carry the information, so centring on them uncouples the intercept.
    share = design.weight * (design.outcome != CENSORED)
    features = centred(encoding, design.inputs, share / share.sum(), training.arm_inputs(encoding))
    rows = rows_of(design, np.zeros(len(kept)), features, min(training.capacity, max_rows), device)
    exposure, last = np.zeros((2, rows.weight.size, MOST_INTERVALS), np.float32)
    exposure[: len(kept), : len(spells.ends)] = spells.exposure(kept) / spells.ends[-1]
    last[np.arange(len(kept)), spells.last[kept]] = 1
    exposure_blocks, last_blocks = (
        cast(Array, each.reshape(-1, device.block, MOST_INTERVALS).swapaxes(1, 2).copy())
        for each in (exposure, last)
    )
    crude = _crude(spells, spells.weight @ spells.exposure())
    layout = layout_of(design, rows, features, 0.0, MonotonicConstraints.of(training, encoding))
    data = HazardData(rows, exposure_blocks, last_blocks, layout, crude)
    return HazardNetwork(data, features, spells.ends, target.horizons[0])
