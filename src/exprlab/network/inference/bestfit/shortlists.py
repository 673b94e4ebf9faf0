"""The Best-Fit search among a few regulators of each target, such as its best-ranked ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab.network.inference.bestfit.functions import shortest_tier
from exprlab.network.inference.bestfit.kernel import FORBIDDEN
from exprlab.network.inference.bestfit.search import Problem, Tier, search

_TARGETS_PER_TASK = 500


@dataclass(frozen=True, eq=False)
class Shortlists:
    """For each target, the genes that its rule may use, itself included, and their constraints.

    They replace those of a `Problem`. A tier's ``usage`` then follows the target's own list.
    """

    genes: list[Ints]
    constraints: list[NDArray[np.int8]]

    def solve(self, problem: Problem) -> list[list[Tier]]:
        """Return each target's tiers."""
        parts = blocks(len(self.genes), _TARGETS_PER_TASK)
        found = run_tasks(_solve_some, parts, shared=(self, problem), label="Searching rules")
        return [tiers for part in found for tiers in part]

    def tiers(self, problem: Problem, target: int) -> list[Tier]:
        """Return one target's tiers."""
        genes = self.genes[target]
        narrow = problem.narrowed(target, genes, self.constraints[target])
        return [tier._replace(sets=genes[tier.sets]) for tier in search(narrow)[0]]

    def shortest(self, problem: Problem, target: int, tiers: list[Tier]) -> Tier:
        """Choose a target's number of inputs, by minimum description length."""
        n_candidates = int((self.constraints[target] != FORBIDDEN).sum())
        return shortest_tier(tiers, np.abs(problem.signed[target]), n_candidates)[0]


def _solve_some(lists: Shortlists, problem: Problem, targets: slice) -> list[list[Tier]]:
    return [lists.tiers(problem, target) for target in range(targets.start, targets.stop)]
