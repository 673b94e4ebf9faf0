"""Rank edges by averaging over sets of up to two regulators beside the target's own past."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import Seed, blocks, generator, run_tasks
from exprlab.network.inference.transitions import Transitions

DRAWS = (30, 200)
"""The least and most binarizations: small networks can afford more."""
THRESHOLD_RANGE = (0.2, 0.8)
"""As shares of a gene's range. Nearer its ends, a threshold would split off single values."""
_FLOOR = 1e-6
"""Keeps one model's certainty that there is no edge from erasing the other's ranking."""
_PAIRS_IN_ALL = 10_000_000
_PAIRS_PER_TASK = 1_000_000


@dataclass(frozen=True)
class Ranking:
    """Arrays of targets × regulators, the regulators tried in all pairs, and the binarizations."""

    score: NDArray[np.float32]
    probability: NDArray[np.float32]
    sign: NDArray[np.int8]
    n_leaders: int
    n_draws: int


def rank_edges(
    examples: Transitions, odds: Floats, *, max_inputs: int, name_ranks: Ints, seed: Seed
) -> Ranking:
    """Combine a linear model's edge probabilities with those of many binarizations.

    ``odds`` holds the prior log odds, as targets × regulators, with -inf for no candidate.
    """
    n, m = examples.before.shape
    n_leaders = _leader_count(n, m) if max_inputs > 1 else 0
    rng = generator(seed)
    low = np.minimum(examples.before, examples.after).min(axis=1)
    high = np.maximum(examples.before, examples.after).max(axis=1)
    work = n * (n_leaders / 2 + 1) * (1 + m / 500)
    n_draws = int(np.clip(_PAIRS_IN_ALL / 2 / (n * work), *DRAWS))
    # Each gene's thresholds cover the range evenly, in an order of its own.
    strata = (rng.random((n_draws, n)).argsort(axis=0)[:, name_ranks] + 0.5) / n_draws
    cuts = low + (high - low) * np.interp(strata, (0, 1), THRESHOLD_RANGE)
    packed = np.stack([_pack(examples.before > cut[:, None]) for cut in cuts])
    # An example of half the largest weight takes part in half of the draws.
    bars = (rng.random(m) + np.arange(n_draws)[:, None] / n_draws) % 1 * examples.weights.max()
    shared = (examples, odds, n_leaders, cuts, packed, bars, _bdeu_terms(m))
    size = int(_PAIRS_PER_TASK / (work * n_draws))
    parts = run_tasks(_rank_targets, blocks(n, size), shared=shared, label="Ranking edges")
    signed = np.concatenate(parts)
    probability, sign = np.abs(signed), np.sign(signed).astype(np.int8)
    return Ranking(favour_hubs(probability), probability, sign, n_leaders, n_draws)


def _leader_count(n_genes: int, n_examples: int) -> int:
    """Return how many of a target's best candidates can be tried in pairs with all others."""
    return int(
        np.clip(_PAIRS_IN_ALL / (n_genes**2 * (1 + n_examples / 500)), min(2, n_genes), n_genes)
    )


def favour_hubs(probability: NDArray[np.float32]) -> NDArray[np.float32]:
    """Raise the edges of regulators with other likely targets, as far as hubs are evident.

    Out-degrees are shrunk towards their mean by the share of their variance that edges placed
    at random would give, so a network without hubs is left nearly as it is.
    """
    degree = probability.sum(axis=0, dtype=float)
    if degree.var() == 0:
        return probability
    trust = np.clip(1 - probability.var(axis=1).sum() / degree.var(), 0, 0.9)
    others = np.maximum(degree.astype(np.float32) - probability, 0) / float(degree.mean())
    score: NDArray[np.float32] = probability * np.sqrt(1 + float(trust) * (others - 1))
    return score


def _partial_correlations(examples: Transitions, target: int) -> tuple[Floats, Floats, float]:
    """Return each gene's correlation with a target's next value, given its present one.

    Also returned: the genes' residuals at unit length, and the number of examples.
    """
    weights = examples.weights[target] / examples.weights.max()
    root = np.sqrt(weights)
    rows = np.vstack([examples.before, examples.after[target]]) * root
    scale = np.einsum("ij,ij->i", rows, rows)
    for known in (None, target):
        direction = root if known is None else rows[known].copy()
        if (length := direction @ direction) > (0 if known is None else 1e-24 * scale[known]):
            rows -= np.outer(rows @ direction / length, direction)
    lengths = np.einsum("ij,ij->i", rows, rows)
    rows /= np.sqrt(np.where(lengths > 1e-24 * scale, lengths, np.inf))[:, None]
    return rows[:-1] @ rows[-1], rows[:-1], float(weights.sum())


