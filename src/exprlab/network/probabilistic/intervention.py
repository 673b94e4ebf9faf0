"""Rank the ways of steering a network towards a goal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import run_tasks
from exprlab._runtime.progress import track
from exprlab.network.model.boolean import find_gene, gene_values
from exprlab.network.options import InterventionOptions, PerturbationModel, Solver
from exprlab.network.probabilistic import effects
from exprlab.network.probabilistic.chain import Chain, states_with
from exprlab.network.probabilistic.conditions import (
    describe_values,
    solves_exactly,
    with_perturbation,
)
from exprlab.network.probabilistic.effects import Share
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, state_columns
from exprlab.network.probabilistic.solving import (
    SOLVED,
    likeliest_states,
    passage_times,
    solve_steady,
    state_table,
)

_SIMULATED_GAIN = 0.05
"""About three standard errors of the difference between two shares of 2,048 runs."""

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
        and the probability that it is ``reached`` within the horizon.
    policy
        For each state: its ``probability`` and ``passage_time`` without control, the gene to
        ``flip``, and the expected ``cost``. It is empty after a simulation.
    figures
        The same measures without intervention, and under the policy.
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

    def own_findings(self) -> list[str]:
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
    network: ProbabilisticNetwork
    goal: dict[int, bool]
    start: dict[int, bool]
    genes: list[int]
    horizon: int

    @property
    def changes(self) -> list[tuple[int, bool]]:
        return [(gene, value) for gene in self.genes for value in (False, True)]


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
    The answers are as good as the model: they are hypotheses for experiments.

    Parameters
    ----------
    network
        A probabilistic or Boolean network.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"brake": "brake", "growth": "!brake"})
    >>> table = rank_interventions(network, {"growth": 1}, genes=["brake"]).table
    >>> table[["intervention", "gene", "goal_probability"]].round(2).iloc[0].to_dict()
    {'intervention': 'knock-out', 'gene': 'brake', 'goal_probability': 0.99}
    """
    options = InterventionOptions.of(locals())
    model, record = with_perturbation(network, options)
    listed = model.genes if options.genes is None else options.genes
    chosen = sorted({find_gene(model.genes, gene) for gene in listed})
    wanted, initial = gene_values(model.genes, goal), gene_values(model.genes, start or {})
    if not wanted or not chosen:
        raise InputError(
            f"Give a goal, such as {flag('goal', {'GENE': 1})}, and at least one gene to change."
        )
    if wanted.items() <= initial.items():
        raise InputError(
            f"{flag('start')} already meets the goal, so no flip is needed. Start elsewhere."
        )
    question = _Question(model, wanted, initial, chosen, horizon)
    exact = solves_exactly(model, method, up_to=USUAL_EXACT_GENES)
    if not exact and options.changed("flip_cost", "discount"):
        raise InputError(
            f"{flag('flip_cost')} and {flag('discount')} shape the policy, which a simulation "
            f"does not give. Leave them out, or use {flag('method', 'exact')}."
        )
    answer = (
        _solved(question, flip_cost, discount) if exact else _simulated(question, tolerance, seed)
    )
    unsettled = sum(not share.converged for share in answer.shares)
    warning = (
        f"{unsettled:,} of the long-run figures did not converge, and are NA or may be off. "
        f"Raise {flag('perturbation')}, or list fewer {flag('genes')}."
    )
    record = record.add(
        steps=[] if exact else ["It was simulated, which gives no passage times and no policy."],
        warnings=[warning] if unsettled else [],
    ).with_options(
        options,
        goal=describe_values(model, wanted),
        start=describe_values(model, initial),
        genes=None if genes is None else [model.genes[gene] for gene in chosen],
    )
    figures = {
        "method": "exact" if exact else "simulate",
        "converged": not unsettled,
        "goal_probability": answer.shares[0].probability,
        "margin": answer.shares[0].margin,
        "passage_time": answer.times[0] if np.isfinite(answer.times[0]) else None,
        "reached": answer.reached[0],
    }
    return Interventions(
        provenance=replace(record, seed=None if exact else seed),
        network=model,
        table=_table(question, answer),
        policy=answer.policy,
        figures=figures | answer.figures,
    )


def _solved(question: _Question, flip_cost: float, discount: float) -> _Answer:
    network, n_genes = question.network, len(question.network.genes)
    chain, goal = Chain.of(network), states_with(question.goal, n_genes)
    steady = solve_steady(chain)
    times, time_error = passage_times(chain, goal)
    if not time_error < 1e-3:
        times[~goal] = np.nan
    shared = (network, question.goal)
    shares = run_tasks(effects.exact_share, question.changes, shared=shared, label="Fixing genes")
    weights = effects.starting_weights(steady.distribution, goal, question.start)
    reached = effects.reach_probabilities(chain, goal, question.horizon)
    policy = effects.optimal_policy(
        chain, goal, question.genes, flip_cost=flip_cost, discount=discount
    )
    long_run = {
        "policy_goal_probability": float(policy.distribution[goal].sum()),
        "policy_flip_rate": float(policy.distribution[policy.flips >= 0].sum()),
    }
    policy_solved = not np.isnan(policy.distribution).any()
    converged = steady.error <= SOLVED and time_error < 1e-3 and policy_solved
    listed = likeliest_states(steady.distribution)
    table = state_table(
        network.genes,
        state_columns(n_genes, listed),
        flip=np.array([*network.genes, None])[policy.flips[listed]],
        probability=steady.distribution[listed],
        passage_time=times[listed],
        cost=policy.costs[listed],
    )
    return _Answer(
        [Share(float(steady.distribution[goal].sum()), 0.0, converged), *shares],
        effects.after_flips(times, weights, question.genes),
        effects.after_flips(reached, weights, question.genes),
        table,
        long_run if policy_solved else dict.fromkeys(long_run),
    )


def _simulated(question: _Question, tolerance: float, seed: int) -> _Answer:
    network, goal, start, genes, horizon = question
    fixed = (network, goal, tolerance, effects.simulation_work(network, len(question.changes)))
    alone, states = effects.simulated_share(*fixed, None, (seed, 0))
    shares = [
        effects.simulated_share(*fixed, (gene, value), (seed, 1, gene, int(value)))[0]
        for gene, value in track(question.changes, label="Fixing genes", total=2 * len(genes))
    ]
    reached = effects.simulated_reach(network, goal, states, start, genes, horizon, (seed, 2))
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
    flips = pd.DataFrame({"intervention": "flip", "gene": question.genes, **measures})
    parts = [
        permanent.iloc[np.argsort(-probabilities[1:].round(12), kind="stable")],
        flips.sort_values(list(measures), ascending=[True, False], kind="stable"),
    ]
    table = pd.concat(parts, ignore_index=True)
    table.insert(2, "rank", np.concatenate([np.arange(len(part)) + 1 for part in parts]))
    table["in_goal"] = table["gene"].isin(question.goal.keys()).astype(int)
    return table.assign(gene=[question.network.genes[gene] for gene in table["gene"]])
