"""Published models, mutant screens and fates.

CPU seconds on one thread, without compilation. Start-up is the same command on a model of two genes.
The double screen is of the bladder cancer model (bbm183) with its four inputs held; the loop over
biodivine-aeon finds attractors only, without probabilities, and is timed on every tenth mutant.
MaBoSS makes as many runs, and so has the same precision, but follows only three genes over time,
which is its quickest setting. The probabilistic networks are random, with noise of 0.01.
"""

import tempfile
from pathlib import Path

import biodivine_aeon as aeon

from benchmarks._timing import command_cost, cpu_seconds
from exprlab.io import read_network
from exprlab.network import fates, screen, steady_state
from exprlab.simulate import random_pbn
from validation._harness import Row, data_folder
from validation._model_peers import (
    STIMULATED,
    aeon_attractors,
    bladder_path,
    held_by,
    maboss_simulation,
)

HELD = STIMULATED | {"v_DNAdamage": 0}


def measure() -> list[Row]:
    return [_counting(), _double_screen(), _fates(), _large_networks()]


def _counting():
    path = data_folder() / "models/bbm125/model.bnet"

    def by_aeon():
        network = aeon.BooleanNetwork.from_file(str(path)).infer_valid_graph()
        return aeon.FixedPoints.symbolic(aeon.AsynchronousGraph(network)).cardinality()

    def command(model):
        arguments = ("network", "attractors", model, "--only", "steady", "--no-report")
        return command_cost(*arguments).cpu_seconds

    with tempfile.TemporaryDirectory() as scratch:
        (toggle := Path(scratch, "toggle.bnet")).write_text("A, !B\nB, !A\n")
        # Start-up varies by more than the count takes, so the two alternate.
        pairs = [(command(toggle), command(path)) for _ in range(7)]
    (start_up, ours), theirs = map(min, zip(*pairs, strict=True)), cpu_seconds(by_aeon)
    return Row(
        "Counting bbm125's 5,996,960 steady states and listing 2,000, whole command",
        f"{ours:.2f} s, of which {start_up:.2f} s is start-up",
        f"biodivine-aeon, counting only: {theirs:.2f} s",
        "≤ 2× plus start-up",
        ours <= 2 * theirs + start_up,
    )


def _faster(what, ours, theirs, peer, goal):
    cells = f"{ours:.2g} s ({theirs / ours:.0f}× faster)", f"{peer}: {theirs:.2g} s"
    return Row(what, *cells, f"≥ {goal}×", theirs >= goal * ours)


def _double_screen():
    network, text = read_network(bladder_path()), bladder_path().read_text()
    mutants = screen(network, "v_Proliferation", fix=HELD, double=True).table["mutant"]
    ours = cpu_seconds(lambda: screen(network, "v_Proliferation", fix=HELD, double=True), repeats=1)
    some = [HELD | held_by(mutant) for mutant in mutants[::10]]
    theirs = cpu_seconds(lambda: [aeon_attractors(text, held) for held in some], repeats=1)
    what = f"Double screen, {len(mutants):,} mutants"
    return _faster(what, ours, theirs * len(mutants) / len(some), "biodivine-aeon", 5)


def _fates():
    network, runs = read_network(bladder_path()), 50_000
    shown = ["v_Proliferation", "v_Growth_Arrest", "v_Apoptosis_b1"]
    ours = cpu_seconds(lambda: fates(network, start=HELD, runs=runs))
    theirs = cpu_seconds(maboss_simulation(network, HELD, runs, shown).run, repeats=1)
    return _faster(f"Fates of bbm183, {runs:,} runs", ours, theirs, "MaBoSS", 3)


def _large_networks():
    steady_state(random_pbn(), method="simulate")  # Compiles.
    network, found = random_pbn(n_genes=10_000, n_inputs=3).perturbed(0.01, "noise"), []
    seconds = cpu_seconds(lambda: found.append(steady_state(network)), repeats=1)
    margin = found[0].diagnostics["margin"]
    return Row(
        "Steady state of a probabilistic network of 10,000 genes",
        f"{seconds:.1f} s, ±{margin:.1g}",
        goal="±0.01",
        met=margin <= 0.01 and found[0].diagnostics["converged"],
    )
