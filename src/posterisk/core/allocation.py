"""How memory is managed. This holds for a whole process, so it is for the command and workers."""

import ctypes
import gc
import sys

# By default Python looks for cycles after every 700 new objects, which is a quarter of the time
# that our imports take.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# The GNU C library would hand each large array's memory back, to be zeroed again for the next.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MALLOC_BYTES = {_M_TRIM_THRESHOLD: 2**27, _M_MMAP_THRESHOLD: 2**25}


def tune_allocation() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for parameter, size in _MALLOC_BYTES.items():
            mallopt(parameter, size)
