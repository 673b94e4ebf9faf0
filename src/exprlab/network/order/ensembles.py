"""Random networks and lattices whose rules come from a class, or from a model."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.options import Range
from exprlab._runtime.parallel import generator
from exprlab.network.functions.names import FunctionClass, parse_class
from exprlab.network.functions.sampling import MAX_SAMPLED_INPUTS, draw
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.rule import Rule
from exprlab.network.options import EnsembleOptions

Group: TypeAlias = tuple[Ints, Ints, Bools]
"""Genes of one in-degree: their positions, their inputs and their truth tables."""

_MAX_TABLE_BITS = 1 << 23

# North, east, south and west; then the diagonals; then two cells away.
_NEIGHBOURS = np.array(
    [(-1, 0), (0, 1), (1, 0), (0, -1), (-1, 1), (1, 1), (1, -1), (-1, -1),
     (-2, 0), (0, 2), (2, 0), (0, -2)]
)  # fmt: skip


@dataclass(frozen=True)
class ClassRules:
    """Rules drawn from a class. ``degrees[k]`` is the probability of k inputs."""

    function_class: FunctionClass
    degrees: Floats
    bias: float = 0.5

    @classmethod
    def of(cls, name: str, options: EnsembleOptions) -> Self:
        """Return the rules of one class in an ensemble."""
        n_genes = options.n_genes
        sizes = np.arange(1, min(MAX_SAMPLED_INPUTS, n_genes) + 1)
        if options.scale_free is None:
            n_inputs = min(4, n_genes) if options.n_inputs is None else options.n_inputs
            Range(1, len(sizes)).require("n_inputs", n_inputs, whole=True)
            weights = 1.0 * (sizes == n_inputs)
        else:
            weights = sizes ** -float(options.scale_free)
        rules = cls(parse_class(name), np.append(0, weights / weights.sum()), options.bias)
        Range(2, int(_MAX_TABLE_BITS / rules.mean_rows)).require("n_genes", n_genes, whole=True)
        return rules

    @property
    def mean_rows(self) -> float:
        """The mean length of a truth table."""
        return float(self.degrees @ 2.0 ** np.arange(len(self.degrees)))

    def tables(self, k: int, size: int, rng: np.random.Generator) -> Bools:
        """Draw rules of k inputs."""
        if self.function_class.kind == "all":
            return rng.random((size, 1 << k)) < self.bias
        return draw(self.function_class, k, size, rng)


@dataclass(frozen=True)
class ModelRules:
    """Rules drawn from those of a model that fit on a lattice."""

    by_degree: dict[int, Bools]
    degrees: Floats

    @classmethod
    def of(cls, network: BooleanNetwork) -> Self:
        """Collect a model's rules of up to 12 inputs."""
        found: dict[int, list[Bools]] = defaultdict(list)
        for rule in network.rules:
            if len(rule.inputs) <= len(_NEIGHBOURS):
                found[max(len(rule.inputs), 1)].append(
                    np.resize(rule.table, max(len(rule.table), 2))
                )
        counts = np.array([len(found.get(k, ())) for k in range(len(_NEIGHBOURS) + 1)])
        return cls({k: np.array(each) for k, each in found.items()}, counts / max(counts.sum(), 1))

    def tables(self, k: int, size: int, rng: np.random.Generator) -> Bools:
        """Draw rules of k inputs."""
        return rng.choice(self.by_degree[k], size)


Rules: TypeAlias = ClassRules | ModelRules


def random_network(
    function_class: str = "all",
    *,
    n_genes: int = 100,
    n_inputs: int | None = None,
    scale_free: float | None = None,
    bias: float = 0.5,
    seed: int = 0,
) -> BooleanNetwork:
    """Draw a network whose rules are uniform in a class. BoolNet: ``generateRandomNKNetwork``.

    Parameters
    ----------
    function_class
        ``all``, ``forcing``, ``nested``, or a Post class such as ``A2`` or ``A2_or_a2``.
    n_genes
        The number of genes, which are named G1, G2 and so on.
    n_inputs, scale_free, bias, seed
        As for `ensemble_order`.

    Examples
    --------
    >>> [len(inputs) for inputs in random_network("nested", n_genes=4, n_inputs=2).parents]
    [2, 2, 2, 2]
    """
    source = ClassRules.of(function_class, EnsembleOptions.of(locals()))
    names = [f"G{number + 1}" for number in range(n_genes)]
    rules = {
        gene: Rule.from_table([names[parent] for parent in parents], table)
        for group in random_wiring(source, n_genes, generator(seed))
        for gene, parents, table in zip(*group, strict=True)
    }
    return BooleanNetwork(tuple(names), tuple(rules[gene] for gene in range(n_genes)))


def random_wiring(rules: Rules, n_genes: int, rng: np.random.Generator) -> list[Group]:
    """Give each gene a rule, and distinct inputs from anywhere."""
    groups = []
    for genes, k, tables in _by_degree(rules, n_genes, rng):
        inputs = np.empty((len(genes), 0), dtype=np.int64)
        for taken in range(k):
            chosen = rng.integers(n_genes - taken, size=len(genes))
            for earlier in np.sort(inputs, axis=1).T:
                chosen += chosen >= earlier
            inputs = np.column_stack([inputs, chosen])
        groups.append((genes, inputs, tables))
    return groups


def lattice_wiring(rules: Rules, side: int, rng: np.random.Generator) -> list[Group]:
    """Give each cell of a torus a rule, and its nearest cells as inputs in a random order."""
    groups = []
    for cells, k, tables in _by_degree(rules, side * side, rng):
        nearest = (
            np.arange(len(_NEIGHBOURS)) // 4 + rng.random((len(cells), len(_NEIGHBOURS)))
        ).argsort(axis=1)
        down, right = np.moveaxis(_NEIGHBOURS[rng.permuted(nearest[:, :k], axis=1)], -1, 0)
        rows, columns = np.divmod(cells[:, None], side)
        groups.append((cells, (rows + down) % side * side + (columns + right) % side, tables))
    return groups


def _by_degree(
    rules: Rules, n_genes: int, rng: np.random.Generator
) -> list[tuple[Ints, int, Bools]]:
    degrees = rng.choice(len(rules.degrees), n_genes, p=rules.degrees)
    members = {int(k): np.flatnonzero(degrees == k) for k in np.unique(degrees)}
    return [(genes, k, rules.tables(k, len(genes), rng)) for k, genes in members.items()]
