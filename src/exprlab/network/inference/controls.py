"""How far to trust an inferred network: against chance, and against other thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import Seed, blocks, generator, run_tasks
from exprlab.network.inference.bestfit.functions import description_length, shortest_tier
from exprlab.network.inference.bestfit.kernel import FORBIDDEN
from exprlab.network.inference.bestfit.search import Plan, Problem, Tier, plan_search, solve
from exprlab.network.inference.binarization import thresholds
from exprlab.network.inference.courses import Courses
from exprlab.network.inference.options import Binarization
from exprlab.network.inference.ranking import log_bayes_factor
from exprlab.network.inference.surrogates import Surrogates
from exprlab.network.inference.transitions import Transitions, examples_of

LEVEL = 0.05
"""The conventional significance level."""
THRESHOLD_SHIFT = 0.1
"""How far thresholds are moved either way, as a share of each gene's range."""
_MAX_TARGETS = 128
"""Bounds the cost of each surrogate: beyond it, the targets are a random choice of genes."""
_SECONDS_PER_REPEAT = 1.0


@dataclass(frozen=True, eq=False)
class Chance:
    """The evidence that genes predict each other, in nats: in the data and in its surrogates."""

    observed: float
    surrogates: Floats
    description: str

    @property
    def p_value(self) -> float:
        """The share of all series, the real one included, with at least its evidence."""
        as_good = (self.surrogates >= self.observed - 1e-9).sum()
        return float((1 + as_good) / (1 + len(self.surrogates)))

    @property
    def beaten(self) -> bool | None:
        """Whether the data fits better than chance; None with too few surrogates to tell."""
        if self.p_value > LEVEL and self.p_value * (1 + len(self.surrogates)) < 1.5:
            return None
        return self.p_value <= LEVEL


@dataclass(frozen=True, eq=False)
class _LinearEvidence:
    """The log Bayes factor of one regulator or none, against none, summed over targets."""

    odds: Floats
    targets: Ints

    def __call__(self, courses: Courses) -> float:
        examples = examples_of(courses, prefer_complete=False)
        weights = examples.weights[self.targets] / examples.weights.max()
        genes = _standardized(examples.before)
        totals = weights.sum(axis=1, keepdims=True)

        def without(rows: Floats, direction: Floats) -> Floats:
            share = (weights * rows * direction).sum(axis=1, keepdims=True)
            rest: Floats = rows - share * direction
            return rest

        def unit(rows: Floats) -> Floats:
            squares = (weights * rows**2).sum(axis=1, keepdims=True)
            scaled: Floats = rows / np.sqrt(np.where(squares > 1e-12, squares, np.inf))
            return scaled

        level = unit(np.ones_like(weights))
        own = unit(without(genes[self.targets], level))
        response = unit(without(without(_standardized(examples.after)[self.targets], level), own))
        left = weights @ genes.T**2 - sum(((weights * x) @ genes.T) ** 2 for x in (level, own))
        explained = ((weights * response) @ genes.T) ** 2 / np.where(left > 1e-9, left, np.inf)
        factors = log_bayes_factor(explained, 1, totals) + self.odds
        top = factors.max(axis=1, keepdims=True, initial=0)
        return float(
            (top[:, 0] + np.log(np.exp(-top[:, 0]) + np.exp(factors - top).sum(axis=1))).sum()
        )


