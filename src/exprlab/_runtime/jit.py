"""The one place that compiles."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile scalar loops on first use, without the GIL, cached on disk where that is possible.

    A kernel may call only kernels of its own file: the cache misses edits to other files.
    Division by zero gives inf or NaN, as in NumPy.
    """
    return _compile(function, fastmath=False)


def vector_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Callable[P, R], *, fastmath: bool | set[str]) -> Callable[P, R]:
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable.
        compiled = numba.njit(**options)(function)
    return cast("Callable[P, R]", compiled)
