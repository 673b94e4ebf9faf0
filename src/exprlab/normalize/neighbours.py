"""Exact nearest genes, by mean squared difference over the samples that both have.

Single precision shortlists the candidates; double precision decides among them.
"""

import numpy as np
from numpy.typing import NDArray

from exprlab._core.arrays import Floats, Ints
from exprlab._core.jit import kernel, vector_kernel
from exprlab._core.parallel import blocks

Singles = NDArray[np.float32]

_TILE = 1024
_SPARE = 10


def prepare(values: Floats) -> tuple[Floats, Singles]:
    """Return the arrays that `nearest` searches: the values, and their centred copy by sample."""
    return np.ascontiguousarray(values), (values - np.nanmean(values)).T.astype(np.float32, "C")


def nearest(values: Floats, by_sample: Singles, count: int, queries: Ints) -> Floats:
    """Return the rows ``queries``, with each gap filled by the mean of the nearest genes."""
    asked = by_sample[:, queries].T
    rows, gaps = np.nonzero(np.isnan(asked))
    starts, gaps = rows.searchsorted(np.arange(len(queries) + 1)), np.ascontiguousarray(gaps)
    asked = np.nan_to_num(asked)
    shape = (len(queries), count + _SPARE)
    shortlist, distances = np.full(shape, -1), np.full(shape, np.inf, dtype=np.float32)
    for tile in blocks(len(values), _TILE):
        seen = ~np.isnan(by_sample[:, tile])
        others, seen_singles = np.where(seen, by_sample[:, tile], 0), seen.astype(np.float32)
        squares = others * others
        # Σ (x - y)² over shared samples is these products, plus Σ y² less the query's gaps.
        sums = np.hstack([asked * asked, -2 * asked]) @ np.vstack([seen_singles, others])
        sums += squares.sum(axis=0)
        shared = seen_singles.sum(axis=0)
        _to_means(sums, shared, squares, seen_singles, starts, gaps, np.empty_like(shared))
        _keep_nearest(sums, tile.start, shortlist, distances)
    return _average(values, queries, shortlist, count)


def _average(values: Floats, queries: Ints, shortlist: Ints, count: int) -> Floats:
    own, others = values[queries], values[shortlist]
    others[(shortlist < 0) | (shortlist == queries[:, None])] = np.nan
    distances = _mean((others - own[:, None]) ** 2, axis=2)
    chosen = np.lexsort((shortlist, distances))[:, :count]
    means = _mean(np.take_along_axis(others, chosen[..., None], axis=1), axis=1)
    return np.where(np.isnan(own), means, own)


def _mean(values: Floats, axis: int) -> Floats:
    seen = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(seen, values, 0).sum(axis=axis) / seen.sum(axis=axis))


@vector_kernel
def _to_means(
    sums: Singles,
    counts: Singles,
    squares: Singles,
    seen: Singles,
    starts: Ints,
    gaps: Ints,
    shared: Singles,
) -> None:
    for query in range(len(sums)):
        row = sums[query]
        for j in range(len(row)):
            shared[j] = counts[j]
        for k in range(starts[query], starts[query + 1]):
            square, present = squares[gaps[k]], seen[gaps[k]]
            for j in range(len(row)):
                row[j] -= square[j]
                shared[j] -= present[j]
        for j in range(len(row)):
            row[j] = row[j] / shared[j] if shared[j] > 0 else np.float32(np.inf)


@kernel
def _keep_nearest(means: Singles, first: int, shortlist: Ints, distances: Singles) -> None:
    last = shortlist.shape[1] - 1
    for query in range(len(means)):
        row, worst = means[query], distances[query, last]
        for j in range(len(row)):
            if row[j] < worst:
                place = last
                while place > 0 and distances[query, place - 1] > row[j]:
                    distances[query, place] = distances[query, place - 1]
                    shortlist[query, place] = shortlist[query, place - 1]
                    place -= 1
                distances[query, place], shortlist[query, place] = row[j], first + j
                worst = distances[query, last]