def _standardized(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    scaled: Floats = centred / np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    return scaled


@dataclass(frozen=True, eq=False)
class _RuleEvidence:
    """How much shorter the best rules make the data than each gene's own past does."""

    problem: Problem
    plan: Plan
    binarize: Binarization
    targets: Ints

    def __call__(self, courses: Courses) -> float:
        examples = examples_of(courses).binarized(thresholds(courses.values, self.binarize))
        problem = self.problem.with_examples(examples, self.targets)
        weights = np.abs(problem.signed)
        totals, balance = weights.sum(axis=1), problem.signed.sum(axis=1)
        when_on = (problem.signed * examples.before[self.targets]).sum(axis=1)
        own_errors = (totals - np.abs([balance, np.abs(when_on) + np.abs(balance - when_on)])) / 2
        best = _shortest(problem, solve(problem, self.plan))
        return sum(
            max(min(description_length(k, errors[k], row, 1) for k in (0, 1)) - length, 0)
            for errors, row, (_, length) in zip(own_errors.T, weights, best, strict=True)
        )


def _shortest(problem: Problem, found: Sequence[Sequence[Tier]]) -> list[tuple[Tier, float]]:
    n_candidates = (problem.constraints != FORBIDDEN).sum(axis=1).tolist()
    return list(map(shortest_tier, found, np.abs(problem.signed), n_candidates))


def chosen_tiers(problem: Problem, found: Sequence[Sequence[Tier]]) -> list[Tier]:
    """Choose each target's number of inputs, by minimum description length."""
    return [tier for tier, _ in _shortest(problem, found)]


def compare_with_chance(
    courses: Courses,
    problem: Problem,
    odds: Floats,
    *,
    binarize: Binarization | None,
    count: int | None,
    seed: Seed,
) -> Chance:
    """Measure the evidence in the data and in ``count`` surrogates; by default 99, or 19 if slow.

    With ``binarize`` it is the evidence for Best-Fit rules, and otherwise for linear edges,
    whose prior log ``odds`` count in the surrogates as they do in the data.
    """
    shuffled = generator(seed).permutation(len(courses.genes))[courses.name_ranks]
    targets = np.sort(np.argsort(shuffled + len(shuffled) * ~courses.usable)[:_MAX_TARGETS])
    evidence: Callable[[Courses], float]
    seconds = 2e-7 * courses.values.size + 1e-3
    if binarize is None:
        odds = np.where(courses.usable[targets, None], odds[targets], -np.inf)
        odds[np.arange(len(targets)), targets] = -np.inf
        evidence = _LinearEvidence(odds, targets)
    else:
        fewer = replace(problem, signed=problem.signed[targets])
        plan = plan_search(fewer, budget=_SECONDS_PER_REPEAT)
        evidence = _RuleEvidence(replace(problem, max_ties=1), plan, binarize, targets)
        seconds += plan.seconds
    count = count or (99 if seconds < 0.025 or binarize is None else 19)
    surrogates = Surrogates.of(courses)
    parts = run_tasks(
        _evidence_in_copies,
        blocks(count, int(0.2 / seconds)),
        shared=(surrogates, evidence),
        seed=seed,
        label="Comparing with chance",
    )
    return Chance(evidence(courses), np.concatenate(parts), surrogates.description)


def _evidence_in_copies(
    surrogates: Surrogates,
    evidence: Callable[[Courses], float],
    copies: slice,
    rng: np.random.Generator,
) -> Floats:
    return np.array([evidence(surrogates.draw(rng)) for _ in range(copies.start, copies.stop)])


def threshold_stability(
    courses: Courses,
    examples: Transitions,
    problem: Problem,
    cuts: Floats,
    edges: tuple[Ints, Ints],
    seed: Seed,
) -> Floats:
    """For edges given as (targets, regulators): how often other thresholds choose them again."""
    targets, rows = np.unique(edges[0], return_inverse=True)
    if not len(targets):
        return np.zeros(0)
    plan = plan_search(replace(problem, signed=problem.signed[targets]), budget=_SECONDS_PER_REPEAT)
    span = np.fmax.reduce(courses.values, axis=1) - np.fmin.reduce(courses.values, axis=1)
    shape = (20 if plan.seconds < 0.05 else 5, int(courses.usable.sum()))
    shifts = generator(seed).uniform(-1, 1, shape)
    moved = cuts + THRESHOLD_SHIFT * span * shifts.take(courses.name_ranks, axis=1, mode="clip")
    shared = (examples, replace(problem, max_ties=1), plan, targets, (rows, edges[1]))
    again = run_tasks(_chosen_again, list(moved), shared=shared, label="Moving thresholds")
    shares: Floats = np.mean(again, axis=0)
    return shares


def _chosen_again(
    examples: Transitions,
    problem: Problem,
    plan: Plan,
    targets: Ints,
    edges: tuple[Ints, Ints],
    cuts: Floats,
) -> Floats:
    moved = problem.with_examples(examples.binarized(cuts), targets)
    tiers = chosen_tiers(moved, solve(moved, plan))
    return np.array([tiers[row].usage[gene] > 0 for row, gene in zip(*edges, strict=True)], float)
