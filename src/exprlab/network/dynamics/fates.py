"""The probability of each cell fate, and of each gene over time, under asynchronous updates."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import blocks, generator, run_tasks
from exprlab.network.dynamics.found import MAX_LISTED_VALUES
from exprlab.network.dynamics.graph import MAX_STATES, USUAL_STATES, Ends, StateGraph, state_keys
from exprlab.network.model.boolean import BooleanNetwork, require_network
from exprlab.network.model.contexts import Contexts
from exprlab.network.model.levels import starting_values
from exprlab.network.options import FateOptions, Solver, State

if TYPE_CHECKING:
    from exprlab.network.dynamics.landscape import Simulator

N_TIMES = 101
"""A convention: both ends and every hundredth of the duration, enough for a smooth curve."""
_RUNS_PER_TASK = 2500
_MAX_TASK_WORK = 1e9
"""Runs × genes × duration, which bounds the changes that a task makes before it sees the clock."""
_Z = 1.959964
"""The 97.5% point of the normal distribution, for two-sided 95% intervals."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fates(Result):
    """Where cells end that begin in a given way, likeliest first.

    Attributes
    ----------
    network
        The model, with any fixed genes constant.
    table
        ``attractor``, its ``probability`` with the 95% interval ``lower`` to ``upper``, and its
        ``kind``. With free inputs, also its ``context`` and its ``probability_in_context``.
    states
        ``attractor``, then each gene's level in it; in an oscillation, the mean over time.
    timecourse
        ``time``, ``gene``, its ``probability`` of being on, ``lower`` and ``upper``. With free
        inputs there is a course for each ``context``.
    runs
        The number of simulated runs, which is 0 if the answer is exact.
    complete
        Whether all runs were made and reached a known attractor, in every context.
    """

    command = "network fates"

    network: BooleanNetwork
    table: pd.DataFrame
    states: pd.DataFrame
    timecourse: pd.DataFrame
    runs: int
    complete: bool

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"fates": self.table, "states": self.states, "timecourse": self.timecourse}

    def summary(self) -> dict[str, Any]:
        return {
            "complete": self.complete,
            "method": "simulate" if self.runs else "exact",
            "n_runs": self.runs,
            "n_attractors": len(self.table),
        }

    def own_findings(self) -> list[str]:
        how = f"estimated from {self.runs:,} runs" if self.runs else "exact"
        lines = [
            f"{'' if self.complete else 'This answer is partial. '}From this start, cells reach "
            f"{len(self.table):,} attractor{'s' * (len(self.table) != 1)}; probabilities are {how}."
        ]
        levels = self.states.iloc[:, 1:]
        telling = levels.loc[:, levels.nunique() > 1] if len(levels) > 1 else levels
        for row, (_, own) in zip(
            self.table.head(3).to_dict("records"), telling.iterrows(), strict=False
        ):
            interval = f" ({row['lower']:.1%} to {row['upper']:.1%})" * (self.runs > 0)
            on = preview(own.index[own >= 0.5], 8) or "none"
            among = "Of the genes that differ between fates, on" if len(levels) > 1 else "On"
            lines.append(
                f"Attractor {row['attractor']} ({row['kind']}): {row['probability']:.1%}"
                f"{interval}. {among}: {on}."
            )
        if "context" in self.table:
            lines.append(
                f"These shares count {self.table['context'].nunique():,} combinations of the free "
                "inputs alike. The table also gives each fate's probability within its own."
            )
        return lines


class _Question(NamedTuple):
    network: BooleanNetwork
    fixed: dict[int, bool]
    start: dict[int, bool]
    times: Floats
    deadline: float


class _Answer(NamedTuple):
    ends: Ends
    course: Floats


