"""Slow and obvious versions of the network methods, and how edge rankings are scored."""

import itertools

import numpy as np
import pandas as pd

from exprlab import Expression
from exprlab.network import BooleanNetwork, Rule
from validation._harness import roc_auc


def courses(*series, genes=None, **facts):
    """Join arrays of genes × times into one table."""
    names = [f"s{s}t{t}" for s, values in enumerate(series) for t in range(values.shape[1])]
    samples = {
        "series": [f"{s:04d}" for s, values in enumerate(series) for _ in values.T],
        "time": [float(t) for values in series for t in range(values.shape[1])],
    }
    genes = genes or [f"g{i}" for i in range(len(series[0]))]
    return Expression(
        pd.DataFrame(np.hstack(series), genes, names), pd.DataFrame(samples | facts, names)
    )


def set_error(inputs, labels, weights):
    """The least error of any function of these inputs."""
    counts = {}
    for example, (label, weight) in enumerate(zip(labels, weights, strict=True)):
        counts.setdefault(tuple(inputs[:, example]), [0, 0])[int(label)] += weight
    return sum(min(pair) for pair in counts.values())


def best_fit(inputs, labels, weights, max_inputs, admits=lambda _: True, error_of=set_error):
    """Return the least error, and all the smallest sets that reach it."""
    errors = {
        chosen: error_of(inputs[list(chosen)], labels, weights)
        for size in range(max_inputs + 1)
        for chosen in itertools.combinations(range(len(inputs)), size)
        if admits(chosen)
    }
    least = min(errors.values())
    tied = [chosen for chosen, error in errors.items() if error < least + 1e-9]
    return least, [chosen for chosen in tied if len(chosen) == len(tied[0])]


def all_states(network):
    """Return every state, and the number of its successor."""
    n = len(network.genes)
    states = np.array(list(itertools.product([0, 1], repeat=n)))
    return states, network.step(states) @ (1 << np.arange(n)[::-1])


def synchronous_attractors(network):
    """Return each cycle, from its smallest state, with the size of its basin."""
    following, basins = all_states(network)[1].tolist(), {}
    for state in range(len(following)):
        path = []
        while state not in path:
            path.append(state)
            state = following[state]
        cycle = path[path.index(state) :]
        first = cycle.index(min(cycle))
        key = tuple(cycle[first:] + cycle[:first])
        basins[key] = basins.get(key, 0) + 1
    return dict(sorted(basins.items()))


def asynchronous_attractors(network):
    """Return the sets of states that can be entered but not left."""
    following = all_states(network)[1].tolist()
    bits = [1 << i for i in range(len(network.genes))]
    reach = []
    for start in range(len(following)):
        seen, pending = {start}, [start]
        while pending:
            state = pending.pop()
            new = {state ^ bit for bit in bits if (state ^ following[state]) & bit} - seen
            seen |= new
            pending += new
        reach.append(seen)
    return sorted({tuple(sorted(s)) for i, s in enumerate(reach) if all(i in reach[j] for j in s)})


def asynchronous_chain(network, start):
    """Return all states, the chain's matrix of rates, and the distribution given start values."""
    states, following = all_states(network)
    numbers, rates = np.arange(len(states)), np.zeros((len(states), len(states)))
    for bit in 1 << np.arange(len(network.genes)):
        rates[numbers, numbers ^ bit] = (numbers ^ following) & bit > 0
    given = (states[:, [network.positions[gene] for gene in start]] == [*start.values()]).all(1)
    return states, rates - np.diag(rates.sum(axis=1)), given / given.sum()


def plain_fates(network, start):
    """Return the probability and the genes' mean values of each attractor that can be reached."""
    states, rates, initial = asynchronous_chain(network, start)
    power = np.eye(len(states)) + rates / (len(network.genes) + 1)
    for _ in range(40):
        power = power @ power
        power /= power.sum(axis=1, keepdims=True)
    members = map(list, asynchronous_attractors(network))
    pairs = [((initial @ power)[own].sum(), power[own[0]] @ states) for own in members]
    return [pair for pair in pairs if pair[0] > 1e-12]


def matched_fates(result, expected):
    """Return a result's row for each expected fate, by the nearest mean values; -1 if none is."""
    levels = result.states.iloc[:, 1:].to_numpy()
    distances = [np.abs(levels - means).max(axis=1) for _, means in expected]
    return [int(each.argmin()) if each.min() < 0.1 else -1 for each in distances]


