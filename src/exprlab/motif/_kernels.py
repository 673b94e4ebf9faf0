"""The loops over words and sites in packed DNA (see `exprlab._sequence._kernels`).

A word is read as one or two halves: ``half`` bases at ``p`` and, if ``offset`` is not 0, as many
at ``p + offset``.
"""

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.jit import kernel
from exprlab._sequence._kernels import Array

_CONTEXT, _SAME_CONTEXT, _MOST_COMPARED = 15, 0.65, 60
"""Bases in each flank, the share that must agree, and a bound on the comparisons of a site.
Conventions: unrelated flanks agree at about a quarter of their bases, far below this share."""


@kernel
def read_words(
    codes: Array, clean: Array, half: int, offset: int, merged: Array, words: Array
) -> None:
    """Write the number of the word at each position, or of the spare last row if it has an N."""
    shift, spare = 16 - 2 * half, merged[-1]
    tail_bits = 2 * half if offset else 0
    tail_shift = shift if offset else 16
    tails = codes[offset:]
    for p in range(len(words)):
        code = ((codes[p] >> shift) << tail_bits) | (tails[p] >> tail_shift)
        word = merged[np.uint32(code)]
        words[p] = word if clean[p] >= offset + half else spare


@kernel
def count_carriers(words: Array, starts: Ints, stops: Ints, units: Ints, table: Array) -> None:
    """Count the units that hold each word, in column 0. Stretches of a unit come in a row."""
    for g in range(len(starts)):
        unit = units[g] + 1
        for word in words[starts[g] : stops[g]]:
            table[word, 0] += table[word, 1] != unit
            table[word, 1] = unit


@kernel
def sum_moments(
    words: Array, starts: Ints, stops: Ints, weights: Floats, y: Floats, sums: Floats
) -> None:
    """Add Σx, Σx² and Σxy to columns 0 to 2, where x is a promoter's weighted count of a word.

    ``weights`` goes by distance from the promoter's end. Column 3 is scratch space.
    """
    for g in range(len(starts)):
        stretch = words[starts[g] : stops[g]]
        for i in range(len(stretch)):
            sums[stretch[i], 3] += weights[len(stretch) - 1 - i]
        for word in stretch:
            x = sums[word, 3]
            sums[word, 0] += x
            sums[word, 1] += x * x
            sums[word, 2] += x * y[g]
            sums[word, 3] = 0.0


@kernel
def count_clumps(words: Array, span: int, table: Ints) -> None:
    """Count each word in column 0, and sum the squared sizes of its clumps in column 1.

    A clump is a chain of overlapping occurrences. Columns 2 and 3 hold its end and its size.
    """
    for p in range(len(words)):
        word = words[p]
        size = table[word, 3] * (p < table[word, 2])
        table[word, 0] += 1
        table[word, 1] += 2 * size + 1
        table[word, 2] = p + span
        table[word, 3] = size + 1


@kernel
def count_regions(genes: Ints, distances: Ints, limits: Floats, labels: Ints, table: Ints) -> None:
    """Count the genes with a site in each region (row) by label. A gene's sites come in a row."""
    seen = 0
    for i in range(len(genes)):
        for region in range(len(limits)):
            inside = (distances[i] >= limits[region, 0]) & (distances[i] < limits[region, 1])
            seen |= inside << region
        if i + 1 == len(genes) or genes[i + 1] != genes[i]:
            label = np.uint64(labels[genes[i]])
            for region in range(len(limits)):
                table[region, label] += seen >> region & 1
            seen = 0


@kernel
def count_bases(bases: Array, firsts: Ints, reverse: Bools, inside: Bools, table: Ints) -> None:
    """Count the bases of windows, each on its own strand, as outside or inside × columns × 5."""
    width = table.shape[1]
    for i in range(len(firsts)):
        side, flipped = np.uint8(inside[i]), reverse[i]
        for j in range(width):
            base = bases[np.uint64(firsts[i] + (width - 1 - j if flipped else j))]
            table[side, j, np.uint8(base ^ 3 * (flipped & (base < 4)))] += 1


@kernel
def drop_repeats(
    bases: Array, family: Ints, genes: Ints, positions: Ints, reverse: Bools, width: int, own: Ints
) -> int:
    """Of the sites ``own``, listed by family, drop those whose flanks an earlier relative's share.

    The rest move to the end of the list, and the place of the first is returned.
    """
    first = len(own)
    for i in range(len(own) - 1, -1, -1):
        ours, repeated, j = own[i], False, i - 1
        while j >= 0 and i - j < _MOST_COMPARED and not repeated:
            theirs, known, same = own[j], 0, 0
            if family[genes[theirs]] != family[genes[ours]]:
                break
            flipped = reverse[ours] != reverse[theirs]
            for step in range(2 * _CONTEXT):
                offset = step - _CONTEXT + width * (step >= _CONTEXT)
                a = bases[positions[ours] + offset]
                b = bases[positions[theirs] + (width - 1 - offset if flipped else offset)]
                known += (a < 4) & (b < 4)
                same += (a < 4) & (a == b ^ 3 * flipped)
            repeated = genes[theirs] != genes[ours] and same > _SAME_CONTEXT * known
            j -= 1
        if not repeated:
            first -= 1
            own[first] = ours
    return first
