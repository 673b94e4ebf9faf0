"""Find a motif's sites on both strands, and turn them into a score for each promoter."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from scipy.special import expit, logit

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._sequence import _kernels
from exprlab._sequence.dna import Dna
from exprlab._sequence.matrix import Matrix

HALF_BOUND = 8.0
"""The log-odds at which a site counts half: about one chance match in 3,000 windows."""
WEAKEST = 0.1
"""As a share of the best site's strength. A convention: weaker matches are many and add little."""
CLEAR = 0.5
"""Sites of this strength are listed, and make their gene a carrier of the motif."""
_CORE = 8
_PSEUDO_FREQUENCY = 0.002
"""Keeps the log-odds finite for a base that a matrix has never seen."""


@dataclass(frozen=True, eq=False)
class Sites:
    """Sites: the promoter's number, the first base's position, the strand and the strength.

    ``distances`` run from the site's middle to the gene. Strength is 1 for the best possible site.
    """

    genes: Ints
    positions: Ints
    distances: Ints
    reverse: Bools
    strengths: Floats

    def take(self, which: Bools | Ints) -> Self:
        """Keep some of the sites."""
        return type(self)(*(column[which] for column in vars(self).values()))

    def scores(self, weights: Floats, n_genes: int) -> Floats:
        """Sum each promoter's sites, weighted by strength and by distance from the gene."""
        sums = np.bincount(self.genes, self.strengths * weights[self.distances], n_genes)
        return sums.astype(np.float64, copy=False)


def find_sites(dna: Dna, matrix: Matrix) -> Sites:
    """Return the sites of a matrix. Matches that mostly overlap, on any strand, are one site."""
    log_odds = np.log(4 * (matrix.frequencies + _PSEUDO_FREQUENCY) / (1 + 4 * _PSEUDO_FREQUENCY))
    highest = log_odds.max(axis=1).sum()
    best = expit(highest - HALF_BOUND)
    floor, apart = HALF_BOUND + logit(WEAKEST * best), len(matrix) // 2
    if np.isin(matrix.frequencies, (0, 0.25, 1)).all():
        # A word is counted as the screen counts it: exact matches, at every position.
        floor, apart = highest - 1, 0
    genes, positions, scores, reverse = _scan(dna, log_odds, floor)
    distances = dna.stops[genes] - positions - 1 - len(matrix) // 2
    sites = Sites(genes, positions, distances, reverse, expit(scores - HALF_BOUND) / best)
    return sites.take(_local_best(positions, scores, apart))


def _local_best(positions: Ints, scores: Floats, apart: int) -> Ints:
    """Return, by position, the matches that no other within ``apart`` beats; ties go left."""
    order = np.argsort(positions, kind="stable")
    positions, scores = positions[order], scores[order].round(9)
    kept = np.ones(len(order), dtype=bool)
    for step in range(1, len(order)):
        first = np.flatnonzero(positions[step:] - positions[:-step] <= apart)
        if not len(first):
            break
        kept[first + step * (scores[first] >= scores[first + step])] = False
    return order[kept]


def find_word(dna: Dna, word: str, *, mismatches: int = 0) -> Sites:
    """Return the matches of a word. A palindrome matches twice, once on each strand."""
    penalties = np.where(Matrix.of_word(word).frequencies > 0, 0.0, -1.0)
    genes, positions, scores, reverse = _scan(dna, penalties, -mismatches - 0.5)
    distances = dna.stops[genes] - positions - 1 - len(word) // 2
    return Sites(genes, positions, distances, reverse, np.where(scores < 0, WEAKEST, 1.0))


def _scan(dna: Dna, weights: Floats, floor: float) -> tuple[Ints, Ints, Floats, Bools]:
    strands = np.array([weights, weights[::-1, ::-1]])
    (first, forward), (second, backward) = (_promising(strand, floor) for strand in strands)
    promising = forward.view(np.uint8) | backward.view(np.uint8) << 1
    places = (dna.codes, dna.clean, dna.starts, dna.stops)
    task = (*places, promising, np.array([first, second]), strands, floor)
    found = np.empty((len(dna.codes) // 30, 4))
    count = _kernels.scan(*task, found)
    if count > len(found):
        found = np.empty((count, 4))
        _kernels.scan(*task, found)
    genes, positions, reverse, scores = found[:count].T
    return genes.astype(np.int64), positions.astype(np.int64), scores, reverse > 0


def _promising(weights: Floats, floor: float) -> tuple[int, Bools]:
    """Return where the most telling eight positions start, and the bases there that can pass."""
    losses = np.zeros((max(len(weights), _CORE), 4))
    losses[: len(weights)] = weights.max(axis=1, keepdims=True) - weights
    allowance = weights.max(axis=1).sum() - floor + 1e-9
    telling = np.minimum(losses, allowance).mean(axis=1)
    core = int(np.convolve(telling, np.ones(_CORE), "valid").argmax())
    left, right = (
        reduce(np.add.outer, rows).ravel() for rows in losses[core : core + _CORE].reshape(2, -1, 4)
    )
    return core, (right <= allowance - left[:, None]).ravel()
