"""Rank the ways of steering a network towards a goal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import run_tasks
from exprlab._runtime.progress import track
from exprlab.network.model.contexts import briefly
from exprlab.network.model.levels import starting_values
from exprlab.network.options import InterventionOptions, PerturbationModel, Solver
from exprlab.network.probabilistic import effects
from exprlab.network.probabilistic.chain import Chain, states_with
from exprlab.network.probabilistic.conditions import (
    among_free,
    in_each_context,
    input_contexts,
    note_fixed,
    solves_exactly,
    with_held,
    with_perturbation,
)
from exprlab.network.probabilistic.effects import Share
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, state_columns
from exprlab.network.probabilistic.solving import (
    MAX_LISTED_STATES,
    SOLVED,
    likeliest_states,
    passage_times,
    solve_steady,
    state_table,
)

_SIMULATED_GAIN = 0.05
"""About three standard errors of the difference between two shares of 2,048 runs."""

_MAX_TOLD_CONTEXTS = 8

USUAL_EXACT_GENES = 18
"""Lower than for one steady state, since each candidate gene takes two of them."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Interventions(Result):
    """What knock-outs, over-expressions, flips and the best policy do for a goal.

    Attributes
    ----------
    network
        The network, with the perturbation that was used.
    table
        Permanent changes and then flips, each best first: ``intervention``, ``gene``, ``rank``
        and ``in_goal``. Permanent changes have the long-run ``goal_probability``, its ``change``
        and the ``margin`` of its 95% interval. Flips have the mean ``passage_time`` to the goal,
        and the probability that it is ``reached`` within the horizon. With free inputs, each
        ``context`` has a ranking of its own; alike ones are merged.
    policy
        For each state: its ``probability`` and ``passage_time`` without control, the gene to
        ``flip``, and the expected ``cost``. It is empty after a simulation.
    figures
        The same measures without intervention, and under the policy. With free inputs these are
        averages, and ``contexts`` has those of each.
    """

    command = "network intervene"

    network: ProbabilisticNetwork
    table: pd.DataFrame
    policy: pd.DataFrame
    figures: Mapping[str, Any]

    @property
    def goal(self) -> str:
        """The goal, as text."""
        return ", ".join(f"{g}={on}" for g, on in self.provenance.parameters["goal"].items())

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"interventions": self.table} | ({"policy": self.policy} if len(self.policy) else {})

    def summary(self) -> dict[str, Any]:
        return dict(self.figures)

    def by_context(self) -> dict[str, Self]:
        """Return the result of each context. Without free inputs, its name is empty."""
        return {
            label: replace(
                self,
                table=self.table[self.table["context"] == label].drop(columns="context"),
                figures=own,
            )
            for label, own in self.figures.get("contexts", {}).items()
        } or {"": self}

    def own_findings(self) -> list[str]:
        parts = self.by_context()
        if len(parts) == 1:
            return next(iter(parts.values()))._findings()
        lines = [
            f"The answer depends on the inputs: the table ranks {len(parts):,} contexts apart."
        ]
        shown = list(parts.items())[:_MAX_TOLD_CONTEXTS]
        return lines + [f"With {briefly(x)}: {' '.join(own._findings()[:2])}" for x, own in shown]

    def _findings(self) -> list[str]:
        figures, table = self.figures, self.table
        lines = [
            f"Left alone, the goal ({self.goal}) holds {figures['goal_probability']:.1%} of the "
            "time."
        ]
        helpful = table[table["change"] > table["margin"] + figures["margin"] + 5e-4]
        if len(indirect := helpful[helpful["in_goal"] == 0]):
            best = indirect.iloc[0]
            lines.append(
                f"Apart from the goal's own genes, the best permanent change is the "
                f"{best['intervention']} of {best['gene']}: {best['goal_probability']:.1%}."
            )
        else:
            lines.append("No permanent change of a gene outside the goal raises that clearly.")
        if (table["intervention"] == "flip").any():
            lines.append(self._best_flip())
        if figures.get("policy_goal_probability") is not None:
            lines.append(
                f"The optimal policy holds the goal {figures['policy_goal_probability']:.1%} of "
                f"the time, and flips a gene in {figures['policy_flip_rate']:.1%} of steps."
            )
        return lines

    def _best_flip(self) -> str:
        flips = self.table[self.table["intervention"] == "flip"]
        flip = flips.sort_values("in_goal", kind="stable").iloc[0]
        kind = "single flip" + " of another gene" * (flips["in_goal"].nunique() > 1)
        time, alone = flip["passage_time"], self.figures["passage_time"]
        if np.isfinite(time) and (alone is None or round(time, 1) < round(alone, 1)):
            before = "no certain arrival" if alone is None else f"{alone:,.1f}"
            return (
                f"The best {kind} is {flip['gene']}: the goal is then {time:,.1f} steps away on "
                f"average, against {before}."
            )
        least_gain = 5e-4 if self.figures["method"] == "exact" else _SIMULATED_GAIN
        if not np.isfinite(time) and flip["reached"] > self.figures["reached"] + least_gain:
            return (
                f"The best {kind} is {flip['gene']}: {flip['reached']:.1%} of runs then meet the "
                f"goal within {self.provenance.parameters['horizon']:,} steps, against "
                f"{self.figures['reached']:.1%}."
            )
        return f"No {kind} clearly brings the goal nearer."


