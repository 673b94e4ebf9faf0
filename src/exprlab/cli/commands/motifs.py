"""exprlab motifs"""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab._runtime.errors import InputError
from exprlab.cli.session import Running, Session, session
from exprlab.io.tables.options import Reading

if TYPE_CHECKING:
    from exprlab import Expression
    from exprlab.motif import Promoters


def command(
    table: Path,
    /,
    *,
    promoters: Path | None = None,
    column: str | None = None,
    baseline: str | None = None,
    genes: Path | None = None,
    clusters: int | None = None,
    known: Path | None = None,
    test_genes: Path | None = None,
    genome: Path | None = None,
    gff: Path | None = None,
    feature: str | None = None,
    truncate: bool = False,
    length: int | None = None,
    reading: Reading,
    running: Running,
) -> None:
    """Find the promoter motifs that explain expression.

    Parameters
    ----------
    table
        The expression table.
    promoters
        A FASTA file of each gene's upstream DNA, ending just before the gene.
    column
        Explain this column of log ratios.
    baseline
        Explain the column's difference from this one.
    genes
        In place of a column, find the motifs of the genes in this list.
    clusters
        In place of a column, find the motifs of this many clusters: of all genes, or of the list.
    known
        Known matrices, in MEME or JASPAR format. They join the candidates, and name the motifs.
    test_genes
        A list of genes that serve only to measure held-out R². By default, a third of the genes.
    genome
        In place of promoters, a genome in FASTA to cut them from.
    gff
        The genome's genes, in GFF3 or GTF.
    feature
        What marks a gene's start in that file: gene by default, or CDS for the start codon.
    truncate
        Stop each promoter at the neighbouring gene.
    length
        The bases to use before each gene. By default 1,000 from a genome, and all from promoters.
    """
    with session(running) as run:
        dna = _read_dna(promoters, genome, gff, feature, truncate, length)
        data = _read_table(run, table, reading, None if baseline else column)
        run.terminal.labelled(str(promoters or genome), dna.describe())
        result = exprlab.motif.find(
            data,
            dna,
            column=column,
            baseline=baseline,
            genes=genes and run.read_file(exprlab.io.read_list, genes),
            clusters=clusters,
            known=exprlab.io.read_motifs(known) if known else None,
            test_genes=test_genes and run.read_file(exprlab.io.read_list, test_genes),
            length=length,
            seed=running.seed,
        )
        run.finish(result)


def _read_table(run: Session, path: Path, reading: Reading, column: str | None) -> "Expression":
    from exprlab.io.tables.statistics import read_statistic
    from exprlab.motif.table import is_statistic

    if not is_statistic(column) or reading not in (Reading(), Reading(scale="log2")):
        return run.read(path, reading)
    data = read_statistic(path, str(column))
    run.terminal.labelled(str(path), data.describe())
    return data


def _read_dna(
    promoters: Path | None,
    genome: Path | None,
    gff: Path | None,
    feature: str | None,
    truncate: bool,
    length: int | None,
) -> "Promoters":
    if genome and gff and not promoters:
        return exprlab.io.read_upstream(
            genome, gff, length=length, feature=feature or "gene", truncate=truncate
        )
    if not promoters or genome or gff:
        raise InputError("Give --promoters, or else --genome with --gff (GFF3 or GTF).")
    if truncate or feature:
        raise InputError("--truncate and --feature go with --genome and --gff only.")
    return exprlab.io.read_promoters(promoters)
