"""The methods of words."""

from exprlab.motif.words import Words


def _sections_methods(result: Words) -> str:
    return (
        f"Words and spaced pairs were counted on both strands of {result.n_bases:,} bases and "
        f"compared with a Markov model of the same sequences, of order {result.order} (at most "
        "the word's length less 2, and 3 for pairs). Counts were tested in both tails of a "
        "Poisson distribution, scaled for the clumping of overlapping occurrences, with "
        "Benjamini–Hochberg correction."
    )


def paragraphs(result: Words) -> list[str]:
    return [_sections_methods(result)]
