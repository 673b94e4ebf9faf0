"""How far to trust an inferred network: against chance, and against other thresholds.

The evidence that genes predict each other is, for ``bayes``, the log Bayes factor of one linear
regulator against none; for ``best-fit``, the description length that the rules save. Co-expression
is tested if there are no times, or a credible edge rests on it: against the same surrogates or,
without times, against values shuffled among samples of one batch and of like depth.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from exprlab._runtime.arrays import Float32s, Floats, Ints
from exprlab._runtime.parallel import Seed, blocks, generator, run_tasks
from exprlab.network.inference.bestfit.functions import description_length, shortest_tier
from exprlab.network.inference.bestfit.kernel import FORBIDDEN
from exprlab.network.inference.bestfit.search import Plan, Problem, Tier, plan_search, solve
from exprlab.network.inference.bestfit.shortlists import Shortlists
from exprlab.network.inference.binarization import thresholds
from exprlab.network.inference.coexpression import coexpression
from exprlab.network.inference.courses import Courses
from exprlab.network.inference.options import Binarization
from exprlab.network.inference.ranking import any_or_none, linear_evidence
from exprlab.network.inference.surrogates import Surrogates
from exprlab.network.inference.transitions import Transitions, examples_of

LEVEL = 0.05
"""The conventional significance level."""
THRESHOLD_SHIFT = 0.1
"""How far thresholds are moved either way, as a share of each gene's range."""
_MAX_TARGETS = 128
"""Bounds the cost of each surrogate: beyond it, the targets are a random choice of genes."""
_SECONDS_PER_REPEAT = 1.0
"""A convention: a search that is repeated for every surrogate is narrowed to about this cost."""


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

    targets: Ints
    regulators: Ints
    odds: Float32s

    def __call__(self, courses: Courses) -> float:
        examples = examples_of(courses, prefer_complete=False)
        return float(linear_evidence(examples, self.targets, self.regulators, self.odds).sum())


@dataclass(frozen=True, eq=False)
class _SameTimeEvidence:
    """The same for co-expression."""

    regulators: Ints
    odds: Float32s

    def __call__(self, courses: Courses) -> float:
        return float(any_or_none(coexpression(courses, self.regulators)[0] + self.odds).sum())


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


def steps_against_chance(
    courses: Courses, regulators: Ints, odds: Float32s, *, count: int | None, seed: Seed
) -> Chance:
    """Measure the evidence for linear edges in the data, and in ``count`` surrogates or 99.

    The prior log ``odds`` count in the surrogates as they do in the data.
    """
    targets = _some_targets(courses, seed)
    odds = np.where(courses.usable[targets, None], odds[targets], np.float32(-np.inf))
    rows = np.union1d(targets, regulators)
    evidence = _LinearEvidence(rows.searchsorted(targets), rows.searchsorted(regulators), odds)
    return _compare(courses, evidence, count or 99, 0, seed, rows)


def same_time_against_chance(
    courses: Courses, regulators: Ints, odds: Float32s, *, count: int | None, seed: Seed
) -> Chance:
    """Do the same for co-expression; by default with 99 surrogates, or 19 if slow."""
    return _compare(courses, _SameTimeEvidence(regulators, odds), count, 3e-8 * odds.size, seed)


def rules_against_chance(
    courses: Courses, problem: Problem, binarize: Binarization, *, count: int | None, seed: Seed
) -> Chance:
    """Do the same for Best-Fit rules; by default with 99 surrogates, or 19 if slow."""
    targets = _some_targets(courses, seed)
    plan = plan_search(replace(problem, signed=problem.signed[targets]), budget=_SECONDS_PER_REPEAT)
    evidence = _RuleEvidence(replace(problem, max_ties=1), plan, binarize, targets)
    return _compare(courses, evidence, count, plan.seconds, seed)


def _some_targets(courses: Courses, seed: Seed) -> Ints:
    shuffled = generator(seed).permutation(len(courses.genes))[courses.name_ranks]
    return np.sort(np.argsort(shuffled + len(shuffled) * ~courses.usable)[:_MAX_TARGETS])


def _compare(
    courses: Courses,
    evidence: Callable[[Courses], float],
    count: int | None,
    seconds: float,
    seed: Seed,
    rows: Ints | None = None,
) -> Chance:
    """Set the data against surrogates. The ``evidence`` is given all genes, or only ``rows``."""
    seconds += 2e-7 * courses.values.size + 1e-3
    count = count or (99 if seconds < 0.025 else 19)

    def against(surrogates: Surrogates) -> Chance:
        surrogates = surrogates if rows is None else surrogates.take(rows)
        parts = run_tasks(
            _evidence_in_copies,
            blocks(count, int(0.2 / seconds)),
            shared=(surrogates, evidence),
            seed=seed,
            label="Comparing with chance",
        )
        return Chance(evidence(surrogates.courses), np.concatenate(parts), surrogates.description)

    chance = against(Surrogates.of(courses))
    if courses.shared_noise and chance.beaten:
        stricter = against(Surrogates.of(courses, keep_shared=True))
        return max(stricter, chance, key=lambda each: each.p_value)
    return chance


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
    lists: Shortlists | None,
    seed: Seed,
) -> Floats:
    """For edges given as (targets, regulators): how often other thresholds choose them again.

    The search is among all genes, or among those of ``lists``.
    """
    targets, rows = np.unique(edges[0], return_inverse=True)
    if not len(targets):
        return np.zeros(0)
    again: Callable[[Floats], Floats]
    if lists is None:
        fewer = replace(problem, signed=problem.signed[targets])
        plan = plan_search(fewer, budget=_SECONDS_PER_REPEAT)
        seconds, single = plan.seconds, replace(problem, max_ties=1)
        again = partial(_chosen_again, examples, single, plan, targets, (rows, edges[1]))
    else:
        seconds = 5e-4 * np.count_nonzero(edges[0] != edges[1])
        again = partial(_listed_again, examples, problem, lists, edges)
    span = np.fmax.reduce(courses.values, axis=1) - np.fmin.reduce(courses.values, axis=1)
    shape = (20 if seconds < 0.05 else 5, int(courses.usable.sum()))
    shifts = generator(seed).uniform(-1, 1, shape)
    moved = cuts + THRESHOLD_SHIFT * span * shifts.take(courses.name_ranks, axis=1, mode="clip")
    shares: Floats = np.mean(run_tasks(again, list(moved), label="Moving thresholds"), axis=0)
    return shares


def _listed_again(
    examples: Transitions,
    problem: Problem,
    lists: Shortlists,
    edges: tuple[Ints, Ints],
    cuts: Floats,
) -> Floats:
    moved = problem.with_examples(examples.binarized(cuts))
    # A ranking lists no edges from a gene to itself, so most genes of a genome need no search.
    targets = set(edges[0][edges[0] != edges[1]].tolist())
    sets = {t: lists.shortest(moved, t, lists.tiers(moved, t)).sets for t in targets}
    return np.array([t in sets and gene in sets[t] for t, gene in zip(*edges, strict=True)], float)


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
