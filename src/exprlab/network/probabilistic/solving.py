"""Steady states and first-passage times, by Krylov methods that only take steps of the chain.

If attractors almost never exchange, the solutions from two starts disagree. Networks of up to 11
genes are then solved by elimination, which is immune to this. In larger ones, the basins are
weighed by the flows between them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, gmres

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import generator
from exprlab.network.model.levels import Genes
from exprlab.network.probabilistic.chain import Chain, along_genes, dense_matrix
from exprlab.network.probabilistic.model import as_probabilistic, state_columns
from exprlab.network.probabilistic.updates import SparseUpdate, forgets_start

MAX_LISTED_STATES = 1 << 16

_MAX_BASINS = 512
_MAX_BASINS_TIMES_STATES = 1 << 25
_MAX_ROUNDS = 30
_STEPS_PER_ROUND = 40
"""Conventions that bound the time of `reweighted`; two runs of it are compared for the error."""

SOLVED = 1e-6
"""A larger estimate of the error is reported as a failure to converge."""

_PRECISE = 1e-10
"""A convention, far below `SOLVED`: two solutions that agree so well need no slower method."""
_MAX_ELIMINATED_GENES = 11
"""The dense matrix then takes 32 MiB, and each further gene makes elimination 8 times slower."""
_BASIS_NUMBERS = 60_000_000
_MAX_BASIS = 1100
_MAX_RESTARTS = 40
"""A convention, as a safeguard: restarts end sooner once the residual stops shrinking."""
_HADAMARD = (1.0, 1.0, 1.0, -1.0)


class Steady(NamedTuple):
    """A long-run distribution, an estimate of its total error, and each state's closed class."""

    distribution: Floats
    error: float
    classes: Ints | None = None


def solve_steady(chain: Chain, start: Floats | None = None) -> Steady:
    """Return the long-run distribution. The start matters only without perturbation."""
    classes, gap = None, 0.0
    if isinstance(chain.update, SparseUpdate) and not forgets_start(chain.network):
        uniform = np.full(chain.n_states, 1 / chain.n_states)
        found, classes, _ = absorbed(chain.update, uniform if start is None else start)
    else:
        found, gap = _unique_steady(chain)
    found = np.maximum(found, 0)
    found /= found.sum()
    residual = float(np.abs(chain.forward(found) - found).sum())
    return Steady(found, max(gap, residual), classes)


def passage_times(chain: Chain, goal: Bools) -> tuple[Floats, float]:
    """Return the mean number of steps from each state to a goal, and a bound on relative error.

    The time is infinite where the goal may be missed for ever.
    """
    open_ = ~goal
    if not chain.network.perturbation:
        open_ &= ~_can_reach(chain, ~_can_reach(chain, goal, open_), open_)

    def equations(times: Floats) -> Floats:
        return times - open_ * chain.backward(open_ * times)

    times = solve_linear(equations, open_.astype(float), np.zeros(chain.n_states))
    error = float(np.abs(equations(times) - open_).max())
    return np.where(open_, times, np.where(goal, 0.0, np.inf)), error


def _fixed_distribution(step: Callable[[Floats], Floats], start: Floats) -> Floats:
    """Return the distribution that ``step`` leaves as it is."""
    # The added term pins the sum to 1, and so makes the equations regular.
    return solve_linear(lambda v: v - step(v) + v.sum() * start, start, start)


def fixed_twice(step: Callable[[Floats], Floats], states: Ints) -> list[Floats]:
    """Return the distribution that ``step`` keeps, from an even start and from a lopsided one.

    Attractors that hardly ever exchange leave a tiny residual however they are weighted, so only
    the difference of the two shows the error.
    """
    tilts = generator(0).uniform(0.2, 1, max(int(states.max()).bit_length(), 1))
    lopsided = np.exp(sum(tilt * (states >> gene & 1) for gene, tilt in enumerate(tilts)))
    return [_fixed_distribution(step, v / v.sum()) for v in (np.ones(len(states)), lopsided)]


