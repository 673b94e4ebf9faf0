"""How a command's time and memory grow with the genes."""

import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import exprlab
from benchmarks._timing import command_cost
from exprlab.simulate import Simulation
from validation._harness import Row


def growth_row(simulate: Callable[[int], Simulation], n_genes: int = 3000) -> Row:
    """Run a simulation's own command, with its report, on ``n_genes`` and on ten times as many."""
    costs = []
    for size in (n_genes, 10 * n_genes):
        simulation = simulate(size)
        with tempfile.TemporaryDirectory() as scratch:
            folder = exprlab.report.write(simulation, Path(scratch) / "data", report=False)
            with chdir(folder):
                costs.append(command_cost(*simulation.try_it.split()[1:]))
    small, large = costs
    time, memory = large.cpu_seconds / small.cpu_seconds, large.peak_bytes / small.peak_bytes
    return Row(
        f"The command on {10 * n_genes:,} genes, against {n_genes:,}",
        f"{large.cpu_seconds:.1f} s ({time:.1f}×), {large.peak_bytes / 1e9:.2f} GB ({memory:.1f}×)",
        goal="≤ 12×",
        met=max(time, memory) <= 12,
    )
