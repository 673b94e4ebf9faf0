"""Derrida curves, long-run damage and percolation, for a model or for ensembles."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, analysis_name, flag
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator, run_tasks
from exprlab.network.options import EnsembleOptions, ModelOrderOptions, OrderOptions
from exprlab.network.order.ensembles import (
    ClassRules,
    ModelRules,
    Rules,
    lattice_wiring,
    random_wiring,
)
from exprlab.network.order.result import MODEL, Order
from exprlab.network.probabilistic.circuit import LANES, Circuit, Words, pack, random_words, unpack
from exprlab.network.probabilistic.model import NetworkLike, as_probabilistic
from exprlab.network.probabilistic.sampling import margin
from exprlab.network.probabilistic.stepping import follow_pair, mark_changes

SETTLING_STEPS = WATCHED_STEPS = 200
"""A convention: a cell counts as frozen if, after the first span, it rests through the second."""
_PICTURED_GENES, _PICTURED_STEPS = 100, 201

DISTANCES = (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
"""Shares flipped: dense near 0, where the slope tells order from chaos; 0.5 is unrelated."""
MAX_WORK = 1e12
_PERCOLATION = ["class", "frozen_fraction", "frozen_lower", "frozen_upper"]
_PERCOLATION += ["spanning_probability", "spanning_lower", "spanning_upper"]


class Response(NamedTuple):
    """Shares of genes that differ, as means over 64 pairs of states, and one pair's course."""

    derrida: Floats
    damage: Floats
    picture: Bools


class Lattice(NamedTuple):
    """The frozen cells, and whether they connect two opposite sides."""

    frozen: Bools
    spans: bool


@documented_by(ModelOrderOptions)
def measure_order(
    network: NetworkLike,
    *,
    fix: Mapping[str, int] | None = None,
    repeats: int = 100,
    steps: int = 100,
    lattices: int = 40,
    side: int = 50,
    seed: int = 0,
) -> Order:
    """Measure how a model spreads small differences, under synchronous updates.

    The Derrida curve gives the distance between two states against their distance a step earlier:
    a slope below 1 at the origin means order, and above 1 chaos. Damage starts in 1% of the genes,
    or in one, and is followed for longer. For percolation, the model's rules are scattered over a
    lattice. BoolNet's ``perturbTrajectories`` gives single points of the Derrida curve.

    Parameters
    ----------
    network
        A network with one rule per gene, and no perturbation.

    Examples
    --------
    >>> from exprlab.network import BooleanNetwork
    >>> ring = BooleanNetwork.from_rules({"A": "!C", "B": "A", "C": "B"})
    >>> round(measure_order(ring, lattices=0).summary()["classes"]["model"]["slope"], 9)
    1.0
    """
    options, model = ModelOrderOptions.of(locals()), as_probabilistic(network).fix(fix)
    model.require_two_levels("Measuring order")
    model = model.without(model.values_of(fix))
    if model.perturbation or any(len(choices) > 1 for choices in model.predictors):
        likeliest = analysis_name(
            "network convert --most-likely", "network.ProbabilisticNetwork.most_likely"
        )
        raise InputError(
            "Order is measured with one certain rule per gene, and this model is probabilistic. "
            f"Keep its likeliest rules with {likeliest}."
        )
    circuit, rules = Circuit.of(model), ModelRules.of(model.most_likely())
    n_genes, n_fitting = len(model.genes), sum(map(len, rules.by_degree.values()))
    wide = f"{n_genes - n_fitting:,} rules have too many inputs for the lattice, and were left off."
    record = model.provenance.add(steps=[wide] if lattices and n_fitting < n_genes else [])
    if not n_fitting:
        options = replace(options, lattices=0, side=OrderOptions.side)
    rng = generator(seed)
    frozen = np.hstack([frozen_genes(circuit, rng) for _ in range(16)]).mean(axis=1)
    table = pd.DataFrame({"gene": model.genes, "frozen": frozen})
    return _measure(
        {MODEL: (circuit, rules)}, n_genes, options, record.with_options(options), table
    )


@documented_by(EnsembleOptions)
def ensemble_order(
    classes: str | Sequence[str],
    *,
    n_inputs: int | None = None,
    scale_free: float | None = None,
    n_genes: int = 1000,
    bias: float = 0.5,
    repeats: int = 100,
    steps: int = 100,
    lattices: int = 40,
    side: int = 50,
    seed: int = 0,
) -> Order:
    """Measure order in random networks whose rules come from each of some classes.

    Examples
    --------
    >>> found = ensemble_order(["all", "A2"], n_genes=200, repeats=5, lattices=0)
    >>> {name: figures["regime"] for name, figures in found.summary()["classes"].items()}
    {'all': 'chaotic', 'A2': 'ordered'}
    """
    options = EnsembleOptions.of(locals())
    sources = [ClassRules.of(name, options) for name in options.classes]
    subjects = {rules.function_class.name: (rules, rules) for rules in sources}
    if not subjects or (bias != 0.5 and "all" not in subjects):
        raise InputError(
            f"Name one or more classes. {flag('bias')} applies only to the class 'all'."
        )
    mean_inputs = float(sources[0].degrees @ np.arange(len(sources[0].degrees)))
    degree = f"{mean_inputs:.3g} inputs " + (
        "each" if scale_free is None else "on average, scale-free"
    )
    step = f"Each class has {repeats:,} random networks of {n_genes:,} genes with {degree}."
    record = Provenance(steps=(step,)).with_options(options, classes=list(subjects))
    return _measure(subjects, n_genes, options, record, pd.DataFrame())


