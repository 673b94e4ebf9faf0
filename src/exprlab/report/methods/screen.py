"""The methods of a screen of mutants."""

from exprlab.network.dynamics.screening import Screen
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import PARTIAL, contexts, held
from exprlab.report.methods.wording import counted, listed


def write(result: Screen, draft: Draft) -> None:
    options = result.provenance.parameters
    genes = (
        f"each of {listed(options['genes'])}"
        if options["genes"]
        else "each gene other than the inputs"
    )
    how = (
        f"estimated from {options['runs']:,} simulations each"
        if options["runs"]
        else "solved exactly"
    )
    draft.add(
        f"In the logical model of {counted(len(result.network.components), 'gene')}, {genes} was "
        "held off and at its highest level, "
        f"{'alone and in pairs' if options['double'] else 'one at a time'}.",
        held(result),
        contexts(result, "context" in result.table),
        f"The mutants’ long-run probabilities of {listed(result.phenotypes)}, from uniformly "
        f"random states and under asynchronous updates at equal rates, were {how}.",
        "" if result.complete else PARTIAL,
    )
