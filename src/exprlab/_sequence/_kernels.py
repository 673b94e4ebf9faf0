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
        run = (run + (run < 255)) * (bases[p] < 4)
        codes[p] = code
        clean[p] = run


@kernel
def sort_places(codes: Array, starts: Ints, stops: Ints, bounds: Array, places: Array) -> None:
    """Sort the stretches' positions by code, into ``places`` from ``bounds[0]`` on.

    Those of code ``c`` then begin at ``bounds[c]``.
    """
    for g in range(len(starts)):
        for p in range(starts[g], stops[g]):
            bounds[codes[np.uint64(p)]] += 1
    for code in range(1, len(bounds)):
        bounds[code] += bounds[code - 1]
    for g in range(len(starts)):
        for p in range(starts[g], stops[g]):
            code = codes[np.uint64(p)]
            bounds[code] -= 1
            places[bounds[code]] = p


@kernel
def scan(
    bounds: Array,
    places: Array,
    packed: Array,
    offsets: Ints,
    tables: Floats,
    allowance: float,
    positions: Ints,
    losses: Floats,
) -> int:
    """Write the windows that lose at most ``allowance``, as far as there is room, and count them.

    Each row of ``tables`` has the losses of the four bases at its offset in the window. The first
    two are neighbours, and only the places where those can pass are visited. Unknown bases
    read as A.
    """
    count = 0
    for step in range(256 * len(bounds)):
        block, left = step >> 8, step & 255
        for right in range(256 if tables[0, left] <= allowance else 0):
            code, in_core = 256 * left + right, tables[0, left] + tables[1, right]
            if in_core > allowance:
                continue
            for i in range(bounds[block, code], bounds[block, code + 1]):
                p, loss = places[i] - offsets[0], in_core
                for j in range(2, len(tables)):
                    at = p + offsets[j]
                    both = packed[np.uint64(at >> 2 if at > 0 else 0)]
                    loss += tables[j, np.uint8(both >> 8 - 2 * (at & 3))]
                if count < len(positions):
                    positions[np.uint64(count)], losses[np.uint64(count)] = p, loss
                count += loss <= allowance
    return count
