"""``exprlab markers``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import exprlab
from exprlab._runtime.options import split_list, split_pair
from exprlab.cli.session import Running, session
from exprlab.io.tables.options import Reading


def command(
    table: Path,
    /,
    *,
    group: str | None = None,
    response: str | None = None,
    test: Annotated[str | None, Parameter(metavar="COLUMN=VALUE")] = None,
    folds: Annotated[str | None, Parameter(metavar="COLUMN|N")] = None,
    covariates: Annotated[str | None, Parameter(metavar="A,B")] = None,
    genes: Path | None = None,
    priors: Path | None = None,
    expected_size: float = 5.0,
    learn_size: bool = False,
    slab: float = 1.0,
    slab_spread: float = 1.0,
    no_sample_scaling: bool = False,
    sampler: Literal["auto", "direct", "collapsed", "enumerate"] = "auto",
    runs: int = 9,
    chains: int = 3,
    tolerance: float = 0.005,
    budget: int | None = None,
    reading: Reading,
    running: Running,
) -> None:
    """Select small sets of genes that predict a class or a measurement.

    Parameters
    ----------
    table
        Expression values, raw or normalized.
    group
        The column of the sample sheet that holds the classes.
    response
        In place of a group, a column of numbers to predict.
    test
        Hold these samples out, and predict them.
    folds
        Cross-validate over a column's values (a patient, for paired samples), or N random folds.
    covariates
        Columns of the sample sheet that are in every model.
    genes
        A list of genes to select among.
    priors
        A table of gene and prior probability; 0 excludes a gene, and 1 forces it in.
    expected_size
        The number of genes expected in a set, before seeing the data.
    learn_size
        Let the data move that number more freely.
    slab
        For classes, the median prior variance of a gene's coefficient.
    slab_spread
        The standard deviation of that variance's logarithm; 0 fixes it.
    no_sample_scaling
        Do not centre and scale each sample.
    sampler
        direct needs no latent variables; collapsed has them; enumerate is for a few genes.
    runs
        Independent runs.
    chains
        Metropolis-coupled chains in each run; 1 turns heating off.
    tolerance
        Sample until no probability has a larger Monte Carlo error.
    budget
        The most proposals to make in all. By default, up to 10 million a run.
    """
    with session(running) as run:
        result = exprlab.markers.select(
            run.read(table, reading),
            group=group,
            response=response,
            test=None if test is None else dict([split_pair("test", test)]),
            folds=int(folds) if folds and folds.removeprefix("-").isdecimal() else folds,
            covariates=split_list(covariates),
            genes=genes and run.read_file(exprlab.io.read_list, genes),
            priors=None if priors is None else exprlab.io.read_priors(priors),
            expected_size=expected_size,
            learn_size=learn_size,
            slab=slab,
            slab_spread=slab_spread,
            scale_samples=not no_sample_scaling,
            sampler=sampler,
            runs=runs,
            chains=chains,
            tolerance=tolerance,
            budget=budget,
            seed=running.seed,
        )
        run.finish(result)
