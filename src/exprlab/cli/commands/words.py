"""exprlab words"""

from pathlib import Path

import exprlab
from exprlab.cli.session import Running, session


def command(
    fasta: Path,
    /,
    *,
    min_length: int = 5,
    max_length: int = 8,
    max_gap: int = 20,
    order: int = 3,
    running: Running,
) -> None:
    """Find over- and under-represented words in a genome or any DNA.

    Parameters
    ----------
    fasta
        Promoters, chromosomes or other DNA.
    min_length
        The shortest word.
    max_length
        The longest word, up to 8.
    max_gap
        Also test pairs of three bases up to this far apart; 0 for none.
    order
        The order of the Markov background. A word uses at most its length less 2.
    """
    with session(running) as run:
        given = exprlab.io.read_sequences(fasta)
        run.terminal.labelled(str(fasta), given.describe())
        lengths = {"min_length": min_length, "max_length": max_length, "max_gap": max_gap}
        run.finish(exprlab.motif.count_words(given, order=order, **lengths))