class _Question(NamedTuple):
    """``held`` has the fixed genes and the context. Positions are those of the whole network."""

    network: ProbabilisticNetwork
    goal: dict[int, bool]
    start: dict[int, bool]
    genes: list[str]
    held: dict[int, bool]
    n_contexts: int

    @property
    def changes(self) -> list[tuple[str, int]]:
        return [(x, level) for x in self.genes for level in (0, self.network.levels.get(x, 1))]

    @property
    def mutants(self) -> list[dict[int, bool]]:
        return [self.held | self.network.values_of({gene: x}) for gene, x in self.changes]

    @property
    def flips(self) -> dict[str, int]:
        """The genes that can be flipped, with their positions among those that are not held."""
        own = {x: self.network.positions[x] for x in self.genes if x not in self.network.levels}
        return {x: i - sum(j < i for j in self.held) for x, i in own.items() if i not in self.held}


class _Answer(NamedTuple):
    """Each list begins with the network left alone."""

    shares: list[Share]
    times: list[float]
    reached: list[float]
    policy: pd.DataFrame
    figures: dict[str, Any]


@documented_by(InterventionOptions)
def rank_interventions(
    network: NetworkLike,
    goal: Mapping[str, int],
    *,
    fix: Mapping[str, int] | None = None,
    max_contexts: int = 32,
    genes: Sequence[str] | None = None,
    start: Mapping[str, int] | None = None,
    perturbation: float | None = None,
    perturbation_model: PerturbationModel | None = None,
    method: Solver = "auto",
    horizon: int = 10,
    flip_cost: float = 0.5,
    discount: float = 0.95,
    tolerance: float = 0.01,
    seed: int = 0,
) -> Interventions:
    """Rank permanent knock-outs, over-expressions and single flips, and find an optimal policy.

    A permanent change is judged by the goal's long-run probability, and a single flip by the mean
    first passage time to the goal. The policy solves a discounted Markov decision problem.
    Inputs keep their values, and each combination of those that are not fixed is ranked apart.
    The answers are as good as the model: they are hypotheses for experiments.

    Parameters
    ----------
    network
        A probabilistic or Boolean network.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"brake": "1", "growth": "!brake"})
    >>> table = rank_interventions(network, {"growth": 1}, genes=["brake"]).table
    >>> table[["intervention", "gene", "goal_probability"]].round(2).iloc[0].to_dict()
    {'intervention': 'knock-out', 'gene': 'brake', 'goal_probability': 0.99}
    """
    options = InterventionOptions.of(locals())
    model, record = with_perturbation(network, options)
    fixed, wanted = model.values_of(fix), model.values_of(goal)
    initial = starting_values(model, fixed, start)
    if settled := preview(model.described({x: on for x, on in fixed.items() if x in wanted})):
        raise InputError(f"{flag('fix')} holds {settled}, so it cannot be part of the goal.")
    held, contexts = input_contexts(
        model, fixed, initial, steered=wanted, most=max_contexts, seed=seed
    )
    settings = [held | context for context in contexts.values]
    if options.genes is None:
        chosen = model.changeable(list(model.components), settings[0])
    else:
        chosen = model.changeable(options.genes, fixed)
    if not wanted or not chosen:
        raise InputError(
            f"Give a goal, such as {flag('goal', {'GENE': 1})}, and at least one gene to change."
        )
    if wanted.items() <= initial.items():
        raise InputError(
            f"{flag('start')} already meets the goal, so no flip is needed. Start elsewhere."
        )
    questions = [_Question(model, wanted, initial, chosen, x, len(settings)) for x in settings]
    room = USUAL_EXACT_GENES - (len(settings) - 1).bit_length()
    exact = all(solves_exactly(model.without(x), method, up_to=room) for x in settings)
    if not exact and options.changed("flip_cost", "discount"):
        raise InputError(
            f"{flag('flip_cost')} and {flag('discount')} shape the policy, which a simulation "
            f"does not give. Leave them out, or use {flag('method', 'exact')}."
        )
    answers = in_each_context(_solved if exact else _simulated, questions, options)
    unsettled = sum(not share.converged for answer in answers for share in answer.shares)
    warning = (
        f"{unsettled:,} of the long-run figures did not converge, and are NA or may be off. "
        f"Raise {flag('perturbation')}, or list fewer {flag('genes')}."
    )
    simulated = [] if exact else ["It was simulated, which gives no passage times and no policy."]
    record = record.with_options(
        options,
        goal=model.described(wanted),
        start=model.described({x: on for x, on in initial.items() if x not in fixed}),
        genes=None if genes is None else chosen,
    ).add(
        steps=contexts.steps + simulated, warnings=contexts.warnings + [warning] * bool(unsettled)
    )
    noise = 0 if exact else _SIMULATED_GAIN / 2
    groups = contexts.merged(
        np.array(
            [[*(x.probability for x in a.shares), *a.reached, *a.times] for a in answers]
        ).clip(max=1e300),
        np.array([[*(x.margin for x in a.shares), *[noise] * (2 * len(a.times))] for a in answers]),
    )
    figures = {
        "method": "exact" if exact else "simulate",
        "converged": not unsettled,
        "complete": contexts.complete,
    }
    each = [_figures(answer) for answer in answers]
    columns = {key: [own[key] for own in each] for key in each[0]}
    means: dict[str, Any] = {
        key: None if None in x else float(np.mean(x)) for key, x in columns.items()
    }
    if contexts.choices:
        means |= {"contexts": {label: figures | each[i] for label, i in groups.items()}}
    return Interventions(
        provenance=replace(
            note_fixed(record, model.described(fixed)),
            seed=None if exact and contexts.complete else seed,
        ),
        network=model,
        table=contexts.stacked({x: _table(questions[i], answers[i]) for x, i in groups.items()}),
        policy=pd.concat([answer.policy for answer in answers], ignore_index=True),
        figures=figures | means,
    )


