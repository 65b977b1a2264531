"""Where the sampler runs: on the CPU, or on an NVIDIA GPU if the cohort is large enough to gain.

Nothing else uses a GPU. The other networks' batches are too small to fill one.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from tempfile import gettempdir
from typing import Any, final

from filelock import FileLock

# Below either of these, a core has finished by the time that a card is open and compiled for.
_FEWEST_ROWS, _FEWEST_VALUES = 20_000, 1_250_000
_gpu_is_hidden = False


@final
@dataclass(frozen=True)
class Device:
    gpu: str | None  # the card's name
    block: int  # the rows that the likelihood takes at once
    max_rows: int  # past this a cohort is thinned, unless the model's settings give a limit

    @classmethod
    def card(cls, name: str) -> "Device":
        """Its blocks are large, since each kernel has a fixed cost to launch."""
        return cls(name, block=2**16, max_rows=1_000_000)

    @property
    def in_jax(self) -> Any:
        import jax

        if self.gpu:
            return _open_gpu()
        try:
            return jax.devices("cpu")[0]
        except RuntimeError:  # JAX_PLATFORMS has left it out
            return jax.devices()[0]

    def turn(self) -> AbstractContextManager[Any]:
        """Wait until none of this user's other fits is on the card, and keep them off it."""
        if not self.gpu:
            return nullcontext()
        who_and_which = f"{Path.home()} {os.getenv('CUDA_VISIBLE_DEVICES')}"
        name = sha256(who_and_which.encode()).hexdigest()[:16]
        return FileLock(Path(gettempdir(), f"posterisk-gpu-{name}.lock"))


CPU = Device(None, block=256, max_rows=50_000)  # a block fits in a core's cache
_assigned: ContextVar[Device | None] = ContextVar("device", default=None)


def best_device() -> Device:
    """The GPU, if JAX can open one. This starts JAX, so a study asks a worker."""
    try:
        return Device.card(_open_gpu().device_kind)
    except RuntimeError:
        return CPU


def device_for(
    shape: tuple[int, ...], max_rows: int | None, ask: Callable[[], Device] = best_device
) -> Device:
    """The assigned device, or else the one for a cohort of these rows and predictors.

    `ask` is called only if JAX may have a GPU, and the CPU would have enough work after thinning.
    """
    rows, predictors = min(shape[0], max_rows or CPU.max_rows), shape[1]
    is_large = rows >= _FEWEST_ROWS and rows * predictors >= _FEWEST_VALUES
    return _assigned.get() or (ask() if is_large and _may_have_gpu() else CPU)


@contextmanager
def assigned(device: Device) -> Iterator[None]:
    """Have every fit use this device, so that all of a study's fits are alike."""
    token = _assigned.set(device)
    try:
        yield
    finally:
        _assigned.reset(token)


def hide_gpu() -> None:
    """Keep JAX from opening the card until a fit needs it.

    This changes the whole process, so it is for our own workers, before they import JAX.
    """
    global _gpu_is_hidden
    os.environ["JAX_PLATFORMS"], _gpu_is_hidden = "cpu", True


def _may_have_gpu() -> bool:
    platforms = os.getenv("JAX_PLATFORMS") or "cuda"
    return find_spec("jax_plugins") is not None and ("cuda" in platforms or "gpu" in platforms)


def _open_gpu() -> Any:
    global _gpu_is_hidden
    import jax

    if _gpu_is_hidden:
        try:
            _restart_jax("cpu,cuda")
        except RuntimeError:
            _restart_jax("cpu")
            raise
        _gpu_is_hidden = False
    return jax.devices("cuda")[0]


def _restart_jax(platforms: str) -> None:
    import jax.extend.backend

    jax.config.update("jax_platforms", platforms)  # type: ignore[no-untyped-call]
    jax.extend.backend.clear_backends()  # type: ignore[no-untyped-call]
    jax.devices()
