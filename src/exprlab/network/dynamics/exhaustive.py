"""Synchronous attractors and their basins, from the successor of every state."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Ints
from exprlab._runtime.jit import kernel
from exprlab._runtime.parallel import blocks
from exprlab._runtime.progress import track
from exprlab.network.dynamics.found import Found, Limits
from exprlab.network.model.boolean import BooleanNetwork

Words: TypeAlias = NDArray[np.uint32]

MAX_GENES = 30
_WORD_BITS = 12
"""A block of states is 32 bits × 2^12 words, which stays in the processor's cache."""
_MAX_REMEMBERED_INPUTS = 6
_LABELLED = 1 << 31
_ONES = np.uint32(2**32 - 1)


def estimated_seconds(network: BooleanNetwork, n_free: int) -> float:
    """Estimate the time of `search_all_states`."""
    n_operations = sum(len(rule.program) for rule in network.rules)
    return float(2**n_free * (1e-8 + 1e-11 * n_operations))


def search_all_states(network: BooleanNetwork, pinned: Mapping[int, bool], limits: Limits) -> Found:
    """Follow every state in which the ``pinned`` genes have their values. It takes 4 bytes each."""
    free = [gene for gene in range(len(network.genes)) if gene not in pinned]
    successors = _successors(network, free, pinned, limits)
    if successors is None:
        return Found.of_cycles([], len(network.genes), limits.out_of_time)
    room = min(limits.attractors, len(successors))
    sizes, listed, basins = np.zeros((3, room + 1), np.int64)
    codes, counts = np.zeros(min(limits.states, len(successors)), np.uint32), np.zeros(2, np.int64)
    parts, stopped = blocks(len(successors), 1 << 22), ""
    label = _label.for_work(1.5e-6 * len(successors))
    for part in track(parts, label="Following states", total=len(parts)):
        if part.start and limits.seconds_left < 0:
            stopped = limits.out_of_time
            break
        label(successors, part.start, part.stop, sizes, listed, basins, codes, counts)
    if network.levels and not stopped:
        basins -= _inadmissible(network, free, successors, len(basins))
    n_found, n_states = counts.tolist()
    states = np.zeros((n_states, len(network.genes)), bool)
    states[:, list(pinned)] = list(pinned.values())
    for shift, gene in enumerate(reversed(free)):
        states[:, gene] = codes[:n_states] >> shift & 1
    kept = slice(min(n_found, room))
    if stopped:
        return Found(sizes[kept].tolist(), listed[kept], states, stopped=stopped)
    stopped = limits.too_many if n_found > room else ""
    return Found(sizes[kept].tolist(), listed[kept], states, basins[kept], stopped, n_found)


def _inadmissible(network: BooleanNetwork, free: list[int], labels: Words, room: int) -> Ints:
    """Count the states of each basin that have a level on above one that is off."""
    bits = {gene: 1 << shift for shift, gene in enumerate(reversed(free))}
    pairs = [(bits[a], bits[b]) for a, b in network.level_pairs.tolist() if a in bits and b in bits]
    counts = np.zeros(room, np.int64)
    for part in blocks(len(labels), 1 << 20):
        codes = np.arange(part.start, part.stop, dtype=np.uint32)
        wrong = np.zeros(len(codes), bool)
        for lower, upper in pairs:
            wrong |= codes & (lower | upper) == upper
        counts += np.bincount(labels[part][wrong] - _LABELLED, minlength=room)
    return counts


