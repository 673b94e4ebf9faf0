"""Average BDeu scores over regulator sets, for one target and many binarizations."""

from collections.abc import Callable
from inspect import isfunction

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.bits import anywhere, popcount
from exprlab._runtime.jit import kernel

_NEGLIGIBLE = -25.0
"""A pair whose log score is this far below the best has about 1e-11 of its weight."""


def mean_probabilities(
    add: Callable[..., None],
    bits: NDArray[np.uint64],
    groups: NDArray[np.uint64],
    n_leaders: int,
    log_prior: Floats,
    terms: Floats,
) -> Floats:
    """Average a form of `add_probabilities` over the first axis of ``bits`` and ``groups``.

    The interpreter takes all binarizations at once: each number in the kernel is then an array.
    """
    n_draws, n, _ = bits.shape
    lanes = [n_draws] if isfunction(add) else []
    if lanes:
        bits, groups = bits.transpose(1, 2, 0)[None], groups.transpose(1, 2, 0)[None]
    counts, scores = np.empty((n + 1, 4, *lanes), np.int64), np.empty((n_leaders + 1, n, *lanes))
    total = np.zeros((n, *lanes))
    for candidates, masks in zip(bits, groups, strict=True):
        add(candidates, masks, n_leaders, log_prior, terms, counts, scores, total)
    return np.asarray(total.reshape(n, -1).sum(axis=1) / n_draws)


@kernel
def add_probabilities(
    bits: NDArray[np.uint64],
    groups: NDArray[np.uint64],
    n_leaders: int,
    log_prior: Floats,
    terms: Floats,
    counts: Ints,
    scores: Floats,
    probabilities: Floats,
) -> None:
    """Add each candidate's posterior probability of being a parent, for one binarization.

    ``bits`` holds the candidates' examples, packed. ``groups`` marks the examples by the target's
    (previous value, label): 00, 01, 10, 11. A set has up to two candidates, and a pair needs one
    of the first ``n_leaders``. ``terms[size]`` holds the tabulated parts of a row's score, for one
    label's count and for the row's total. ``counts`` and ``scores`` are room to work in.
    """
    n, n_words = len(bits), bits.shape[1]
    # Each literal argument would compile `_row` anew.
    none, one, two = np.int64(0), np.int64(1), np.int64(2)
    for group in range(4):
        for gene in range(n + 1):
            counts[gene, group] = 0
        for word in range(n_words):
            counts[n, group] += popcount(groups[group, word])
            for gene in range(n):
                counts[gene, group] += popcount(groups[group, word] & bits[gene, word])
    empty = _row(terms, none, counts[n, 0], counts[n, 1]) + _row(
        terms, none, counts[n, 2], counts[n, 3]
    )
    top = empty
    for gene in range(n):
        score = log_prior[gene]
        for group in (0, 2):
            n0, n1 = counts[gene, group], counts[gene, group + 1]
            score += _row(terms, one, n0, n1)
            score += _row(terms, one, counts[n, group] - n0, counts[n, group + 1] - n1)
        scores[n_leaders, gene] = score
        top = np.maximum(top, score)
    for first in range(n_leaders):
        for second in range(first + 1, n):
            score = log_prior[first] + log_prior[second]
            for group in (0, 2):
                n0 = n1 = 0
                for word in range(n_words):
                    both = bits[first, word] & bits[second, word]
                    n0 += popcount(both & groups[group, word])
                    n1 += popcount(both & groups[group + 1, word])
                a0, a1 = counts[first, group] - n0, counts[first, group + 1] - n1
                b0, b1 = counts[second, group], counts[second, group + 1]
                c0, c1 = counts[n, group] - a0 - b0, counts[n, group + 1] - a1 - b1
                score += _row(terms, two, n0, n1) + _row(terms, two, a0, a1)
                score += _row(terms, two, b0 - n0, b1 - n1) + _row(terms, two, c0, c1)
            scores[first, second] = score
            top = np.maximum(top, score)

    total = np.exp(empty - top)
    for gene in range(n):
        scores[n_leaders, gene] = np.exp(scores[n_leaders, gene] - top)
        total += scores[n_leaders, gene]
    for first in range(n_leaders):
        for second in range(first + 1, n):
            score = scores[first, second] - top
            if anywhere(score > _NEGLIGIBLE):
                weight = np.exp(score) * (score > _NEGLIGIBLE)
                scores[n_leaders, first] += weight
                scores[n_leaders, second] += weight
                total += weight
    for gene in range(n):
        probabilities[gene] += scores[n_leaders, gene] / total


@kernel
def _row(terms: Floats, size: np.int64, n0: int, n1: int) -> float:
    # Unsigned indices spare the test for negative ones.
    zeros, ones = np.uint64(n0), np.uint64(n1)
    score: float = terms[size, 0, zeros] + terms[size, 0, ones] + terms[size, 1, zeros + ones]
    return score
