"""Means and medians: of rows with gaps, without NumPy's copies and warnings, and by level."""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints


def row_means(values: Floats) -> Floats:
    """Average the observed values of each row; NaN if it has none."""
    means: Floats = values.mean(axis=1)
    if np.isnan(means).any():
        seen = ~np.isnan(values)
        counts = np.count_nonzero(seen, axis=1)
        means = values.sum(axis=1, where=seen) / np.where(counts, counts, np.nan)
    return means


def mean_levels(values: Floats) -> Floats:
    """Return each row's mean absolute value; 0 if it has no values."""
    sizes = np.abs(values)
    levels: Floats = np.einsum("ij->i", sizes) / values.shape[1]
    if not np.isfinite(levels).all():
        seen = np.isfinite(values)
        levels = sizes.sum(axis=1, where=seen) / np.maximum(seen.sum(axis=1), 1)
    return levels


def column_medians(values: Floats) -> Floats:
    """Return the median of the observed values of each column; NaN if it has none."""
    columns = map(np.ascontiguousarray, values.T)
    return np.array([median(column[~np.isnan(column)]) for column in columns])


def median(values: Floats) -> float:
    """Return the median of values without NaN, by one partition where ``np.median`` makes three.

    >>> median(np.array([4.0, 1, 2, 9]))
    3.0
    """
    if len(values) == 0:
        return np.nan
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] + parted[: len(values) - middle].max()) / 2


def weighted_median(values: Floats, weights: Floats) -> float:
    """Return the value with half the weight on each side."""
    if weights.min() == weights.max():
        return median(values)
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    middle = [total.searchsorted(total[-1] / 2), total.searchsorted(total[-1] / 2, "right")]
    return float(values[order[middle]].mean())


def level_sums(rows: Floats, codes: Ints) -> Floats:
    """Add up samples × anything within each level. Codes run from 0 without holes."""
    order = np.argsort(codes, kind="stable")
    return np.add.reduceat(rows[order], np.flatnonzero(np.diff(codes[order], prepend=-1)))


def level_means(rows: Floats, codes: Ints) -> Floats:
    """Average samples × anything within each level."""
    return level_sums(rows, codes) / np.bincount(codes)[:, None]


def combination_codes(*keys: Floats | Ints) -> Ints:
    """Number the combinations that occur among some columns, from 0 and in sorted order.

    >>> combination_codes(np.array([1, 0, 1, 1]), np.array([4.0, 8, 4, 0])).tolist()
    [2, 0, 2, 1]
    """
    joint = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        levels, codes = np.unique(key, return_inverse=True)
        joint = np.unique(joint * len(levels) + codes, return_inverse=True)[1]
    return joint
