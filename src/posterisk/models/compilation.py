"""Keep JAX's compiled programs on disk, so that only a first run pays for them."""

import jax
from platformdirs import user_cache_path


def keep_compiled_programs() -> None:
    """Use the user's cache folder, unless JAX has been given another."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(user_cache_path("posterisk") / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
