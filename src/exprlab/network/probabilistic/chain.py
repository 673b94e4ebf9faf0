"""A network's Markov chain on all its states, perturbation included."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, as_probabilistic
from exprlab.network.probabilistic.updates import (
    MAX_EXACT_GENES,
    SparseUpdate,
    Update,
    cheapest_update,
)

MAX_MATRIX_GENES = 12
_GENES_AT_ONCE = 4


@dataclass(frozen=True)
class Chain:
    """Steps of a network, applied to vectors with an entry per state in ascending order.

    The genes at the positions ``spared`` are not perturbed. Only `forward` and `backward` heed it.
    """

    network: ProbabilisticNetwork
    update: Update
    spared: frozenset[int] = frozenset()

    @classmethod
    def of(cls, network: ProbabilisticNetwork, *, remedy: str = "") -> Self:
        """Build the chain, or refuse before any large allocation."""
        form = cheapest_update(network)
        if form is None:
            remedy = remedy or f"Use {flag('method', 'simulate')}."
            raise InputError(
                f"Exact computation is out of reach for this network of {len(network.genes):,} "
                f"genes. It takes up to {MAX_EXACT_GENES}, and fewer if many of them are "
                f"uncertain. {remedy}"
            )
        return cls(network, form.of(network))

    @property
    def n_states(self) -> int:
        """The number of states."""
        return 1 << len(self.network.genes)

    @property
    def undisturbed(self) -> float:
        """The probability that no gene flips in a step."""
        return float(
            (1 - self.network.perturbation) ** (len(self.network.genes) - len(self.spared))
        )

    def forward(self, distribution: Floats) -> Floats:
        """Return the distribution one step later."""
        updated = self.update.forward(distribution)
        if self.network.perturbation_model == "noise":
            return self._flipped(updated)
        return self._flipped_or(updated, distribution)

    def backward(self, values: Floats) -> Floats:
        """Return, for each state, the expected value one step later."""
        if self.network.perturbation_model == "noise":
            return self.update.backward(self._flipped(values))
        return self._flipped_or(self.update.backward(values), values)

    def _flipped(self, vector: Floats) -> Floats:
        p = self.network.perturbation
        return along_genes(vector, (1 - p, p, p, 1 - p), self.spared) if p else vector

    def _flipped_or(self, updated: Floats, vector: Floats) -> Floats:
        if not self.network.perturbation:
            return updated
        return self._flipped(vector) + self.undisturbed * (updated - vector)


def transition_matrix(network: NetworkLike) -> Floats:
    """Return the dense matrix of one step, perturbation included, for up to 12 genes.

    Rows and columns are the states in ascending order, first gene most significant. Inputs are
    not perturbed. BoolNet gives the same numbers with ``getTransitionProbabilities``.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": [("A", 0.9), ("1", 0.1)]})
    >>> transition_matrix(network).tolist()
    [[0.9, 0.1], [0.0, 1.0]]
    """
    model = as_probabilistic(network)
    model.require_two_levels("A transition matrix")
    return dense_matrix(model, model.spared)


def dense_matrix(model: ProbabilisticNetwork, spared: Collection[int] = ()) -> Floats:
    """Return the matrix of one step, in which all genes but the ``spared`` may flip."""
    n_genes, p = len(model.genes), model.perturbation
    if n_genes > MAX_MATRIX_GENES:
        raise InputError(
            f"A transition matrix is limited to {MAX_MATRIX_GENES} genes, and this network has "
            f"{n_genes:,}. The steady state does not need one."
        )
    matrix: Floats = SparseUpdate.of(model).matrix.toarray()
    flips = _kronecker_product(
        tuple((1, 0, 0, 1) if x in spared else (1 - p, p, p, 1 - p) for x in range(n_genes))
    )
    if model.perturbation_model == "noise":
        return matrix @ flips
    return np.asarray(flips[0, 0] * matrix + (flips - np.diag(flips.diagonal())))


def along_genes(vector: Floats, entries: tuple[float, ...], spared: Collection[int] = ()) -> Floats:
    """Apply a symmetric 2 × 2 matrix along the axis of every gene that is not spared."""
    n_genes = len(vector).bit_length() - 1
    for done in range(0, n_genes, _GENES_AT_ONCE):
        genes = range(done, min(done + _GENES_AT_ONCE, n_genes))
        matrix = _small_product(tuple((1, 0, 0, 1) if x in spared else entries for x in genes))
        vector = (vector.reshape(len(matrix), -1).T @ matrix).ravel()
    return vector


def marginals_of(distribution: Floats) -> Floats:
    """Return each gene's probability of being on."""
    found = []
    while len(distribution) > 1:
        off, on = np.split(distribution, 2)
        found.append(on.sum())
        distribution = off + on
    return np.array(found, dtype=float).clip(0, 1)


def states_with(values: dict[int, bool], n_genes: int) -> Bools:
    """Mark the states in which the genes at some positions have given values."""
    mask = sum(1 << (n_genes - 1 - gene) for gene in values)
    wanted = sum(value << (n_genes - 1 - gene) for gene, value in values.items())
    return np.asarray(np.arange(1 << n_genes) & mask == wanted)


def _kronecker_product(factors: tuple[tuple[float, ...], ...]) -> Floats:
    return np.asarray(reduce(np.kron, [np.reshape(x, (2, 2)) for x in factors]), dtype=float)


_small_product = lru_cache(maxsize=32)(_kronecker_product)