def _measure(
    subjects: Mapping[str, tuple[Circuit | ClassRules, Rules]],
    n_genes: int,
    options: OrderOptions,
    record: Provenance,
    frozen: pd.DataFrame,
) -> Order:
    _check_work(subjects, n_genes, options)
    flips = np.unique([1, *(max(round(share * n_genes), 1) for share in DISTANCES)])
    derrida, damage, percolation, lattices, spreads = [], [], [], {}, {}
    for name, (subject, rules) in subjects.items():
        # A class has its own streams, so its result is the same in any company.
        stream = (options.seed, *name.encode())
        shared = (subject, n_genes, flips, max(round(n_genes / 100), 1), options.steps)
        responses = run_tasks(
            respond,
            range(options.repeats),
            shared=shared,
            seed=(*stream, 0),
            label=f"Flipping genes: {name}",
        )
        curve = _interval("next_distance", np.array([each.derrida for each in responses]))
        derrida.append(
            pd.DataFrame({"class": name, "flips": flips, "distance": flips / n_genes, **curve})
        )
        course = _interval("damage", np.array([each.damage for each in responses]))
        damage.append(pd.DataFrame({"class": name, "step": range(options.steps + 1), **course}))
        spreads[name] = responses[0].picture
        runs = run_tasks(
            percolate,
            range(options.lattices),
            shared=(rules, options.side),
            seed=(*stream, 1),
            label=f"Running lattices: {name}",
        )
        if runs:
            percolation.append((name, *_percolation(runs)))
            lattices[name] = runs[0].frozen
    return Order(
        provenance=record,
        derrida=pd.concat(derrida, ignore_index=True),
        damage=pd.concat(damage, ignore_index=True),
        percolation=pd.DataFrame(percolation, columns=_PERCOLATION),
        frozen=frozen,
        lattices=lattices,
        spreads=spreads,
    )


def _check_work(
    subjects: Mapping[str, tuple[Circuit | ClassRules, Rules]], n_genes: int, options: OrderOptions
) -> None:
    work = 0.0
    for subject, rules in subjects.values():
        rows = float(rules.degrees @ 2.0 ** np.arange(len(rules.degrees)))
        cells = rows * options.side**2 * bool(options.lattices)
        step = subject.cost if isinstance(subject, Circuit) else rows * n_genes
        work += step * options.steps * options.repeats + 400 * cells * options.lattices
        if work > MAX_WORK or cells > 1 << 24:
            raise InputError(
                f"This would take hours, or too much memory. Lower {flag('repeats')}, "
                f"{flag('steps')}, {flag('lattices')}, {flag('side')} or {flag('n_inputs')}."
            )


def _interval(name: str, replicates: Floats) -> dict[str, Floats]:
    """Return the mean of the rows, with its 95% interval."""
    mean, half = replicates.mean(axis=0), margin(replicates.T)
    return {name: mean, "lower": (mean - half).clip(0, 1), "upper": (mean + half).clip(0, 1)}


def _percolation(runs: Sequence[Lattice]) -> list[float]:
    frozen = _interval("frozen", np.array([[run.frozen.mean()] for run in runs]))
    hits, n = sum(run.spans for run in runs), len(runs)
    # Clopper and Pearson's interval, which stays honest when every run, or none, spans.
    lower = betaincinv(hits, n - hits + 1, 0.025) if hits else 0.0
    upper = betaincinv(hits + 1, n - hits, 0.975) if hits < n else 1.0
    return [*(float(value[0]) for value in frozen.values()), hits / n, float(lower), float(upper)]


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

    following = np.hstack([_stepped(circuit, word, 1)[0] for word in (states, *copies[1:])])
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
    settled, _ = _stepped(circuit, random_words(rng, circuit.n_genes, 1), SETTLING_STEPS)
    return ~unpack(_stepped(circuit, settled, WATCHED_STEPS)[1])


def _stepped(circuit: Circuit, states: Words, steps: int) -> tuple[Words, Words]:
    """Return one word of states some steps later, and the lanes in which each gene changed."""
    registers, changed = circuit.registers(states), np.zeros(states.shape, np.uint64)
    mark_changes(circuit.gates, registers, steps, changed)
    return circuit.states(registers), changed


def _share(differences: Words) -> Floats:
    return np.asarray(np.bitwise_count(differences).sum(axis=0) / (LANES * len(differences)))
