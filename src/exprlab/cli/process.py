"""Settings that only a process of our own may have. They save a fifth of a short command."""

import ctypes
import gc
import os
import sys
from typing import NoReturn

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8
_MALLOC = {_M_TRIM_THRESHOLD: 2**27, _M_TOP_PAD: 2**24, _M_MMAP_THRESHOLD: 2**25, _M_ARENA_MAX: 1}


def tune() -> None:
    """Prepare the process, before NumPy is imported."""
    # Work is spread over threads by task, so idle BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and reading make many objects, and no garbage.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # glibc would hand each temporary array's memory back, and ask for it again page by page.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, value in _MALLOC.items():
            mallopt(setting, value)


def leave(status: int) -> NoReturn:
    """Exit without taking every module apart. All files and connections must have been closed."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
