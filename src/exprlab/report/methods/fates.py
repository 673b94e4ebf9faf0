"""The methods of cell fates."""

from exprlab.network.dynamics.fates import Fates
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import PARTIAL, contexts, held, started
from exprlab.report.methods.wording import counted


def write(result: Fates, draft: Draft) -> None:
    duration = result.provenance.parameters["duration"]
    how = (
        f"estimated from {result.runs:,} stochastic simulations in all (Gillespie 1977), with 95% "
        "score intervals (Wilson 1927)"
        if result.runs
        else "solved exactly over all reachable states"
    )
    draft.add(
        f"The logical model of {counted(len(result.network.components), 'gene')} was run as a "
        "Markov chain in continuous time, in which each gene that disagreed with its rule "
        "changed at rate 1.",
        held(result),
        f"Cells started from {started(result)}.",
        contexts(result, "context" in result.table),
        f"The probability of each attractor, and of each gene being on up to time {duration:g}, "
        f"was {how}.",
        "" if result.complete else PARTIAL,
    )
