"""The long-run behaviour of a probabilistic network."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab._runtime.progress import track
from exprlab.network.model.contexts import Contexts
from exprlab.network.model.levels import starting_values
from exprlab.network.options import PerturbationModel, Solver, SteadyOptions
from exprlab.network.probabilistic.chain import Chain, marginals_of, states_with
from exprlab.network.probabilistic.conditions import (
    among_free,
    in_each_context,
    input_contexts,
    note_fixed,
    solves_exactly,
    with_held,
    with_perturbation,
)
from exprlab.network.probabilistic.influence import influence_table
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, state_columns
from exprlab.network.probabilistic.solving import (
    MAX_LISTED_STATES,
    SOLVED,
    Steady,
    class_table,
    likeliest_states,
    solve_steady,
    state_table,
)
from exprlab.network.probabilistic.steady_result import SteadyState
from exprlab.network.probabilistic.updates import MAX_EXACT_GENES, forgets_start

MAX_SAMPLED_STATES = 200
_INFLUENCE_STATES = 2048
"""Gives an influence in the steady state a standard error of at most about 0.01."""


class _Found(NamedTuple):
    """A solution whose ``weights`` are a distribution, or sampled states."""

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
    max_contexts: int = 256,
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
    whatever the start. Fixed genes and inputs are not perturbed, and each combination of the free
    inputs is solved on its own. With ``perturbation=0, steps=1000`` this is BoolNet's
    ``markovSimulation``.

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
    fixed = model.values_of(fix)
    given = starting_values(model, fixed, start)
    held, contexts = input_contexts(model, fixed, given, most=max_contexts, seed=seed)
    settings = [held | context for context in contexts.values]
    free, initial = model.without(settings[0]), among_free(given, settings[0])
    if initial and steps is None and forgets_start(free):
        raise InputError(
            f"In the long run this network forgets its {flag('start')}. Give {flag('steps')} to "
            f"see the first steps, or {flag('perturbation', 0)} if its rules are not noisy."
        )
    room = MAX_EXACT_GENES - (len(settings) - 1).bit_length()
    exact = all(solves_exactly(model.without(x), method, up_to=room) for x in settings)
    # The distribution over the free genes and inputs together is kept only if it fits.
    joint = exact and contexts.complete and len(free.genes) <= room and not model.levels
    parts = in_each_context(
        _in_context, settings, model, initial, options, exact, joint, len(settings)
    )
    found = _mixed(parts, contexts, settings)
    unheld = [gene for gene in range(len(model.genes)) if gene not in held]
    if joint:
        weights = np.zeros((2,) * len(unheld))
        for part, values in zip(parts, settings, strict=True):
            where = tuple(int(values[x]) if x in values else slice(None) for x in unheld)
            weights[where] = part.weights.reshape((2,) * len(free.genes)) / len(parts)
        found = found._replace(weights=weights.ravel())
    else:
        found = found._replace(weights=np.hstack([x.weights[unheld] > 0 for x in parts]))
    started = {gene: on for gene, on in given.items() if gene not in fixed}
    record = record.with_options(options, start=model.described(started))
    record = note_fixed(record, model.described(fixed))
    marginals = _marginals(model, found)
    if contexts.choices:
        marginals["lowest_in_context"] = np.min([part.means for part in parts], axis=0)
        marginals["highest_in_context"] = np.max([part.means for part in parts], axis=0)
    return SteadyState(
        provenance=replace(
            record.add(steps=contexts.steps, warnings=contexts.warnings + found.warnings),
            seed=None if exact and contexts.complete else seed,
        ),
        network=model,
        marginals=marginals,
        contexts=_context_table(model, contexts, parts),
        states=state_table(model, found.states, probability=found.shares),
        influence=influence_table(model.without(held), found.weights),
        closed_classes=found.closed_classes,
        distribution=np.asarray(found.weights, dtype=float) if joint else np.empty(0),
        diagnostics=found.diagnostics,
    )


def _in_context(
    model: ProbabilisticNetwork,
    start: dict[int, bool],
    options: SteadyOptions,
    exact: bool,
    keep_distribution: bool,
    n_contexts: int,
    held: dict[int, bool],
) -> _Found:
    """Solve with some genes held, and put their values back in."""
    free = model.without(held)
    found = (
        _solved(free, start, options.steps)
        if exact
        else _simulated(free, start, options, n_contexts)
    )
    weights, most = found.weights, MAX_LISTED_STATES // n_contexts
    if exact and not keep_distribution:
        drawn = generator(0).choice(len(weights), _INFLUENCE_STATES, p=weights / weights.sum())
        weights = state_columns(len(free.genes), drawn)
    return found._replace(
        means=with_held(found.means, held),
        margins=with_held(found.margins, dict.fromkeys(held, False)),
        states=with_held(found.states[:, :most], held),
        shares=found.shares[:most],
        weights=weights if keep_distribution else with_held(weights[:, ::n_contexts], held),
    )


def _mixed(parts: list[_Found], contexts: Contexts, settings: list[dict[int, bool]]) -> _Found:
    """Average over the contexts, with the worst of their diagnostics."""
    means = np.array([part.means for part in parts])
    margins = np.mean([part.margins for part in parts], axis=0)
    if not contexts.complete:  # They are a sample of all combinations.
        margins += 1.96 * means.std(axis=0, ddof=1) / len(parts) ** 0.5 if len(parts) > 1 else 1
    shares = np.concatenate([part.shares for part in parts]) / len(parts)
    listed = likeliest_states(shares)
    diagnostics = {
        key: max(part.diagnostics[key] for part in parts) for key in parts[0].diagnostics
    }
    diagnostics["converged"] = all(part.diagnostics["converged"] for part in parts)
    classes = parts[0].closed_classes
    if len(classes) and contexts.choices:
        genes, inputs = contexts.network.genes, contexts.values[0]
        tables = [part.closed_classes for part in parts]
        classes = pd.concat(
            pd.concat(
                [table, pd.DataFrame({genes[x]: float(own[x]) for x in inputs}, table.index)],
                axis=1,
            )
            for table, own in zip(tables, settings, strict=True)
        )
        classes = classes.iloc[likeliest_states(classes.iloc[:, 2].to_numpy(float))].reset_index(
            drop=True
        )
        classes.iloc[:, 0], classes.iloc[:, 2] = classes.index + 1, classes.iloc[:, 2] / len(parts)
    return parts[0]._replace(
        means=means.mean(axis=0),
        margins=margins,
        states=np.hstack([part.states for part in parts])[:, listed],
        shares=shares[listed],
        diagnostics=diagnostics | {"complete": contexts.complete},
        warnings=next((part.warnings for part in parts if part.warnings), []),
        closed_classes=classes,
    )


def _marginals(network: ProbabilisticNetwork, found: _Found) -> pd.DataFrame:
    means, margins = found.means, found.margins
    bounds = {"lower": (means - margins).clip(0, 1), "upper": (means + margins).clip(0, 1)}
    return pd.DataFrame({"gene": network.genes, "probability": means, **bounds})


def _context_table(
    network: ProbabilisticNetwork, contexts: Contexts, parts: list[_Found]
) -> pd.DataFrame:
    if not contexts.choices:
        return pd.DataFrame()
    shown = np.setdiff1d(np.arange(len(network.genes)), list(contexts.values[0]))
    means, margins = np.array([(x.means[shown], x.margins[shown]) for x in parts]).swapaxes(0, 1)
    groups = contexts.merged(means, margins)
    return contexts.stacked(
        {x: _marginals(network, parts[i]).iloc[shown] for x, i in groups.items()}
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
    network: ProbabilisticNetwork, start: dict[int, bool], options: SteadyOptions, n_contexts: int
) -> _Found:
    from exprlab.network.probabilistic.sampling import DEFAULT_WORK, estimate_steady, iterate

    steps, tolerance, seed = options.steps, options.tolerance, options.seed
    if steps is None:
        work = DEFAULT_WORK / n_contexts
        found = estimate_steady(
            network,
            tolerance=tolerance,
            max_steps=options.max_steps,
            start=start,
            work=work,
            seed=(seed,),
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
