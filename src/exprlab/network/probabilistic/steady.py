"""The long-run behaviour of a probabilistic network."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._runtime.progress import track
from exprlab.network.model.boolean import gene_values
from exprlab.network.options import PerturbationModel, Solver, SteadyOptions
from exprlab.network.probabilistic.chain import Chain, marginals_of, states_with
from exprlab.network.probabilistic.conditions import (
    describe_values,
    free_values,
    note_fixed,
    solves_exactly,
    with_perturbation,
)
from exprlab.network.probabilistic.influence import influence_table
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, state_columns
from exprlab.network.probabilistic.solving import (
    SOLVED,
    Steady,
    class_table,
    likeliest_states,
    solve_steady,
    state_table,
)
from exprlab.network.probabilistic.updates import forgets_start

MAX_SAMPLED_STATES = 200


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SteadyState(Result):
    """Where a network spends its time in the long run.

    Attributes
    ----------
    network
        The network, with the perturbation that was used.
    marginals
        ``gene``, its ``probability`` of being on, and the 95% interval ``lower`` to ``upper``,
        which has no width if the result is exact.
    states
        The likeliest states: ``state``, ``probability``, and a column per gene.
    influence
        ``regulator``, ``target``, and the ``influence`` over all states and in the steady state.
    closed_classes
        Without perturbation, the sets of states that are never left, and the chance of each.
    distribution
        The exact probability of every state of the genes that are not fixed, in ascending order.
        It is empty after a simulation.
    diagnostics
        The ``method`` and whether it ``converged``, with its estimated error or its run length.
    """

    command = "network steady"

    network: ProbabilisticNetwork
    marginals: pd.DataFrame
    states: pd.DataFrame
    influence: pd.DataFrame
    closed_classes: pd.DataFrame
    distribution: Floats
    diagnostics: Mapping[str, Any]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"marginals": self.marginals, "states": self.states, "influence": self.influence}
        return tables | (
            {"closed_classes": self.closed_classes} if len(self.closed_classes) else {}
        )

    def summary(self) -> dict[str, Any]:
        network = self.network
        return {
            "n_genes": len(network.genes),
            "perturbation": network.perturbation,
            **self.diagnostics,
        }

    def own_findings(self) -> list[str]:
        steps, solver = self.provenance.parameters["steps"], self.diagnostics
        when = "In the long run" if steps is None else f"After {steps:,} steps"
        chances, genes = self.marginals["probability"], self.marginals["gene"]
        on, off = genes[chances >= 0.8], genes[chances <= 0.2]
        lines = [
            f"{when}, {len(on):,} of {len(genes):,} genes are on with a probability of 80% or more"
            f"{f' ({preview(on)})' if len(on) else ''}, and {len(off):,} with 20% or less"
            f"{f' ({preview(off)})' if len(off) else ''}."
        ]
        if on.empty and off.empty:
            lines = [
                f"{when}, no gene is settled: their chances of being on range from "
                f"{chances.min():.0%} ({genes.iloc[chances.argmin()]}) to {chances.max():.0%} "
                f"({genes.iloc[chances.argmax()]})."
            ]
        if solver["method"] == "simulate":
            return [
                *lines,
                f"These are estimates from {solver['n_chains']:,} chains of {solver['n_steps']:,} "
                f"steps; the widest 95% interval is ±{solver['margin']:.2g}.",
            ]
        likeliest = self.states.iloc[0]
        active = preview(genes[likeliest.to_numpy()[2:] == 1], 10) or "no gene"
        lines.append(f"The likeliest state ({likeliest.iloc[1]:.1%}) has {active} on.")
        if len(self.closed_classes) > 1:
            lines.append(
                f"The network ends in one of {len(self.closed_classes):,} closed classes of "
                "states, so these figures depend on the start."
            )
        return lines


class _Found(NamedTuple):
    """A solution for the genes that are not fixed."""

    means: Floats
    margins: Floats
    states: Bools
    shares: Floats
    weights: Floats | Bools
    diagnostics: dict[str, Any]
    warnings: list[str]
    closed_classes: pd.DataFrame


@documented_by(SteadyOptions)
def steady_state(
    network: NetworkLike,
    *,
    perturbation: float | None = None,
    perturbation_model: PerturbationModel | None = None,
    fix: Mapping[str, int] | None = None,
    method: Solver = "auto",
    start: Mapping[str, int] | None = None,
    steps: int | None = None,
    tolerance: float = 0.01,
    max_steps: int | None = None,
    seed: int = 0,
) -> SteadyState:
    """Find how often each gene is on, and each state visited, in the long run.

    All genes update at once, each by a rule drawn afresh, so the states form a Markov chain. With
    any perturbation every state can be reached, and the chain has one stationary distribution,
    whatever the start. Fixed genes are not perturbed. With ``perturbation=0, steps=1000`` this is
    BoolNet's ``markovSimulation``.

    Parameters
    ----------
    network
        A probabilistic or Boolean network.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": [("1", 0.25), ("0", 0.75)], "B": "!A"})
    >>> steady_state(network, perturbation=0).marginals["probability"].round(6).tolist()
    [0.25, 0.75]
    """
    options = SteadyOptions.of(locals())
    model, record = with_perturbation(network, options)
    fixed = gene_values(model.genes, fix or {})
    free = model.without(fixed)
    initial = free_values(model, fixed, start)
    if initial and steps is None and forgets_start(free):
        raise InputError(
            f"In the long run this network forgets its {flag('start')}. Give {flag('steps')} to "
            f"see the first steps, or {flag('perturbation', 0)} if its rules are not noisy."
        )
    exact = solves_exactly(free, method)
    found = _solved(free, initial, steps) if exact else _simulated(free, initial, options)
    record = record.with_options(options, start=describe_values(free, initial))
    record = note_fixed(record, describe_values(model, fixed)).add(warnings=found.warnings)
    means = _with_fixed(found.means, fixed)
    margins = _with_fixed(found.margins, dict.fromkeys(fixed, False))
    bounds = {"lower": (means - margins).clip(0, 1), "upper": (means + margins).clip(0, 1)}
    return SteadyState(
        provenance=replace(record, seed=None if exact else seed),
        network=model,
        marginals=pd.DataFrame({"gene": model.genes, "probability": means, **bounds}),
        states=state_table(model.genes, _with_fixed(found.states, fixed), probability=found.shares),
        influence=influence_table(free, found.weights),
        closed_classes=found.closed_classes,
        distribution=np.asarray(found.weights, dtype=float) if exact else np.empty(0),
        diagnostics=found.diagnostics,
    )


def _solved(network: ProbabilisticNetwork, start: dict[int, bool], steps: int | None) -> _Found:
    chain, n_genes = Chain.of(network), len(network.genes)
    distribution = states_with(start, n_genes) / 2.0 ** (n_genes - len(start))
    for _ in track(range(steps or 0), label="Taking steps", total=steps or 0):
        distribution = chain.forward(distribution)
    if steps is None:
        for _ in track([chain], label="Solving", total=1):
            solution = solve_steady(chain, distribution)
    else:
        solution = Steady(np.maximum(distribution, 0), 0.0)
    distribution, listed = solution.distribution, likeliest_states(solution.distribution)
    listed = listed[distribution[listed] > 0]
    warning = (
        f"The network mixes too slowly for its steady state to be solved: probabilities may be off "
        f"by {solution.error:.1g} or more, and a cell would keep to the attractor that it starts "
        f"near. Raise {flag('perturbation')}, or set it to 0 to get the attractors' shares of the "
        "starts."
    )
    warnings = [warning] if solution.error > SOLVED else []
    return _Found(
        means=marginals_of(distribution),
        margins=np.zeros(n_genes),
        states=state_columns(n_genes, listed),
        shares=distribution[listed],
        weights=distribution,
        diagnostics={"method": "exact", "converged": not warnings, "error": solution.error},
        warnings=warnings,
        closed_classes=class_table(solution, network.genes),
    )


def _simulated(
    network: ProbabilisticNetwork, start: dict[int, bool], options: SteadyOptions
) -> _Found:
    from exprlab.network.probabilistic.sampling import estimate_steady, iterate

    steps, tolerance, seed = options.steps, options.tolerance, options.seed
    if steps is None:
        found = estimate_steady(
            network, tolerance=tolerance, max_steps=options.max_steps, start=start, seed=(seed,)
        )
    else:
        found = iterate(network, steps, tolerance=tolerance, start=start, seed=(seed,))
    margin, warnings = float(found.margins[:-1].max()), []
    if not found.settled:
        warnings.append(
            f"After {found.steps:,} steps the chains had not been shown to forget their start, so "
            f"the estimates may be biased beyond their intervals. Raise {flag('max_steps')} or "
            f"{flag('perturbation')}."
        )
    elif margin > tolerance:
        warnings.append(
            f"The intervals reach ±{margin:.2g}. Raise {flag('max_steps')} or {flag('tolerance')}."
        )
    states, counts = np.unique(found.states, axis=1, return_counts=True)
    listed = np.argsort(-counts, kind="stable")[:MAX_SAMPLED_STATES]
    diagnostics = {"n_chains": found.n_chains, "n_steps": found.steps, "margin": margin}
    return _Found(
        means=found.means[:-1],
        margins=found.margins[:-1],
        states=states[:, listed],
        shares=counts[listed] / counts.sum(),
        weights=found.states,
        diagnostics={"method": "simulate", "converged": not warnings, **diagnostics},
        warnings=warnings,
        closed_classes=pd.DataFrame(),
    )


def _with_fixed(values: np.ndarray, fixed: Mapping[int, bool]) -> np.ndarray:
    for position in sorted(fixed):
        values = np.insert(values, position, fixed[position], axis=0)
    return values
