"""Random numbers for the inside of a training step.

JAX's own generator costs more on a CPU than the rest of a step at these sizes. Hashing a counter
fuses into the arithmetic that uses it. The draws that a model keeps come from NumPy instead.
"""

from math import prod

import jax
import jax.numpy as jnp
from jax.scipy.special import erfinv


def _mix(x: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser: each input bit flips each output bit about half the time."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return jnp.bitwise_xor(x, x >> 16)


def derive(seed: jax.Array, index: jax.Array | int) -> jax.Array:
    """An independent seed for an epoch, step or layer."""
    return _mix(seed + _mix(jnp.asarray(index).astype(jnp.uint32) + 1))


def integers(seed: jax.Array, *shape: int) -> jax.Array:
    """Uniform on [0, 2**23), so that each integer plus a half is exact in float32."""
    counter = jnp.arange(prod(shape), dtype=jnp.uint32).reshape(shape)
    return (_mix(_mix(counter) ^ seed) >> 9).astype(jnp.int32)


def uniform(seed: jax.Array, *shape: int) -> jax.Array:
    """Strictly between 0 and 1."""
    return (integers(seed, *shape).astype(jnp.float32) + 0.5) / 2**23


def normal(seed: jax.Array, *shape: int) -> jax.Array:
    return 2**0.5 * erfinv(2 * uniform(seed, *shape) - 1)
