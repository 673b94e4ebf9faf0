"""Trajectories, and steady states estimated from many independent chains."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import generator, run_tasks
from exprlab.network.probabilistic.circuit import LANES, Circuit, Words, pack, random_words, unpack
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, as_probabilistic
from exprlab.network.probabilistic.updates import forgets_start

N_STARTS, WORDS_PER_START = 4, 8
"""All off, all on and two random starts expose trapped chains; 512 chains each is a convention."""
N_CHAINS = N_STARTS * WORDS_PER_START * LANES
MAX_TRAJECTORY_VALUES = 100_000_000
DEFAULT_WORK = 6e10
"""Gates on words that a simulation may use unless told otherwise: about a minute."""

_TASK_WORK = 1e9
_MAX_WORDS = 512
_LEAST_STEPS, _STIRRING = 512, 0.01
"""Under this perturbation, so many steps flip every gene of a chain about five times."""
_FALSE_ALARMS = 0.01
"""The chance, over all genes, that a comparison takes settled chains for unsettled."""


class Estimate(NamedTuple):
    """Each gene's, and last the goal's, probability, with the half-width of its 95% interval."""

    means: Floats
    margins: Floats
    steps: int
    n_chains: int
    settled: bool
    states: Bools


def simulate_series(
    network: NetworkLike,
    *,
    n_times: int = 20,
    n_series: int = 1,
    start: Mapping[str, int] | None = None,
    seed: int = 0,
) -> Expression:
    """Simulate time courses of a network, with its perturbation. Inputs keep their values.

    Genes that ``start`` does not name begin at random. BoolNet: ``generateTimeSeries``.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": "!B", "B": "A"})
    >>> simulate_series(network, n_times=5, start={"A": 1, "B": 0}).matrix.tolist()
    [[1.0, 1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 1.0, 0.0, 0.0]]
    """
    model, rng = as_probabilistic(network), generator(seed)
    model.require_two_levels("Simulating series")
    n_genes = len(model.genes)
    if min(n_times, n_series) < 1 or n_times * n_series * n_genes > MAX_TRAJECTORY_VALUES:
        raise InputError(
            f"{flag('n_times')} and {flag('n_series')} must be 1 or more, and give at most "
            f"{MAX_TRAJECTORY_VALUES:,} values; they are {n_times} and {n_series}."
        )
    circuit = replace(Circuit.of(model), spared=model.spared)
    values = model.values_of(start)
    registers = circuit.registers(start_words(rng, model, -(-n_series // LANES), values))
    courses = np.empty((n_genes, n_series, n_times))
    for time in range(n_times):
        courses[:, :, time] = unpack(circuit.states(registers))[:, :n_series]
        circuit.run(registers, 1, rng)
    cells = [(f"s{series + 1}", time) for series in range(n_series) for time in range(n_times)]
    names = [f"{series}_t{time}" for series, time in cells]
    samples = pd.DataFrame(cells, names, ["series", "time"]).astype({"time": float})
    table = pd.DataFrame(courses.reshape(n_genes, -1), list(model.genes), names)
    return Expression(table, samples, scale="boolean", provenance=model.provenance.add(seed=seed))


def start_words(
    rng: np.random.Generator,
    network: ProbabilisticNetwork,
    n_words: int,
    values: Mapping[int, bool],
) -> Words:
    """Return packed states that are random, apart from the values given by position."""
    if len(network.level_pairs):
        return pack(network.random_states(rng, n_words * LANES, values).T)
    words = random_words(rng, len(network.genes), n_words)
    for gene, value in values.items():
        words[gene] = 2**64 - 1 if value else 0
    return words


def estimate_steady(
    network: ProbabilisticNetwork,
    *,
    tolerance: float,
    max_steps: int | None = None,
    start: Mapping[int, bool] | None = None,
    goal: Mapping[int, bool] | None = None,
    work: float = DEFAULT_WORK,
    seed: tuple[int, ...],
) -> Estimate:
    """Double the run until its second half is precise, and agrees with what came before.

    Each word of 64 chains is one independent replicate. Where the steady state is unique, a
    quarter of the chains start all off and a quarter all on, and they must come to agree too.
    If flips are too rare to wait for, the other half is first stirred by frequent ones, so that it
    differs from those two if a flip can have a lasting effect.
    """
    circuit, unique = Circuit.of(network, goal), forgets_start(network)
    # Chains that can be trapped differ for ever, and only more of them make an interval narrow.
    n_words, wanted = (
        (WORDS_PER_START, tolerance / 2) if unique else (_enough_words(tolerance), np.inf)
    )
    chains = _starts(
        network, circuit, {} if unique else start or {}, n_words, dispersed=unique, seed=seed
    )
    usual = int(np.clip(work / (circuit.cost * N_STARTS * n_words), 1024, 1 << 22))
    limit, needed = max_steps or usual, _least_steps(network)
    if 0.99 * needed > max(limit, usual):
        stirring = replace(circuit, perturbation=_STIRRING, flips_replace_update=False)
        chains[2:], _ = _advance(stirring, chains[2:], _LEAST_STEPS, (*seed, 2))
        needed = _LEAST_STEPS
    steps = limit >> max(int(np.log2(limit / needed)) + 1, 1)
    chains, earlier = _advance(circuit, chains, steps, (*seed, 1, 0))
    while True:
        chains, shares = _advance(circuit, chains, steps, (*seed, 1, steps))
        steps *= 2
        margins = margin(shares) + 1 / (N_CHAINS * steps)
        by_start = np.split(shares, N_STARTS, axis=1)
        contrasts = [shares - earlier]
        if unique:
            contrasts += [by_start[0] - by_start[1], by_start[0] + by_start[1] - sum(by_start[2:])]
        settled = steps >= 0.99 * needed and not any(_differs(c, tolerance) for c in contrasts)
        if (settled and margins.max() <= wanted) or 2 * steps > limit:
            n_chains, states = shares.shape[1] * LANES, _some_states(circuit, chains)
            return Estimate(shares.mean(axis=1), margins, steps, n_chains, settled, states)
        earlier = shares


def iterate(
    network: ProbabilisticNetwork,
    steps: int,
    *,
    tolerance: float,
    start: Mapping[int, bool],
    seed: tuple[int, ...],
) -> Estimate:
    """Estimate the probabilities after a given number of steps."""
    circuit = Circuit.of(network)
    chains = _starts(network, circuit, start, _enough_words(tolerance), dispersed=False, seed=seed)
    chains, _ = _advance(circuit, chains, steps, (*seed, 1))
    _, shares = _advance(circuit, chains, 1, (*seed, 2))
    n_chains, states = shares.shape[1] * LANES, _some_states(circuit, chains)
    return Estimate(
        shares.mean(axis=1), margin(shares) + 1 / n_chains, steps, n_chains, True, states
    )


def reached_share(
    circuit: Circuit, states: Words, horizon: int, flipped: int | None, rng: np.random.Generator
) -> float:
    """Return the share of chains that meet the goal within some steps of flipping a gene."""
    registers = circuit.registers(states)
    if flipped is not None:
        circuit.states(registers)[flipped] = ~states[flipped]
    circuit.run(registers, horizon + 1, rng)
    return float(unpack(circuit.reached(registers)).mean())


def least_work(network: ProbabilisticNetwork) -> float:
    """Return the work of the shortest simulation that could be believed."""
    return 2 * _least_steps(network) * Circuit.of(network).cost * N_CHAINS / LANES


def margin(replicates: Floats, level: float = 0.95) -> Floats:
    """Return the half-width of the t interval for the mean along the last axis."""
    count = replicates.shape[-1]
    spread = replicates.std(axis=-1, ddof=1) / np.sqrt(count)
    return np.asarray(stdtrit(count - 1, (1 + level) / 2) * spread)


def _enough_words(tolerance: float) -> int:
    """Return the words per start with which a single look at each chain is precise enough."""
    return int(np.clip(1.6 / tolerance**2 / (N_STARTS * LANES), WORDS_PER_START, _MAX_WORDS))


def _some_states(circuit: Circuit, chains: list[Words]) -> Bools:
    return unpack(np.hstack([circuit.states(each)[:, :WORDS_PER_START] for each in chains]))


def _least_steps(network: ProbabilisticNetwork) -> float:
    """Every gene should be perturbed a few times before the chains are believed."""
    return max(_LEAST_STEPS, 4 / network.perturbation if network.perturbation else 0)


def _differs(contrast: Floats, tolerance: float) -> bool:
    """Tell whether any gene's contrast is beyond chance, and large enough to matter."""
    chance = margin(contrast, 1 - _FALSE_ALARMS / len(contrast))
    return bool((np.abs(contrast.mean(axis=1)) > np.maximum(chance, tolerance / 20)).any())


