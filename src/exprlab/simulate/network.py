"""Time courses from a regulatory network that is known."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.io.networks.bnet import format_bnet
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.rule import Rule
from exprlab.simulate.options import NetworkData
from exprlab.simulate.simulation import Simulation

_SUBSTEPS = 5
"""Euler steps between two samples. A level then moves at most a fifth of its way in each."""


@documented_by(NetworkData)
def network_data(
    *,
    n_genes: int = 12,
    n_series: int = 20,
    n_times: int = 11,
    max_inputs: int = 2,
    noise: float = 0.05,
    hubs: bool = False,
    boolean: bool = False,
    seed: int = 0,
) -> Simulation:
    """Simulate time courses of a random network, each from a random state.

    Each gene has from one to ``max_inputs`` activators or repressors, joined by AND and OR. Its
    level relaxes towards a smooth form of that rule, at its own rate. The files include the rules
    as ``truth.bnet``.

    Examples
    --------
    >>> network_data(n_genes=5, n_series=2, n_times=4).data
    <Expression: 5 genes × 8 samples, unknown>
    """
    options = NetworkData.of(locals())
    rng = generator(seed)
    network = _random_network(n_genes, max_inputs, hubs, rng)
    evolve = _boolean_states if boolean else _continuous_states
    states = evolve(network, rng.random((n_genes, n_series)), n_times, noise, rng)
    series, times = np.divmod(np.arange(n_series * n_times), n_times)
    names = [f"series{s + 1}_t{t}" for s, t in zip(series, times, strict=True)]
    data = Expression(
        pd.DataFrame(states.reshape(n_genes, -1), network.genes, names),
        pd.DataFrame({"series": (series + 1).astype(str), "time": times.astype(float)}, names),
        scale="boolean" if boolean else "unknown",
    )
    truth = network.edges()
    return Simulation(
        data=data,
        truth=truth,
        provenance=Provenance().with_options(options),
        description=f"{n_series} time courses of {n_genes} genes, joined by {len(truth)} edges.",
        try_it="exprlab network infer expression.tsv --samples samples.tsv",
        extra_files={"truth.bnet": format_bnet(network)},
    )


def _random_network(
    n: int, max_inputs: int, hubs: bool, rng: np.random.Generator
) -> BooleanNetwork:
    genes = [f"G{number + 1}" for number in range(n)]
    weights = rng.permutation(np.arange(1, n + 1) ** (-1.0 if hubs else 0.0))
    rules = {}
    for position, gene in enumerate(genes):
        others = np.where(np.arange(n) == position, 0, weights)
        size = rng.integers(1, max_inputs + 1)
        parents: Ints = rng.choice(n, size, replace=False, p=others / others.sum())
        text = ""
        for parent in parents:
            literal = rng.choice(["", "!"]) + genes[parent]
            text = f"{literal} {rng.choice(['&', '|'])} ({text})" if text else literal
        rules[gene] = text
    return BooleanNetwork.from_rules(rules)


def _boolean_states(
    network: BooleanNetwork, start: Floats, n_times: int, noise: float, rng: np.random.Generator
) -> Floats:
    states = [start > 0.5]
    for _ in range(n_times - 1):
        states.append(network.step_columns(states[-1]) ^ (rng.random(start.shape) < noise))
    return np.stack(states, axis=-1).astype(float)


def _continuous_states(
    network: BooleanNetwork, start: Floats, n_times: int, noise: float, rng: np.random.Generator
) -> Floats:
    rates = rng.uniform(0.3, 1.0, (len(start), 1)) / _SUBSTEPS
    level, states = start, [start]
    for step in range(1, (n_times - 1) * _SUBSTEPS + 1):
        active = level**4 / (level**4 + 0.5**4)  # A Hill function, half on at 0.5.
        pairs = zip(network.rules, network.parents, strict=True)
        goal = np.array([_smooth(rule, active[list(parents)]) for rule, parents in pairs])
        jitter = rng.normal(0, noise / np.sqrt(_SUBSTEPS), level.shape)
        level = np.abs(level + rates * (goal - level) + jitter)
        if step % _SUBSTEPS == 0:
            states.append(level)
    measured: Floats = np.stack(states, axis=-1) + rng.normal(0, noise, (*start.shape, n_times))
    return measured


def _smooth(rule: Rule, inputs: Floats) -> Floats:
    return rule.fold(
        list(inputs),
        constant=lambda value: np.full(inputs.shape[1], float(value)),
        negate=lambda x: 1 - x,
        both=lambda x, y: x * y,
        either=lambda x, y: x + y - x * y,
    )
