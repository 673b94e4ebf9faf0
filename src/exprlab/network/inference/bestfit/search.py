"""The Best-Fit search: exact and cut into tasks, or screened where that is out of reach."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.bits import ROW_BYTES, new_rows
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab.network.inference.bestfit import kernel
from exprlab.network.inference.bestfit.kernel import FORBIDDEN, REQUIRED
from exprlab.network.inference.transitions import Transitions

EXACT_SECONDS = 90.0
"""The estimated time on one core up to which a search is exact by default."""
_MAX_SECONDS = 86_400.0

MAX_KEPT_MOMENTS = 3_000_000
"""Sets below the largest size whose moments one task may hold, at 128 bytes each."""
_TASK_SECONDS = 0.5
_SETUP_SECONDS = 4e-4
"""What any search costs before it has scored a set."""


class Tier(NamedTuple):
    """One target's best regulator sets of one size.

    ``n_sets`` and ``n_functions`` count all ties, though ``sets`` may list only the first.
    ``usage`` counts, for each gene, the tied sets that contain it.
    """

    size: int
    error: float
    n_sets: int
    n_functions: float
    sets: NDArray[np.signedinteger[Any]]
    usage: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Problem:
    """What to search.

    Attributes
    ----------
    inputs
        Candidate regulators × examples, Boolean.
    signed
        Targets × examples: the weight, negative where the label is 0.
    constraints
        Targets × candidates: ``FORBIDDEN``, ``REQUIRED`` or 0.
    members
        For each size, the truth tables allowed as rows of ±1; without rows, all are.
    max_ties
        How many tied sets to list for each target and size.
    max_error
        If given, keep every set within this error, not just the best.
    """

    inputs: NDArray[np.bool_]
    signed: Floats
    constraints: NDArray[np.int8]
    max_inputs: int
    members: tuple[Floats, ...]
    max_ties: int
    max_error: float | None = None

    def with_examples(self, examples: Transitions, targets: Ints | slice = slice(None)) -> Self:
        """Return the same search on other Boolean examples, perhaps for fewer targets."""
        signed = signed_weights(examples)[targets]
        constraints = self.constraints[targets]
        return replace(self, inputs=examples.before, signed=signed, constraints=constraints)

    def narrowed(self, target: int, genes: Ints, constraints: NDArray[np.int8]) -> Self:
        """Return the search for one target among some genes, which have these constraints."""
        inputs, signed = self.inputs[genes], self.signed[[target]]
        return replace(self, inputs=inputs, signed=signed, constraints=constraints[None])

    @cached_property
    def tolerance(self) -> float:
        """The difference below which two scores count as tied."""
        return tolerance_of(self.signed)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest numbers that hold the sums: the narrower, the more targets to a row."""
        if self.tolerance:
            return np.dtype(np.float64)
        return np.min_scalar_type(-int(np.abs(self.signed).sum(axis=1).max()) - 2)

    def seconds(self) -> float:
        """Estimate the time of `search` on one core. It is infinite if memory would not do."""
        n = len(self.inputs)
        if sum(comb(n, size) for size in range(self.max_inputs)) > MAX_KEPT_MOMENTS:
            return np.inf
        n_rows = -(-len(self.signed) * self.dtype.itemsize // ROW_BYTES)
        return n_rows * sum(comb(n, k) * self.set_seconds(k) for k in range(self.max_inputs + 1))

    def set_seconds(self, size: int) -> float:
        """Estimate the time of scoring one set for a row of targets."""
        return 1.5e-9 * (len(self.inputs.T) / 8 + (size + 2) * (1 << size) / 2)


def signed_weights(examples: Transitions) -> Floats:
    """Return the weights, negative where the label is 0."""
    return np.where(examples.after, examples.weights, -examples.weights)


def tolerance_of(signed: Floats) -> float:
    """Return the difference below which two sums of weights count as tied."""
    total = float(np.abs(signed).sum(axis=-1).max())
    return 0.0 if total < 2**31 - 2 and (signed == np.round(signed)).all() else 1e-11 * total


def search(problem: Problem) -> list[list[Tier]]:
    """Return each target's tiers: the sizes at which its error falls, the smallest first."""
    problem = replace(problem, max_inputs=min(problem.max_inputs, len(problem.inputs)))
    seconds, alone = problem.seconds(), _seconds_alone(problem)
    if alone * len(problem.signed) < seconds / 2:
        groups = blocks(len(problem.signed), int(_TASK_SECONDS / alone))
        each = run_tasks(_search_alone, groups, shared=(problem,), label="Searching rules")
        return [tiers for group in each for tiers in group]
    rows = blocks(len(problem.signed), ROW_BYTES // problem.dtype.itemsize)
    items = [(row, firsts) for row in rows for firsts in _first_gene_ranges(problem)]
    # Starting threads would take longer than a small search does.
    if seconds < 0.05:
        parts = [_search_part(problem, item) for item in items]
    else:
        parts = run_tasks(_search_part, items, shared=(problem,), label="Searching rules")
    found: list[list[Tier]] = [[] for _ in problem.signed]
    for (row, _), part in zip(items, parts, strict=True):
        for tiers, more in zip(found[row], part, strict=True):
            if not tiers or (more and more[-1].size > tiers[-1].size):
                tiers[:] = more
            elif more and more[-1].size == problem.max_inputs:
                tiers[-1] = _merged(tiers[-1], more[-1], problem)
    return found


def _seconds_alone(problem: Problem) -> float:
    """Estimate the time for one target among only its own candidates, which may be few."""
    most = int((problem.constraints != FORBIDDEN).sum(axis=1).max())
    return _SETUP_SECONDS + _screened_seconds(problem, most) / len(problem.signed)


def _search_alone(problem: Problem, targets: slice) -> list[list[Tier]]:
    return [
        _search_among(problem, target, np.flatnonzero(problem.constraints[target] != FORBIDDEN))
        for target in range(targets.start, targets.stop)
    ]


def _search_among(problem: Problem, target: int, genes: Ints) -> list[Tier]:
    """Return one target's tiers, if it may use only some genes, given in ascending order."""
    narrow = problem.narrowed(target, genes, problem.constraints[target, genes])
    tiers = []
    for tier in search(narrow)[0]:
        usage = np.zeros(len(problem.inputs), np.float32)
        usage[genes] = tier.usage
        tiers.append(tier._replace(sets=genes[tier.sets].astype(np.int16), usage=usage))
    return tiers


def _first_gene_ranges(problem: Problem) -> list[range]:
    """Share the largest sets among tasks by their first gene. Each task repeats smaller sets."""
    n, size = len(problem.inputs), problem.max_inputs
    per_task = max(_TASK_SECONDS / problem.set_seconds(size), 10 * comb(n, max(size - 1, 0)))
    ranges, start, count = [], 0, 0
    for first in range(n - size + 1):
        count += comb(n - 1 - first, size - 1) if size else 0
        if count >= per_task or first == n - size:
            ranges.append(range(start, first + 1))
            start, count = first + 1, 0
    return ranges


def _merged(first: Tier, second: Tier, problem: Problem) -> Tier:
    if abs(first.error - second.error) > problem.tolerance / 2:
        return min(first, second, key=lambda tier: tier.error)
    return first._replace(
        n_sets=first.n_sets + second.n_sets,
        n_functions=first.n_functions + second.n_functions,
        sets=np.concatenate([first.sets, second.sets])[: problem.max_ties],
        usage=first.usage + second.usage,
    )


def _search_part(problem: Problem, item: tuple[slice, range]) -> list[list[Tier]]:
    (row, firsts), dtype = item, problem.dtype
    signed, constraints = problem.signed[row], np.ascontiguousarray(problem.constraints[row])
    (n_targets, n), top = constraints.shape, problem.max_inputs
    tolerance, total = problem.tolerance, np.abs(signed).sum(axis=1)
    packed = np.ascontiguousarray(np.packbits(problem.inputs, axis=1, bitorder="little"))
    sums = _byte_sums(signed, dtype)
    binomials = np.ones((n + 1, top + 1), dtype=np.int64)
    for size in range(1, top + 1):
        binomials[:, size] = np.cumsum(binomials[:, size - 1]) - binomials[:, size - 1]
    offsets = np.cumsum([0, *binomials[n]])
    moments = new_rows(max(offsets[top], 1), dtype)
    moments[0, :n_targets] = signed.sum(axis=1)

    scan = kernel.scan.for_work(_interpreted_seconds(problem, n_targets))
    n_required = (constraints == kernel.REQUIRED).sum(axis=1)
    tiers = [
        _constant_tier(problem, *target, tolerance)
        for target in zip(signed.sum(axis=1), total, n_required, strict=True)
    ]
    for size in range(1, top + 1):
        tally = np.zeros((4, n_targets))
        tally[kernel.N_REQUIRED] = n_required
        if problem.max_error is None:
            errors = np.array([own[-1].error if own else np.inf for own in tiers])
            bar = total - 2 * errors + (3 * tolerance or 1)
        else:
            bar = total - 2 * problem.max_error
        tally[kernel.BEST] = np.maximum(bar, -total)
        work = new_rows(3 * 2 ** (size - 1) + 2, dtype)
        work[-1] = 1
        work[-1, :n_targets] = tally[kernel.BEST] - tolerance
        sets = np.empty((n_targets, min(problem.max_ties, comb(n, size)), size), np.int16)
        usage = np.zeros((n_targets, n), np.float32)
        span = firsts if size == top else range(n - size + 1)
        scan(
            packed, sums, moments, binomials, offsets, span.start + np.arange(size), span.stop,
            work, np.empty((2, 2 ** (size - 1)), np.int64), packed[0].copy(), constraints,
            problem.members[size], tolerance, problem.max_error is not None, tally, sets, usage,
        )  # fmt: skip
        for target, (best, n_sets, n_functions, _) in enumerate(tally.T.tolist()):
            if n_sets:
                error = max(float(total[target]) - best, 0) / 2
                listed = sets[target, : int(n_sets)].copy()
                tier = Tier(size, error, int(n_sets), n_functions, listed, usage[target])
                tiers[target].append(tier._replace(error=0.0) if error <= tolerance else tier)
    return tiers


def _interpreted_seconds(problem: Problem, n_targets: int) -> float:
    """Estimate the interpreter's time for a row of targets, at a microsecond an operation."""
    n, n_examples = problem.inputs.shape
    return 1e-6 * sum(
        comb(n, k) * (n_examples / 8 + (k + 6 + n_targets * len(problem.members[k])) * 2**k)
        for k in range(1, problem.max_inputs + 1)
    )


def _constant_tier(
    problem: Problem, balance: float, total: float, n_required: int, tolerance: float
) -> list[Tier]:
    if n_required:
        return []
    outputs = problem.members[0][:, 0].tolist() or [-1, 1]
    errors = [max(float(total - output * balance), 0) / 2 for output in outputs]
    n_functions = sum(error <= min(errors) + tolerance for error in errors)
    error = min(errors) if min(errors) > tolerance else 0.0
    usage = np.zeros(len(problem.inputs), np.float32)
    return [Tier(0, error, 1, n_functions, np.empty((1, 0), np.int16), usage)]


def _byte_sums(signed: Floats, dtype: np.dtype[Any]) -> NDArray[Any]:
    """For each byte of examples and each of its 256 values, sum the weights that it selects."""
    n_targets, n_examples = signed.shape
    n_bytes = -(-n_examples // 8)
    weights, by_byte = (
        np.zeros((8 * n_bytes, n_targets), dtype),
        np.zeros((256, n_bytes, n_targets), dtype),
    )
    weights[:n_examples] = signed.T
    for bit in range(8):
        np.add(by_byte[: 1 << bit], weights[bit::8], out=by_byte[1 << bit : 2 << bit])
    sums = new_rows(256 * n_bytes, dtype)
    sums.reshape(n_bytes, 256, -1)[:, :, :n_targets] = by_byte.transpose(1, 0, 2)
    return sums


@dataclass(frozen=True)
class Plan:
    """Sets of up to ``exact_inputs`` come from all genes; larger ones from ``candidates`` each."""

    exact_inputs: int
    candidates: int | None
    seconds: float


def plan_search(problem: Problem, *, budget: float, candidates: int | None = None) -> Plan:
    """Choose the widest search that fits ``budget`` seconds. The choice depends on sizes alone."""
    n, top = len(problem.inputs), problem.max_inputs
    whole = problem.seconds()
    if top < 2 or (whole <= budget if candidates is None else candidates >= n):
        plan = Plan(top, None, whole)
    else:
        costs = {k: replace(problem, max_inputs=k).seconds() for k in range(1, top)}
        exact = max(k for k, cost in costs.items() if k == 1 or cost <= budget / 4)
        if candidates is None:
            candidates = top
            while candidates < n and _screened_seconds(problem, candidates + 1) <= budget / 8:
                candidates += 1
        plan = Plan(exact, candidates, costs[exact] + _screened_seconds(problem, candidates))
    if plan.seconds > _MAX_SECONDS:
        raise InputError(
            f"Trying every set of {top} among {min(candidates or n, n):,} regulators would take "
            f"over a day, or too much memory. Lower {flag('candidates')} or {flag('max_inputs')}."
        )
    return plan


def solve(problem: Problem, plan: Plan) -> list[list[Tier]]:
    """Return each target's tiers, as `search` does, following a plan."""
    found = search(replace(problem, max_inputs=plan.exact_inputs))
    if plan.candidates is None:
        return found
    per_target = _screened_seconds(problem, plan.candidates) / len(found) + 0.005
    groups = [(part, found[part]) for part in blocks(len(found), int(0.5 / per_target))]
    parts = run_tasks(_extend, groups, shared=(problem, plan), label="Searching screened rules")
    return [tiers for part in parts for tiers in part]


def _screened_seconds(problem: Problem, candidates: int) -> float:
    counts = [comb(candidates, size) for size in range(problem.max_inputs + 1)]
    if sum(counts[:-1]) > MAX_KEPT_MOMENTS:
        return np.inf
    return len(problem.signed) * sum(n * problem.set_seconds(k) for k, n in enumerate(counts))


def _extend(
    problem: Problem, plan: Plan, group: tuple[slice, list[list[Tier]]]
) -> list[list[Tier]]:
    extended, tolerance = [], problem.tolerance
    for target, known in zip(range(len(problem.signed))[group[0]], group[1], strict=True):
        if known and known[-1].error == 0:
            extended.append(known)
            continue
        chosen, tiers = np.sort(_screen(problem, target, known)[: plan.candidates]), list(known)
        for tier in _search_among(problem, target, chosen):
            if not tiers or tier.error < tiers[-1].error - tolerance:
                tiers.append(tier)
        extended.append(tiers)
    return extended


def _screen(problem: Problem, target: int, known: list[Tier]) -> Ints:
    """Order the genes by how much they explain alone, or beside the best smaller sets."""
    weights, labels = np.abs(problem.signed[target]), problem.signed[target] > 0
    leaders: list[list[int]] = [[], *(tier.sets[0].tolist() for tier in known if tier.size)]
    ranks = []
    for leader in leaders:
        cells = (1 << np.arange(len(leader))) @ problem.inputs[leader]
        members = (cells[:, None] == np.unique(cells)) * weights[:, None]
        totals = np.maximum(members.sum(axis=0), 1e-300)
        residuals = members * (labels[:, None] - labels @ members / totals)
        on, covariance = np.hsplit(problem.inputs @ np.hstack([members, residuals]), 2)
        gain = covariance**2 / np.maximum(on * (1 - on / totals), 1e-9 * totals)
        ranks.append(np.argsort(np.argsort(-gain.sum(axis=1), kind="stable")))
    rank = np.min(ranks, axis=0)
    rank[[gene for leader in leaders for gene in leader]] = -1
    rank[problem.constraints[target] == REQUIRED] = -2
    rank[problem.constraints[target] == FORBIDDEN] = len(rank)
    order: Ints = np.argsort(rank, kind="stable")
    return order