def _figures(answer: _Answer) -> dict[str, Any]:
    return {
        "goal_probability": answer.shares[0].probability,
        "margin": answer.shares[0].margin,
        "passage_time": answer.times[0] if np.isfinite(answer.times[0]) else None,
        "reached": answer.reached[0],
        **answer.figures,
    }


def _solved(options: InterventionOptions, question: _Question) -> _Answer:
    held, genes = question.held, list(question.flips.values())
    network = question.network.without(held)
    n_genes = len(network.genes)
    chain, goal = Chain.of(network), states_with(among_free(question.goal, held), n_genes)
    steady = solve_steady(chain)
    times, time_error = passage_times(chain, goal)
    if not time_error < 1e-3:
        times[~goal] = np.nan
    shared = (question.network, question.goal)
    shares = run_tasks(effects.exact_share, question.mutants, shared=shared, label="Fixing genes")
    weights = effects.starting_weights(steady.distribution, goal, among_free(question.start, held))
    reached = effects.reach_probabilities(chain, goal, options.horizon)
    policy = effects.optimal_policy(
        chain, goal, genes, flip_cost=options.flip_cost, discount=options.discount
    )
    long_run = {
        "policy_goal_probability": float(policy.distribution[goal].sum()),
        "policy_flip_rate": float(policy.distribution[policy.flips >= 0].sum()),
    }
    policy_solved = not np.isnan(policy.distribution).any()
    converged = steady.error <= SOLVED and time_error < 1e-3 and policy_solved
    listed = likeliest_states(steady.distribution)[: MAX_LISTED_STATES // question.n_contexts]
    table = state_table(
        question.network,
        with_held(state_columns(n_genes, listed), held),
        flip=np.array([*network.genes, None])[policy.flips[listed]],
        probability=steady.distribution[listed] / question.n_contexts,
        passage_time=times[listed],
        cost=policy.costs[listed],
    )
    return _Answer(
        [Share(float(steady.distribution[goal].sum()), 0.0, converged), *shares],
        effects.after_flips(times, weights, genes),
        effects.after_flips(reached, weights, genes),
        table,
        long_run if policy_solved else dict.fromkeys(long_run),
    )


def _simulated(options: InterventionOptions, question: _Question) -> _Answer:
    network, goal, start, _, held, n_contexts = question
    free, mutants, seed = network.without(held), question.mutants, options.seed
    work = effects.simulation_work(free, len(mutants), n_contexts)
    common = (network, goal, options.tolerance, work)
    alone, states = effects.simulated_share(*common, held, (seed, 0))
    shares = []
    for (gene, level), mutant in zip(
        question.changes, track(mutants, label="Fixing genes", total=len(mutants)), strict=True
    ):
        stream = (seed, 1, network.components[gene][0], level)
        shares.append(effects.simulated_share(*common, mutant, stream)[0])
    flips, goal, start = [*question.flips.values()], among_free(goal, held), among_free(start, held)
    reached = effects.simulated_reach(free, goal, states, start, flips, options.horizon, (seed, 2))
    return _Answer([alone, *shares], [np.nan] * len(reached), reached, pd.DataFrame(), {})


def _table(question: _Question, answer: _Answer) -> pd.DataFrame:
    probabilities = np.array([share.probability for share in answer.shares])
    permanent = pd.DataFrame(
        {
            "intervention": [
                "over-expression" if on else "knock-out" for _, on in question.changes
            ],
            "gene": [gene for gene, _ in question.changes],
            "goal_probability": probabilities[1:],
            "change": probabilities[1:] - probabilities[0],
            "margin": [share.margin for share in answer.shares[1:]],
        }
    )
    measures = {"passage_time": answer.times[1:], "reached": answer.reached[1:]}
    flips = pd.DataFrame({"intervention": "flip", "gene": list(question.flips), **measures})
    parts = [
        permanent.iloc[np.argsort(-probabilities[1:].round(12), kind="stable")],
        flips.sort_values(list(measures), ascending=[True, False], kind="stable"),
    ]
    table = pd.concat(parts, ignore_index=True)
    table.insert(2, "rank", np.concatenate([np.arange(len(part)) + 1 for part in parts]))
    own = [x for x, at in question.network.components.items() if question.goal.keys() & set(at)]
    return table.assign(in_goal=table["gene"].isin(own).astype(int))