def small_network(seed, n):
    """Return a random network whose rules have two or three inputs, none of them an input gene."""
    rng, genes = np.random.default_rng(seed), [f"g{i}" for i in range(n)]
    while True:
        rules = [
            Rule.from_table(
                rng.choice(genes, k, replace=False).tolist(), rng.integers(0, 2, 1 << k)
            )
            for k in rng.integers(2, 4, n)
        ]
        if not (network := BooleanNetwork(genes, rules)).inputs:
            return network


def state_texts(result):
    """Return each attractor's states as strings of 0 and 1."""
    rows = (result.states_of(number).to_numpy() for number in result.table["attractor"])
    return [["".join(map(str, state)) for state in states] for states in rows]


def edge_matrix(genes, edges, column=None):
    """Return targets × regulators, holding a column of the edges or 1."""
    names, matrix = pd.Index(genes), np.zeros((len(genes), len(genes)))
    places = names.get_indexer(edges["target"]), names.get_indexer(edges["regulator"])
    assert min(places[0].min(), places[1].min()) >= 0
    matrix[places] = edges[column] if column else 1
    return matrix


def average_precision(values, positive):
    """Return the area under the precision-recall curve (AUPR), with ties as one block."""
    order = np.argsort(-values)
    ends = np.flatnonzero(np.diff(values[order], append=-np.inf))
    hits = np.cumsum(positive[order])[ends]
    return float((np.diff(hits, prepend=0) * hits / (ends + 1)).sum() / positive.sum())


def edge_scores(scores, truth):
    """Return AUPR and AUROC, without self-edges."""
    others = ~np.eye(len(truth), dtype=bool)
    values, positive = scores[others], truth[others] > 0
    return average_precision(values, positive), roc_auc(values, positive)


def lagged_correlation(data):
    """Return targets × regulators of absolute correlation from one time to the next."""
    series = data.samples["series"].to_numpy()
    starts, n = np.flatnonzero(series[1:] == series[:-1]), len(data.values)
    return np.abs(np.corrcoef(data.matrix[:, starts + 1], data.matrix[:, starts])[:n, n:])


def independent_genes(kind, rng, n_genes=12, n_times=24):
    """Return genes that share nothing but, for kinds of sinusoids, a period; else AR(1) at ``kind``."""
    noise = rng.normal(size=(n_genes, n_times))
    if isinstance(kind, str):
        phases = np.arange(n_times) / rng.uniform(6, 14) + rng.random((n_genes, 1))
        course, values = np.linspace(0, 1, n_times), np.sin(2 * np.pi * phases)
        if kind == "damped sinusoids":
            values *= np.exp(-1.5 * course)
        elif kind == "drifting sinusoids":
            values += 3 * rng.normal(size=(n_genes, 1)) * course
        elif kind == "fading pulses":
            values = np.exp(2.5 * np.exp(-course) * values) / 2
        return courses(values + rng.uniform(0.05, 0.5) * noise)
    for time in range(1, n_times):
        noise[:, time] = kind * noise[:, time - 1] + np.sqrt(1 - kind**2) * noise[:, time]
    return courses(noise)


def curated_pairs(genes, truth):
    """Return the regulators with a true edge among the genes, and genes × those of true edges."""
    truth = truth[truth["regulator"].isin(genes) & truth["target"].isin(genes)]
    truth = truth[truth["regulator"] != truth["target"]]
    regulators = pd.Index(truth["regulator"].unique())
    return regulators, edge_columns(genes, regulators, truth.assign(score=1)) > 0


def edge_columns(genes, regulators, edges):
    """Return the scores as genes × some regulators. Pairs that are not listed get 0."""
    edges = edges[edges["regulator"].isin(regulators)]
    matrix = np.zeros((len(genes), len(regulators)))
    matrix[genes.get_indexer(edges["target"]), regulators.get_indexer(edges["regulator"])] = edges[
        "score"
    ]
    return matrix


def curated_aupr(genes, edges, truth):
    """Score edges, or a function of the regulators' rows, on the regulators with a true edge."""
    regulators, true = curated_pairs(genes, truth)
    rows = genes.get_indexer(regulators)
    scores = edges(rows) if callable(edges) else edge_columns(genes, regulators, edges)
    others = np.arange(len(genes))[:, None] != rows
    return average_precision(scores[others], true[others])
