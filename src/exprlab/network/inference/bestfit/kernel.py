"""Score every regulator set of one size, for a row of targets at once.

Give each example the weight +w if the target's label is 1, and -w if it is 0. If d(r) is their
sum in row r of a set's truth table, the set's score is Σ|d(r)| and its error (Σw - score) / 2.

A set's *moment* is that sum over the examples in which all its genes are on. Examples are packed
eight to a byte, and the sum for each value of each byte is tabulated, so a moment takes one
look-up per byte whatever the weights are. The moments of smaller sets are kept, and give the d(r)
by inclusion and exclusion.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.bits import (
    absolute_row,
    add_rows,
    any_at_least,
    load_row,
    store_row,
    subtract_rows,
)
from exprlab._runtime.jit import kernel

FORBIDDEN, REQUIRED = -1, 1
BEST, N_SETS, N_FUNCTIONS, N_REQUIRED = range(4)
"""The rows of a tally."""


@kernel
def scan(
    packed: NDArray[np.uint8],
    sums: NDArray[Any],
    moments: NDArray[Any],
    binomials: Ints,
    offsets: Ints,
    chosen: Ints,
    stop: int,
    work: NDArray[Any],
    bases: Ints,
    mask: NDArray[np.uint8],
    constraints: NDArray[np.int8],
    members: Floats,
    tolerance: float,
    keep_all: bool,
    tally: Floats,
    sets: NDArray[np.int16],
    usage: NDArray[np.float32],
) -> None:
    """Visit sets in lexicographic order, from ``chosen`` until its first gene reaches ``stop``.

    A set is recorded for the targets whose ``tally[BEST]`` it reaches. Unless ``keep_all``, a
    better score raises that bar and clears the record. ``work`` holds the rows d(r), the sums of
    the cells that all genes but the last make, the scores, and the bars as rows.
    """
    n, n_bytes = packed.shape
    size = len(chosen)
    cells = 1 << (size - 1)
    whole, scores, bars = 2 * cells, 3 * cells, 3 * cells + 1
    cached = offsets[size + 1] <= len(moments)
    while chosen[0] < stop:
        _locate(packed, binomials, offsets, chosen, bases, mask)
        for cell in range(cells):
            store_row(work, whole + cell, load_row(moments, bases[0, cell]))
        _separate(work, whole, cells)
        for last in range(chosen[size - 1], n):
            moment = load_row(sums, mask[0] & packed[last, 0])
            for byte in range(1, n_bytes):
                pattern = np.int64(mask[byte] & packed[last, byte])
                moment = add_rows(moment, load_row(sums, 256 * byte + pattern))
            if cached:
                store_row(moments, bases[1, cells - 1] - last, moment)
            for cell in range(cells - 1):
                store_row(work, cells + cell, load_row(moments, bases[1, cell] - last))
            store_row(work, 2 * cells - 1, moment)
            bit = 1
            while bit < cells:
                for cell in range(cells, 2 * cells):
                    if not cell & bit:
                        rest = subtract_rows(load_row(work, cell), load_row(work, cell + bit))
                        store_row(work, cell, rest)
                bit *= 2
            score = subtract_rows(moment, moment)
            for cell in range(cells):
                on = load_row(work, cells + cell)
                off = subtract_rows(load_row(work, whole + cell), on)
                score = add_rows(score, add_rows(absolute_row(on), absolute_row(off)))
            if any_at_least(score, load_row(work, bars)):
                store_row(work, scores, score)
                chosen[size - 1] = last
                _record(chosen, work, constraints, members, tolerance, keep_all, tally, sets, usage)
        place = size - 2
        while place >= 0 and chosen[place] == n - size + place:
            place -= 1
        if place < 0:
            return
        chosen[place] += 1
        for later in range(place + 1, size):
            chosen[later] = chosen[later - 1] + 1


@kernel
def _locate(
    packed: NDArray[np.uint8],
    binomials: Ints,
    offsets: Ints,
    chosen: Ints,
    bases: Ints,
    mask: NDArray[np.uint8],
) -> None:
    """For all genes but the last, find their common examples and their subsets' moments.

    A subset's moment is in row ``bases[0]``; joined by gene g, in row ``bases[1] - g``.
    """
    n, leading = len(packed), len(chosen) - 1
    for byte in range(len(mask)):
        mask[byte] = 255
        for place in range(leading):
            mask[byte] &= packed[chosen[place], byte]
    for cell in range(1 << leading):
        count, alone, joined = 0, 0, n - 1
        for bit in range(leading):
            if cell >> bit & 1:
                count += 1
                alone += binomials[n - 1 - chosen[leading - 1 - bit], count]
                joined += binomials[n - 1 - chosen[leading - 1 - bit], count + 1]
        bases[0, cell] = offsets[count] + alone
        bases[1, cell] = offsets[count + 1] + joined


@kernel
def _separate(work: NDArray[Any], start: int, cells: int) -> None:
    """Turn moments into the sums of disjoint cells."""
    bit = 1
    while bit < cells:
        for cell in range(cells):
            if not cell & bit:
                row = start + cell
                store_row(work, row, subtract_rows(load_row(work, row), load_row(work, row + bit)))
        bit *= 2


@kernel
def _record(
    chosen: Ints,
    work: NDArray[Any],
    constraints: NDArray[np.int8],
    members: Floats,
    tolerance: float,
    keep_all: bool,
    tally: Floats,
    sets: NDArray[np.int16],
    usage: NDArray[np.float32],
) -> None:
    size = len(chosen)
    cells = 1 << (size - 1)
    scores, bars = 3 * cells, 3 * cells + 1
    for target in range(len(constraints)):
        if work[scores, target] < work[bars, target]:
            continue
        lacking = tally[N_REQUIRED, target]
        for place in range(size):
            constraint = constraints[target, chosen[place]]
            lacking += size + 1 if constraint == FORBIDDEN else -constraint
        if lacking > 0:
            continue
        score, n_functions = _best_functions(work, target, cells, members, tolerance)
        if score < tally[BEST, target] - tolerance:
            continue
        if score > tally[BEST, target] + tolerance and not keep_all:
            tally[BEST, target] = score
            work[bars, target] = score - tolerance
            tally[N_SETS, target] = tally[N_FUNCTIONS, target] = 0
            for gene in range(usage.shape[1]):
                usage[target, gene] = 0
        slot = int(tally[N_SETS, target])
        for place in range(size):
            usage[target, chosen[place]] += 1
            if slot < sets.shape[1]:
                sets[target, slot, place] = chosen[place]
        tally[N_SETS, target] += 1
        tally[N_FUNCTIONS, target] += n_functions


@kernel
def _best_functions(
    work: NDArray[Any], target: int, cells: int, members: Floats, tolerance: float
) -> tuple[float, float]:
    """Return the best score and how many functions reach it, among ``members`` if any."""
    if len(members) == 0:
        count = 1.0
        for cell in range(cells):
            on = work[cells + cell, target]
            for difference in (on + 0.0, work[2 * cells + cell, target] - on + 0.0):
                if -tolerance <= difference <= tolerance:
                    count *= 2
        return work[3 * cells, target] + 0.0, count
    best, count = -np.inf, 0.0
    for member in range(len(members)):
        score = 0.0
        for cell in range(cells):
            on = work[cells + cell, target]
            score += members[member, 2 * cell] * (work[2 * cells + cell, target] - on)
            score += members[member, 2 * cell + 1] * on
        if score > best + tolerance:
            best, count = score, 0.0
        if score >= best - tolerance:
            count += 1
    return best, count
