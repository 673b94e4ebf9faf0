"""Estimate what a search costs, and screen the candidates where it is out of reach."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab.network.inference.bestfit.kernel import FORBIDDEN, REQUIRED
from exprlab.network.inference.bestfit.search import (
    MAX_KEPT_MOMENTS,
    Problem,
    Tier,
    search,
    tolerance_of,
)

EXACT_SECONDS = 90.0
"""The estimated time on one core up to which a search is exact by default."""
_MAX_SECONDS = 86_400.0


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
    extended, tolerance = [], tolerance_of(problem.signed)
    for target, known in zip(range(len(problem.signed))[group[0]], group[1], strict=True):
        if known and known[-1].error == 0:
            extended.append(known)
            continue
        chosen = _screen(problem, target, known)[: plan.candidates]
        chosen.sort()
        narrow = replace(
            problem,
            inputs=problem.inputs[chosen],
            signed=problem.signed[[target]],
            constraints=problem.constraints[[target]][:, chosen],
        )
        tiers = list(known)
        for tier in search(narrow)[0]:
            if not tiers or tier.error < tiers[-1].error - tolerance:
                usage = np.zeros(len(problem.inputs), np.float32)
                usage[chosen] = tier.usage
                tiers.append(tier._replace(sets=chosen[tier.sets].astype(np.int16), usage=usage))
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
