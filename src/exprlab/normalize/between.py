"""Make the columns of a log2 matrix comparable. Missing values stay missing, and no others."""

from itertools import combinations

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._runtime.progress import track
from exprlab._stats.averages import column_medians, row_means
from exprlab._stats.lowess import lowess, sorted_lowess

CYCLIC_SPAN = 0.7
"""A convention: a wide span follows a smooth bias with intensity, and not a few genes' changes."""
_ROUNDS = 3
"""A convention: each round costs as much as the first, and has less left to correct."""
_BLOCK_CELLS = 500_000


def column_blocks(values: Floats) -> list[slice]:
    """Cut the columns into tasks."""
    return blocks(values.shape[1], _BLOCK_CELLS // max(len(values), 1))


def scale_columns(values: Floats) -> Floats:
    """Give the columns one median absolute value, as limma's ``normalizeMedianAbsValues``."""
    medians = column_medians(np.abs(values))
    scalable = medians > 0
    factors = np.ones(len(medians))
    if scalable.any():
        factors[scalable] = medians[scalable] / np.exp(np.log(medians[scalable]).mean())
    return values / factors


def quantile(values: Floats) -> Floats:
    """Give the columns their average distribution, as limma's ``normalizeQuantiles``."""
    parts = column_blocks(values)
    sums = run_tasks(_sum_quantiles, parts, shared=(values,), label="Averaging quantiles")
    target = sum(total for total, _ in sums) / max(sum(count for _, count in sums), 1)
    return _side_by_side(
        run_tasks(_read_quantiles, parts, shared=(values, target), label="Matching quantiles")
    )


def cyclic_loess(values: Floats) -> Floats:
    """Remove each column's trend against the row means, as ``normalizeCyclicLoess("fast")``."""
    values, parts = values.copy(order="F"), column_blocks(values)
    for _ in range(_ROUNDS):
        means = row_means(values)
        shared = (values, means, np.argsort(means))
        detrended = run_tasks(_detrend, parts, shared=shared, label="Cyclic loess")
        for columns in reversed(parts):
            values[:, columns] = detrended.pop().T
    return values


def pairwise_loess(values: Floats) -> Floats:
    """Remove the trend between each pair of columns in turn, as ``normalizeCyclicLoess("pairs")``.

    The result depends on the order of the columns, so callers fix that order.
    """
    columns = values.T.copy()
    pairs = _ROUNDS * list(combinations(columns, 2))
    for first, second in track(pairs, label="Pairwise loess", total=len(pairs)):
        middle, difference = (first + second) / 2, second - first
        trend = lowess(middle, difference, span=CYCLIC_SPAN)
        both = np.flatnonzero(~np.isnan(trend))
        if 0 < len(both) < len(trend):
            # A value without a partner is still corrected, at its own level.
            both = both[np.argsort(middle[both])]
            alone = np.interp(np.fmax(first, second), middle[both], trend[both])
            trend = np.where(np.isnan(trend), alone, trend)
        if len(both):
            first += trend / 2
            second -= trend / 2
    return columns.T


def column_effects(values: Floats) -> Floats:
    """Fit value = row + column by least squares, and return the column effects, centred."""
    seen = (~np.isnan(values)).astype(float)
    centred = np.nansum(values - row_means(values)[:, None], axis=0)
    information = np.diag(seen.sum(axis=0))
    seen /= np.sqrt(np.maximum(seen.sum(axis=1, keepdims=True), 1))
    effects: Floats = np.linalg.lstsq(information - seen.T @ seen, centred, rcond=1e-10)[0]
    return effects


def _side_by_side(parts: list[Floats]) -> Floats:
    """Join blocks of columns × rows into a matrix, letting go of each once it is copied."""
    stop = sum(map(len, parts))
    joined = np.empty((stop, parts[0].shape[1]))
    while parts:
        part = parts.pop()
        joined[stop - len(part) : stop] = part
        stop -= len(part)
    return joined.T


def _sum_quantiles(values: Floats, columns: slice) -> tuple[Floats, int]:
    total, count = np.zeros(len(values)), 0
    for column in np.ascontiguousarray(values[:, columns].T):
        ordered = np.sort(column[~np.isnan(column)])
        if len(ordered):
            total += _stretched(ordered, len(values))
            count += 1
    return total, count


def _read_quantiles(values: Floats, target: Floats, columns: slice) -> Floats:
    block = values[:, columns].T.copy()
    for column in block:
        # Sorting is several times slower with NaN present.
        missing = np.isnan(column)
        order = np.argsort(np.where(missing, np.inf, column))[: len(column) - missing.sum()]
        ordered = column[order]
        starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
        if len(starts) == len(target):
            column[order] = target
        elif len(order):
            lengths = np.diff(starts, append=len(order))
            share = (starts + (lengths - 1) / 2) / (len(order) - 1) if len(order) > 1 else 0.5
            column[order] = np.repeat(_read_at(target, np.atleast_1d(share)), lengths)
    return block


def _stretched(ordered: Floats, length: int) -> Floats:
    return ordered if len(ordered) == length else _read_at(ordered, np.linspace(0, 1, length))


def _read_at(ordered: Floats, shares: Floats) -> Floats:
    places = np.arange(len(ordered), dtype=float)
    return np.asarray(np.interp(shares * places[-1], places, ordered))


def _detrend(values: Floats, means: Floats, order: Ints, columns: slice) -> Floats:
    block = values[:, columns].T.copy()
    for column in block:
        rows = order[~np.isnan(column[order])]
        if len(rows):
            level = means[rows]
            column[rows] -= sorted_lowess(level, column[rows] - level, span=CYCLIC_SPAN)
    return block
