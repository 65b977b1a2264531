"""Recognise XLA's out-of-memory errors, which stop a study instead of failing one model."""

from posterisk.core.errors import StudyInterrupted
from posterisk.core.phrases import phrase

# XLA has no class for this error, which comes as a RuntimeError or a ValueError. A program that
# was waiting for the one that failed calls it INTERNAL, and keeps only the words.
_SIGNS = ("RESOURCE_EXHAUSTED", "CUDA_ERROR_OUT_OF_MEMORY", "Out of memory")
_REPAIR = (
    "Memory ran out while a network was fitted. Lower {jobs}, since the workers share the memory, "
    "a GPU's too. If one worker is too much for the GPU, lower the `max_rows` of `bayes`, or set "
    "JAX_PLATFORMS=cpu."
)


def stop_if_exhausted(error: Exception) -> None:
    if any(sign in str(error) for sign in _SIGNS):
        raise StudyInterrupted(phrase(_REPAIR)) from error
