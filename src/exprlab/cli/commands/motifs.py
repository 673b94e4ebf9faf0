"""``exprlab motifs``."""

from pathlib import Path
from typing import TYPE_CHECKING

import exprlab
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError
from exprlab.cli.session import Session
from exprlab.io.tables.options import Reading
from exprlab.motif.options import MotifOptions

if TYPE_CHECKING:
    from exprlab import Expression
    from exprlab.motif import Promoters


def command(
    table: Path,
    /,
    *,
    promoters: Path | None = None,
    genome: Path | None = None,
    gff: Path | None = None,
    feature: str | None = None,
    truncate: bool = False,
    options: MotifOptions,
    reading: Reading,
    run: Session,
) -> Result:
    """Find the promoter motifs that explain expression.

    Parameters
    ----------
    table
        The expression table.
    promoters
        A FASTA file of each gene's upstream DNA, ending just before the gene.
    genome
        In place of promoters, a genome in FASTA to cut them from.
    gff
        The genome's genes, in GFF3 or GTF.
    feature
        What marks a gene's start in that file: gene by default, or CDS for the start codon.
    truncate
        Stop each promoter at the neighbouring gene.
    """
    dna = _read_dna(promoters, genome, gff, feature, truncate, options.length)
    data = _read_table(run, table, reading, None if options.baseline else options.column)
    run.terminal.labelled(str(promoters or genome), dna.describe())
    return exprlab.motif.find(data, dna, **options.keywords())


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
