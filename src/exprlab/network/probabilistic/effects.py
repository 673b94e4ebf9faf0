"""What flips, permanent changes and the best policy do to a goal."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import generator, run_tasks
from exprlab._runtime.progress import track
from exprlab.network.probabilistic.chain import Chain, states_with
from exprlab.network.probabilistic.conditions import among_free
from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.network.probabilistic.solving import SOLVED, fixed_twice, solve_linear, solve_steady
from exprlab.network.probabilistic.updates import forgets_start

_MAX_IMPROVEMENTS = 100
"""A convention, as a safeguard: policy iteration ends by itself once no state's choice improves."""

MAX_WORK = 1e12
_USUAL_WORK = 1e11
"""Shared among the simulated changes. A convention that trades time for narrower intervals."""


class Share(NamedTuple):
    """The long-run probability of the goal, the half-width of its interval, and its validity."""

    probability: float
    margin: float = 0.0
    converged: bool = True


def exact_share(
    network: ProbabilisticNetwork, goal: dict[int, bool], change: dict[int, bool]
) -> Share:
    """Solve for the goal's probability while some genes are held."""
    held = _held(network, goal, change)
    if isinstance(held, Share):
        return held
    solution = solve_steady(Chain.of(held[0]))
    probability = solution.distribution[states_with(held[1], len(held[0].genes))].sum()
    return Share(float(probability), 0.0, solution.error <= SOLVED)


def simulation_work(network: ProbabilisticNetwork, n_changes: int, n_contexts: int) -> float:
    """Return the work that each simulation may use, or refuse a job that would take hours."""
    from exprlab.network.probabilistic.sampling import least_work

    least, n_changes = least_work(network), n_changes * n_contexts
    if least * n_changes > MAX_WORK:
        raise InputError(
            f"Simulating {n_changes:,} permanent changes of this network would take too long. "
            f"List up to {int(MAX_WORK / least / 2 / n_contexts):,} candidates with "
            f"{flag('genes')}, hold any inputs with {flag('fix')}, or raise {flag('perturbation')}."
        )
    return max(least, _USUAL_WORK / n_changes)


def simulated_share(
    network: ProbabilisticNetwork,
    goal: dict[int, bool],
    tolerance: float,
    work: float,
    change: dict[int, bool],
    seed: tuple[int, ...],
) -> tuple[Share, Bools]:
    """Estimate the goal's probability, while some genes are held; also return end states."""
    from exprlab.network.probabilistic.sampling import estimate_steady

    held = _held(network, goal, change)
    if isinstance(held, Share):
        return held, np.empty((0, 0), dtype=bool)
    found = estimate_steady(held[0], tolerance=tolerance, goal=held[1], work=work, seed=seed)
    return Share(float(found.means[-1]), float(found.margins[-1]), found.settled), found.states


def starting_weights(steady: Floats, goal: Bools, start: dict[int, bool]) -> Floats:
    """Return the steady state given the start values or, without any, outside the goal."""
    allowed = states_with(start, len(steady).bit_length() - 1) if start else ~goal
    weights = steady * allowed if steady[allowed].sum() > 1e-12 else allowed.astype(float)
    return np.asarray(weights / weights.sum())


def reach_probabilities(chain: Chain, goal: Bools, horizon: int) -> Floats:
    """Return each state's probability of meeting the goal within some steps."""
    reached = goal.astype(float)
    for _ in range(horizon):
        reached = np.where(goal, 1.0, chain.backward(reached))
    return reached.clip(0, 1)


def after_flips(values: Floats, weights: Floats, genes: Sequence[int]) -> list[float]:
    """Average a value of states over weighted starts: as they are, then with each gene flipped."""
    starts, n_genes = np.flatnonzero(weights), len(values).bit_length() - 1
    masks = [0, *(1 << (n_genes - 1 - gene) for gene in genes)]
    return [float(weights[starts] @ values[starts ^ mask]) for mask in masks]


def simulated_reach(
    network: ProbabilisticNetwork,
    goal: dict[int, bool],
    steady_states: Bools,
    start: dict[int, bool],
    genes: Sequence[int],
    horizon: int,
    seed: tuple[int, ...],
) -> list[float]:
    """Estimate what `after_flips` gives for `reach_probabilities`, from sampled states."""
    from exprlab.network.probabilistic.circuit import Circuit, pack
    from exprlab.network.probabilistic.sampling import reached_share

    rng, size = generator(seed), steady_states.shape[1]
    allowed = _matching(steady_states, start) if start else ~_matching(steady_states, goal)
    states = steady_states[:, rng.choice(np.flatnonzero(allowed | ~allowed.any()), size)]
    if not allowed.any():
        for gene, value in (start or {gene: not on for gene, on in goal.items()}).items():
            states[gene] = value
    shared = (Circuit.of(network, goal), pack(states), horizon)
    return run_tasks(reached_share, [None, *genes], shared=shared, seed=seed, label="Flipping")


def _matching(states: Bools, values: Mapping[int, bool]) -> Bools:
    return np.asarray(np.all([states[gene] == value for gene, value in values.items()], axis=0))


def _held(
    network: ProbabilisticNetwork, goal: dict[int, bool], change: dict[int, bool]
) -> Share | tuple[ProbabilisticNetwork, dict[int, bool]]:
    """Return the other genes' network and goal, or the answer if the change alone decides it."""
    rest = among_free(goal, change)
    missed = any(change.get(gene, wanted) != wanted for gene, wanted in goal.items())
    return Share(float(not missed)) if missed or not rest else (network.without(change), rest)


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
