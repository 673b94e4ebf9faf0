"""Machine operations for kernels: counting bits, and arithmetic on whole rows at once.

A *row* is `ROW_BYTES` of a C-contiguous 2-D array, held in vector registers. The compiler splits
it to suit the processor. The functions here serve interpreted kernels; compiled ones get the
`instructions` of the same names.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from exprlab._runtime.jit import Kernel

ROW_BYTES = 128
"""Two cache lines, and a whole number of vector registers on any processor."""


def new_rows(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeroed rows, aligned so that none straddles a cache line."""
    memory = np.zeros((count + 1) * ROW_BYTES, np.uint8)
    start = -memory.ctypes.data % ROW_BYTES
    lanes = ROW_BYTES // np.dtype(dtype).itemsize
    return memory[start : start + count * ROW_BYTES].view(dtype).reshape(count, lanes)


class _Operation(Kernel[..., Any]):
    def _compile(self, *, inner: bool) -> Callable[..., Any]:
        from exprlab._runtime import instructions

        instruction: Callable[..., Any] = getattr(instructions, self._function.__name__)
        return instruction


@_Operation
def popcount(word: Any) -> Any:
    """Count the ones in a 64-bit word."""
    return np.bitwise_count(word).astype(np.int64)


@_Operation
def anywhere(flag: Any) -> Any:
    """Tell whether a flag is true; when interpreted, whether any in an array is."""
    return flag.any()


@_Operation
def load_row(array: Any, index: Any) -> Any:
    """Return a row."""
    return array[index].copy()


@_Operation
def store_row(array: Any, index: Any, row: Any) -> None:
    """Set a row."""
    array[index] = row


@_Operation
def add_rows(left: Any, right: Any) -> Any:
    """Add lane by lane."""
    return left + right


@_Operation
def subtract_rows(left: Any, right: Any) -> Any:
    """Subtract lane by lane."""
    return left - right


@_Operation
def absolute_row(row: Any) -> Any:
    """Drop the signs."""
    return abs(row)


@_Operation
def any_at_least(left: Any, right: Any) -> Any:
    """Tell whether ``left`` reaches ``right`` in any lane."""
    return (left >= right).any()