def solve_linear(apply: Callable[[Floats], Floats], right: Floats, guess: Floats) -> Floats:
    """Solve by GMRES, restarted from the true residual until only rounding is left."""
    size, solution, previous = len(right), guess, np.inf
    operator = LinearOperator((size, size), matvec=apply, dtype=float)
    basis = min(size, _MAX_BASIS, max(_BASIS_NUMBERS // size, 10))
    for _ in range(_MAX_RESTARTS):
        residual = right - apply(solution)
        norm = float(np.linalg.norm(residual))
        rounding = 1e-15 * float(np.linalg.norm(solution) + np.linalg.norm(right))
        if norm <= rounding or norm > 0.95 * previous:
            break
        change, _ = gmres(operator, residual, rtol=1e-12, atol=rounding, restart=basis, maxiter=1)
        solution, previous = solution + change, norm
    return solution


def _unique_steady(chain: Chain) -> tuple[Floats, float]:
    """Return the steady state and its error, with more care where two solutions disagree."""
    first, second = _solutions(chain)
    gap = float(np.abs(first - second).sum())
    if gap <= _PRECISE:
        return first, gap
    if len(chain.network.genes) <= _MAX_ELIMINATED_GENES:
        return eliminated(dense_matrix(chain.network)), 0.0
    if (basins := basins_of(chain)) is not None:
        one, other = (reweighted(chain, basins, guess) for guess in (first, second))
        if (difference := float(np.abs(one - other).sum())) < gap:
            return one, difference
    return first, min(gap, 1.0)


def _solutions(chain: Chain) -> list[Floats]:
    """Solve twice for the distribution just after an update, which few states can hold.

    All that happens between two updates is diagonal in the Walsh basis, and is applied there.
    """
    p, (image, forward) = chain.network.perturbation, chain.update.image()
    gains = (1 - 2 * p) ** np.bitwise_count(np.arange(chain.n_states))
    if chain.network.perturbation_model == "flip":
        gains = chain.undisturbed / (chain.undisturbed + (1 - gains))
    # Only the change goes through the transform, which keeps small perturbations accurate.
    changes = (gains - 1) / chain.n_states

    def perturbed(updated: Floats) -> Floats:
        full = np.zeros(chain.n_states)
        full[image] = updated
        return full + along_genes(changes * along_genes(full, _HADAMARD), _HADAMARD) if p else full

    return [perturbed(found) for found in fixed_twice(lambda v: forward(perturbed(v)), image)]


def absorbed(update: SparseUpdate, start: Floats) -> tuple[Floats, Ints, Floats]:
    """Share the start among the closed classes, then spread it within each.

    Returns the distribution, each state's class or -1, and its share of the time in that class.
    """
    matrix = update.matrix
    _, labels = csgraph.connected_components(matrix, connection="strong")
    targets, firsts = labels[matrix.indices], matrix.indptr[:-1]
    lowest, highest = np.minimum.reduceat(targets, firsts), np.maximum.reduceat(targets, firsts)
    closed = ~np.isin(labels, labels[(lowest != labels) | (highest != labels)])
    classes = np.full(len(start), -1)
    classes[closed] = own = np.unique(labels[closed], return_inverse=True)[1]
    sizes = np.bincount(own)[own]
    inner, shapes = matrix[closed][:, closed], np.zeros(len(start))
    shapes[closed] = solve_linear(
        lambda v: v - v @ inner + np.bincount(own, v)[own] / sizes, 1 / sizes, 1 / sizes
    )
    chances = np.bincount(own, _arrivals(update, start, closed)[closed])
    return shapes * chances[classes], classes, shapes


def _arrivals(update: SparseUpdate, start: Floats, closed: Bools) -> Floats:
    """Return where the start ends up once it has left the transient states."""
    # Plain steps empty the long one-way paths, on which GMRES is slow.
    for _ in range(2000):
        following = update.forward(start)
        shrinks = np.count_nonzero(following[~closed]) != np.count_nonzero(start[~closed])
        start = following
        if not shrinks:
            break
    waiting = start * ~closed
    visits = solve_linear(lambda v: v - update.forward(v) * ~closed, waiting, waiting)
    return start + update.forward(visits)


def _can_reach(chain: Chain, targets: Bools, through: Bools) -> Bools:
    while True:
        grown = targets | (through & (chain.backward(targets.astype(float)) > 0))
        if (grown == targets).all():
            return targets
        targets = grown


def eliminated(matrix: Floats) -> Floats:
    """Return a matrix's steady state (Grassmann, Taksar and Heyman). The matrix is overwritten.

    Rounding decides how a linear solver weighs attractors that almost never exchange. Neither this
    nor `reweighted` subtracts the rare flows from the common ones, so they keep their precision.
    """
    for last in range(len(matrix) - 1, 0, -1):
        matrix[:last, last] /= matrix[last, :last].sum()
        matrix[:last, :last] += np.outer(matrix[:last, last], matrix[last, :last])
    weights = np.ones(len(matrix))
    for state in range(1, len(matrix)):
        weights[state] = weights[:state] @ matrix[:state, state]
    return np.asarray(weights / weights.sum())


def basins_of(chain: Chain) -> Ints | None:
    """Number each state's basin under the likeliest rules, unless weighing them is hopeless."""
    likeliest = SparseUpdate.of(as_probabilistic(chain.network.most_likely()))
    count, basins = csgraph.connected_components(likeliest.matrix, connection="weak")
    limit = min(_MAX_BASINS, _MAX_BASINS_TIMES_STATES // chain.n_states)
    return basins.astype(np.int64) if 1 < count <= limit else None


def reweighted(chain: Chain, basins: Ints, guess: Floats) -> Floats:
    """Settle the states within each basin, and weigh the basins by their flows, in turn."""
    distribution, flows = np.abs(guess) + 1e-100, np.zeros(1)
    for _ in range(_MAX_ROUNDS):
        for _ in range(_STEPS_PER_ROUND):
            # Half steps also settle a cycle.
            distribution = (distribution + chain.forward(distribution)) / 2
        shapes = distribution / np.bincount(basins, distribution)[basins]
        moved = (chain.forward(shapes * (basins == basin)) for basin in range(basins.max() + 1))
        earlier, flows = flows, np.array([np.bincount(basins, each) for each in moved], float)
        distribution = shapes * eliminated(flows.copy())[basins]
        if np.allclose(flows, earlier, rtol=1e-12, atol=0):
            break
    return distribution


def likeliest_states(distribution: Floats) -> Ints:
    """Return the numerals of the states that tables list, likeliest first."""
    return np.argsort(-distribution, kind="stable")[:MAX_LISTED_STATES]


def state_table(network: Genes, states: Bools, **columns: Any) -> pd.DataFrame:
    """Return a row per state: its bits as text, the given columns, then a column per gene."""
    levels = network.level_table(np.asarray(states.T, dtype=np.uint8))
    digits = np.ascontiguousarray(levels.to_numpy()) + ord("0")
    texts = digits.view(f"S{levels.shape[1]}").ravel().astype(str)
    return pd.concat([pd.DataFrame({"state": texts, **columns}), levels], axis=1)


def class_table(solution: Steady, genes: Sequence[str]) -> pd.DataFrame:
    """Describe each closed class by its size, its chance, and the genes' means within it."""
    if solution.classes is None:
        return pd.DataFrame()
    members = np.flatnonzero(solution.classes >= 0)
    own, weights = solution.classes[members], solution.distribution[members]
    chances = np.bincount(own, weights).astype(float)
    order = likeliest_states(chances)
    sums = [np.bincount(own, weights * on)[order] for on in state_columns(len(genes), members)]
    means = np.array(sums) / np.where(chances > 0, chances, np.nan)[order]
    columns = {"class": np.arange(len(order)) + 1, "size": np.bincount(own)[order]}
    table = pd.DataFrame({**columns, "probability": chances[order]})
    return pd.concat([table, pd.DataFrame(means.T, columns=list(genes))], axis=1)
