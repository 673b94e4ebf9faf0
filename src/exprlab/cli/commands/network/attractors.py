"""``exprlab network attractors``."""

from pathlib import Path
from typing import Literal

import exprlab
from exprlab.cli.probabilistic import Assignments, assigned
from exprlab.cli.session import Running, session


def command(
    model: Path,
    /,
    *,
    update: Literal["sync", "async"] = "sync",
    fix: Assignments = (),
    method: Literal["auto", "exhaustive", "sat"] = "auto",
    start: str | None = None,
    steps: int | None = None,
    max_attractors: int = 1_000_000,
    time_limit: float = 60.0,
    running: Running,
) -> None:
    """Find the steady states and cycles of a Boolean network, and their basins.

    Parameters
    ----------
    model
        A .bnet, BoolNet or SBML-qual file.
    update
        Update all genes at once, or one at a time in any order.
    fix
        Knock a gene out (0) or over-express it (1). May be repeated.
    method
        The synchronous search. auto is exhaustive, with basins, for up to 26 free genes.
    start
        Also follow this state: GENE=1,… with the others off, or a 0 or 1 for each gene.
    steps
        The most steps to follow it for; by default 1,000.
    max_attractors
        Stop at this many, and mark the answer as partial.
    time_limit
        Stop after this many seconds, and mark the answer as partial.
    """
    from exprlab.io.networks.boolean import read_network

    with session(running) as run:
        network = read_network(model)
        run.terminal.labelled(str(model), network.describe())
        result = exprlab.network.attractors(
            network,
            update=update,
            fix=assigned("fix", fix),
            method=method,
            start=assigned("start", [start]) if start and "=" in start else start,
            steps=steps,
            max_attractors=max_attractors,
            time_limit=time_limit,
            seed=running.seed,
        )
        run.finish(result)
