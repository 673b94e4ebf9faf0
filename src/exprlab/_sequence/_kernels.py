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
def sort_places(codes: Array, starts: Ints, stops: Ints, bounds: Ints, places: Array) -> None:
    """Sort the stretches' positions by code. Those of code ``c`` begin at ``bounds[c]``."""
    for g in range(len(starts)):
        for p in range(starts[g], stops[g]):
            bounds[codes[np.uint64(p)]] += 1
    for code in range(1, len(bounds)):
        bounds[code] += bounds[code - 1]
    for g in range(len(starts)):
        for p in range(starts[g], stops[g]):
            code = codes[np.uint64(p)]
            bounds[code] -= 1
            places[np.uint64(bounds[code])] = p


@kernel
def scan(
    codes: Array,
    clean: Array,
    bounds: Ints,
    places: Array,
    width: int,
    offsets: Ints,
    tables: Floats,
    allowance: float,
    positions: Ints,
    losses: Floats,
) -> int:
    """Write the windows that lose at most ``allowance``, as far as there is room, and count them.

    Each row of ``tables`` has the losses of the four bases at its offset in the window. The first
    two are neighbours, and only the places where those can pass are visited.
    """
    count, last = 0, np.uint64(len(codes) - 1)
    for left in range(256):
        for right in range(256 if tables[0, left] <= allowance else 0):
            in_core = tables[0, left] + tables[1, right]
            if in_core > allowance:
                continue
            for i in range(bounds[256 * left + right], bounds[256 * left + right + 1]):
                p, loss = places[np.uint64(i)] - offsets[0], in_core
                for j in range(2, len(tables)):
                    at = np.uint64(p + offsets[j])
                    loss += tables[j, np.uint8(codes[at if at < last else last] >> 8)]
                if loss <= allowance and p >= 0 and clean[p] >= width:
                    if count < len(positions):
                        positions[count], losses[count] = p, loss
                    count += 1
    return count