def _starts(
    network: ProbabilisticNetwork,
    circuit: Circuit,
    values: Mapping[int, bool],
    n_words: int,
    *,
    dispersed: bool,
    seed: tuple[int, ...],
) -> list[Words]:
    rng, n_genes = generator((*seed, 0)), circuit.n_genes
    given = [values] * N_STARTS
    if dispersed:
        given[:2] = [dict.fromkeys(range(n_genes), value) for value in (False, True)]
    return [circuit.registers(start_words(rng, network, n_words, each)) for each in given]


def _advance(
    circuit: Circuit, chains: list[Words], steps: int, seed: tuple[int, ...]
) -> tuple[list[Words], Floats]:
    """Take steps, and return the share of them in which each gene was on, by word."""
    n_words = chains[0].shape[1]
    at_once = max(int(_TASK_WORK / (circuit.cost * n_words)), 1)
    totals = np.zeros((circuit.n_genes + 1, len(chains) * n_words))
    for done in range(0, steps, at_once):
        shared = (circuit, min(at_once, steps - done))
        results = run_tasks(_run, chains, shared=shared, seed=(*seed, done), label="Simulating")
        chains = [registers for registers, _ in results]
        totals += np.hstack([counts for _, counts in results])
    return chains, totals / (max(steps, 1) * LANES)


def _run(
    circuit: Circuit, steps: int, registers: Words, rng: np.random.Generator
) -> tuple[Words, Ints]:
    registers = registers.copy()
    return registers, circuit.run(registers, steps, rng)
