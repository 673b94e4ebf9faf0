"""The methods of a ranking of interventions."""

from exprlab.network.probabilistic.intervention import Interventions
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import contexts, held, probabilistic_model, settings
from exprlab.report.methods.wording import counted


def write(result: Interventions, draft: Draft) -> None:
    options, exact = result.provenance.parameters, len(result.policy) > 0
    where = (
        f"a state with {settings(options['start'])}"
        if options["start"]
        else "the steady state, outside the goal"
    )
    by = (
        "the mean first passage time to the goal"
        if exact
        else f"the probability of reaching the goal within {counted(options['horizon'], 'step')}"
    )
    draft.add(
        *probabilistic_model(result.network),
        held(result),
        contexts(result, "context" in result.table),
        "Each candidate gene was held off and on in turn, exempt from perturbation, and the "
        f"long-run probability of the goal ({settings(options['goal'])}) was "
        f"{'solved exactly' if exact else 'estimated by simulation'}.",
        f"Single flips of a gene, made in {where}, were ranked by {by}."
        if (result.table["intervention"] == "flip").any()
        else "",
        "An optimal policy of at most one flip in each step was found by policy iteration, with "
        f"a cost of 1 for a step outside the goal, a cost of {options['flip_cost']:g} for a flip, "
        f"and a discount factor of {options['discount']:g}."
        if exact
        else "",
    )
