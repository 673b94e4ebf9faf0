"""Kernels: scalar loops that numba compiles. It is imported only when one of them needs it."""

import threading
from collections.abc import Callable, Iterable
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

INTERPRETED_SECONDS = 0.3
"""A kernel is interpreted for at most so long in all: about half of what numba takes to load."""
_LOCK = threading.Lock()


class Kernel(Generic[P, R]):
    """A function that is compiled on its first call, and cached on disk where that is possible."""

    def __init__(self, function: Callable[P, R], *, reorders: bool = False) -> None:
        update_wrapper(self, function)
        self._function: Any = function
        self._reorders = reorders
        self._compiled: Callable[P, R] | None = None
        self._seconds = 0.0

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.compiled(*args, **kwargs)

    def __reduce__(self) -> str:
        return str(self._function.__qualname__)

    def for_work(self, seconds: float, repeats: int = 1) -> Callable[P, R]:
        """Return the form for work that would take the interpreter about so many ``seconds``.

        ``repeats`` is how many such jobs to expect. Small jobs add up too, so that a loop over them
        is soon compiled. The kernel must therefore give equal results in both forms, and a test
        must show it: the interpreter does not widen NumPy's small integers, for one.
        """
        if self._compiled is None and self._seconds + repeats * seconds < INTERPRETED_SECONDS:
            self._seconds += seconds
            return self.interpreted
        return self.compiled

    @cached_property
    def interpreted(self) -> Callable[P, R]:
        """The function as plain Python, as are the kernels that it calls."""
        return self._calling(lambda other: other.interpreted)

    @property
    def compiled(self) -> Callable[P, R]:
        """The function as machine code, which runs without the GIL."""
        with _LOCK:
            if self._compiled is None:
                self._compiled = self._compile(inner=False)
            return self._compiled

    @cached_property
    def _inner(self) -> Callable[P, R]:
        return self._compile(inner=True)

    def _compile(self, *, inner: bool) -> Callable[P, R]:
        from exprlab._runtime.compiler import compile_function

        function = self._calling(lambda other: other._inner)
        return compile_function(function, reorders=self._reorders, inner=inner)

    def _calling(self, form: Callable[["Kernel[..., Any]"], object]) -> Callable[P, R]:
        """Copy the function, so that it calls that ``form`` of other kernels."""
        function, names = self._function, dict(self._function.__globals__)
        for name in function.__code__.co_names:
            if isinstance(names.get(name), Kernel):
                names[name] = form(names[name])
        return FunctionType(function.__code__, names, None, function.__defaults__)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Make a kernel of scalar loops.

    A kernel may call only kernels of its own file: the cache misses edits to other files.
    Division by zero gives inf or NaN, as in NumPy.
    """
    return Kernel(function)


def vector_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    return Kernel(function, reorders=True)


@kernel
def indices(count: int) -> Iterable[Any]:
    """Count for a loop whose body suits arrays too. The interpreter takes all steps as one."""
    return range(count)


@kernel
def total(term: Any) -> Any:
    """Return what a step of a loop over `indices` adds to a sum."""
    return term


indices.interpreted, total.interpreted = lambda count: [slice(count)], lambda term: term.sum()
