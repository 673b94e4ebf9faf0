"""What flips and permanent changes do to a goal, exactly or by simulation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import generator, run_tasks
from exprlab.network.probabilistic.chain import Chain, states_with
from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.network.probabilistic.solving import SOLVED, solve_steady

MAX_WORK = 1e12
_USUAL_WORK = 1e11


class Share(NamedTuple):
    """The long-run probability of the goal, the half-width of its interval, and its validity."""

    probability: float
    margin: float = 0.0
    converged: bool = True


def exact_share(
    network: ProbabilisticNetwork, goal: dict[int, bool], change: tuple[int, bool]
) -> Share:
    """Solve for the goal's probability while one gene is held."""
    held = _held(network, goal, change)
    if isinstance(held, Share):
        return held
    solution = solve_steady(Chain.of(held[0]))
    probability = solution.distribution[states_with(held[1], len(held[0].genes))].sum()
    return Share(float(probability), 0.0, solution.error <= SOLVED)


def simulation_work(network: ProbabilisticNetwork, n_changes: int) -> float:
    """Return the work that each simulation may use, or refuse a job that would take hours."""
    from exprlab.network.probabilistic.sampling import least_work

    least = least_work(network)
    if least * n_changes > MAX_WORK:
        raise InputError(
            f"Simulating {n_changes:,} permanent changes of this network would take too long. "
            f"List up to {int(MAX_WORK / least / 2):,} candidates with {flag('genes')}, or raise "
            f"{flag('perturbation')}."
        )
    return max(least, _USUAL_WORK / n_changes)


def simulated_share(
    network: ProbabilisticNetwork,
    goal: dict[int, bool],
    tolerance: float,
    work: float,
    change: tuple[int, bool] | None,
    seed: tuple[int, ...],
) -> tuple[Share, Bools]:
    """Estimate the goal's probability, perhaps while one gene is held; also return end states."""
    from exprlab.network.probabilistic.sampling import estimate_steady

    held = (network, goal) if change is None else _held(network, goal, change)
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
    network: ProbabilisticNetwork, goal: dict[int, bool], change: tuple[int, bool]
) -> Share | tuple[ProbabilisticNetwork, dict[int, bool]]:
    """Return the other genes' network and goal, or the answer if the change alone decides it."""
    gene, value = change
    rest = {other - (other > gene): wanted for other, wanted in goal.items() if other != gene}
    if goal.get(gene, value) != value or not rest:
        return Share(float(goal[gene] == value))
    return network.without({gene: value}), rest
