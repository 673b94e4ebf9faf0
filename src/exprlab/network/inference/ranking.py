"""Rank edges by evidence across time steps, and at the same time.

Across steps, a target's next value is explained by sets of up to two regulators beside its own
past, and edge probabilities average over those sets. But real samples often lie further apart than
a response takes, so that regulator and target seem to move at once. The data decide which holds.

Each target's own evidence weighs its same-time edges. Its steps lose weight only as far as most
genes prefer the same time. Between two candidate regulators, co-expression gives under 0.5 each way
in a time course; without times, the pair is listed both ways.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Float32s, Floats, Ints
from exprlab._runtime.parallel import Seed, blocks, generator, run_tasks
from exprlab.network.inference.coexpression import coexpression, unit_length
from exprlab.network.inference.courses import Courses
from exprlab.network.inference.ranking_kernel import add_probabilities, mean_probabilities
from exprlab.network.inference.transitions import Transitions, examples_of

DRAWS = (30, 200)
"""The least and most binarizations: small networks can afford more."""
THRESHOLD_RANGE = (0.2, 0.8)
"""As shares of a gene's range. Nearer its ends, a threshold would split off single values."""
_FLOOR = 1e-6
"""Keeps one model's certainty that there is no edge from erasing the other's ranking."""
_PAIRS_IN_ALL = 10_000_000
"""Trades time for how many pairs and binarizations are tried. The value is a convention."""
_PAIRS_PER_TASK = 1_000_000
_EM_ROUNDS = 50
"""A convention: only one share is estimated, so a fixed count stands in for a convergence test."""
_NEGLIGIBLE_WEIGHT = 0.05
"""Below it, a target's steps could give no edge a notable probability, and are skipped."""


@dataclass(frozen=True)
class Ranking:
    """Edges as arrays of targets × regulators.

    Attributes
    ----------
    lag
        1 where the probability rests on steps, and 0 where on the same time.
    n_leaders, n_draws
        The regulators that were tried in all pairs, and the binarizations.
    same_time_share
        The share of targets that are better explained at the same time.
    """

    score: Float32s
    probability: Float32s
    sign: NDArray[np.int8]
    lag: NDArray[np.int8]
    n_leaders: int = 0
    n_draws: int = 0
    same_time_share: float = 1.0


def rank_edges(
    courses: Courses, regulators: Ints, odds: Float32s, *, max_inputs: int, seed: Seed
) -> Ranking:
    """Give each edge the larger of its two probabilities, each weighted by its kind's support.

    ``odds`` holds the prior log odds, as targets × regulators, with -inf for no candidate.
    """
    together, correlations = coexpression(courses, regulators)
    together = np.exp(-np.logaddexp(0, -together - odds))
    sign = np.sign(correlations).astype(np.int8)
    del correlations
    if not courses.timed:
        return Ranking(together.copy(), together, sign, np.zeros_like(sign))
    examples = examples_of(courses, prefer_complete=False)
    at_once, share = _same_time_weights(examples, regulators, odds)
    # Steps tell cause from effect, so they give way only as far as most targets do without them.
    lead = max(2 * share - 1, 0)
    stepwise = 1 - lead * at_once[:, None]
    odds = np.where(stepwise > _NEGLIGIBLE_WEIGHT, odds, np.float32(-np.inf))
    signed, n_leaders, n_draws = _across_steps(
        examples, regulators, odds, max_inputs, courses.name_ranks, seed
    )
    signed *= stepwise
    together *= at_once[:, None]
    # Between two regulators, either may be the cause.
    together[regulators] *= np.nextafter(np.float32(lead / 2), np.float32(0))
    lag = np.abs(signed) >= together
    probability = np.maximum(np.abs(signed), together)
    sign[lag] = np.sign(signed[lag])
    score = np.maximum(favour_hubs(np.abs(signed)), together)
    return Ranking(score, probability, sign, lag.astype(np.int8), n_leaders, n_draws, share)


