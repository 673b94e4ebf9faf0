"""The methods of interventions."""

from exprlab.network.probabilistic.intervention import Interventions
from exprlab.report.methods.probabilistic import model_methods


def _ranking_methods(result: Interventions) -> str:
    how = "solved exactly" if len(result.policy) else "estimated by simulation"
    return (
        f"Each candidate gene was held at 0 and at 1, exempt from perturbation, and the long-run "
        f"probability of {result.goal} was {how}. Single flips were ranked by how soon the goal "
        "follows them."
    )


def _policy_methods(result: Interventions) -> str:
    parameters = result.provenance.parameters
    return (
        "An optimal policy of at most one flip per step was found by policy iteration, with a "
        f"cost of 1 for a step outside the goal, {parameters['flip_cost']:g} for a flip, and a "
        f"discount of {parameters['discount']:g}."
    )


def paragraphs(result: Interventions) -> list[str]:
    return [
        _ranking_methods(result),
        *([_policy_methods(result)] if len(result.policy) else []),
        model_methods(result.network),
    ]
