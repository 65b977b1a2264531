"""Compilation of our JAX functions, without changing any of the user's JAX settings."""

from collections.abc import Callable
from functools import cache, cached_property, wraps
from typing import Any, Generic, ParamSpec, TypeVar, cast, final

import jax

from posterisk.models.devices import CPU, Device

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Our programs are many small loops, which these two compile in under half the time. A loop that
# overwrites its own input is then not vectorised, so time a program after changing it.
_LESS_OPTIMISED = {"xla_backend_optimization_level": 1}
_OLDER_EMITTERS = {"xla_cpu_use_fusion_emitters": False}
# The workers fill the cores already, and code that is generated in parts costs more in all.
_IN_ONE_PART = {"xla_cpu_parallel_codegen_split_count": 1}
# JAX 0.12 has only the newer emitters, which vectorise a small matrix product only if they may
# reorder its sum. Infinities and NaNs still arise and compare, though a constant 0 cancels them.
_REORDERED_SUMS = {
    "xla_cpu_enable_fast_math": True,
    **{f"xla_cpu_fast_math_honor_{x}": True for x in ("infs", "nans", "division", "functions")},
}
# Tuning chooses kernels by timing them, so two compilations could round differently.
_UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}


def _if_known(options: dict[str, Any]) -> dict[str, Any]:
    """XLA renames its options between releases, so a group is used only if it knows them all."""
    try:
        with jax.default_device(CPU.in_jax):
            jax.jit(lambda: (), compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return options


@cache
def _compiler_options() -> dict[str, Any]:
    emitters = _if_known(_OLDER_EMITTERS) or _if_known(_REORDERED_SUMS)
    return _if_known(_LESS_OPTIMISED) | _if_known(_IN_ONE_PART) | emitters


@final
class Program(Generic[Arguments, Result]):
    """A jitted function whose matrix products use full float32, and not a GPU's TF32.

    Calling it runs it on the CPU, whatever JAX's default device.
    """

    def __init__(self, function: Callable[Arguments, Result], static: tuple[str, ...]) -> None:
        self._function, self._static = function, static

    def _jit(self, options: dict[str, Any]) -> Any:
        @wraps(self._function)
        def precise(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
            with jax.default_matmul_precision("highest"):
                return self._function(*arguments, **named)

        return jax.jit(precise, static_argnames=self._static, compiler_options=options)

    @cached_property
    def jitted(self) -> Any:
        """Made on first use, because trying the options starts the backend."""
        return self._jit(_compiler_options())

    @cached_property
    def _jitted_for_gpu(self) -> Any:
        return self._jit(_if_known(_UNTUNED))

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        with jax.default_device(CPU.in_jax):
            return cast(Result, self.jitted(*arguments, **named))

    def compiled(
        self, device: Device, /, *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Callable[..., Result]:
        """A function of all but the static arguments. Nothing is put on the device yet."""
        with jax.default_device(device.in_jax):
            jitted = self._jitted_for_gpu if device.gpu else self.jitted
            return cast(Callable[..., Result], jitted.lower(*arguments, **named).compile())


def program(*static: str) -> Callable[[Callable[Arguments, Result]], Program[Arguments, Result]]:
    """In place of `jax.jit`, with the names of the static arguments."""
    return lambda function: Program(function, static)