def _same_time_weights(
    examples: Transitions, regulators: Ints, odds: Float32s
) -> tuple[Float32s, float]:
    """Return the chance that each target moves at once with a regulator, and not a step after it.

    Their mean, which is returned too, is the prior, estimated by EM.
    """
    gain = np.empty(len(odds))
    for part in blocks(len(odds), _PAIRS_PER_TASK // max(len(regulators), 1)):
        shared = examples, np.arange(len(odds))[part], regulators, odds[part]
        gain[part] = linear_evidence(*shared, same_time=True) - linear_evidence(*shared)
    ratio, share = np.exp(np.clip(gain, -50, 50)), 0.5
    for _ in range(_EM_ROUNDS):
        at_once = share * ratio / (share * ratio + 1 - share)
        share = float(at_once.sum() + 1) / (len(at_once) + 2)
    return at_once.astype(np.float32), share


def linear_evidence(
    examples: Transitions,
    targets: Ints,
    regulators: Ints,
    odds: Float32s,
    *,
    same_time: bool = False,
) -> Floats:
    """Return each target's log Bayes factor of one linear regulator or none, against none.

    The target's next value is explained by its own present one and by the regulator's. With
    ``same_time``, that is the part of the regulator's next value that its present does not predict.
    """
    weights = examples.weights[targets] / examples.weights.max()
    genes = _standardized(examples.before[regulators])
    if same_time:
        present, genes = unit_length(genes), _standardized(examples.after[regulators])
        genes -= (genes * present).sum(axis=1, keepdims=True) * present

    def without(rows: Floats, direction: Floats) -> Floats:
        share = (weights * rows * direction).sum(axis=1, keepdims=True)
        rest: Floats = rows - share * direction
        return rest

    def unit(rows: Floats) -> Floats:
        squares = (weights * rows**2).sum(axis=1, keepdims=True)
        scaled: Floats = rows / np.sqrt(np.where(squares > 1e-12, squares, np.inf))
        return scaled

    level = unit(np.ones_like(weights))
    own = unit(without(_standardized(examples.before[targets]), level))
    response = unit(without(without(_standardized(examples.after[targets]), level), own))
    left = weights @ genes.T**2 - sum(((weights * x) @ genes.T) ** 2 for x in (level, own))
    explained = ((weights * response) @ genes.T) ** 2 / np.where(left > 1e-9, left, np.inf)
    return any_or_none(_log_bayes_factor(explained, 1, weights.sum(axis=1, keepdims=True)) + odds)


def any_or_none(log_odds: Floats | Float32s) -> Floats:
    """Return ln(1 + the sum of the odds) for each row."""
    top = log_odds.max(axis=1, initial=0)
    total: Floats = top + np.log(np.exp(-top) + np.exp(log_odds - top[:, None]).sum(1, float))
    return total


def _standardized(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    scaled: Floats = centred / np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    return scaled


def _across_steps(
    examples: Transitions,
    regulators: Ints,
    odds: Float32s,
    max_inputs: int,
    name_ranks: Ints,
    seed: Seed,
) -> tuple[Float32s, int, int]:
    """Combine a linear model's edge probabilities with those of many binarizations.

    They are negative for repression. The numbers of leaders and of binarizations follow.
    """
    (n, m), k = examples.before.shape, max(len(regulators), 1)
    # So many of a target's best candidates can be tried in pairs with all others.
    n_leaders = int(np.clip(_PAIRS_IN_ALL / (n * k * (1 + m / 500)), min(2, k), k))
    n_leaders = n_leaders if max_inputs > 1 else 0
    rng = generator(seed)
    low = np.minimum(examples.before, examples.after).min(axis=1)
    high = np.maximum(examples.before, examples.after).max(axis=1)
    work = k * (n_leaders / 2 + 1) * (1 + m / 500)
    n_draws = int(np.clip(_PAIRS_IN_ALL / 2 / (n * work), *DRAWS))
    # Each gene's thresholds cover the range evenly, in an order of its own.
    strata = (rng.random((n_draws, n)).argsort(axis=0)[:, name_ranks] + 0.5) / n_draws
    cuts = low + (high - low) * np.interp(strata, (0, 1), THRESHOLD_RANGE)
    packed = np.stack([_pack(examples.before[regulators] > cut[regulators, None]) for cut in cuts])
    # An example of half the largest weight takes part in half of the draws.
    bars = (rng.random(m) + np.arange(n_draws)[:, None] / n_draws) % 1 * examples.weights.max()
    shared = (examples, regulators, odds, n_leaders, cuts, packed, bars, _bdeu_terms(m))
    size = int(_PAIRS_PER_TASK / (work * n_draws))
    parts = run_tasks(_rank_targets, blocks(n, size), shared=shared, label="Ranking edges")
    return np.concatenate(parts), n_leaders, n_draws


def favour_hubs(probability: Float32s) -> Float32s:
    """Raise the edges of regulators with other likely targets, as far as hubs are evident.

    Out-degrees are shrunk towards their mean by the share of their variance that edges placed
    at random would give, so a network without hubs is left nearly as it is.
    """
    degree = probability.sum(axis=0, dtype=float)
    if len(degree) < 2 or degree.var() == 0:
        return probability
    trust = np.clip(1 - probability.var(axis=1).sum() / degree.var(), 0, 0.9)
    others = np.maximum(degree.astype(np.float32) - probability, 0) / float(degree.mean())
    score: Float32s = probability * np.sqrt(1 + float(trust) * (others - 1))
    return score


def _partial_correlations(
    examples: Transitions, target: int, genes: Ints
) -> tuple[Floats, Floats, float]:
    """Return some genes' correlations with a target's next value, given its present one.

    Also returned: the genes' residuals at unit length, and the number of examples.
    """
    weights = examples.weights[target] / examples.weights.max()
    root = np.sqrt(weights)
    rows = (
        np.vstack([examples.before[genes], examples.before[target], examples.after[target]]) * root
    )
    scale = np.einsum("ij,ij->i", rows, rows)
    for known in (None, -2):
        direction = root if known is None else rows[known].copy()
        if (length := direction @ direction) > (0 if known is None else 1e-24 * scale[known]):
            rows -= np.outer(rows @ direction / length, direction)
    lengths = np.einsum("ij,ij->i", rows, rows)
    rows /= np.sqrt(np.where(lengths > 1e-24 * scale, lengths, np.inf))[:, None]
    return rows[:-2] @ rows[-1], rows[:-2], float(weights.sum())


def _log_bayes_factor(explained: Floats, size: int, m: Floats | float) -> Floats:
    """Weigh a regression against none, under Zellner's prior with g = m, the examples."""
    fit = -np.maximum(m - 2, 0) / 2 * np.log1p(-np.clip(explained, 0, 1) * m / (1 + m))
    factor: Floats = fit - size * np.log1p(m) / 2
    return factor


def _fit_linear(
    examples: Transitions, target: int, regulators: Ints, odds: Float32s, n_leaders: int
) -> tuple[Ints, Floats, Floats]:
    """Return a target's candidates, best first, with their probabilities and signs."""
    correlations, residuals, m = _partial_correlations(examples, target, regulators)
    candidates = np.flatnonzero(np.isfinite(odds))
    singles = _log_bayes_factor(correlations[candidates] ** 2, 1, m) + odds[candidates]
    best = np.argsort(-singles, kind="stable")
    order, singles = candidates[best], singles[best]
    r, residuals, odds = correlations[order], residuals[order], odds[order]
    overlap, leading = residuals[:n_leaders] @ residuals.T, r[:n_leaders, None]
    paired = (leading**2 + r**2 - 2 * overlap * leading * r) / np.maximum(1 - overlap**2, 1e-9)
    pairs = _log_bayes_factor(paired, 2, m) + odds[:n_leaders, None] + odds
    pairs[np.tril_indices_from(pairs)] = -np.inf
    top = max(singles.max(initial=0), pairs.max(initial=0))
    singles, pairs = np.exp(singles - top), np.exp(pairs - top)
    total = math.exp(-top) + singles.sum() + pairs.sum()
    singles += pairs.sum(axis=0)
    singles[: len(pairs)] += pairs.sum(axis=1)
    return order, singles / total, np.where(r < 0, -1.0, 1.0)


def _rank_targets(
    examples: Transitions,
    regulators: Ints,
    odds: Float32s,
    n_leaders: int,
    cuts: Floats,
    packed: NDArray[np.uint64],
    bars: Floats,
    terms: Floats,
    targets: slice,
) -> Float32s:
    """Return the probabilities of some targets' edges, negative for repression."""
    n = len(regulators)
    result = np.zeros((targets.stop - targets.start, n), np.float32)
    n_sets = len(odds) * n * (n_leaders / 2 + 1)
    add = add_probabilities.for_work(n_sets * (1e-4 + 2e-5 * packed.shape[2]))
    for row, target in zip(result, range(len(odds))[targets], strict=True):
        if not (examples.usable[target] and examples.weights[target].any()):
            continue
        if np.isinf(odds[target]).all():
            continue
        order, linear, sign = _fit_linear(examples, target, regulators, odds[target], n_leaders)
        cut = cuts[:, target, None]
        group = 2 * (examples.before[target] > cut) + (examples.after[target] > cut)
        group[examples.weights[target] <= bars] = -1
        groups = _pack(group[:, None] == np.arange(4)[:, None])
        leaders, prior = min(n_leaders, len(order)), odds[target, order].astype(float)
        boolean = mean_probabilities(add, packed.take(order, axis=1), groups, leaders, prior, terms)
        both = np.maximum(linear, _FLOOR) * np.maximum(boolean, _FLOOR)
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