def log_bayes_factor(explained: Floats, size: int, m: Floats | float) -> Floats:
    """Weigh a regression against none, under Zellner's prior with g = m, the examples."""
    fit = -np.maximum(m - 2, 0) / 2 * np.log1p(-np.clip(explained, 0, 1) * m / (1 + m))
    factor: Floats = fit - size * np.log1p(m) / 2
    return factor


def _fit_linear(
    examples: Transitions, target: int, odds: Floats, n_leaders: int
) -> tuple[Ints, Floats, Floats]:
    """Return a target's candidates, best first, with their probabilities and signs."""
    correlations, residuals, m = _partial_correlations(examples, target)
    candidates = np.flatnonzero(np.isfinite(odds) & (np.arange(len(odds)) != target))
    singles = log_bayes_factor(correlations[candidates] ** 2, 1, m) + odds[candidates]
    best = np.argsort(-singles, kind="stable")
    order, singles = candidates[best], singles[best]
    r, residuals, odds = correlations[order], residuals[order], odds[order]
    overlap, leading = residuals[:n_leaders] @ residuals.T, r[:n_leaders, None]
    paired = (leading**2 + r**2 - 2 * overlap * leading * r) / np.maximum(1 - overlap**2, 1e-9)
    pairs = log_bayes_factor(paired, 2, m) + odds[:n_leaders, None] + odds
    pairs[np.tril_indices_from(pairs)] = -np.inf
    top = max(singles.max(initial=0), pairs.max(initial=0))
    singles, pairs = np.exp(singles - top), np.exp(pairs - top)
    total = math.exp(-top) + singles.sum() + pairs.sum()
    singles += pairs.sum(axis=0)
    singles[: len(pairs)] += pairs.sum(axis=1)
    return order, singles / total, np.where(r < 0, -1.0, 1.0)


def _rank_targets(
    examples: Transitions,
    odds: Floats,
    n_leaders: int,
    cuts: Floats,
    packed: NDArray[np.uint64],
    bars: Floats,
    terms: Floats,
    targets: slice,
) -> NDArray[np.float32]:
    """Return the probabilities of some targets' edges, negative for repression."""
    from exprlab.network.inference.ranking_kernel import add_probabilities

    n = len(examples.genes)
    result = np.zeros((targets.stop - targets.start, n), np.float32)
    counts, scores = np.empty((n + 1, 4), np.int64), np.empty((n_leaders + 1, n))
    for row, target in zip(result, range(n)[targets], strict=True):
        if not (examples.usable[target] and examples.weights[target].any()):
            continue
        order, linear, sign = _fit_linear(examples, target, odds[target], n_leaders)
        cut = cuts[:, target, None]
        group = 2 * (examples.before[target] > cut) + (examples.after[target] > cut)
        group[examples.weights[target] <= bars] = -1
        groups = _pack(group[:, None] == np.arange(4)[:, None])
        boolean, leaders = np.zeros(len(order)), min(n_leaders, len(order))
        prior = odds[target, order]
        for bits, masks in zip(packed.take(order, axis=1), groups, strict=True):
            add_probabilities(bits, masks, leaders, prior, terms, counts, scores, boolean)
        both = np.maximum(linear, _FLOOR) * np.maximum(boolean / len(cuts), _FLOOR)
        row[order] = sign * np.sqrt(both)
    return result


def _pack(bits: NDArray[Any]) -> NDArray[np.uint64]:
    """Pack the last axis into words, with zeros as padding."""
    padded = np.zeros((*bits.shape[:-1], -(-bits.shape[-1] // 64) * 64), bool)
    padded[..., : bits.shape[-1]] = bits
    return np.packbits(padded, axis=-1).view(np.uint64)


def _bdeu_terms(n_examples: int) -> Floats:
    """Tabulate ln Γ(a + n) − ln Γ(a) and ln Γ(2a) − ln Γ(2a + n), for 0 to 2 regulators."""
    a = 0.25 / 2.0 ** np.arange(3)[:, None, None] * np.array([[1], [2]])
    terms = np.zeros((3, 2, n_examples + 1))
    terms[..., 1:] = np.cumsum(np.log(a + np.arange(n_examples)), axis=-1) * [[1], [-1]]
    return terms
