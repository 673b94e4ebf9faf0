"""``exprlab network smooth``."""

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
from exprlab.io.tables.options import Reading


def command(
    model: Path,
    table: Path,
    /,
    *,
    fix: Assignments = (),
    error: float | None = None,
    step: float | None = None,
    binarize: Literal["two-means", "largest-gap", "first-gap"] = "two-means",
    perturbing: Perturbing = DEFAULT_PERTURBING,
    reading: Reading,
    running: Running,
) -> None:
    """Fill the gaps and correct the errors of a time course with a network.

    Parameters
    ----------
    model
        A .pbn, .bnet, .sbml or .bif file.
    table
        One or more time courses. Genes and values may be missing.
    fix
        Genes that were held at 0 or 1 in all these samples.
    error
        The probability that a reading is wrong. By default it is estimated.
    step
        The time that one update takes. By default, the shortest interval of the series.
    binarize
        How values other than 0 and 1 become readings.
    """
    from exprlab.network.probabilistic.smoothing import smooth

    with session(running) as run:
        result = smooth(
            read_model(run, model),
            run.read(table, reading),
            fix=assigned("fix", fix),
            error=error,
            step=step,
            binarize=binarize,
            perturbation=perturbing.perturbation,
            perturbation_model=perturbing.perturbation_model,
        )
        run.finish(result)
