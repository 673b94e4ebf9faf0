"""Function classes and probabilistic networks.

CPU seconds on one thread; whole commands include starting Python and the report. Networks are
random, with three inputs per rule. BoolNet's `markovSimulation` takes 1,000 steps without
perturbation; it is run on ever larger models, with two rules for 4 genes, until two more genes, which
take about five times as long, would pass three minutes. exprlab solves the largest exactly, with
perturbation 0.01, so the two do not do the same work, and the ratio is that of the largest model.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks._timing import command_cost, cpu_seconds, process_cost, r_version, run_r
from exprlab.io import write_network
from exprlab.network import classify_functions, steady_state
from exprlab.simulate import random_pbn
from validation._harness import Row

_MARKOV = """
network <- loadNetwork(args[1])
cat(cpu(markovSimulation(network, numIterations = 1000, cutoff = 0, returnTable = FALSE)))
"""


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return [*_classes(), _exact(folder), _against_boolnet(folder), *_simulated(folder)]


def _classes() -> list[Row]:
    rng, ones = np.random.default_rng(0), np.bitwise_count(np.arange(1 << 20))
    wide = [rng.random(1 << 20) < 0.5, ones >= 11, ones >= 19]
    slowest = max(cpu_seconds(lambda table=table: classify_functions(table)) for table in wide)
    many = rng.random((1_000_000, 32)) < 0.5
    batch = cpu_seconds(lambda: classify_functions(many))
    return [
        Row(
            "All class tests, the slowest of three functions of 20 inputs",
            f"{slowest:.2f} s",
            goal="≤ 0.2 s",
            met=slowest <= 0.2,
        ),
        Row(
            "All class tests, a million functions of 5 inputs",
            f"{batch:.2f} s",
            goal="≤ 2 s",
            met=batch <= 2,
        ),
    ]


def _exact(folder: Path) -> Row:
    model = write_network(random_pbn(n_genes=20, n_choosing=4, n_inputs=3), folder / "twenty.pbn")
    cost = command_cost("network", "steady", model, "--perturbation", 0.01, "--method", "exact")
    return Row(
        "`network steady`, exact, 20 genes with two rules for 4",
        f"{cost.cpu_seconds:.1f} s, {cost.peak_bytes / 1e9:.2f} GB",
        goal="≤ 60 s, 2 GB",
        met=cost.cpu_seconds <= 60 and cost.peak_bytes <= 2e9,
    )


def _against_boolnet(folder: Path) -> Row:
    n_genes, theirs = 14, 0.0
    while 5 * theirs < 180:
        n_genes += 2
        network = random_pbn(n_genes=n_genes, n_choosing=4, n_inputs=3)
        model = write_network(network, folder / f"{n_genes}.pbn")
        theirs = float(run_r("BoolNet", _MARKOV, model))
    ours = cpu_seconds(lambda: steady_state(network, perturbation=0.01), repeats=2)
    return Row(
        f"Steady state of {n_genes} genes",
        f"{ours:.2f} s ({theirs / ours:.0f}×)",
        f"{theirs:.0f} s, {r_version('BoolNet')}",
        "≥ 10×",
        theirs >= 10 * ours,
    )


def _simulated(folder: Path) -> list[Row]:
    steady_state(random_pbn(), method="simulate")  # Compiles.
    rows = []
    for n_genes, model in ((100, "flip"), (1000, "flip"), (1000, "noise")):
        path, out = folder / f"{n_genes}{model}.pbn", folder / f"{n_genes}{model}"
        write_network(random_pbn(n_genes=n_genes, n_inputs=3), path)
        options = ["--perturbation-model", model] + ["--perturbation", 0.01] * (model == "noise")
        cost = process_cost(
            sys.executable, "-m", "exprlab", "network", "steady", path, *options, "--out", out
        )
        facts = json.loads((out / "run.json").read_text())["summary"]
        met = cost.cpu_seconds <= 60 and facts["converged"] and facts["margin"] <= 0.01
        rows.append(
            Row(
                f"`network steady`, simulated, {n_genes:,} genes, {model} {facts['perturbation']:g}",
                f"{cost.cpu_seconds:.0f} s, {cost.peak_bytes / 1e9:.2f} GB, ±{facts['margin']:.1g}",
                goal="±0.01 in ≤ 60 s" if n_genes == 1000 else "",
                met=met if n_genes == 1000 else None,
            )
        )
    return rows
