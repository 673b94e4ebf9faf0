"""Exact nearest genes, by mean squared difference over the samples that both have.

Single precision shortlists the candidates; double precision decides among them.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import kernel, vector_kernel
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import row_means

Singles = NDArray[np.float32]

_TILE = 500
_QUERIES = 250
_SPARE = 10
"""Further candidates, in case single precision misorders near ties. The number is a convention."""


@dataclass(frozen=True)
class Tile:
    """Some genes, as samples × genes with zeros in the gaps. ``gaps`` is genes × samples."""

    rows: Ints
    values: Singles
    squares: Singles
    seen: Singles
    gaps: csr_array
    means: Floats
    spreads: Floats
    sizes: Ints

    @classmethod
    def of(cls, values: Floats, rows: Ints, centre: float) -> Self:
        genes = values[rows] - centre
        missing, means = np.isnan(genes), row_means(genes)
        filled = np.where(missing, 0, genes).T.astype(np.float32, "C")
        seen = (~missing).T.astype(np.float32, "C")
        gaps: Any = csr_array(missing, dtype=np.float32)
        spreads = np.sqrt(row_means((genes - means[:, None]) ** 2))
        return cls(rows, filled, filled**2, seen, gaps, means, spreads, (~missing).sum(axis=1))

    def mean_range(self, other: "Tile") -> tuple[Floats, Floats]:
        """Bound each gene's mean over the samples that it shares with any gene of ``other``."""
        lost = np.minimum(len(other.values) - other.sizes.min(), self.sizes - 1)
        slack = self.spreads * np.sqrt(lost / (self.sizes - lost))
        return self.means - slack, self.means + slack


def fill_from_nearest(values: Floats, count: int) -> Floats:
    """Fill each gap with the mean of those of the ``count`` nearest genes that have a value."""
    means = row_means(values)
    order, centre = np.argsort(means), float(means.mean())
    tiles = [Tile.of(values, order[part], centre) for part in blocks(len(order), _TILE)]
    queries = order[np.isnan(values.sum(axis=1))[order]]
    parts = [queries[part] for part in blocks(len(queries), _QUERIES)]
    found = run_tasks(_fill, parts, shared=(values, centre, tiles, count), label="Imputing")
    filled = values.copy()
    filled[queries] = np.concatenate(found)
    return filled


def _shortlist(asked: Tile, tiles: list[Tile], count: int) -> Ints:
    starts, gaps = asked.gaps.indptr.astype(np.int64), asked.gaps.indices.astype(np.int64)
    doubled, totals = -2 * asked.values.T, asked.squares.sum(axis=0)
    shape = (len(asked.rows), count + _SPARE)
    shortlist, distances = np.full(shape, -1), np.full(shape, np.inf, dtype=np.float32)
    level = asked.means.mean()
    for tile in sorted(tiles, key=lambda tile: abs(tile.means[len(tile.rows) // 2] - level)):
        # Two genes are at least as far apart as their means, which rules out most tiles.
        (low, high), (their_low, their_high) = asked.mean_range(tile), tile.mean_range(asked)
        apart = np.maximum(np.maximum(low - their_high.max(), their_low.min() - high), 0)
        if (apart**2 > distances[:, -1]).all():
            continue
        # Σ (x - y)² over shared samples is Σ -2xy, plus each side's Σ of squares less those at
        # the other's gaps.
        sums = doubled @ tile.values
        sums += (totals - tile.gaps @ asked.squares).T
        sums += tile.squares.sum(axis=0)
        counts = tile.sizes.astype(np.float32)
        _to_means(sums, counts, tile.squares, tile.seen, starts, gaps, np.empty_like(counts))
        _keep_nearest(sums, tile.rows, shortlist, distances)
    return shortlist


def _fill(values: Floats, centre: float, tiles: list[Tile], count: int, queries: Ints) -> Floats:
    own = values[queries]
    shortlist = _shortlist(Tile.of(values, queries, centre), tiles, count)
    others = values[shortlist]
    others[(shortlist < 0) | (shortlist == queries[:, None])] = np.nan
    differences = others - own[:, None]
    exact = row_means(np.square(differences, out=differences).reshape(-1, own.shape[1]))
    chosen = np.lexsort((shortlist, exact.reshape(shortlist.shape)))[:, :count]
    rows, columns = np.nonzero(np.isnan(own))
    own[rows, columns] = row_means(others[rows[:, None], chosen[rows], columns[:, None]])
    return own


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
def _keep_nearest(means: Singles, rows: Ints, shortlist: Ints, distances: Singles) -> None:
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
                distances[query, place], shortlist[query, place] = row[j], rows[j]
                worst = distances[query, last]
