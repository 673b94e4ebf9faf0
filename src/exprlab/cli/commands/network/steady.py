"""``exprlab network steady``."""

from pathlib import Path
from typing import Literal

from exprlab.cli.probabilistic import (
    DEFAULT_PERTURBING,
    Assignments,
    Perturbing,
    assigned,
    read_model,
)
from exprlab.cli.session import Running, session


def command(
    model: Path,
    /,
    *,
    fix: Assignments = (),
    method: Literal["auto", "exact", "simulate"] = "auto",
    start: Assignments = (),
    steps: int | None = None,
    tolerance: float = 0.01,
    max_steps: int | None = None,
    perturbing: Perturbing = DEFAULT_PERTURBING,
    running: Running,
) -> None:
    """Find how often each gene of a probabilistic network is on in the long run.

    Parameters
    ----------
    model
        A .pbn, .bnet, .sbml or .bif file.
    fix
        Hold genes at 0 (knock-out) or 1 (over-expression).
    method
        auto solves exactly where that fits in memory, and otherwise simulates.
    start
        Initial values; other genes start at random. They matter without perturbation, or with
        --steps.
    steps
        Report the distribution after this many steps instead of its limit.
    tolerance
        The widest 95% interval, as ±, that a simulation may end with.
    max_steps
        The longest run of each simulated chain. By default, about a minute of work.
    """
    from exprlab.network.probabilistic.steady import steady_state

    with session(running) as run:
        result = steady_state(
            read_model(run, model),
            perturbation=perturbing.perturbation,
            perturbation_model=perturbing.perturbation_model,
            fix=assigned("fix", fix),
            method=method,
            start=assigned("start", start),
            steps=steps,
            tolerance=tolerance,
            max_steps=max_steps,
            seed=running.seed,
        )
        run.finish(result)
