"""Probabilistic networks.

Exact results are compared with dense linear solves and with BoolNet's `markovSimulation` on two
models, of 3 and 10 genes. Conversions use random models of 1 to 4 genes: independent and dependent,
with either perturbation or none. pyAgrum reads BIF files in single precision. Intervals, learning
and smoothing use random networks whose truth is known. Smoothing is given the true network, which
its baseline is not, so it is a best case.
"""

import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from exprlab.io import read_pbn, write_network
from exprlab.io.networks.bif import format_bif, parse_bif
from exprlab.io.networks.pbn import parse_pbn
from exprlab.network import from_dbn, learn_pbn, simulate_series, smooth, steady_state, to_dbn
from exprlab.network.probabilistic.chain import Chain, transition_matrix
from exprlab.network.probabilistic.solving import passage_times
from exprlab.simulate import pbn_data, random_pbn
from validation._harness import Row, data_folder
from validation._plain_pbn import agrum_marginals, all_states, any_dbn, any_pbn, plain_matrix

_KINDS = [
    {"dependent": dependent, "perturbation": perturbation, "model": model}
    for dependent in (False, True)
    for perturbation, model in ((0, "flip"), (0.01, "flip"), (0.01, "noise"))
]


def measure() -> list[Row]:
    return [*_references(), *_conversions(), *_coverage(), _learning(), *_smoothing()]


def _within(what: str, differences: list[np.ndarray], goal: float) -> Row:
    largest = max(np.abs(each).max() for each in differences)
    return Row(
        f"{what}, largest difference", f"{largest:.0e}", goal=f"≤ {goal:.0e}", met=largest <= goal
    )


def _references() -> list[Row]:
    folder = data_folder() / "networks"
    exact = json.loads((folder / "reference/pbn_exact.json").read_text())
    markov = json.loads((folder / "reference/pbn_markov.json").read_text())
    networks = {name: read_pbn(folder / f"pbn/{name}.pbn") for name in ("example3", "cellcycle10")}
    steady, iterated = [], []
    for name, network in networks.items():
        steady.append(steady_state(network).distribution - exact[name]["stationary"])
        for change, expected in exact[name]["marginals_after_fixing"].items():
            found = steady_state(network, fix={change[:-2]: int(change[-1])})
            steady.append(found.marginals["probability"].to_numpy() - expected)
        after = steady_state(network, perturbation=0, steps=1000).distribution
        iterated += [after[int(state, 2)] - p for state, p in markov[name]["distribution"].items()]
    times, _ = passage_times(Chain.of(networks["example3"].perturbed(0.01)), np.arange(8) == 7)
    return [
        _within("Steady states, also with each gene fixed", steady, 1e-9),
        _within(
            "First-passage times", [times - exact["example3"]["mean_first_passage_to_111"]], 1e-9
        ),
        _within("1,000 steps against BoolNet", iterated, 1e-9),
    ]


def _conversions() -> list[Row]:
    differences, marginals = [], []
    for seed, kind, within_slice in product(range(20), _KINDS, (False, True)):
        network = any_pbn(seed, seed % 4 + 1, **kind)
        expected, dbn = plain_matrix(network), to_dbn(network, within_slice=within_slice)
        back = from_dbn(parse_bif(format_bif(dbn)))
        differences += [dbn.transition_matrix() - expected, transition_matrix(back) - expected]
    for dbn in (any_dbn(seed, seed % 4 + 1) for seed in range(60)):
        differences.append(plain_matrix(from_dbn(dbn)) - dbn.transition_matrix())
    with tempfile.TemporaryDirectory() as scratch:
        for kind, states in product(_KINDS, [all_states(4)]):
            network = any_pbn(7, 4, **kind)
            path = write_network(network, Path(scratch) / "model.bif", force=True)
            found = np.array([agrum_marginals(path, 4, state) for state in states])
            marginals.append(found - plain_matrix(network) @ states)
    return [
        _within("Transition matrices after 300 conversions and round trips", differences, 1e-12),
        _within("pyAgrum's marginals from the BIF file", marginals, 1e-6),
    ]


def _coverage() -> list[Row]:
    held, converged = [], []
    for seed in range(200):
        network = random_pbn(n_genes=8, n_inputs=3, seed=seed)
        options = {
            "perturbation": (0.01, 0.001)[seed % 2],
            "perturbation_model": ("flip", "noise")[seed // 2 % 2],
        }
        exact = steady_state(network, **options).marginals["probability"]
        found = steady_state(network, method="simulate", seed=seed, **options)
        held += list(exact.between(found.marginals["lower"], found.marginals["upper"]))
        converged.append(found.diagnostics["converged"])
    what = f"95% intervals that hold the exact value, 200 networks ({sum(converged)} converged)"
    return [Row(what, f"{np.mean(held):.1%}", goal="≥ 90%", met=np.mean(held) >= 0.9)]


def _learning() -> Row:
    states, errors = all_states(8).T == 1, np.zeros(4)
    for seed in range(5):
        network = random_pbn(seed=seed).perturbed(0.05, "noise")
        truth = 0.05 + 0.9 * network.on_probabilities(states)
        for size, n_series in enumerate((10, 100, 1000, 10_000)):
            data = simulate_series(network, n_times=4, n_series=n_series, seed=seed)
            learnt = learn_pbn(data, max_inputs=4).network
            errors[size] += np.abs(learnt.on_probabilities(states) - truth).mean() / 5
    what = "Mean error of learnt probabilities from 30, 300, 3,000 and 30,000 transitions"
    ours = ", ".join(f"{error:.3f}" for error in errors)
    return Row(what, ours, goal="falls", met=bool((np.diff(errors) < 0).all()))


def _smoothing() -> list[Row]:
    stated, true, read = [], [], []
    for seed in range(10):
        simulation = pbn_data(error=0.1, missing=0.3, seed=seed)
        found = smooth(parse_pbn(simulation.extra_files["network.pbn"]), simulation.data)
        stated += [found.smoothed[simulation.data.values.columns].to_numpy()]
        true += [simulation.truth.set_index("gene").to_numpy()]
        read += [simulation.data.values.T.ffill().bfill().T.to_numpy()]
    stated, true, read = map(np.ravel, (stated, true, read))
    wrong, doubt = (np.abs(stated - true) > 0.5).mean(), np.minimum(stated, 1 - stated).mean()
    return [
        Row(
            "Wrong values after smoothing, with 10% of readings wrong and 30% missing",
            f"{wrong:.1%}; its probabilities predict {doubt:.1%}",
            f"{(read != true).mean():.1%} (last reading carried forward)",
        )
    ]
