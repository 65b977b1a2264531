"""A network with batch normalisation and dropout, trained with early stopping."""

from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax

from posterisk.models import noise
from posterisk.models.networks.batches import Batch, PaddedRows, batch_at, batches_in, run_epoch
from posterisk.models.programs import program

Activation = Literal["relu", "leaky_relu"]
LEAK: dict[Activation, float] = {"relu": 0.0, "leaky_relu": 0.01}
NORM_EPSILON = 1e-5
_NORM_MOMENTUM = 0.1
_VALIDATION_BATCH = 256


class Hidden(NamedTuple):
    weight: jax.Array
    scale: jax.Array
    shift: jax.Array


class Parameters(NamedTuple):
    hidden: tuple[Hidden, ...]
    weight: jax.Array  # (unit, 2): the two classes of a softmax
    bias: jax.Array


class Moments(NamedTuple):
    mean: jax.Array
    variance: jax.Array


class Network(NamedTuple):
    parameters: Parameters
    moments: tuple[Moments, ...]  # of each hidden layer's input, as stored for scoring


class Hyperparameters(NamedTuple):
    """Traced, so that changing one compiles nothing."""

    dropout: float
    leak: float
    learning_rate: float
    weight_decay: float
    max_epochs: int
    patience: int


class Trained(NamedTuple):
    best: Network
    best_epoch: jax.Array  # from 1
    epochs: jax.Array
    losses: jax.Array  # (epoch, 2): mean log loss in training and validation


def forward(
    network: Network,
    batch: Batch,
    masks: tuple[jax.Array | float, ...],
    leak: float,
    *,
    use_batch_moments: bool,
) -> tuple[jax.Array, tuple[Moments, ...]]:
    """Log-odds, and the moments that normalised them. Empty slots count for nothing."""
    parameters, x, used = network.parameters, batch.inputs, []
    for layer, moments, mask in zip(parameters.hidden, network.moments, masks, strict=True):
        x = x @ layer.weight
        if use_batch_moments:
            share = batch.filled / batch.filled.sum()
            mean = share @ x
            moments = Moments(mean, share @ (x - mean) ** 2)
        gain = layer.scale * jax.lax.rsqrt(moments.variance + NORM_EPSILON)
        x = (x - moments.mean) * gain + layer.shift
        x = x * jnp.where(x > 0, mask, leak * mask)
        used.append(moments)
    contrast = jnp.array([-1.0, 1.0], dtype=jnp.float32)
    return x @ (parameters.weight @ contrast) + parameters.bias @ contrast, tuple(used)


def penalty(parameters: Parameters, weight_decay: float) -> jax.Array:
    """The KL term of a dropout posterior to a normal prior: decay / 2 x the squared weights."""
    squares = sum(jnp.sum(layer.weight**2) for layer in parameters.hidden)
    return weight_decay / 2 * (squares + jnp.sum(parameters.weight**2))


def _validation_loss(network: Network, rows: PaddedRows, leak: float) -> jax.Array:
    def add(index: jax.Array, total: jax.Array) -> jax.Array:
        batch = batch_at(rows, index, jnp.zeros(_VALIDATION_BATCH, dtype=jnp.int32))
        masks = (1.0,) * len(network.moments)
        log_odds, _ = forward(network, batch, masks, leak, use_batch_moments=False)
        return total + batch.loss(log_odds)

    total: jax.Array = jax.lax.fori_loop(
        0, batches_in(rows, _VALIDATION_BATCH), add, jnp.float32(0)
    )
    return total / rows.total_weight


@program("batch_size", "batch_norm", "history")
def train(
    start: Network,
    rows: PaddedRows,
    validation: PaddedRows,
    settings: Hyperparameters,
    seed: Any,
    *,
    batch_size: int,
    batch_norm: bool,
    history: int,
) -> Trained:
    """Adam, until the validation loss has not fallen for `patience` epochs."""
    optimiser = optax.adam(settings.learning_rate)
    batches = batches_in(rows, batch_size)
    State = tuple[Network, optax.OptState, jax.Array]  # the last is the epoch's summed log loss

    def mask(seed: jax.Array, depth: int, layer: Hidden) -> jax.Array:
        chance = noise.uniform(noise.derive(seed, depth), batch_size, len(layer.shift))
        return (chance >= settings.dropout) / (1 - settings.dropout)

    def step(state: State, batch: Batch, seed: jax.Array) -> State:
        network, momentum, total = state
        masks = tuple(mask(seed, *each) for each in enumerate(network.parameters.hidden))

        def objective(parameters: Parameters) -> tuple[jax.Array, tuple[jax.Array, object]]:
            tried, leak = Network(parameters, network.moments), settings.leak
            log_odds, moments = forward(tried, batch, masks, leak, use_batch_moments=batch_norm)
            loss = batch.loss(log_odds)
            mean_loss = loss * batches / rows.total_weight
            return mean_loss + penalty(parameters, settings.weight_decay), (loss, moments)

        gradient, (loss, moments) = jax.grad(objective, has_aux=True)(network.parameters)
        update, momentum = optimiser.update(gradient, momentum)
        stored = optax.incremental_update(moments, network.moments, _NORM_MOMENTUM)
        moved = Network(optax.apply_updates(network.parameters, update), stored)
        return moved, momentum, total + loss

    Progress = tuple[Network, optax.OptState, Trained, jax.Array]  # the last is the lowest loss

    def epoch(progress: Progress) -> Progress:
        network, momentum, trained, lowest = progress
        state = (network, momentum, jnp.float32(0))
        epoch_seed = noise.derive(seed, trained.epochs)
        network, momentum, total = run_epoch(step, state, rows, batch_size, epoch_seed)
        loss = _validation_loss(network, validation, settings.leak)
        losses = trained.losses.at[trained.epochs].set(jnp.stack([total / rows.total_weight, loss]))
        best, best_epoch, lowest = optax.tree.where(
            loss < lowest,
            (network, trained.epochs + 1, loss),
            (trained.best, trained.best_epoch, lowest),
        )
        return network, momentum, Trained(best, best_epoch, trained.epochs + 1, losses), lowest

    def improving(progress: Progress) -> jax.Array:
        trained = progress[2]
        is_recent = trained.epochs - trained.best_epoch < settings.patience
        return is_recent & (trained.epochs < settings.max_epochs)

    untrained = Trained(start, jnp.int32(0), jnp.int32(0), jnp.zeros((history, 2), jnp.float32))
    first = (start, optimiser.init(start.parameters), untrained, jnp.float32(jnp.inf))
    return jax.lax.while_loop(improving, epoch, first)[2]
