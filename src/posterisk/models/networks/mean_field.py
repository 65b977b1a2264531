"""A ReLU network whose weights are independent Gaussians, trained by reparameterisation."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from posterisk.models import noise
from posterisk.models.networks.batches import Batch, PaddedRows, batches_in, run_epoch
from posterisk.models.programs import program


class Gaussian(NamedTuple):
    """One layer, shaped (unit in, unit out). With biases, they are an extra first row."""

    mean: jax.Array
    log_variance: jax.Array


class Schedule(NamedTuple):
    """Traced, so that changing one compiles nothing."""

    learning_rate: float
    epochs: int
    cooldown: float


def forward(weights: list[jax.Array], inputs: jax.Array) -> jax.Array:
    """Log-odds under one draw of every layer's weights."""
    x = inputs
    for depth, weight in enumerate(weights):
        x = jax.nn.relu(x) if depth else x
        x = x @ weight if len(weight) == x.shape[1] else x @ weight[1:] + weight[0]
    return x[:, 0]


def summed_kl(layers: tuple[Gaussian, ...]) -> jax.Array:
    """KL(N(mean, variance) ‖ N(0, 1)), over every weight."""
    terms = (0.5 * (jnp.exp(log_var) + mean**2 - 1 - log_var) for mean, log_var in layers)
    return jnp.stack([term.sum() for term in terms]).sum()


def drawn(layers: tuple[Gaussian, ...], seed: jax.Array) -> list[jax.Array]:
    return [
        mean + jnp.exp(log_variance / 2) * noise.normal(noise.derive(seed, depth), *mean.shape)
        for depth, (mean, log_variance) in enumerate(layers)
    ]


def gradient_of(
    layers: tuple[Gaussian, ...], weights: list[jax.Array], slopes: list[jax.Array]
) -> tuple[Gaussian, ...]:
    """The reparameterisation gradient of a loss plus the KL term.

    `slopes` is the loss's gradient at these drawn `weights`.
    """
    return tuple(
        Gaussian(slope + mean, (slope * (weight - mean) + jnp.exp(log_variance) - 1) / 2)
        for (mean, log_variance), weight, slope in zip(layers, weights, slopes, strict=True)
    )


@program("batch_size", "history")
def train(
    start: tuple[Gaussian, ...],
    rows: PaddedRows,
    settings: Schedule,
    seed: Any,
    *,
    batch_size: int,
    history: int,
) -> tuple[tuple[Gaussian, ...], jax.Array]:
    """Adam on the negative ELBO. Also gives each epoch's log loss and KL, per patient."""
    batches = batches_in(rows, batch_size)
    steps = settings.epochs * batches

    def rate(step: jax.Array) -> jax.Array:
        left = 1 - step / steps
        return settings.learning_rate * left / jnp.maximum(left, settings.cooldown)

    optimiser = optax.adam(rate)

    def loss_of(weights: list[jax.Array], batch: Batch) -> jax.Array:
        return batch.loss(forward(weights, batch.inputs))

    # Each step draws the weights for the next. Otherwise XLA draws them again for every row.
    State = tuple[tuple[Gaussian, ...], list[jax.Array], optax.OptState, jax.Array]

    def step(state: State, batch: Batch, seed: jax.Array) -> State:
        layers, weights, momentum, total = state
        loss, slopes = jax.value_and_grad(loss_of)(weights, batch)
        # A batch's loss is scaled up to the cohort, so the KL term counts once whatever its size.
        gradient = gradient_of(layers, weights, [batches * slope for slope in slopes])
        update, momentum = optimiser.update(gradient, momentum)
        layers = optax.apply_updates(layers, update)
        return layers, drawn(layers, seed), momentum, total + loss

    def epoch(number: jax.Array, state: State) -> State:
        *fitted, losses = state
        start, epoch_seed = (*fitted, jnp.float32(0)), noise.derive(seed, number)
        layers, weights, momentum, total = run_epoch(step, start, rows, batch_size, epoch_seed)
        terms = jnp.stack([total, summed_kl(layers)]) / rows.total_weight
        return layers, weights, momentum, losses.at[number].set(terms)

    means = [layer.mean for layer in start]
    first = (start, means, optimiser.init(start), jnp.zeros((history, 2), jnp.float32))
    layers, _, _, losses = jax.lax.fori_loop(0, settings.epochs, epoch, first)
    return layers, losses