@documented_by(FateOptions)
def fates(
    network: BooleanNetwork,
    *,
    start: State | None = None,
    fix: Mapping[str, int] | None = None,
    duration: float = 20.0,
    method: Solver = "auto",
    runs: int = 10_000,
    max_contexts: int = 64,
    time_limit: float = 600.0,
    seed: int = 0,
) -> Fates:
    """Find the probability of each attractor, and of each gene being on over time.

    Every gene that disagrees with its rule changes after a random wait of mean 1, which makes a
    Markov chain in continuous time, as in MaBoSS with all rates 1. Runs are followed until they are
    in an attractor, also past ``duration``. The probabilities assume that genes are equally quick.

    Parameters
    ----------
    network
        The model.

    Examples
    --------
    >>> toggle = BooleanNetwork.from_rules({"A": "!B", "B": "!A"})
    >>> fates(toggle, start={"A": 1}).table["probability"].round(6).tolist()
    [0.75, 0.25]
    """
    options = FateOptions.of(locals())
    require_network(network)
    fixed = network.values_of(fix)
    if isinstance(start, str):  # It has a digit for each fixed gene too.
        initial = network.values_of(network.digits(start)) | fixed
    else:
        initial = starting_values(network, fixed, start)
    contexts = Contexts.of(network, initial, most=max_contexts, seed=seed)
    times = np.linspace(0, duration, N_TIMES)
    question = _Question(network, fixed, initial, times, time.time() + time_limit)
    answers = _answers(question, contexts, options)
    if not any(answers):
        raise InputError(f"No run was made in {time_limit:g} s. Raise {flag('time_limit')}.")
    done = [(x, answer) for x, answer in zip(contexts.settings, answers, strict=True) if answer]
    warnings = contexts.warnings + _shortfalls([answer.ends for _, answer in done])
    if len(done) < len(answers) or any(0 < answer.ends.runs < runs for _, answer in done):
        warnings.append(
            f"This answer is partial: not all runs were made. Raise {flag('time_limit')}."
        )
    contexts = replace(contexts, settings=[setting for setting, _ in done])
    table, states = _fate_tables(network, contexts, [answer.ends for _, answer in done])
    n_runs, model = sum(answer.ends.runs for _, answer in done), network.fix(fix or {})
    unset = [x for x, own in network.components.items() if not initial.keys() >= set(own)]
    unset = [gene for gene in unset if gene not in contexts.choices]
    steps = [f"These genes started at random: {preview(unset, 10)}."] * bool(unset)
    record = model.provenance.add(steps=steps + contexts.steps, warnings=warnings)
    record = record.with_options(options, fix=network.described(fixed))
    return Fates(
        provenance=replace(record, seed=seed if n_runs or warnings else None),
        network=model,
        table=table,
        states=states,
        timecourse=_course_table(question, contexts, [answer for _, answer in done]),
        runs=n_runs,
        complete=not warnings,
    )


def _answers(question: _Question, contexts: Contexts, options: FateOptions) -> list[_Answer | None]:
    """Solve each context exactly if it is small enough, and otherwise simulate it."""
    settings, answers = contexts.values, list[_Answer | None]([None] * len(contexts.settings))
    if options.method != "simulate":
        most = MAX_STATES if options.method == "exact" else USUAL_STATES
        answers = run_tasks(_solved, settings, shared=(question, most), label="Solving")
    if all(answers) or time.time() > question.deadline:
        return answers
    if options.method == "exact":
        raise InputError(
            f"An exact answer is out of reach: it takes up to {MAX_STATES:,} states that can be "
            f"reached. Use {flag('method', 'simulate')}, or {flag('fix')} some genes."
        )
    from exprlab.network.dynamics.landscape import Simulator

    work = len(question.network.genes) * max(options.duration, 100)
    parts = blocks(options.runs, min(_RUNS_PER_TASK, int(_MAX_TASK_WORK / work)))
    open_ = [i for i, answer in enumerate(answers) if answer is None]
    tasks = [(settings[i], part.stop - part.start) for part in parts for i in open_]
    shared = (question, Simulator.of(question.network))
    found = run_tasks(_simulated, tasks, shared=shared, seed=options.seed, label="Simulating")
    for offset, i in enumerate(open_):
        answers[i] = _pooled([part for part in found[offset :: len(open_)] if part])
    return answers


def _solved(question: _Question, most: int, context: dict[int, bool]) -> _Answer | None:
    network, fixed, start, times, deadline = question
    if time.time() > deadline:
        return None
    graph = StateGraph.from_values(network, fixed, start | context, most)
    solution = graph and graph.ends()
    return _Answer(solution[0], graph.course(times)) if graph and solution else None


def _simulated(
    question: _Question,
    simulator: "Simulator",
    task: tuple[dict[int, bool], int],
    rng: np.random.Generator,
) -> _Answer | None:
    from exprlab.network.dynamics.landscape import Landscape

    (network, fixed, start, times, deadline), (context, runs) = question, task
    if time.time() > deadline:
        return None
    landscape = Landscape(simulator, fixed, rng)
    states = network.random_states(rng, runs, start | context).view(np.int8)
    course = simulator.course(landscape.held, states, times[1], len(times), rng)
    return _Answer(landscape.ends(landscape.locate(states, deadline), _RUNS_PER_TASK), course)


def _pooled(parts: list[_Answer]) -> _Answer | None:
    """Join the simulations of one context."""
    if not parts:
        return None
    each = [part.ends for part in parts]
    runs, names = sum(x.runs for x in each), [name for x in each for name in x.names]
    owners, distinct = pd.factorize(np.array(names, dtype=object))
    firsts = np.unique(owners, return_index=True)[1]
    totals = np.zeros((len(distinct), parts[0].course.shape[1]))
    np.add.at(totals, owners, np.concatenate([x.activity for x in each]))
    ends = Ends(
        names=list(distinct),
        steady=np.concatenate([x.steady for x in each])[firsts],
        activity=totals / np.bincount(owners)[:, None],
        spread=np.concatenate([x.spread for x in each])[firsts],
        probability=np.bincount(owners, np.concatenate([x.probability * x.runs for x in each]))
        / runs,
        runs=runs,
        proven=np.concatenate([x.proven for x in each])[firsts],
    )
    weights = [x.runs for x in each]
    return _Answer(ends, np.average([part.course for part in parts], axis=0, weights=weights))


