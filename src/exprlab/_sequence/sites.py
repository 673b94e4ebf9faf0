"""Find a motif's sites on both strands, and turn them into a score for each promoter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._sequence import _kernels
from exprlab._sequence.dna import Dna, encode
from exprlab._sequence.matrix import Matrix

HALF_BOUND = 8.0
"""The log-odds at which a site counts half: about one chance match in 3,000 windows."""
WEAKEST = 0.1
"""As a share of the best site's strength. A convention: weaker matches are many and add little."""
CLEAR = 0.5
"""Sites of this strength are listed, and make their gene a carrier of the motif."""
_CORE = 8
_QUARTETS = np.eye(4)[np.indices((4, 4, 4, 4)).reshape(4, -1).T].reshape(-1, 16).T
"""Four positions' bases × codes of four bases: 1 where the code has that base there."""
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
        places = np.flatnonzero(which) if which.dtype == bool else which
        return type(self)(*(column[places] for column in vars(self).values()))

    def scores(self, weights: Floats, n_genes: int) -> Floats:
        """Sum each promoter's sites, weighted by strength and by distance from the gene."""
        sums = np.bincount(self.genes, self.strengths * weights[self.distances], n_genes)
        return sums.astype(np.float64, copy=False)


def find_sites(dna: Dna, matrix: Matrix, weakest: float = WEAKEST) -> Sites:
    """Return the sites of a matrix. Matches that mostly overlap, on any strand, are one site."""
    log_odds = np.log(4 * (matrix.frequencies + _PSEUDO_FREQUENCY) / (1 + 4 * _PSEUDO_FREQUENCY))
    highest = log_odds.max(axis=1).sum()
    best = expit(highest - HALF_BOUND)
    floor, apart = HALF_BOUND + logit(weakest * best), len(matrix) // 2
    if set(matrix.frequencies.flat) <= {0, 0.25, 1}:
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
    penalties = np.vstack([np.eye(4) - 1, np.zeros(4)])[encode(word)]
    genes, positions, scores, reverse = _scan(dna, penalties, -mismatches - 0.5)
    distances = dna.stops[genes] - positions - 1 - len(word) // 2
    return Sites(genes, positions, distances, reverse, np.where(scores < 0, WEAKEST, 1.0))


def _scan(dna: Dna, weights: Floats, floor: float) -> tuple[Ints, Ints, Floats, Bools]:
    """Return the promoter, position, score and strand of each window that reaches ``floor``."""
    highest = weights.max(axis=1, keepdims=True)
    losses, allowance = highest - weights, float(highest.sum() - floor)
    strands = [_scan_strand(dna, strand, allowance) for strand in (losses, losses[::-1, ::-1])]
    cores, positions, lost = map(np.concatenate, zip(*strands, strict=True))
    reverse = np.arange(len(cores)) >= len(strands[0][0])
    # Sorting numbers that carry their own place is several times as fast as argsort.
    order = np.sort((2 * cores + reverse) << 32 | np.arange(len(cores))) & 0xFFFFFFFF
    positions = positions[order]
    genes = np.searchsorted(dna.stops, positions)
    return genes, positions, highest.sum() - lost[order], reverse[order]


def _scan_strand(dna: Dna, losses: Floats, allowance: float) -> tuple[Ints, Ints, Floats]:
    """Look up the most telling eight positions, the core. Return cores, positions and losses."""
    width = len(losses)
    padded = np.zeros((max(width, _CORE) + 3, 4))
    padded[:width] = losses
    telling = np.minimum(padded[:-3], allowance + 1e-9).mean(axis=1)
    core = int(np.convolve(telling, np.ones(_CORE), "valid").argmax())
    offsets, quartets = list[int](), []
    for offset in (core, core + 4, *range(width)):
        if len(offsets) < 2 or padded[offset].any():
            offsets.append(offset)
            quartets.append(padded[offset : offset + 4].flatten())
            padded[offset : offset + 4] = 0
    task = (*dna.index, np.array(offsets), quartets @ _QUARTETS)
    room, count = 0, len(dna.codes) // 30 + 1
    while count > room:
        room, positions, lost = count, np.empty(count, dtype=np.int64), np.empty(count)
        count = _kernels.scan(*task, allowance, positions, lost)
    known = np.flatnonzero(dna.clean.take(positions[:count], mode="clip") >= width)
    return positions[known] + core, positions[known], lost[known]
