"""``exprlab words``."""

from pathlib import Path

import exprlab
from exprlab._data.result import Result
from exprlab.cli.session import Session
from exprlab.motif.options import WordOptions


def command(fasta: Path, /, *, options: WordOptions, run: Session) -> Result:
    """Find over- and under-represented words in a genome or any DNA.

    Parameters
    ----------
    fasta
        Promoters, chromosomes or other DNA.
    """
    given = exprlab.io.read_sequences(fasta)
    run.terminal.labelled(str(fasta), given.describe())
    return exprlab.motif.count_words(given, **options.keywords())
