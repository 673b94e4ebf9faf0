"""The methods of a count of words."""

from exprlab.motif.words import SIGNIFICANT, Words
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, counted


def write(result: Words, draft: Draft) -> None:
    options = result.provenance.parameters
    lengths = " to ".join(map(str, sorted({options["min_length"], options["max_length"]})))
    gap = options["max_gap"]
    pairs = f", and pairs of triplets up to {counted(gap, 'base')} apart," if gap else ""
    draft.add(
        f"Words of {lengths} bases{pairs} were counted on both strands of "
        f"{counted(result.n_sequences, 'sequence')} ({result.n_bases:,} bases).",
        f"Expected counts came from a Markov model of the same sequences, of order {result.order} "
        f"(at most a word’s length less 2{', and 3 for pairs' if gap else ''}).",
        "Counts were tested in both tails of a Poisson distribution, scaled for the clumping of "
        "overlapping occurrences.",
        f"P-values were adjusted by {BH}, and words with q < {SIGNIFICANT} were called.",
    )
