"""Grow a word into a weight matrix, from the genes that respond to it."""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._sequence.dna import LETTERS, UNKNOWN, encode
from exprlab._sequence.matrix import Matrix
from exprlab._sequence.sites import find_sites, find_word
from exprlab.motif.promoter_set import PromoterSet
from exprlab.motif.shapes import Candidate

FLANK = 4
"""The bases on each side by which a word may grow. A convention: more give chance more room."""
_PRIOR_SITES = 40
"""A convention: base shares at idle sites lean on the GC share, as if on this many sites."""
_CLEAR_IN_FLANK, _CLEAR_IN_GAP = 11.34, 16.27
"""Chi-square on three degrees of freedom exceeds these once in 100 and in 1,000 times."""


def grow(promoters: PromoterSet, weights: Floats, seed: tuple[Candidate, Floats]) -> Candidate:
    """Refine a word against a response. The matrix inherits the word's share of the prior.

    The best word often covers its motif off centre, so it is also tried one base to each side.
    """
    candidate, response = seed
    word = candidate.matrix.name

    def fit(matrix: Matrix) -> float:
        scores = find_sites(promoters.dna, matrix).scores(weights, len(promoters))
        return float(scores @ response / max(scores.std(), 1e-9))

    first, shifted = refine(promoters, word, response, weights)
    matrices = [first, *(refine(promoters, other, response, weights)[0] for other in shifted)]
    return Candidate(max(matrices, key=fit), "refined", candidate.log_share)


def refine(
    promoters: PromoterSet, word: str, response: Floats, weights: Floats
) -> tuple[Matrix, list[str]]:
    """Return a matrix of the sites that responding genes have in excess, and the word's shifts.

    Each site counts by its gene's response, which has mean 0: for at the top of the ranking,
    against at the bottom. Chance matches cancel, so the matrix cannot drift towards DNA that is
    merely common. A letter of the word gains the substitutions that are still in excess. A gap
    or a flank gains a preference only if it is clear.
    """
    sites = find_word(promoters.dna, word, mismatches=1)
    exact = sites.strengths == 1
    # A palindrome is seen once from each strand, which is no new evidence.
    views = exact.sum() / max(len(np.unique(sites.positions[exact])), 1)
    weight, votes = weights[sites.distances], response[sites.genes]
    amounts = np.array(
        [weight * votes, views * weight**2 * (response.var() + votes**2) / 2, weight]
    )
    if amounts[0, exact].sum() <= 0:
        return Matrix.of_word(word), []
    letters = encode(word)
    near = promoters.dna.windows(sites.positions[~exact], sites.reverse[~exact], len(word))
    columns = ((near != letters) & (letters != UNKNOWN)).argmax(axis=1)
    cells = 4 * columns + near[np.arange(len(near)), columns]
    substituted = np.array([np.bincount(cells, row, 4 * len(word)) for row in amounts[:, ~exact]])
    windows = promoters.dna.windows(sites.positions[exact], sites.reverse[exact], len(word), FLANK)
    amounts, gc = amounts[:, exact], promoters.gc.mean()
    prior = _PRIOR_SITES * np.array([1 - gc, gc, gc, 1 - gc]) / 2
    rows = []
    for column, bases in enumerate(windows.T, start=-FLANK):
        sums = np.array([np.bincount(bases, row, 5)[:4] for row in amounts], dtype=float)
        inside = 0 <= column < len(word)
        if inside and letters[column] != UNKNOWN:
            sums += substituted[:, 4 * column : 4 * column + 4]
            rows.append(_fixed_position(sums, letters[column]))
        else:
            usual = np.bincount(bases[amounts[0] <= 0], minlength=5)[:4] + prior
            clear = _CLEAR_IN_GAP if inside else _CLEAR_IN_FLANK
            rows.append(_open_position(sums[0], sums[1], usual / usual.sum(), clear))
    return _trimmed(word, np.array(rows))


def _trimmed(word: str, frequencies: Floats) -> tuple[Matrix, list[str]]:
    """Keep each flank as far as it tells anything, and shift the word into those that do."""
    telling = frequencies.max(axis=1) > 0.25
    left, right = telling[:FLANK][::-1].cumprod().sum(), telling[-FLANK:].cumprod().sum()
    before, after = (LETTERS[base] for base in frequencies[[FLANK - 1, -FLANK]].argmax(axis=1))
    shifted = [new for new, side in ((before + word[:-1], left), (word[1:] + after, right)) if side]
    matrix = Matrix(word, frequencies[FLANK - left : FLANK + len(word) + right])
    return matrix, [] if "N" in word else shifted


def _fixed_position(sums: Floats, letter: int) -> Floats:
    """Give each substitution its excess per site, less noise; the letter keeps at least half."""
    excess, variance, seen = sums
    own = excess[letter] / seen[letter]
    shares = np.clip((excess - 1.5 * np.sqrt(variance)) / np.maximum(seen, 1e-9), 0, 0.7 * own)
    shares[letter] = 0
    shares[letter] = max(own, shares.sum())
    frequencies: Floats = shares / shares.sum()
    return frequencies


def _open_position(excess: Floats, variance: Floats, usual: Floats, clear: float) -> Floats:
    """Compare with the bases that idle sites have, less the share that noise accounts for."""
    total = excess.sum()
    variance = np.maximum(variance, variance.sum() * usual)
    if total <= 0:
        return np.full(4, 0.25)
    chi_square = ((excess - total * usual) ** 2 / variance).sum()
    if chi_square < clear:
        return np.full(4, 0.25)
    affinity = np.maximum(excess, 0) / usual
    trust = 1 - 3 / chi_square
    frequencies: Floats = trust * affinity / affinity.sum() + (1 - trust) * 0.25
    return frequencies
