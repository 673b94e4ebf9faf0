"""Probabilistic networks by brute force, and random ones to try it on."""

import warnings
from functools import reduce
from itertools import product
from math import prod

import numpy as np

from exprlab.network import DynamicBayesianNetwork, Node, ProbabilisticNetwork, Rule

NAMES = ["A", "H2-K1", "2310001A20Rik", "x_x1_t", "TNF α", "B_0", "table", "C"]


def any_pbn(seed, n_genes, *, dependent=False, perturbation=0.0, model="flip"):
    """Return a random network of up to 8 genes with awkward names, constants and idle inputs."""
    rng, genes = np.random.default_rng(seed), NAMES[:n_genes]
    shared = rng.dirichlet(np.ones(rng.integers(1, 5)))

    def choices():
        for weight in shared if dependent else rng.dirichlet(np.ones(rng.integers(1, 4))):
            inputs = rng.permutation(genes)[: rng.integers(0, 4)].tolist()
            yield Rule.from_table(inputs, rng.integers(2, size=2 ** len(inputs))), weight

    rules = {gene: list(choices()) for gene in genes}
    return ProbabilisticNetwork.from_rules(rules, dependent=dependent).perturbed(
        perturbation, model
    )


def any_dbn(seed, n_genes):
    """Return a random Bayesian network with edges within the slice, and perhaps a hidden node."""
    rng, genes = np.random.default_rng(seed), NAMES[:n_genes]
    nodes = {"mood": Node((), rng.dirichlet(np.ones(3)))} if rng.random() < 0.5 else {}
    for gene in rng.permutation(genes).tolist():
        parents = rng.permutation([*nodes, *(g + "_0" for g in genes)])[
            : rng.integers(0, 4)
        ].tolist()
        on = rng.choice([0, 1, *rng.random(3)], [3 if name == "mood" else 2 for name in parents])
        nodes[gene + "_t"] = Node(tuple(parents), np.stack([1 - on, on], axis=-1))
    return DynamicBayesianNetwork(tuple(genes), nodes)


def all_states(n_genes):
    """Return states × genes, in ascending order."""
    return np.array(list(product((0, 1), repeat=n_genes)))


def plain_matrix(network, *, spare_inputs=True):
    """Return the transition matrix, by trying every choice of rules and every set of flips."""
    states, inputs = all_states(len(network.genes)), np.isin(network.genes, network.inputs)
    p = network.perturbation * ~(inputs & spare_inputs & ~inputs.all())
    rows, columns = np.arange(len(states)), dict(zip(network.genes, states.T, strict=True))
    updated, matrix = np.zeros((2, len(rows), len(rows)))
    combine = (lambda *each: zip(*each, strict=True)) if network.dependent else product
    for choice in combine(*network.predictors):
        outputs = [
            rule.table[_numeral(columns[name] for name in rule.inputs)] for rule, _ in choice
        ]
        weight = choice[0].probability if network.dependent else prod(c for _, c in choice)
        updated[rows, _numeral(outputs)] += weight
    for mask, flips in enumerate(states):
        after_update = mask == 0 or network.perturbation_model == "noise"
        before = updated if after_update else np.eye(len(rows))
        matrix += np.where(flips, p, 1 - p).prod() * before[:, rows ^ mask]
    return matrix


def plain_limit(matrix):
    """Return the long-run average of a matrix's powers, by squaring its lazy version."""
    power = (matrix + np.eye(len(matrix))) / 2
    for _ in range(60):
        power = power @ power
        power /= power.sum(axis=1, keepdims=True)
    return power


def import_pyagrum():
    """Import pyAgrum, whose extension crashes if its warnings are errors."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import pyagrum
    return pyagrum


def agrum_marginals(path, n_genes, state):
    """Return pyAgrum's probability that each gene is on after a state, from a file of ours."""
    gum = import_pyagrum()
    network = gum.loadBN(str(path))
    first = [network.variable(node).name() for node in range(n_genes)]
    inference = gum.LazyPropagation(network)
    inference.setEvidence(dict(zip(first, map(int, state), strict=True)))
    return np.array([inference.posterior(name[:-1] + "t")[1] for name in first])


def _numeral(bits):
    return reduce(lambda numeral, bit: 2 * numeral + bit, bits, 0)
