"""Each promoter's total affinity for each matrix: the mean likelihood ratio of its windows.

No cut-off decides what a site is, so weak sites add up. A window's ratio is a product over its
positions, and is read from tables of four positions at a time. A table has a column for each
strand of many matrices, so that the innermost loop runs over matrices, and vectorises.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Ints
from exprlab._runtime.jit import vector_kernel
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._sequence.dna import UNKNOWN, Dna
from exprlab._sequence.matrix import MAX_WIDTH, Matrix

Singles: TypeAlias = NDArray[np.float32]

PSEUDO_FREQUENCY = 0.01
"""Added to each frequency. On yeast, 0.005 and 0.02 ranked targets alike, and 0.002 worse."""
_MATRICES_PER_TASK = 48
"""Their tables stay in a core's cache."""
_WORDS = 5**4
"""The rows of a table: four bases, each of which may be unknown."""


def affinities(dna: Dna, matrices: Sequence[Matrix]) -> Singles:
    """Return promoters × matrices of likelihood ratios, summed over windows on both strands.

    The background is uniform. Windows with an unknown base count nothing.
    """
    bases = np.pad(dna.bases, (0, MAX_WIDTH), constant_values=UNKNOWN).astype(np.uint16)
    words = ((bases[:-3] * 5 + bases[1:-2]) * 5 + bases[2:-1]) * 5 + bases[3:]
    sizes = np.array([max(-(-len(matrix) // 4), 2) for matrix in matrices])
    alike = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
    chunks = [same[part] for same in alike for part in blocks(len(same), _MATRICES_PER_TASK)]
    items = [(int(sizes[chunk[0]]), [matrices[i] for i in chunk]) for chunk in chunks]
    parts = run_tasks(
        _scan, items, shared=(words, dna.starts, dna.stops), label="Scanning promoters"
    )
    sums = np.empty((len(dna), len(matrices)), dtype=np.float32)
    for chunk, part in zip(chunks, parts, strict=True):
        sums[:, chunk] = part
    return sums


def _scan(
    words: NDArray[np.uint16], starts: Ints, stops: Ints, item: tuple[int, list[Matrix]]
) -> Singles:
    n_tables, matrices = item
    # Positions beyond a matrix match anything; columns are padded to whole vectors.
    ratios = np.ones((4 * n_tables, 5, 32 * -(-len(matrices) // 16)), dtype=np.float32)
    for number, matrix in enumerate(matrices):
        own = 4 * (matrix.frequencies + PSEUDO_FREQUENCY) / (1 + 4 * PSEUDO_FREQUENCY)
        both = np.stack([own, own[::-1, ::-1]], axis=-1)
        ratios[: len(own), :, 2 * number : 2 * number + 2] = np.pad(both, ((0, 0), (0, 1), (0, 0)))
    tables = np.einsum("tam,tbm,tcm,tdm->tabcdm", *(ratios[i::4] for i in range(4)))
    rows = _aligned(_WORDS * n_tables + 4, ratios.shape[2])
    rows[:-4] = tables.reshape(-1, ratios.shape[2])
    sums = _aligned(len(starts), ratios.shape[2])
    _sum_products(words, starts, stops, rows, sums)
    # Only a perfect match of over 60 bases can overflow.
    return np.nan_to_num(sums[:, 0 : 2 * len(matrices) : 2] + sums[:, 1 : 2 * len(matrices) : 2])


def _aligned(n_rows: int, n_columns: int) -> Singles:
    """Return zeros from the start of a cache line, so that no vector is read from two."""
    room = np.zeros(n_rows * n_columns + 16, dtype=np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: n_rows * n_columns].reshape(n_rows, n_columns)


@vector_kernel
def _sum_products(
    words: NDArray[np.uint16], starts: Ints, stops: Ints, rows: Singles, sums: Singles
) -> None:
    """Add up the products of the tables' rows, for two windows at a time.

    The last pair may start one base past the promoter, where an unknown base gives 0. Four spare
    rows follow the tables. They take turns to hold the product from the third table on.
    """
    n_tables, n_columns = len(rows) // _WORDS, rows.shape[1]
    for g in range(len(starts)):
        for p in range(starts[g], stops[g], 2):
            a, b, c = words[p], _WORDS + words[p + 4], 2 * _WORDS + words[p + 8]
            u, v, w = words[p + 1], _WORDS + words[p + 5], 2 * _WORDS + words[p + 9]
            if n_tables == 2:
                for m in range(n_columns):
                    sums[g, m] += rows[a, m] * rows[b, m] + rows[u, m] * rows[v, m]
                continue
            for t in range(3, n_tables):
                d, x = t * _WORDS + words[p + 4 * t], t * _WORDS + words[p + 4 * t + 1]
                spare = n_tables * _WORDS + 2 * (t & 1)
                for m in range(n_columns):
                    rows[spare, m] = rows[c, m] * rows[d, m]
                    rows[spare + 1, m] = rows[w, m] * rows[x, m]
                c, w = spare, spare + 1
            for m in range(n_columns):
                first = rows[a, m] * rows[b, m] * rows[c, m]
                sums[g, m] += first + rows[u, m] * rows[v, m] * rows[w, m]
