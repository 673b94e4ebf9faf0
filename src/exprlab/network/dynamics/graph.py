"""The asynchronous state transition graph, listed in full, and its Markov chain solved exactly."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln, xlogy

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import generator
from exprlab.network.dynamics.found import MAX_LISTED_VALUES
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.probabilistic.solving import SOLVED, absorbed
from exprlab.network.probabilistic.updates import SparseUpdate

USUAL_STATES = 2**14
"""Solving for this many states takes about as long as a simulation, compiled code and all."""
MAX_STATES = 2**19


class Ends(NamedTuple):
    """Attractors, a row each, with the probability of ending in them.

    Attributes
    ----------
    names
        Tell the attractors of separate simulations apart.
    activity, spread
        Each gene's share of the time in which it is on, and the half-width of its 95% interval.
    runs
        The number of simulated runs, or 0 if the answer is exact.
    proven
        Whether each is known to be one attractor, and not just a trap space that holds some.
    """

    names: list[bytes]
    steady: Bools
    activity: Floats
    spread: Floats
    probability: Floats
    runs: int
    proven: Bools


def state_keys(states: NDArray[Any]) -> NDArray[np.uint64]:
    """Hash each row to 64 bits. Among a million states, two collide once in 40 million times."""
    return np.asarray(np.einsum("ij,j->i", states.view(np.uint8), _gene_keys(states.shape[1])))


@lru_cache(maxsize=4)
def _gene_keys(n_genes: int) -> NDArray[np.uint64]:
    return generator(0).integers(1 << 64, size=n_genes, dtype=np.uint64)


@dataclass(frozen=True)
class StateGraph:
    """The states that can be reached from some starts, which come first, and the changes."""

    states: Bools
    n_starts: int
    changes: sparse.csr_array

    @classmethod
    def from_values(
        cls, network: BooleanNetwork, held: Mapping[int, bool], given: Mapping[int, bool], most: int
    ) -> Self | None:
        """Start from every state that has the given values, and keep the ``held`` genes."""
        if network.count_states(given) > min(most, MAX_LISTED_VALUES // len(network.genes)):
            return None
        return cls.from_states(network, list(held), network.all_states(given), most)

    @classmethod
    def from_states(
        cls, network: BooleanNetwork, held: list[int], starts: Bools, most: int
    ) -> Self | None:
        """Search breadth first. Returns None once there are more than ``most`` states."""
        most = min(most, MAX_LISTED_VALUES // len(network.genes))
        numbers = {key: i for i, key in enumerate(state_keys(starts).tolist())}
        layers, counts, targets = [starts], list[Ints](), list[int]()
        while len(layer := layers[-1]):
            moves = network.step(layer) != layer
            moves[:, held] = False
            rows, genes = np.nonzero(moves)
            own, step, known = (
                state_keys(layer)[rows],
                _gene_keys(layer.shape[1])[genes],
                len(numbers),
            )
            keys = np.where(layer[rows, genes], own - step, own + step).tolist()
            reached = [numbers.setdefault(key, len(numbers)) for key in keys]
            if len(numbers) > most:
                return None
            distinct, firsts = np.unique(np.array(reached, dtype=int), return_index=True)
            new = firsts[distinct >= known]
            layers.append(layer[rows[new]] ^ (genes[new, None] == np.arange(layer.shape[1])))
            counts.append(moves.sum(axis=1))
            targets += reached
        offsets, shape = np.r_[0, np.concatenate(counts).cumsum()], (len(numbers), len(numbers))
        changes = sparse.csr_array((np.ones(len(targets)), np.array(targets, int), offsets), shape)
        return cls(np.concatenate(layers), len(starts), changes)

    def _uniformized(self) -> tuple[sparse.csr_array, Floats, float]:
        """Return a chain that steps at one rate in every state, the start, and that rate."""
        leaving = np.diff(self.changes.indptr)
        rate = float(leaving.max() + 1)
        matrix = sparse.csr_array((self.changes + sparse.diags_array(rate - leaving)) / rate)
        return matrix, (np.arange(len(leaving)) < self.n_starts) / self.n_starts, rate

    def ends(self) -> tuple[Ends, Ints] | None:
        """Return the attractors, and each state's attractor or -1; or None if the solver fails."""
        matrix, start, _ = self._uniformized()
        weights, owners, shapes = absorbed(SparseUpdate(matrix), start)
        if abs(weights.sum() - 1) + np.abs(shapes @ matrix - shapes).max() > SOLVED:
            return None
        inside = np.flatnonzero(owners >= 0)
        members = sparse.csr_array((shapes[inside], (owners[inside], np.arange(len(inside)))))
        # Dividing by the sum makes a gene that is always on exactly 1.
        totals = members @ np.c_[self.states[inside], np.ones(len(inside))]
        activity = (totals[:, :-1] / totals[:, -1:]).clip(0, 1)
        firsts = inside[np.unique(owners[inside], return_index=True)[1]]
        return Ends(
            names=list(map(bytes, self.states[firsts])),
            steady=np.bincount(owners[inside]) == 1,
            activity=activity,
            spread=np.zeros_like(activity),
            probability=np.bincount(owners[inside], weights[inside]).astype(float).clip(0, 1),
            runs=0,
            proven=np.ones(len(firsts), bool),
        ), owners

    def course(self, times: Floats) -> Floats:
        """Return times × genes of the probability of being on, by uniformization."""
        matrix, distribution, rate = self._uniformized()
        means = rate * times[:, None]
        steps = np.arange(int(means.max() + 8 * means.max() ** 0.5 + 20))  # The tail is < 1e-14.
        on, forward, readout = (
            np.empty((len(steps), self.states.shape[1])),
            matrix.T,
            self.states * 1.0,
        )
        for step in steps:
            on[step], earlier = distribution @ readout, distribution
            distribution = forward @ distribution
            if np.abs(distribution - earlier).sum() < 1e-14:
                on[step:] = on[step]
                break
        poisson = np.exp(xlogy(steps, means) - means - gammaln(steps + 1))
        return np.asarray(poisson @ on).clip(0, 1)
