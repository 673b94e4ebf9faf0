"""The two-slice dynamic Bayesian network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import NamedTuple

import numpy as np

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.network.probabilistic.model import SUM_TOLERANCE

NOW, NEXT = "_0", "_t"
"""A gene's nodes in the two slices are its name followed by these."""

MAX_JOINT_STATES = 1 << 24


class Node(NamedTuple):
    """A node's parents, and its table: an axis per parent, then one for its own states."""

    parents: tuple[str, ...]
    table: Floats


@dataclass(frozen=True, eq=False, repr=False)
class DynamicBayesianNetwork:
    """One step of binary genes as a Bayesian network.

    Attributes
    ----------
    genes
        Their real names. Gene ``A`` is ``A_0`` in the first slice and ``A_t`` in the second.
    nodes
        The nodes of the second slice, by name. Those that are no genes are hidden: they are
        drawn afresh in every step.
    provenance
        The file that it came from, and what was assumed.

    Examples
    --------
    >>> sticky = Node(("A_0",), np.array([[0.9, 0.1], [0.2, 0.8]]))
    >>> DynamicBayesianNetwork(("A",), {"A_t": sticky}).transition_matrix().tolist()
    [[0.9, 0.1], [0.2, 0.8]]
    """

    genes: tuple[str, ...]
    nodes: Mapping[str, Node]
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        nodes = {name: Node(tuple(p), np.asarray(t, float)) for name, (p, t) in self.nodes.items()}
        object.__setattr__(self, "nodes", nodes)
        lacking = [g for g in self.genes if g + NEXT not in nodes or self.sizes[g + NEXT] != 2]
        if lacking or not self.genes:
            raise InputError(
                f"Each gene needs a node with two states in the second slice: {preview(lacking)}."
            )
        checked = {name: _checked(name, node, self.sizes) for name, node in nodes.items()}
        object.__setattr__(self, "nodes", checked)
        _ = self.order

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """The number of states of each node of both slices."""
        first = {gene + NOW: 2 for gene in self.genes}
        return first | {name: node.table.shape[-1] for name, node in self.nodes.items()}

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The nodes of the second slice, each after its parents."""
        graph = {name: node.parents for name, node in self.nodes.items()}
        try:
            return tuple(name for name in TopologicalSorter(graph).static_order() if name in graph)
        except CycleError as error:
            raise InputError(
                f"These nodes form a cycle within one slice: {preview(error.args[1])}. "
                "Feedback has to go through the previous slice."
            ) from error

    def transition_matrix(self) -> Floats:
        """Return the probability of each next state given each state, in ascending order."""
        if prod(self.sizes.values()) > MAX_JOINT_STATES:
            raise InputError(
                f"The nodes have more than {MAX_JOINT_STATES:,} joint states, which is too many "
                "for a transition matrix."
            )
        axes = {name: axis for axis, name in enumerate(self.sizes)}
        joint = np.ones((2,) * len(self.genes) + (1,) * len(self.nodes))
        for name, node in self.nodes.items():
            joint = joint * spread(node.table, [*node.parents, name], list(axes))
        kept = [axes[gene + suffix] for suffix in (NOW, NEXT) for gene in self.genes]
        n_states = 1 << len(self.genes)
        ordered = np.moveaxis(joint, kept, range(len(kept))).reshape(n_states, n_states, -1)
        return np.asarray(ordered.sum(axis=-1))

    def __repr__(self) -> str:
        return f"<DynamicBayesianNetwork of {len(self.genes):,} genes: {preview(self.genes)}>"


def spread(table: np.ndarray, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Arrange a table's named axes like ``wanted``, with length 1 for those that it lacks."""
    order = [names.index(name) for name in wanted if name in names]
    missing = [axis for axis, name in enumerate(wanted) if name not in names]
    return np.expand_dims(np.transpose(table, order), missing)


def _checked(name: str, node: Node, sizes: Mapping[str, int]) -> Node:
    shape = tuple(sizes.get(parent) for parent in node.parents)
    if shape != node.table.shape[:-1] or len(set(node.parents)) < len(node.parents):
        raise InputError(
            f"The table of {name} does not match its parents ({preview(node.parents)}). "
            "They must be distinct nodes, with an axis each."
        )
    sums = node.table.sum(axis=-1, keepdims=True)
    wrong = ~((node.table >= 0).all(axis=-1) & (np.abs(sums[..., 0] - 1) <= SUM_TOLERANCE))
    if wrong.any():
        raise InputError(
            f"The table of {name} has the row {preview(node.table[wrong][0])}. "
            "Probabilities must not be negative, and each row must sum to 1."
        )
    return Node(node.parents, node.table / sums)
