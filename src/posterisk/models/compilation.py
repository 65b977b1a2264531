"""Keep JAX's compiled programs on disk, so that only a first run pays for them."""

from typing import Any

import jax
from platformdirs import user_cache_path


def keep_compiled_programs() -> None:
    """Use the user's cache folder, unless JAX has been given another."""
    config: Any = jax.config
    if config.jax_compilation_cache_dir is None:
        config.update("jax_compilation_cache_dir", str(user_cache_path("posterisk") / "jax"))
    config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
