"""The best gene to flip in each state, as a discounted Markov decision problem."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.progress import track
from exprlab.network.probabilistic.chain import Chain
from exprlab.network.probabilistic.solving import SOLVED, fixed_twice, solve_linear
from exprlab.network.probabilistic.updates import forgets_start

_MAX_IMPROVEMENTS = 100


class Policy(NamedTuple):
    """For each state, the gene to flip or -1, and the expected cost; and the steady state.

    The last is NaN if it could not be solved.
    """

    flips: Ints
    costs: Floats
    distribution: Floats


def optimal_policy(
    chain: Chain, goal: Bools, genes: Sequence[int], *, flip_cost: float, discount: float
) -> Policy:
    """Minimise the discounted cost of steps outside the goal and of flips, by policy iteration."""
    states, n_genes = np.arange(chain.n_states), len(chain.network.genes)
    flips, moved, costs = np.full(len(states), -1), states, np.zeros(len(states))
    for _ in track(range(_MAX_IMPROVEMENTS), label="Finding a policy", total=_MAX_IMPROVEMENTS):
        costs = _expected_costs(chain, moved, ~goal + flip_cost * (flips >= 0), discount, costs)
        ahead = discount * chain.backward(costs)
        best, previous = ahead[moved] + flip_cost * (flips >= 0), moved
        for gene in (-1, *genes):
            target = states if gene < 0 else states ^ 1 << (n_genes - 1 - gene)
            offer = ahead[target] + flip_cost * (gene >= 0)
            better = offer < best - 1e-11 * (1 + best)
            best, flips = np.where(better, offer, best), np.where(better, gene, flips)
            moved = np.where(better, target, moved)
        if np.array_equal(moved, previous):
            break
    first, second = fixed_twice(
        lambda v: chain.forward(np.asarray(np.bincount(moved, v, len(v)), dtype=float)), states
    )
    unsolved = forgets_start(chain.network) and np.abs(first - second).sum() > SOLVED
    return Policy(flips, costs, np.full(len(states), np.nan) if unsolved else first.clip(0, 1))


def _expected_costs(
    chain: Chain, moved: Ints, each_step: Floats, discount: float, guess: Floats
) -> Floats:
    return solve_linear(lambda v: v - discount * chain.backward(v)[moved], each_step, guess)
