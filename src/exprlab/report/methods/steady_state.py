"""The methods of steady state."""

from exprlab.network.probabilistic.steady_result import SteadyState
from exprlab.report.methods.probabilistic import model_methods


def _methods(result: SteadyState) -> str:
    solver, steps = result.diagnostics, result.provenance.parameters["steps"]
    if steps is not None:
        how = "exactly" if solver["method"] == "exact" else f"from {solver['n_chains']:,} chains"
        return f"The distribution of states after {steps:,} steps was computed {how}."
    if solver["method"] == "exact":
        return (
            "The long-run distribution over all states was solved numerically, with an "
            f"estimated total error of {solver['error']:.1g}."
        )
    return (
        f"The long-run distribution was estimated from {solver['n_chains']:,} independent chains "
        f"of {solver['n_steps']:,} steps, whose first half was discarded. Intervals are 95% t "
        "intervals over groups of 64 chains. Convergence was checked by comparing consecutive "
        "parts of the run and, where the steady state is unique, chains from opposite starts."
    )


def _influence_methods(result: SteadyState) -> str:
    return (
        "The influence of a regulator is the probability that flipping it changes the target's "
        "next value, averaged over the target's rules."
    )


def paragraphs(result: SteadyState) -> list[str]:
    return [
        _methods(result),
        *([_influence_methods(result)] if len(result.influence) else []),
        model_methods(result.network),
    ]
