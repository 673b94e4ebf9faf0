"""One update by the rules, as a linear map on all 2^n states, never as a dense matrix."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks
from exprlab.network.probabilistic.model import ProbabilisticNetwork, state_columns

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

MAX_EXACT_GENES = 22
MAX_TRANSITIONS = 1 << 25
MAX_TENSOR_AXES = 25
_BLOCK_STATES = 1 << 14


@dataclass(frozen=True)
class SparseUpdate:
    """The possible transitions, listed. It suits networks in which few genes are uncertain."""

    matrix: "csr_array"

    @classmethod
    def of(cls, network: ProbabilisticNetwork) -> Self:
        """List the transitions of a network."""
        from scipy.sparse import csr_array

        n_genes = len(network.genes)
        expand = _dependent_rows if network.dependent else _independent_rows
        parts = [
            expand(network, state_columns(n_genes, np.arange(part.start, part.stop)))
            for part in blocks(1 << n_genes, _BLOCK_STATES)
        ]
        counts, targets, weights = map(np.concatenate, zip(*parts, strict=True))
        starts = np.concatenate([[0], counts.cumsum()]).astype(np.int32)
        matrix = csr_array((weights, targets, starts), shape=(1 << n_genes,) * 2)
        if network.dependent:
            matrix.sum_duplicates()
        return cls(matrix)

    @cached_property
    def _transposed(self) -> "csc_array":
        return self.matrix.T

    def forward(self, distribution: Floats) -> Floats:
        """Return the distribution one update later."""
        return np.asarray(self._transposed @ distribution)

    def backward(self, values: Floats) -> Floats:
        """Return, for each state, the expected value of its successor."""
        return np.asarray(self.matrix @ values)

    def image(self) -> tuple[Ints, Callable[[Floats], Floats]]:
        """Return the states that an update can lead to, and a `forward` that gives only those."""
        matrix, reached = self.matrix, np.zeros(self.matrix.shape[0], dtype=bool)
        reached[matrix.indices] = True
        places = (reached.cumsum(dtype=np.int32) - 1)[matrix.indices]
        narrow = type(matrix)((matrix.data, places, matrix.indptr))
        return np.flatnonzero(reached), SparseUpdate(narrow).forward


class _Factor(NamedTuple):
    """A gene's table, as parents still needed × next value × parents summed out."""

    table: Floats
    before: list[int]
    after: list[int]


@dataclass(frozen=True)
class FactoredUpdate:
    """The update gene by gene, by variable elimination. It suits networks with noisy genes.

    Axis i of a tensor is gene i now, and axis n + i is gene i in the next step.
    """

    factors: Sequence[_Factor]
    unread: list[int]
    n_genes: int

    @classmethod
    def of(cls, network: ProbabilisticNetwork) -> Self:
        """Prepare the tables of an independent network."""
        n_genes, factors = len(network.genes), []
        axes = sorted({parent for parents in network.parents for parent in parents})
        unread = [gene for gene in range(n_genes) if gene not in axes]
        for gene, finished in _elimination_order(network.parents):
            parents = list(network.parents[gene])
            kept = [parent for parent in parents if parent not in finished]
            rest = [axis for axis in axes if axis not in parents]
            on = _arranged(network.conditional_table(gene), parents, kept + finished)
            on = on.reshape(1 << len(kept), -1)
            axes = [*kept, n_genes + gene, *rest]
            factors.append(_Factor(np.stack([1 - on, on], axis=1), kept + finished + rest, axes))
        return cls(factors, unread, n_genes)

    def forward(self, distribution: Floats) -> Floats:
        """Return the distribution one update later."""
        now = list(range(self.n_genes))
        tensor = distribution.reshape((2,) * self.n_genes).sum(axis=tuple(self.unread))
        axes = [gene for gene in now if gene not in self.unread]
        for table, before, after in self.factors:
            tensor = _arranged(tensor, axes, before).reshape(len(table), table.shape[2], -1)
            tensor, axes = _product(table, tensor), after
        return _arranged(tensor, axes, [self.n_genes + gene for gene in now])

    def backward(self, values: Floats) -> Floats:
        """Return, for each state, the expected value of its successor."""
        now = list(range(self.n_genes))
        tensor, axes = values, [self.n_genes + gene for gene in now]
        for table, before, after in reversed(self.factors):
            tensor = _arranged(tensor, axes, after).reshape(len(table), 2, -1)
            tensor, axes = _product(table.transpose(0, 2, 1), tensor), before
        return _arranged(np.tile(tensor.ravel(), 1 << len(self.unread)), self.unread + axes, now)

    def image(self) -> tuple[Ints, Callable[[Floats], Floats]]:
        """Return the states that an update may lead to, which are all, and `forward`."""
        return np.arange(1 << self.n_genes), self.forward


