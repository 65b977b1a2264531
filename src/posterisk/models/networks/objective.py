"""The terms of the evidence lower bound."""

import jax
import jax.numpy as jnp


@jax.custom_jvp
def _softplus(x: jax.Array) -> jax.Array:
    return jnp.maximum(x, 0) + jnp.log1p(jnp.exp(-jnp.abs(x)))


_softplus.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(x))


def weighted_log_loss(log_odds: jax.Array, outcome: jax.Array, weight: jax.Array) -> jax.Array:
    """Σ weight x -log p(outcome). With class weights this is the weighted ELBO's likelihood."""
    return jnp.sum(weight * (_softplus(log_odds) - outcome * log_odds))


def gaussian_kl(mean: jax.Array, log_variance: jax.Array) -> jax.Array:
    """KL(N(mean, variance) ‖ N(0, 1)) of each weight: (variance + mean² - 1 - log variance) / 2."""
    return 0.5 * (jnp.exp(log_variance) + mean**2 - 1 - log_variance)
