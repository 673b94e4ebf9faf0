"""One network's response to flips, and one lattice's frozen cells."""

from typing import NamedTuple

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab.network.order.ensembles import ClassRules, Rules, lattice_wiring, random_wiring
from exprlab.network.probabilistic.circuit import LANES, Circuit, Words, pack, random_words, unpack
from exprlab.network.probabilistic.stepping import follow_pair, mark_changes

SETTLING_STEPS = WATCHED_STEPS = 200
"""A convention: a cell counts as frozen if, after the first span, it rests through the second."""
_PICTURED_GENES, _PICTURED_STEPS = 100, 201


class Response(NamedTuple):
    """Shares of genes that differ, as means over 64 pairs of states, and one pair's course."""

    derrida: Floats
    damage: Floats
    picture: Bools


class Lattice(NamedTuple):
    """The frozen cells, and whether they connect two opposite sides."""

    frozen: Bools
    spans: bool


def respond(
    subject: Circuit | ClassRules,
    n_genes: int,
    distances: Ints,
    first_flips: int,
    steps: int,
    _: int,
    rng: np.random.Generator,
) -> Response:
    """Flip genes in uniform states, and follow the original and the copy."""
    circuit = (
        subject
        if isinstance(subject, Circuit)
        else Circuit.of_tables(random_wiring(subject, n_genes, rng))
    )
    states = random_words(rng, n_genes, 1)
    ranks = rng.permuted(np.tile(np.arange(n_genes), (LANES, 1)), axis=1).T
    copies = [states ^ pack(ranks < flips) for flips in (first_flips, *distances)]

    registers = circuit.registers(np.hstack([states, *copies[1:]]))
    circuit.run(registers, 1)
    following = circuit.states(registers)
    derrida = _share(following[:, 1:] ^ following[:, :1])

    registers = circuit.registers(np.hstack([states, copies[0]]))
    counts = np.zeros(steps + 1, dtype=np.int64)
    picture = np.zeros((min(n_genes, _PICTURED_GENES), min(steps + 1, _PICTURED_STEPS)), dtype=bool)
    follow_pair(circuit.gates, registers, n_genes, counts, picture)
    return Response(derrida, counts / (LANES * n_genes), picture)


def percolate(rules: Rules, side: int, _: int, rng: np.random.Generator) -> Lattice:
    """Run a random lattice from a random state."""
    from scipy.ndimage import label

    circuit = Circuit.of_tables(lattice_wiring(rules, side, rng))
    frozen = frozen_genes(circuit, rng)[:, 0].reshape(side, side)
    clusters, _ = label(frozen)
    spans = any(np.intersect1d(grid[0], grid[-1]).any() for grid in (clusters, clusters.T))
    return Lattice(frozen, spans)


def frozen_genes(circuit: Circuit, rng: np.random.Generator) -> Bools:
    """Mark, as genes × 64 random starts, the genes that stop changing."""
    registers = circuit.registers(random_words(rng, circuit.n_genes, 1))
    circuit.run(registers, SETTLING_STEPS)
    changed = np.zeros_like(circuit.states(registers))
    mark_changes(circuit.gates, registers, WATCHED_STEPS, changed)
    return ~unpack(changed)


def _share(differences: Words) -> Floats:
    return np.asarray(np.bitwise_count(differences).sum(axis=0) / (LANES * len(differences)))
