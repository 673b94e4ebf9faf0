"""The methods of a steady state."""

from exprlab.network.probabilistic.steady_result import SteadyState
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import contexts, held, probabilistic_model, started
from exprlab.report.methods.wording import counted


def write(result: SteadyState, draft: Draft) -> None:
    draft.add(
        *probabilistic_model(result.network),
        held(result),
        contexts(result, len(result.contexts) > 0),
        *_solution(result),
        "The influence of a regulator was the probability that flipping it changed its target’s "
        "next value, averaged over the target’s rules."
        if len(result.influence)
        else "",
    )


def _solution(result: SteadyState) -> list[str]:
    solver, options = result.diagnostics, result.provenance.parameters
    exact = solver["method"] == "exact"
    if options["steps"] is not None:
        how = (
            "computed exactly"
            if exact
            else f"estimated from {solver['n_chains']:,} simulated chains"
        )
        steps = counted(options["steps"], "step")
        return [
            f"The distribution of states after {steps}, starting from {started(result)}, was {how}."
        ]
    matters = options["start"] or not result.network.perturbation
    start = f", starting from {started(result)}," if matters else ""
    doubt = "" if solver["converged"] else "The solution did not reach the intended precision."
    if exact:
        return [
            f"The long-run distribution over all states{start} was solved numerically, with an "
            f"estimated total error of {solver['error']:.1g}.",
            doubt,
        ]
    return [
        f"The long-run distribution{start} was estimated from {solver['n_chains']:,} independent "
        f"chains of {solver['n_steps']:,} steps, whose first half was discarded, with 95% t "
        "intervals over groups of 64 chains.",
        "Convergence was checked by comparing consecutive parts of the run and, where the steady "
        "state was unique, chains from opposite starts.",
        doubt,
    ]
