"""The one place that compiles."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

P = ParamSpec("P")
R = TypeVar("R")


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


def compile_function(function: Callable[P, R], *, reorders: bool, inner: bool) -> Callable[P, R]:
    """Hand a function to numba. Only kernels may call an ``inner`` one, which their cache holds."""
    compiled = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz"} if reorders else False,
        no_cfunc_wrapper=True,
        no_cpython_wrapper=inner,
    )(function)
    if not inner:
        with suppress(RuntimeError, OSError):  # No folder is writable.
            compiled._cache = _OptionalCache(function)  # What cache=True does, with numba's class.
    return cast("Callable[P, R]", compiled)
