"""Keep JAX's compiled programs on disk, so that only a first run pays for them."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

# JAX reports an entry that it cannot read by this warning alone, and never replaces it.
_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '(\w+)'")
_show = warnings.showwarning


def keep_compiled_programs() -> None:
    """Use the user's cache folder, unless JAX has been given another.

    This changes the whole process, so it is for our own workers, before they import JAX.
    """
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("posterisk") / "jax"))
    warnings.showwarning = _heal_or_show


def _heal_or_show(message: Warning | str, *details: Any, **named: Any) -> None:
    """Delete a damaged program, such as one that a full disk cut short, for JAX to write anew."""
    if not (unreadable := _UNREADABLE.match(str(message))):
        return _show(message, *details, **named)
    for entry in Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob(f"{unreadable[1]}-*"):
        entry.unlink(missing_ok=True)
    return None
