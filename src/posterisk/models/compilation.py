"""Keep JAX's compiled programs on disk, so that only a first run pays for them."""

import os

from platformdirs import user_cache_path


def keep_compiled_programs() -> None:
    """Use the user's cache folder, unless JAX has been given another.

    This changes the whole process, so it is for our own workers, before they import JAX.
    """
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("posterisk") / "jax"))
