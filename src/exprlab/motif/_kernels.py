"""The loops over words in packed DNA (see `exprlab._sequence._kernels`).

A word is read as one or two halves: ``half`` bases at ``p`` and, if ``offset`` is not 0, as many
at ``p + offset``.
"""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import kernel
from exprlab._sequence._kernels import Array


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
