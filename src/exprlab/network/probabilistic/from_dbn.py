"""From a dynamic Bayesian network, or any transition matrix, to a probabilistic network."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab.network.model.rule import Rule
from exprlab.network.options import PerturbationModel
from exprlab.network.probabilistic.dbn import (
    ANY,
    FLIP,
    MAX_JOINT_STATES,
    NEXT,
    NOW,
    DynamicBayesianNetwork,
    Node,
    spread,
    with_flips,
)
from exprlab.network.probabilistic.model import (
    MAX_NETWORKS,
    MIN_PERTURBATION,
    SUM_TOLERANCE,
    Predictor,
    ProbabilisticNetwork,
)

MAX_RULE_ROWS = 1 << 22
"""The most truth-table rows, over all rules, that a conversion may make."""

_ROUNDING = 1e-14
"""Sums near 1 round by about 1e-16 a term, so closer ones than this are the same probability."""
_FEW_NETWORKS = 256
"""A convention: up to here, it is not worth making the transition matrix to look for fewer."""


def from_dbn(dbn: DynamicBayesianNetwork) -> ProbabilisticNetwork:
    """Return a probabilistic Boolean network with the same transition probabilities.

    It is independent if every gene has all its parents in the previous slice, and dependent
    otherwise. The hidden flips that `to_dbn` writes become a perturbation again. Many sets of
    rules give one process, so the rules need not be those that a network was written with.

    Examples
    --------
    >>> sticky = Node(("A_0",), np.array([[0.75, 0.25], [0.0, 1.0]]))
    >>> from_dbn(DynamicBayesianNetwork(("A",), {"A_t": sticky})).rule_table()
      gene rule  probability
    0    A    A         0.75
    1    A    1         0.25
    """
    dbn, perturbation, model = _without_flips(dbn)
    if any(parent in dbn.nodes for gene in dbn.genes for parent in dbn.nodes[gene + NEXT].parents):
        network = _dependent(dbn)
    else:
        nodes = [dbn.nodes[gene + NEXT] for gene in dbn.genes]
        _check_rows(sum(len(_cuts(node.table)) * node.table.size // 2 for node in nodes))
        predictors = tuple(
            threshold_predictors([name.removesuffix(NOW) for name in parents], table[..., 1])
            for parents, table in nodes
        )
        network = ProbabilisticNetwork(dbn.genes, predictors)
    return replace(
        network, perturbation=perturbation, perturbation_model=model, provenance=dbn.provenance
    )


def from_transition_matrix(matrix: ArrayLike, genes: Sequence[str]) -> ProbabilisticNetwork:
    """Return a dependent network with this transition matrix, whose states are in ascending order.

    Examples
    --------
    >>> network = from_transition_matrix([[0.5, 0.5], [1.0, 0.0]], ["A"])
    >>> network.rule_table()["rule"].tolist()
    ['0', 'NOT A']
    """
    table, n_genes = np.asarray(matrix, dtype=float), len(genes)
    if table.shape != (1 << n_genes,) * 2:
        raise InputError(f"{n_genes} genes need a square matrix of 2^{n_genes} rows.")
    if not ((table >= 0).all() and (np.abs(table.sum(axis=1) - 1) <= SUM_TOLERANCE).all()):
        raise InputError("Transition probabilities must not be negative, and rows must sum to 1.")
    table = table / table.sum(axis=1, keepdims=True)
    _check_networks(len(_cuts(table)), n_genes << n_genes)
    predictors = tuple(
        tuple(Predictor(_rule(genes, targets >> shift & 1), weight) for targets, weight in parts)
        for parts in [_deterministic_parts(table)]
        for shift in reversed(range(n_genes))
    )
    return ProbabilisticNetwork(tuple(genes), predictors, dependent=True)


def threshold_predictors(inputs: Sequence[str], on: Floats) -> tuple[Predictor, ...]:
    """Split a table of probabilities into the rules "it reaches this level", likeliest first."""
    parts = _deterministic_parts(np.stack([1 - on, on], axis=-1))
    predictors = [Predictor(_rule(inputs, outputs), weight) for outputs, weight in parts]
    return tuple(sorted(predictors, key=lambda predictor: -predictor.probability))


def _cuts(table: Floats) -> Floats:
    """Return the distinct cumulative probabilities above 0, in order. The last is 1."""
    sums = np.unique(np.append(table.cumsum(axis=-1)[..., :-1], [0, 1]).clip(0, 1))
    ends = sums[np.append(np.diff(sums) > _ROUNDING, True)]
    return np.asarray(ends[1:])


def _deterministic_parts(table: Floats) -> list[tuple[Ints, float]]:
    """Write a table as a mixture of functions: one uniform number picks the state in all rows."""
    sums, cuts = table.cumsum(axis=-1)[..., :-1], _cuts(table)
    widths = np.diff(cuts, prepend=0)
    return [
        (np.asarray((sums < cut - width / 2).sum(axis=-1)), float(f"{width:.15g}"))
        for cut, width in zip(cuts, widths, strict=True)
    ]


def _rule(inputs: Sequence[str], outputs: Ints) -> Rule:
    """Return the rule with this table, without the inputs that never matter."""
    table = outputs.reshape((2,) * len(inputs))
    used = [bool(np.diff(table, axis=axis).any()) for axis in range(len(inputs))]
    table = table[tuple(slice(None) if matters else 0 for matters in used)]
    return Rule.from_table(
        [n for n, matters in zip(inputs, used, strict=True) if matters], table.ravel()
    )


def _dependent(dbn: DynamicBayesianNetwork) -> ProbabilisticNetwork:
    """Take every combination of the nodes' functions, unless the matrix gives fewer networks."""
    count = prod(len(_cuts(node.table)) for node in dbn.nodes.values())
    if count > _FEW_NETWORKS and prod(dbn.sizes.values()) <= MAX_JOINT_STATES:
        matrix = dbn.transition_matrix()
        if len(_cuts(matrix)) < count:
            return from_transition_matrix(matrix, dbn.genes)
    scopes = {gene + NOW: [gene] for gene in dbn.genes}
    for name in dbn.order:
        read = {gene for parent in dbn.nodes[name].parents for gene in scopes[parent]}
        scopes[name] = [gene for gene in dbn.genes if gene in read]
    _check_networks(count, sum(max(1 << len(scopes[name]), 32) for name in dbn.order))
    weights: dict[tuple[Rule, ...], float] = defaultdict(float)
    for parts in product(*(_deterministic_parts(dbn.nodes[name].table) for name in dbn.order)):
        functions = {name: function for name, (function, _) in zip(dbn.order, parts, strict=True)}
        weights[_substituted(dbn, functions, scopes)] += prod(weight for _, weight in parts)
    predictors = tuple(
        tuple(Predictor(rules[gene], weight) for rules, weight in weights.items())
        for gene in range(len(dbn.genes))
    )
    return ProbabilisticNetwork(dbn.genes, predictors, dependent=True)


