"""The compiled loop that runs a circuit; see `circuit` for gates and registers."""

import math

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.jit import kernel

_ZERO, _ONE = np.uint64(0), np.uint64(1)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def run_steps(
    gates: Ints,
    registers: NDArray[np.uint64],
    counts: Ints,
    steps: int,
    perturbation: float,
    flips_replace_update: bool,
    level_pairs: Ints,
    spared: Bools,
    counter: np.uint64,
    flips: NDArray[np.uint64],
) -> None:
    """Take steps in place, and add up the ones of the states that they start from.

    ``flips`` is room to work in: zeros in the shape of ``counts``.
    """
    n_genes, n_words = len(counts) - 1, registers.shape[1]
    for _ in range(steps):
        counter = _evaluate(gates, registers, n_words, counter)
        if perturbation > 0:
            counter = _draw_flips(flips, perturbation, spared, counter)
        for row in range(n_genes + 1):
            for word in range(n_words):
                counts[row, word] += _ones(registers[row + 1, word])
        for gene in range(n_genes):
            for word in range(n_words):
                held = flips[n_genes, word] if flips_replace_update else _ZERO
                value = (
                    registers[gene + 1, word] & held | registers[n_genes + 3 + gene, word] & ~held
                )
                registers[gene + 1, word] = value ^ flips[gene, word]
        # A flip cannot leave a level on above one that is off.
        for pair in range(len(level_pairs)):
            lower, upper = level_pairs[pair, 0] + 1, level_pairs[pair, 1] + 1
            for word in range(n_words):
                registers[upper, word] &= registers[lower, word]


@kernel
def follow_pair(
    gates: Ints, registers: NDArray[np.uint64], n_genes: int, counts: Ints, picture: Bools
) -> None:
    """Step two words of a certain circuit, and count their differences before each step.

    ``picture`` gets those of the first lane, for as many genes and steps as it has room for.
    """
    for step in range(len(counts)):
        _evaluate(gates, registers, 2, _ZERO)
        for gene in range(n_genes):
            different = registers[gene + 1, 0] ^ registers[gene + 1, 1]
            counts[step] += _ones(different)
            if gene < picture.shape[0] and step < picture.shape[1]:
                picture[gene, step] = different & _ONE != _ZERO
            for word in range(2):
                registers[gene + 1, word] = registers[n_genes + 3 + gene, word]


@kernel
def mark_changes(
    gates: Ints, registers: NDArray[np.uint64], steps: int, changed: NDArray[np.uint64]
) -> None:
    """Step one word of a certain circuit, and set the lanes in which each gene changes."""
    n_genes = len(changed)
    for _ in range(steps):
        _evaluate(gates, registers, 1, _ZERO)
        for gene in range(n_genes):
            following = registers[n_genes + 3 + gene, 0]
            changed[gene, 0] |= registers[gene + 1, 0] ^ following
            registers[gene + 1, 0] = following


@kernel
def _evaluate(
    gates: Ints, registers: NDArray[np.uint64], n_words: int, counter: np.uint64
) -> np.uint64:
    """Run the gates. A literal ``n_words`` is compiled in, which spares each gate a loop."""
    for g in range(len(gates)):
        out, a, b, c = np.uint64(gates[g, 0]), gates[g, 1], gates[g, 2], gates[g, 3]
        if a >= 0:
            not_a, not_b, not_c = np.uint64(-(a & 1)), np.uint64(-(b & 1)), np.uint64(-(c & 1))
            row_a, row_b, row_c = np.uint64(a >> 1), np.uint64(b >> 1), np.uint64(c >> 1)
            for word in range(n_words):
                choice = registers[row_a, word] ^ not_a
                then, otherwise = registers[row_b, word] ^ not_b, registers[row_c, word] ^ not_c
                registers[out, word] = choice & then | ~choice & otherwise
            continue
        for word in range(n_words):
            # Compare 64 random numbers with the probability, a binary digit at a time.
            heads, undecided, digits = _ZERO, ~_ZERO, np.uint64(b) << np.uint64(2)
            while undecided and digits:
                counter += _GOLDEN
                decided = undecided & _scramble(counter)
                heads |= decided & (_ZERO - (digits >> np.uint64(63)))
                undecided ^= decided
                digits <<= _ONE
            registers[out, word] = heads
    return counter


@kernel
def _draw_flips(
    flips: NDArray[np.uint64], perturbation: float, spared: Bools, counter: np.uint64
) -> np.uint64:
    """Set rare bits by skipping geometric gaps. The last row marks the lanes with any flip."""
    n_genes, n_words = len(flips) - 1, flips.shape[1]
    for row in range(n_genes + 1):
        for word in range(n_words):
            flips[row, word] = _ZERO
    scale = 1 / math.log1p(-perturbation)
    for word in range(n_words):
        place = -1
        while True:
            counter += _GOLDEN
            uniform = (float(_scramble(counter) >> np.uint64(11)) + 0.5) * 2.0**-53
            place += 1 + int(math.log(uniform) * scale)
            if place >= 64 * n_genes:
                break
            if spared[place >> 6]:
                continue
            flips[place >> 6, word] |= _ONE << np.uint64(place & 63)
            flips[n_genes, word] |= _ONE << np.uint64(place & 63)
    return counter


@kernel
def _scramble(value: np.uint64) -> np.uint64:
    """SplitMix64: consecutive multiples of the golden ratio become random words."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@kernel
def _ones(word: np.uint64) -> int:
    # The compiler turns this loop into one instruction.
    count = 0
    while word:
        word &= word - _ONE
        count += 1
    return count
