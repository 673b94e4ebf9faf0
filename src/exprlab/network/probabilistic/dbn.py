"""The two-slice dynamic Bayesian network, and how a probabilistic Boolean one becomes it.

In a dependent network, a hidden ``selector`` is a parent of every gene. Perturbation by ``flip``,
or by ``noise`` in a dependent network, adds hidden nodes ``A_flip``; ``flip`` also adds ``A_any``,
the OR of the flips so far. Without hidden nodes, each gene also depends on those before it in the
new slice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import NamedTuple

import numpy as np

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.network.options import PerturbationModel
from exprlab.network.probabilistic.chain import transition_matrix
from exprlab.network.probabilistic.model import (
    SUM_TOLERANCE,
    NetworkLike,
    ProbabilisticNetwork,
    as_probabilistic,
    state_columns,
)

SELECTOR, FLIP, ANY = "selector", "_flip", "_any"
"""Hidden nodes: the network in use; whether a gene flips; whether it or an earlier one does."""
MAX_TABLE_ROWS = 1 << 20
MAX_WITHIN_SLICE_GENES = 9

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


def to_dbn(network: NetworkLike, *, within_slice: bool = False) -> DynamicBayesianNetwork:
    """Return the dynamic Bayesian network with the same transition probabilities.

    A gene's parents are the inputs of its rules. What ties genes together becomes hidden nodes:
    the choice of network in a dependent model, and flips that replace the update.

    Parameters
    ----------
    network
        A probabilistic or Boolean network, with its perturbation.
    within_slice
        Use edges within the second slice instead of hidden nodes; for up to 9 genes.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": [("B", 0.75), ("!A", 0.25)], "B": "A"})
    >>> node = to_dbn(network).nodes["A_t"]
    >>> node.parents, node.table[..., 1].tolist()
    (('A_0', 'B_0'), [[0.25, 1.0], [0.0, 0.75]])
    """
    model = as_probabilistic(network)
    model.require_two_levels("A Bayesian network")
    p, selects = model.perturbation, model.dependent and len(model.predictors[0]) > 1
    hidden_flips = p > 0 and (selects or model.perturbation_model == "flip")
    if within_slice and (selects or hidden_flips):
        return DynamicBayesianNetwork(model.genes, _chain_rule(model), model.provenance)
    _check_size(model, selects=selects, hidden_flips=hidden_flips)
    nodes = {}
    if selects:
        nodes[SELECTOR] = Node((), np.array([weight for _, weight in model.predictors[0]]))
    for position, gene in enumerate(model.genes):
        parents = tuple(model.genes[parent] + NOW for parent in model.parents[position])
        on = _selected(model, position) if selects else model.conditional_table(position)
        on = on.reshape(on.shape[:-1] + (2,) * len(parents))
        parents = (SELECTOR, *parents) if selects else parents
        calm = hidden_flips or position in model.spared
        nodes[gene + NEXT] = _binary(parents, on if calm else p + (1 - 2 * p) * on)
    if hidden_flips:
        flipping = [gene for i, gene in enumerate(model.genes) if i not in model.spared]
        nodes = with_flips(nodes, flipping, p, model.perturbation_model)
    return DynamicBayesianNetwork(model.genes, nodes, model.provenance)


def with_flips(
    nodes: Mapping[str, Node], genes: Sequence[str], p: float, model: PerturbationModel
) -> dict[str, Node]:
    """Add a perturbation of some genes to the nodes of an unperturbed network."""
    added = {gene + FLIP: _binary((), np.array(p)) for gene in genes}
    # The OR of all flips is built up gene by gene, as one table would have 2^n rows.
    anything = genes[0] + FLIP
    for gene in genes[1:] if model == "flip" else ():
        added[gene + ANY] = _binary((anything, gene + FLIP), np.array([[0.0, 1.0], [1.0, 1.0]]))
        anything = gene + ANY
    for gene in genes:
        old, table = nodes[gene + NEXT]
        extra = (gene + NOW, anything) if model == "flip" else ()
        parents = tuple(dict.fromkeys((*old, *extra, gene + FLIP)))
        bit = {name: spread(np.arange(2), [name], parents) for name in (*extra, gene + FLIP)}
        on = spread(table[..., 1], old, parents)
        if model == "flip":
            on = np.where(bit[anything], bit[gene + NOW], on)
        added[gene + NEXT] = _binary(parents, np.where(bit[gene + FLIP], 1 - on, on))
    return {name: node for name, node in nodes.items() if name not in added} | added


def _binary(parents: tuple[str, ...], on: Floats) -> Node:
    return Node(parents, np.stack([1 - on, on], axis=-1))


def _selected(model: ProbabilisticNetwork, gene: int) -> Floats:
    rows = state_columns(len(model.parents[gene]))
    columns = dict(zip(model.parents[gene], rows, strict=True))
    tables = [model.outputs(rule, columns, rows.shape[1]) for rule, _ in model.predictors[gene]]
    return np.array(tables, dtype=float)


def _check_size(model: ProbabilisticNetwork, *, selects: bool, hidden_flips: bool) -> None:
    per_row = (len(model.predictors[0]) if selects else 1) * (8 if hidden_flips else 1)
    if sum(per_row << len(parents) for parents in model.parents) > MAX_TABLE_ROWS:
        count, gene = max(zip(map(len, model.parents), model.genes, strict=True))
        raise InputError(
            f"The tables of the Bayesian network would have more than {MAX_TABLE_ROWS:,} rows: "
            f"the rules of {gene} read {count} genes, and each doubles its table. "
            "Split wide rules with intermediate genes."
        )


def _chain_rule(model: ProbabilisticNetwork) -> dict[str, Node]:
    """Let each gene depend on the whole previous state and on the genes before it."""
    n_genes = len(model.genes)
    if n_genes > MAX_WITHIN_SLICE_GENES:
        raise InputError(
            f"Edges within a slice need tables of up to 2^{2 * n_genes - 1} rows, so they are "
            f"limited to {MAX_WITHIN_SLICE_GENES} genes. Leave out {flag('within_slice')}."
        )
    names = [gene + suffix for suffix in (NOW, NEXT) for gene in model.genes]
    joint, nodes = transition_matrix(model).reshape((2,) * len(names)), {}
    while joint.ndim > n_genes:
        given = joint.sum(axis=-1, keepdims=True)
        table = np.divide(joint, given, out=np.full_like(joint, 0.5), where=given > 0)
        nodes[names[joint.ndim - 1]] = Node(tuple(names[: joint.ndim - 1]), table)
        joint = given[..., 0]
    return dict(reversed(nodes.items()))
