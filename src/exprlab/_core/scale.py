"""Tell the scale of expression values."""

from typing import Literal, TypeAlias

import numpy as np

from exprlab._core.arrays import Floats

Scale: TypeAlias = Literal["counts", "linear", "log2", "boolean", "unknown"]


def infer_scale(values: Floats) -> Scale:
    """Return the first scale that fits the values."""
    seen = values[np.isfinite(values)]
    if seen.size == 0:
        return "unknown"
    low, high = seen.min(), seen.max()
    whole = bool((seen == np.round(seen)).all())
    if whole and low >= 0 and high <= 1:
        return "boolean"
    if whole and low >= 0 and np.mean(seen <= 10) >= 0.01:
        return "counts"
    if high >= 100 and seen.mean() > np.median(seen):
        return "linear"
    if low >= -30 and high <= 30 and (low < 0 or high > 1):
        return "log2"
    return "unknown"