def _substituted(
    dbn: DynamicBayesianNetwork, functions: Mapping[str, Ints], scopes: Mapping[str, list[str]]
) -> tuple[Rule, ...]:
    """Express every gene by the previous slice alone."""
    values = {gene + NOW: np.arange(2) for gene in dbn.genes}
    for name, function in functions.items():
        given = [spread(values[p], scopes[p], scopes[name]) for p in dbn.nodes[name].parents]
        values[name] = np.asarray(function[tuple(given)])
    return tuple(_rule(scopes[gene + NEXT], values[gene + NEXT]) for gene in dbn.genes)


def _without_flips(
    dbn: DynamicBayesianNetwork,
) -> tuple[DynamicBayesianNetwork, float, PerturbationModel]:
    """Take out hidden flips, if adding them again restores every table."""
    flips = {gene: dbn.nodes[gene + FLIP] for gene in dbn.genes if gene + FLIP in dbn.nodes}
    only_inputs_spared = all(gene in flips or _keeps_value(dbn, gene) for gene in dbn.genes)
    if not only_inputs_spared or {node.table.shape for node in flips.values()} != {(2,)}:
        return dbn, 0.0, "flip"
    p = float(next(iter(flips.values())).table[1])
    hidden = {gene + suffix for gene in dbn.genes for suffix in (FLIP, ANY)}
    calm = {
        name: Node(
            tuple(parent for parent in parents if parent not in hidden),
            table[tuple(0 if parent in hidden else slice(None) for parent in parents)],
        )
        for name, (parents, table) in dbn.nodes.items()
        if name not in hidden
    }
    # Other programs may reorder the genes; the chain of ORs remembers their order.
    ranks = {name: rank for rank, name in enumerate(dbn.order)}
    genes = sorted(flips, key=lambda gene: ranks.get(gene + ANY, -1))
    separate = not any(parent.endswith(NEXT) for node in calm.values() for parent in node.parents)
    models: tuple[PerturbationModel, ...] = ("flip", "noise")
    for model in models if separate and MIN_PERTURBATION <= p <= 0.5 else ():
        if _same_tables(with_flips(calm, genes, p, model), dbn.nodes):
            return DynamicBayesianNetwork(dbn.genes, calm, dbn.provenance), p, model
    return dbn, 0.0, "flip"


def _keeps_value(dbn: DynamicBayesianNetwork, gene: str) -> bool:
    (parents, table), own = dbn.nodes[gene + NEXT], gene + NOW
    return own in parents and bool((table[..., 1] == spread(np.arange(2), [own], parents)).all())


def _same_tables(first: Mapping[str, Node], second: Mapping[str, Node]) -> bool:
    def same(name: str, one: Node, other: Node) -> bool:
        if set(one.parents) != set(other.parents):
            return False
        table = spread(one.table, [*one.parents, name], [*other.parents, name])
        # Other programs keep about seven digits.
        return table.shape == other.table.shape and np.allclose(table, other.table, 1e-6, 1e-15)

    return first.keys() == second.keys() and all(same(n, first[n], second[n]) for n in first)


def _check_networks(count: int, rows_each: int) -> None:
    if count > MAX_NETWORKS:
        raise InputError(
            f"The genes depend on each other within a step, and as a probabilistic Boolean "
            f"network this would take more than {MAX_NETWORKS:,} constituent networks. "
            "Remove edges within the slice, or round the probabilities."
        )
    _check_rows(count * rows_each)


def _check_rows(rows: int) -> None:
    if rows > MAX_RULE_ROWS:
        raise InputError(
            f"The rules of the converted network would have more than {MAX_RULE_ROWS:,} table "
            "rows. Give genes fewer parents, or round the probabilities."
        )