def _successors(
    network: BooleanNetwork, free: list[int], pinned: Mapping[int, bool], limits: Limits
) -> Words | None:
    """Evaluate the rules on 32 states to a word, and transpose the bits into numbers.

    Bit b of word w stands for state b × words + w of its block, so that transposing each column
    of 32 words leaves the successors in order.
    """
    n = len(free)
    word_bits = min(max(n - 5, 0), _WORD_BITS)
    words = np.arange(1 << word_bits, dtype=np.uint32)
    columns = np.zeros((len(network.genes), len(words)), np.uint32)
    columns[[gene for gene, value in pinned.items() if value]] = _ONES
    by_shift = free[::-1]
    for shift, gene in enumerate(by_shift[: word_bits + 5]):
        if shift < word_bits:
            columns[gene] = (words >> shift & 1) * _ONES
        else:
            columns[gene] = sum(1 << b for b in range(32) if b >> (shift - word_bits) & 1)
    successors = np.zeros((1 << max(n - word_bits - 5, 0), 32, len(words)), np.uint32)
    # From block to block, a rule's output changes only with the leading genes that it reads.
    leading = {gene: 1 << shift for shift, gene in enumerate(by_shift[word_bits + 5 :])}
    masks = [sum(leading.get(gene, 0) for gene in parents) for parents in network.parents]
    known: dict[tuple[int, int], Words] = {}
    spare = np.empty((16, len(words)), np.uint32)
    for number, block in enumerate(
        track(successors, label="Updating states", total=len(successors))
    ):
        if number and limits.seconds_left < 0:
            return None
        for gene, bit in leading.items():
            columns[gene] = _ONES if number & bit else 0
        for row, gene in enumerate(by_shift):
            key = (gene, number & masks[gene])
            if (output := known.get(key)) is None:
                inputs = list(columns[list(network.parents[gene] or [gene])])
                output = network.rules[gene].evaluate(inputs)
                if masks[gene].bit_count() <= _MAX_REMEMBERED_INPUTS:
                    known[key] = output
            block[row] = output
        _transpose(block, spare)
    return successors.reshape(-1)[: 1 << n]


def _transpose(block: Words, spare: Words) -> None:
    for width in (16, 8, 4, 2, 1):
        pairs = block.reshape(-1, 2, width * block.shape[1])
        low, high, swapped = pairs[:, 0], pairs[:, 1], spare.reshape(len(pairs), -1)
        np.right_shift(low, width, out=swapped)
        swapped ^= high
        swapped &= _ONES // np.uint32((1 << width) + 1)
        high ^= swapped
        swapped <<= width
        low ^= swapped


@kernel
def _label(
    successors: Words,
    start: int,
    stop: int,
    sizes: Ints,
    listed: Ints,
    basins: Ints,
    codes: Words,
    counts: Ints,
) -> None:
    """Overwrite successors by the number of their attractor, with the top bit set.

    Attractors past the room in ``sizes`` share its last entry. ``counts`` holds the number of
    attractors, and of the states that ``codes`` lists.
    """
    for origin in range(start, stop):
        if successors[origin] >= _LABELLED:
            continue
        label = successors[successors[origin]]
        if label >= _LABELLED:
            successors[origin] = label
            basins[label - _LABELLED] += 1
            continue
        # Brent's method finds a new cycle without marking the path.
        state, anchor, length, leap = successors[origin], np.uint32(origin), 1, 1
        while successors[state] < _LABELLED and state != anchor:
            if length == leap:
                anchor, length, leap = state, 0, 2 * leap
            state = successors[state]
            length += 1
        label = successors[state]
        if label < _LABELLED:
            number = counts[0] if counts[0] < len(sizes) else len(sizes) - 1
            label, sizes[number] = np.uint32(_LABELLED + number), length
            counts[0] += 1
            if number < len(sizes) - 1 and counts[1] + length <= len(codes):
                for _ in range(length):
                    state = successors[state]
                    anchor = state if state < anchor else anchor
                for _ in range(length):
                    codes[counts[1]], anchor = anchor, successors[anchor]
                    counts[1] += 1
                listed[number] = length
        state, length = np.uint32(origin), 0
        while successors[state] < _LABELLED:
            following = successors[state]
            successors[state] = label
            state, length = following, length + 1
        basins[label - _LABELLED] += length
