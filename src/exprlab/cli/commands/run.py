"""``exprlab run``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import exprlab
from exprlab._data.choices import Between
from exprlab._runtime.errors import InputError
from exprlab.cli.arrays import DEFAULT_ARRAYS
from exprlab.cli.periods import PeriodText, parse_period
from exprlab.cli.reading import DEFAULT_READING, Reading, ScaleName, split_list
from exprlab.cli.session import Running, session


def command(
    table: Path,
    /,
    *,
    period: PeriodText = None,
    group: Annotated[str | None, Parameter(alias="--compare", metavar="COLUMN")] = None,
    baseline: str | None = None,
    covariates: Annotated[str | None, Parameter(metavar="A,B")] = None,
    between: Between | None = None,
    genes: Path | None = None,
    gene_sets: Path | None = None,
    promoters: Path | None = None,
    known: Path | None = None,
    budding: Path | None = None,
    signature: Path | None = None,
    signature_scale: ScaleName | None = None,
    fractions: Path | None = None,
    reading: Reading = DEFAULT_READING,
    running: Running,
) -> None:
    """Run the whole study, and tell it in one report.

    A time course gets rhythms, a network and its attractors. Groups without times get
    differences and markers. Each further input adds its stage.

    Parameters
    ----------
    table
        Genes × samples, or a targets file of scanner files.
    period
        In the unit of the times. By default 24 for ZT and CT times, and otherwise estimated.
    group
        The column of the sample sheet that names the conditions to compare.
    baseline
        The condition that the others are compared with.
    covariates
        Columns of the sample sheet to allow for, such as a batch.
    between
        How to normalize between samples. By default only counts and uneven intensities are.
    genes
        The genes of the network, one a line. By default 12 rhythmic genes around the cycle.
    gene_sets
        A GMT file of gene sets to test by peak time.
    promoters
        A FASTA file of promoters to find motifs in.
    known
        Known motifs (MEME or JASPAR) to name the found ones by.
    budding
        Budding counts, to correct for cell asynchrony.
    signature
        Genes × cell types, to estimate each sample's fractions.
    signature_scale
        The scale of the signature.
    fractions
        Samples × cell types, to estimate each type's profile.
    """
    if signature_scale and not signature:
        raise InputError("--signature-scale describes --signature. Give both.")
    with session(running) as run:
        io = exprlab.io
        result = exprlab.study.run(
            DEFAULT_ARRAYS.read(run, table, reading),
            period=parse_period(period),
            group=group,
            baseline=baseline,
            covariates=split_list(covariates),
            between=between,
            genes=run.read_list(genes),
            gene_sets=io.read_gene_sets(gene_sets) if gene_sets else None,
            promoters=io.read_promoters(promoters) if promoters else None,
            known=io.read_motifs(known) if known else None,
            budding=io.read_budding(budding) if budding else None,
            signature=io.read(signature, scale=signature_scale) if signature else None,
            fractions=io.read_fractions(fractions) if fractions else None,
            seed=running.seed,
        )
        run.finish(result)
