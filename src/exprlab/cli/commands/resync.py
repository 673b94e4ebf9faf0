"""``exprlab resync``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import exprlab
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import split_pair
from exprlab.cli.session import Running, session
from exprlab.io.tables.options import Reading


def command(
    table: Path,
    /,
    *,
    period: float | None = None,
    budding: Path | None = None,
    dna_content: Path | None = None,
    population: Path | None = None,
    model: Literal["drift", "branching"] | None = None,
    fix: Annotated[tuple[str, ...], Parameter(metavar="NAME=VALUE", show_default=False)] = (),
    bins: int | None = None,
    smoothing: float | None = None,
    bootstrap: int = 100,
    reading: Reading,
    running: Running,
) -> None:
    """Undo the cells' loss of synchrony, and estimate each gene's profile over one cycle.

    Parameters
    ----------
    table
        A time course whose time 0 is the release from arrest. Logs need --scale.
    period
        The length of the cycle. By default it is estimated.
    budding
        A table of time, cells and budded, to estimate the population from.
    dna_content
        A table of time, G1, S and G2/M, to estimate the population from.
    population
        A known population, laid out like a result's parameters.tsv or population.tsv.
    model
        Whether daughters are delayed (branching). By default, whichever fits the cell counts.
    fix
        A known recovery, initial_spread, drift or daughter_delay. May be repeated.
    bins
        The number of phases in a profile; by default 24.
    smoothing
        The weight of the roughness penalty. By default each gene's follows its noise.
    bootstrap
        The number of draws behind the 95% bands; 0 for none.
    """
    fixed = dict(map(_parameter, fix))
    if len(fixed) < len(fix):
        raise InputError("--fix names a parameter twice. Give each one once.")
    with session(running) as run:
        from exprlab.io import cells

        result = exprlab.asynchrony.resync(
            run.read(table, reading),
            period=period,
            budding=cells.read_budding(budding) if budding else None,
            dna_content=cells.read_dna_content(dna_content) if dna_content else None,
            population=cells.read_population(population) if population else None,
            model=model,
            fixed=fixed,
            bins=bins,
            smoothing=smoothing,
            bootstrap=bootstrap,
            seed=running.seed,
        )
        run.finish(result)


def _parameter(text: str) -> tuple[str, float]:
    name, value = split_pair("fix", text)
    try:
        return name.lower().replace("-", "_"), float(value)
    except ValueError:
        raise InputError(f"--fix needs a number, as in drift=0.1, not '{text}'.") from None
