"""The loops that pack and scan DNA.

``codes[p]`` packs the eight bases from position ``p``, two bits each, and ``clean[p]`` is the
number of bases from there to the next unknown one, up to 255.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import kernel

Array: TypeAlias = NDArray[Any]


@kernel
def pack(bases: Array, codes: Array, clean: Array) -> None:
    """Fill ``codes`` and ``clean`` from bases 0 to 3, with 4 for unknown."""
    code, run = 0, 0
    for p in range(len(bases) - 1, -1, -1):
        code = (code >> 2) | ((bases[p] & 3) << 14)
        run = min(run + 1, 255) if bases[p] < 4 else 0
        codes[p] = code
        clean[p] = run


@kernel
def scan(
    codes: Array,
    clean: Array,
    starts: Ints,
    stops: Ints,
    promising: Array,
    cores: Ints,
    weights: Floats,
    floor: float,
    found: Array,
) -> int:
    """Write (stretch, position, strand, score) of windows that reach ``floor``, and count them.

    A window is scored on a strand only if that strand's bit is set in ``promising`` for the eight
    bases at its core. Windows beyond the rows of ``found`` are counted but not written.
    """
    width, count = weights.shape[1], 0
    for g in range(len(starts)):
        for first in range(starts[g], stops[g], 8):
            # Few cores are promising, so eight are dismissed at once. The margin covers the last.
            strands = 0
            for i in range(8):
                strands |= promising[codes[np.uint64(first + i)]]
            if not strands:
                continue
            for core in range(first, min(first + 8, stops[g])):
                strands = promising[codes[np.uint64(core)]]
                while strands:
                    strand = 1 - (strands & 1)
                    strands &= strands - 1
                    p = core - cores[strand]
                    if p < starts[g] or clean[p] < width:
                        continue
                    score = 0.0
                    for j in range(width):
                        score += weights[strand, j, codes[np.uint64(p + j)] >> 14]
                    if score >= floor:
                        if count < len(found):
                            found[count, 0], found[count, 1] = g, p
                            found[count, 2], found[count, 3] = strand, score
                        count += 1
    return count
