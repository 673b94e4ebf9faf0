"""The methods of fates."""

from exprlab.network.dynamics.fates import Fates


def _sections_methods(result: Fates) -> str:
    how = (
        f"estimated from {result.runs:,} runs of Gillespie's algorithm, with Wilson's 95% intervals"
        if result.runs
        else "solved exactly on all states that can be reached"
    )
    return (
        f"The logical model of {len(result.network.components):,} genes was run as a Markov chain "
        "in continuous time, in which each gene that disagrees with its rule changes at rate 1. "
        f"The probability of each attractor, and of each gene over time, was {how}."
    )


def paragraphs(result: Fates) -> list[str]:
    return [_sections_methods(result)]
