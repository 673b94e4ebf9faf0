"""The one place that compiles."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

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


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """The cache only saves time, so a full disk or a damaged file must not stop an analysis."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()  # An empty index, so that the next run is cached again.
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _compile(function: Callable[P, R], *, fastmath: bool | set[str]) -> Callable[P, R]:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError, OSError):  # No folder is writable.
        compiled._cache = _OptionalCache(function)  # What cache=True does, with numba's own class.
    return cast("Callable[P, R]", compiled)
