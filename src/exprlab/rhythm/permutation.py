"""Permutation p-values that stop early for genes that are clearly not significant."""

from collections.abc import Callable

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import blocks, run_tasks

_ENOUGH_EXCEEDANCES = 30
_MAX_BATCH = 4096
_GENES_PER_TASK = 16


def permutation_p_values(
    values: Floats, statistic: Callable[[Floats], Floats], *, limit: int, seed: int
) -> Floats:
    """Permute each gene among its observed positions (Besag and Clifford 1991).

    Drawing stops at the 30th permutation that does as well as the data, or after ``limit``.
    ``statistic`` maps rows to one number each, and must be picklable.
    """
    items = [values[block] for block in blocks(len(values), _GENES_PER_TASK)]
    parts = run_tasks(_block, items, shared=(statistic, limit), seed=(seed, 1), label="Permuting")
    return np.concatenate([np.empty(0), *parts])


def _block(
    statistic: Callable[[Floats], Floats], limit: int, values: Floats, rng: np.random.Generator
) -> Floats:
    pairs = zip(values, statistic(values), strict=True)
    return np.array([_p_value(row, observed, statistic, limit, rng) for row, observed in pairs])


def _p_value(
    row: Floats,
    observed: float,
    statistic: Callable[[Floats], Floats],
    limit: int,
    rng: np.random.Generator,
) -> float:
    if np.isnan(observed):
        return np.nan
    present = ~np.isnan(row)
    drawn = exceeded = 0
    while drawn < limit:
        size = min(max(drawn // 2, 2 * _ENOUGH_EXCEEDANCES), _MAX_BATCH, limit - drawn)
        shuffled = np.tile(row, (size, 1))
        shuffled[:, present] = rng.permuted(shuffled[:, present], axis=1)
        hits = np.flatnonzero(~(statistic(shuffled) < observed * (1 - 1e-9)))
        if exceeded + len(hits) >= _ENOUGH_EXCEEDANCES:
            return _ENOUGH_EXCEEDANCES / float(drawn + hits[_ENOUGH_EXCEEDANCES - exceeded - 1] + 1)
        drawn, exceeded = drawn + size, exceeded + len(hits)
    return (exceeded + 1) / (drawn + 1)
