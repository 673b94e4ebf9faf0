"""``exprlab rhythm``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import exprlab
from exprlab.cli.periods import PeriodText, parse_period
from exprlab.cli.reading import DEFAULT_READING, Reading, split_list
from exprlab.cli.session import Running, session


def command(
    table: Path,
    /,
    *,
    period: PeriodText = None,
    method: Literal[
        "robust", "spectrum", "fisher", "fourier", "regression", "jtk", "lomb-scargle"
    ] = "robust",
    covariates: Annotated[str | None, Parameter(metavar="A,B")] = None,
    trend: Annotated[bool | None, Parameter(negative="--no-trend")] = None,
    fdr: Literal["bh", "by", "storey", "bonferroni"] = "bh",
    moderated: bool = False,
    null: Literal["simulated", "permutation"] = "simulated",
    permutations: int | None = None,
    reading: Reading = DEFAULT_READING,
    running: Running,
) -> None:
    """Find rhythmic genes, with their amplitude and peak time.

    Parameters
    ----------
    table
        A time course of genes × samples.
    period
        In the unit of the times; a range gives each gene its own. By default 24 for ZT and CT
        times, and otherwise estimated.
    method
        The test.
    covariates
        Columns of the sample sheet to allow for, such as a batch.
    trend
        Allow for a linear trend. By default the robust test does, if the times span 1.25 cycles.
    fdr
        The correction behind q_value.
    moderated
        Share variance between genes as limma does (fourier).
    null
        One simulated null, or permutations of every gene (spectrum).
    permutations
        The most draws per null (spectrum and regression).
    """
    with session(running) as run:
        result = exprlab.rhythm.detect(
            run.read(table, reading),
            period=parse_period(period),
            method=method,
            covariates=split_list(covariates),
            trend=trend,
            fdr=fdr,
            moderated=moderated,
            null=null,
            permutations=permutations,
            seed=running.seed,
        )
        run.finish(result)