def _shortfalls(each: list[Ends]) -> list[str]:
    """Warn of runs that reached no attractor, and of attractors that are not proven to be one."""
    warnings = []
    if (lost := max((1 - ends.probability.sum() for ends in each), default=0)) > 1e-5:
        warnings.append(
            f"This answer is partial: up to {lost:.2%} of runs had not reached an attractor when "
            "they were stopped, and are counted for none."
        )
    if n_unproven := sum(int((~ends.proven).sum()) for ends in each):
        warnings.append(
            f"This answer is partial: {n_unproven:,} oscillations were too large to be searched. "
            "Each is reported as its trap space, which may hold more than one attractor."
        )
    return warnings


def kinds(ends: Ends) -> list[str]:
    """Name the kind of each attractor."""
    pairs = zip(ends.steady, ends.proven, strict=True)
    return ["steady state" if a else "oscillation" if b else "trap space" for a, b in pairs]


def interval(shares: Floats, runs: int) -> tuple[Floats, Floats]:
    """Return Wilson's 95% interval, which has no width for an exact answer of 0 runs."""
    if not runs:
        return shares, shares
    pull, shares = _Z**2 / runs, shares.clip(0, 1)
    centre, half = shares + pull / 2, np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    lower, upper = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return lower.clip(0, shares), upper.clip(shares, 1)


def _fate_tables(
    network: BooleanNetwork, contexts: Contexts, each: list[Ends]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    parts = []
    for setting, ends in zip(contexts.settings, each, strict=True):
        shares = np.array([ends.probability, *interval(ends.probability, ends.runs)]) / len(each)
        part = pd.DataFrame(shares.T, columns=["probability", "lower", "upper"])
        part["kind"] = kinds(ends)
        if contexts.choices:
            part["context"] = contexts.describe([setting])
            part["probability_in_context"] = ends.probability
        parts.append(part)
    table, activity = pd.concat(parts), np.concatenate([ends.activity for ends in each])
    order = np.lexsort([*activity.T[::-1].round(), -table["probability"].round(10)])
    order = order[table["probability"].to_numpy()[order] > 0][
        : MAX_LISTED_VALUES // activity.shape[1]
    ]
    table, states = table.iloc[order].reset_index(drop=True), network.level_table(activity[order])
    for frame in (table, states):
        frame.insert(0, "attractor", np.arange(len(order)) + 1, allow_duplicates=True)
    return table, states


def _course_table(question: _Question, contexts: Contexts, answers: list[_Answer]) -> pd.DataFrame:
    """List the genes over time. The free inputs are left out, since they are the context."""
    network, times = question.network, question.times
    shown = np.setdiff1d(np.arange(len(network.genes)), list(contexts.values[0]))
    courses = np.array([answer.course[:, shown].ravel() for answer in answers])
    bounds = np.array([interval(x, a.ends.runs) for x, a in zip(courses, answers, strict=True)])
    index = pd.MultiIndex.from_product(
        [times, np.array(network.genes)[shown]], names=["time", "gene"]
    )
    # Whole intervals, not halves, or among so many values some would differ by chance.
    parts = {
        label: index.to_frame(index=False).assign(
            probability=courses[i], lower=bounds[i, 0], upper=bounds[i, 1]
        )
        for label, i in contexts.merged(courses, bounds[:, 1] - bounds[:, 0]).items()
    }
    return contexts.stacked(parts)


def attractor_shares(
    network: BooleanNetwork, fixed: Mapping[int, bool], members: Bools, seconds: float, seed: int
) -> Floats:
    """Return the share of random starts that end in each attractor, given one state of each.

    The rows are the share and the ends of its interval. They are NaN if it was not found in time.
    """
    deadline, runs = time.time() + seconds, FateOptions.runs
    graph = StateGraph.from_values(network, fixed, fixed, USUAL_STATES)
    if graph and (solution := graph.ends()):
        rows = pd.Index(state_keys(graph.states)).get_indexer(pd.Index(state_keys(members)))
        return np.tile(solution[0].probability[solution[1][rows]], (3, 1))
    from exprlab.network.dynamics.landscape import Landscape, Simulator

    rng, runs = generator((seed, 1)), min(runs, MAX_LISTED_VALUES // len(network.genes))
    landscape = Landscape(Simulator.of(network), fixed, rng)
    starts = np.vstack([members, network.random_states(rng, runs, fixed)]).view(np.int8)
    own, found = np.split(landscape.locate(starts, deadline), [len(members)])
    if min(own.min(), found.min()) < 0 or len(set(own)) < len(own):
        return np.full((3, len(members)), np.nan)
    shares = np.bincount(found, minlength=own.max() + 1)[own] / runs
    return np.array([shares, *interval(shares, runs)])
