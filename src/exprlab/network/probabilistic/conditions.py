"""The conditions under which a network is analysed: its perturbation, and the genes held."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import flag
from exprlab._runtime.parallel import run_tasks
from exprlab.network.model.contexts import Contexts
from exprlab.network.options import PerturbationOptions, Solver
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, as_probabilistic
from exprlab.network.probabilistic.updates import cheapest_update, is_noisy

R = TypeVar("R")


def with_perturbation(
    network: NetworkLike, options: PerturbationOptions
) -> tuple[ProbabilisticNetwork, Provenance]:
    """Settle the perturbation, and return the network with a record that states it."""
    given = as_probabilistic(network)
    perturbation, model = options.perturbation, options.perturbation_model
    n_genes, assumed = len(given.genes), []
    if perturbation is None and not given.perturbation and not is_noisy(given, given.spared):
        perturbation, reason = 0.01, ""
        if (model or given.perturbation_model) == "flip" and n_genes > 20:
            perturbation = float(f"{0.2 / n_genes:.2g}")
            reason = " (0.2 / genes, so that most steps follow the rules)"
        assumed = [f"The model states no perturbation, so {perturbation:g} was assumed{reason}."]
    chosen = given.perturbed(perturbation, model)
    calm, warnings = (1 - chosen.perturbation) ** n_genes, []
    if chosen.perturbation_model == "flip" and calm < 0.5:
        warnings.append(
            f"With {n_genes:,} genes, only {100 * calm:.2g}% of steps are free of flips and follow "
            f"the rules, so the result mostly reflects noise. Lower {flag('perturbation')}, or use "
            f"{flag('perturbation_model', 'noise')}."
        )
    parameters = {
        "perturbation": chosen.perturbation,
        "perturbation_model": chosen.perturbation_model,
    }
    steps = [describe_network(chosen), *assumed, describe_perturbation(chosen)]
    return chosen, chosen.provenance.add(steps=steps, warnings=warnings, parameters=parameters)


def describe_network(network: ProbabilisticNetwork) -> str:
    """Say in a sentence how the genes choose their rules."""
    opening = f"The network has {len(network.genes):,} genes"
    if network.dependent:
        return f"{opening}, and chooses among {len(network.predictors[0]):,} whole sets of rules."
    choosing = sum(len(choices) > 1 for choices in network.predictors)
    if not choosing:
        return f"{opening}, with one rule each."
    return f"{opening}, of which {choosing:,} choose independently among several rules."


def describe_perturbation(network: ProbabilisticNetwork) -> str:
    """Say in a sentence how genes are perturbed."""
    if not network.perturbation:
        return "Genes follow their rules without added perturbation."
    which = "each gene but the inputs" if network.spared else "each gene"
    flips = f"In each step, {which} flips with probability {network.perturbation:g}"
    if network.perturbation_model == "noise":
        return f"{flips} after the rules are applied."
    return f"{flips}; the rules are applied only if none does."


def solves_exactly(network: ProbabilisticNetwork, method: Solver, *, up_to: int = 64) -> bool:
    """Choose between the exact solution and simulation."""
    if len(network.level_pairs):
        if method == "exact":
            network.require_two_levels(flag("method", "exact"))
        return False
    if method != "auto":
        return method == "exact"
    return len(network.genes) <= up_to and cheapest_update(network) is not None


def note_fixed(record: Provenance, held: Mapping[str, int]) -> Provenance:
    """Record the genes that were held."""
    steps = [f"{gene} was held at {value}, and not perturbed." for gene, value in held.items()]
    return record.add(steps=steps, parameters={"fix": dict(held)})


def input_contexts(
    network: ProbabilisticNetwork,
    fixed: Mapping[int, bool],
    start: Mapping[int, bool],
    *,
    steered: Mapping[int, bool] | None = None,
    most: int,
    seed: int,
) -> tuple[dict[int, bool], Contexts]:
    """Return the genes that are held throughout, and the combinations of the other inputs.

    An input keeps the value that it starts with. It is no context if it is ``steered`` to a goal,
    or if no gene would be left to respond.
    """
    inputs = {x for gene in network.inputs for x in network.components[gene]} - {*(steered or ())}
    if len(inputs | fixed.keys()) == len(network.genes):
        return dict(fixed), Contexts(network, {}, [()])
    held = {gene: on for gene, on in start.items() if gene in inputs} | dict(fixed)
    return held, Contexts.of(network, {**(steered or {}), **held}, most=most, seed=seed)


def in_each_context(task: Callable[..., R], settings: Sequence[Any], *shared: Any) -> list[R]:
    """Share the contexts among the workers; or, if there is only one, leave them to its task."""
    if len(settings) == 1:
        return [task(*shared, settings[0])]
    return run_tasks(task, settings, shared=shared, label="Combinations of inputs")


def among_free(values: Mapping[int, bool], held: Mapping[int, bool]) -> dict[int, bool]:
    """Return the values of genes that are not held, by their position among those."""
    return {i - sum(x < i for x in held): on for i, on in values.items() if i not in held}


def with_held(values: np.ndarray, held: Mapping[int, bool]) -> np.ndarray:
    """Put back the rows of the genes that were held."""
    for position in sorted(held):
        values = np.insert(values, position, held[position], axis=0)
    return values
