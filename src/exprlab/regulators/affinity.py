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
    tables = np.ascontiguousarray(tables.reshape(n_tables, 5**4, -1))
    sums = np.zeros((len(starts), tables.shape[2]), dtype=np.float32)
    _sum_products(words, starts, stops, tables, np.ones(tables.shape[2], dtype=np.float32), sums)
    # Only a perfect match of over 60 bases can overflow.
    return np.nan_to_num(sums[:, 0 : 2 * len(matrices) : 2] + sums[:, 1 : 2 * len(matrices) : 2])


@vector_kernel
def _sum_products(
    words: NDArray[np.uint16],
    starts: Ints,
    stops: Ints,
    tables: Singles,
    leading: Singles,
    sums: Singles,
) -> None:
    """Multiply two tables at a time into ``leading``, and the last two or three into the sum."""
    n_tables, n_columns = tables.shape[0], tables.shape[2]
    last = (n_tables - 2) // 2 * 2
    for g in range(len(starts)):
        for p in range(starts[g], stops[g]):
            for t in range(0, last, 2):
                a, b = words[p + 4 * t], words[p + 4 * t + 4]
                if t == 0:
                    for m in range(n_columns):
                        leading[m] = tables[0, a, m] * tables[1, b, m]
                else:
                    for m in range(n_columns):
                        leading[m] *= tables[t, a, m] * tables[t + 1, b, m]
            a, b = words[p + 4 * last], words[p + 4 * last + 4]
            if n_tables % 2 == 0:
                for m in range(n_columns):
                    sums[g, m] += leading[m] * tables[last, a, m] * tables[last + 1, b, m]
            else:
                c = words[p + 4 * last + 8]
                for m in range(n_columns):
                    ratio = tables[last, a, m] * tables[last + 1, b, m] * tables[last + 2, c, m]
                    sums[g, m] += leading[m] * ratio