Update: TypeAlias = SparseUpdate | FactoredUpdate


def cheapest_update(network: ProbabilisticNetwork) -> type[Update] | None:
    """Return the cheaper form that fits in memory, or None if neither does."""
    n_genes = len(network.genes)
    if n_genes > MAX_EXACT_GENES:
        return None
    transitions = count_transitions(network)
    listed = SparseUpdate if transitions <= MAX_TRANSITIONS else None
    # Without any noise, closed classes have to be found, and that takes the list.
    if network.dependent or not forgets_start(network):
        return listed
    width, sizes = len({parent for parents in network.parents for parent in parents}), []
    for _, finished in _elimination_order(network.parents):
        width += 1 - len(finished)
        sizes.append(1 << width)
    if max(sizes) > 1 << MAX_TENSOR_AXES:
        return listed
    return FactoredUpdate if listed is None or 3 * sum(sizes) + 50_000 < transitions else listed


def count_transitions(network: ProbabilisticNetwork) -> float:
    """Return how many entries the list of transitions would have."""
    n_genes = len(network.genes)
    if network.dependent:
        return len(network.predictors[0]) * 2.0**n_genes
    branches = np.ones((2,) * n_genes)
    for gene, parents in enumerate(network.parents):
        if len(network.predictors[gene]) > 1:
            on = network.conditional_table(gene)
            shape = [2 if other in parents else 1 for other in range(n_genes)]
            branches *= (1 + ((on > 0) & (on < 1))).reshape(shape)
    return float(branches.sum())


def forgets_start(network: ProbabilisticNetwork) -> bool:
    """Tell whether any state is sure to lead to any other, so that the steady state is unique."""
    return bool(network.perturbation) or (not network.dependent and is_noisy(network))


def is_noisy(network: ProbabilisticNetwork, apart_from: frozenset[int] = frozenset()) -> bool:
    """Tell whether the rules alone leave every gene uncertain after every state."""
    for gene, parents in enumerate(network.parents):
        if gene in apart_from:
            continue
        if len(network.predictors[gene]) == 1 or len(parents) > MAX_EXACT_GENES:
            return False
        on = network.conditional_table(gene)
        if not ((on > 0) & (on < 1)).all():
            return False
    return True


def _independent_rows(network: ProbabilisticNetwork, columns: Bools) -> tuple[Ints, Ints, Floats]:
    on = network.on_probabilities(columns)
    bits = 1 << np.arange(len(on), dtype=np.int32)[::-1]
    rows, targets = np.arange(columns.shape[1]), bits @ (on == 1)
    weights = np.ones(len(rows))
    for gene in np.flatnonzero(((on > 0) & (on < 1)).any(axis=1)):
        chance = on[gene, rows]
        splits = (chance > 0) & (chance < 1)
        rows, targets, weights = (np.repeat(a, 1 + splits) for a in (rows, targets, weights))
        second = np.flatnonzero(splits) + np.arange(1, splits.sum() + 1)
        targets[second] |= bits[gene]
        weights[second] *= chance[splits]
        weights[second - 1] *= 1 - chance[splits]
    return np.bincount(rows), targets, weights


def _dependent_rows(network: ProbabilisticNetwork, columns: Bools) -> tuple[Ints, Ints, Floats]:
    size, weights = columns.shape[1], [weight for _, weight in network.predictors[0]]
    targets = np.zeros((len(weights), size), dtype=np.int32)
    for choices in network.predictors:
        outputs = {rule: network.outputs(rule, columns, size) for rule in {p.rule for p in choices}}
        targets = 2 * targets + np.array([outputs[rule] for rule, _ in choices])
    return np.full(size, len(weights)), np.asarray(targets.T.ravel()), np.tile(weights, size)


def _elimination_order(parents: Sequence[Sequence[int]]) -> list[tuple[int, list[int]]]:
    """Order the genes so that parents are soon finished with; return each with those it ends."""
    readers = Counter(parent for each in parents for parent in each)
    left, order = list(range(len(parents))), []
    while left:
        gene = max(left, key=lambda gene: sum(readers[parent] ** -2 for parent in parents[gene]))
        left.remove(gene)
        readers.subtract(parents[gene])
        order.append((gene, [parent for parent in parents[gene] if not readers[parent]]))
    return order


def _arranged(tensor: Floats, axes: list[int], wanted: list[int]) -> Floats:
    return np.reshape(tensor, (2,) * len(axes)).transpose([axes.index(a) for a in wanted]).ravel()


def _product(table: Floats, tensor: Floats) -> Floats:
    """Multiply stacked matrices. BLAS is slow where the inner length is one."""
    return table * tensor if table.shape[2] == 1 else table @ tensor
