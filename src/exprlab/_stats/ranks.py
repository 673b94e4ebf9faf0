"""Ranks of many rows at once. ``scipy.stats`` has them too, but takes a second to import."""

import math

import numpy as np

from exprlab._runtime.arrays import Floats, Ints

_SAMPLED_ROWS = 5000
"""Enough to fix a median over genes within about 2% of their spread."""


def mid_ranks(values: Floats) -> Floats:
    """Rank along the last axis from 1. Ties share their mean rank, and NaN stays NaN.

    >>> mid_ranks(np.array([3.0, np.nan, 1.0, 3.0])).tolist()
    [2.5, nan, 1.0, 2.5]
    """
    order = np.argsort(values, axis=-1)
    # Places in the flattened array are twice as quick as `take_along_axis`.
    order += values.shape[-1] * np.arange(math.prod(values.shape[:-1])).reshape(
        *values.shape[:-1], 1
    )
    ordered = values.take(order)
    position = np.broadcast_to(np.arange(1.0, values.shape[-1] + 1), values.shape)
    tied = ordered[..., 1:] == ordered[..., :-1]
    if tied.any():
        first, last = position.copy(), position.copy()
        first[..., 1:][tied] = 0
        last[..., :-1][tied] = np.inf
        first = np.maximum.accumulate(first, axis=-1)
        last = np.minimum.accumulate(last[..., ::-1], axis=-1)[..., ::-1]
        position = (first + last) / 2
    ranks = np.empty(values.shape)
    ranks.reshape(-1)[order] = position
    ranks[np.isnan(values)] = np.nan
    return ranks


def content_order(values: Floats) -> Ints:
    """Order rows by a checksum of their values, so that the table's own order changes nothing."""
    checksums = np.nan_to_num(values) @ np.sin(np.arange(1, values.shape[1] + 1) ** 2)
    return np.argsort(checksums, kind="stable")


def sample_rows(values: Floats) -> Floats:
    """Return up to 5,000 rows that stand for all, and the same ones in any order of the table."""
    return values[content_order(values)[:: -(-len(values) // _SAMPLED_ROWS)]]


def evenly(n: int, limit: int) -> Ints:
    """Return at most ``limit`` evenly spread positions below ``n``."""
    return np.linspace(0, n - 1, min(n, limit)).round().astype(np.int64)
