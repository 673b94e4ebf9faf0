"""``exprlab network intervene``."""

from pathlib import Path
from typing import Literal

import exprlab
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
    goal: Assignments,
    genes: Path | None = None,
    start: Assignments = (),
    method: Literal["auto", "exact", "simulate"] = "auto",
    horizon: int = 10,
    flip_cost: float = 0.5,
    discount: float = 0.95,
    tolerance: float = 0.01,
    perturbing: Perturbing = DEFAULT_PERTURBING,
    running: Running,
) -> None:
    """Rank knock-outs, over-expressions and flips that steer a network to a goal.

    Parameters
    ----------
    model
        A .pbn, .bnet, .sbml or .bif file.
    goal
        The values that some genes should have, all at once.
    genes
        A list of the genes that may be changed, one a line. By default, all.
    start
        Values of the state in which a single flip is made. By default it is made in the steady
        state, outside the goal.
    method
        auto is exact for up to 18 genes. A simulation gives no passage times and no policy.
    horizon
        The number of steps within which a flip should lead to the goal.
    flip_cost
        What the policy pays for a flip, if a step outside the goal costs 1.
    discount
        How much the policy values the next step, relative to this one.
    tolerance
        The widest 95% interval, as ±, that a simulation may end with.
    """
    from exprlab.network.probabilistic.intervention import rank_interventions

    with session(running) as run:
        result = rank_interventions(
            read_model(run, model),
            assigned("goal", goal),
            genes=genes and run.read_file(exprlab.io.read_list, genes),
            start=assigned("start", start),
            perturbation=perturbing.perturbation,
            perturbation_model=perturbing.perturbation_model,
            method=method,
            horizon=horizon,
            flip_cost=flip_cost,
            discount=discount,
            tolerance=tolerance,
            seed=running.seed,
        )
        run.finish(result)
