"""Synchronous attractors of large networks, by satisfiability (Dubrova and Teslenko's method)."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pysat.solvers import Solver, pysolvers

from exprlab._runtime.arrays import Bools, Ints
from exprlab.network.dynamics.found import Found, Limits
from exprlab.network.dynamics.walking import Walker
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.rule import Rule, products_of

_SOLVER = "cadical195"
MAX_LITERALS = 20_000_000
_CONFLICTS_PER_CALL = 2000
_MAX_TABULATED_INPUTS = 10


@dataclass
class _Step:
    """Clauses for one update. Variables 1…n are the next state, and the last n the present one.

    Auxiliary variables lie between them. So adding `width` to every variable gives the update
    before it, and a path grows backwards from its last state.
    """

    n_genes: int
    n_auxiliary: int = 0
    clauses: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(cls, network: BooleanNetwork) -> "_Step":
        step = cls(len(network.genes))
        n = step.n_genes
        for gene, (rule, parents) in enumerate(zip(network.rules, network.parents, strict=True)):
            step.add_rule(gene + 1, rule, [n + parent + 1 for parent in parents])
        # Auxiliary variables were numbered last, and now change places with the present state.
        renumbered = [0, *range(1, n + 1), *range(step.width + 1, step.width + n + 1)]
        renumbered += range(n + 1, step.width + 1)
        renumbered += [-number for number in reversed(renumbered[1:])]
        step.clauses = [[renumbered[literal] for literal in clause] for clause in step.clauses]
        return step

    @property
    def width(self) -> int:
        return self.n_genes + self.n_auxiliary

    def add_rule(self, output: int, rule: Rule, inputs: list[int]) -> None:
        if len(inputs) <= _MAX_TABULATED_INPUTS:
            # Products need no auxiliary variables, and propagate better.
            clauses = [
                [sign * output, *(-inputs[i] if positive else inputs[i] for i, positive in product)]
                for sign, table in ((1, rule.table), (-1, ~rule.table))
                for product in products_of(table)
            ]
            if len(clauses) <= 16 + 3 * len(rule.program):
                self.clauses += clauses
                return
        result = rule.fold(
            inputs,
            constant=lambda value: self.both(inputs[0], -inputs[0]) * (-1 if value else 1),
            negate=lambda literal: -literal,
            both=self.both,
            either=lambda left, right: -self.both(-left, -right),
        )
        self.clauses += [[output, -result], [-output, result]]

    def both(self, left: int, right: int) -> int:
        self.n_auxiliary += 1
        gate = 2 * self.n_genes + self.n_auxiliary
        self.clauses += [[-gate, left], [-gate, right], [gate, -left, -right]]
        return gate

    def earlier(self, steps: int) -> Iterator[list[int]]:
        shift = steps * self.width
        return ([x + shift if x > 0 else x - shift for x in clause] for clause in self.clauses)


def fixed_points(network: BooleanNetwork, limits: Limits) -> Found:
    """Return the states that update to themselves."""
    step, points = _Step.of(network), list[Bools]()
    stopped = _add_fixed_points(step, limits, points)
    return Found.of_cycles(points, step.n_genes, stopped)


def search_by_sat(network: BooleanNetwork, limits: Limits) -> Found:
    """Find paths that end outside all known attractors, and lengthen them until there are none."""
    step, cycles = _Step.of(network), list[Bools]()
    # Fixed points are cheap, but may be so many that they would leave no time for cycles.
    _add_fixed_points(step, replace(limits, deadline=limits.deadline - limits.seconds / 2), cycles)
    stopped = _add_cycles(step, Walker.of(network), limits, cycles)
    return Found.of_cycles(cycles, step.n_genes, stopped)


def _add_fixed_points(step: _Step, limits: Limits, points: list[Bools]) -> str:
    with _solver() as solver:
        solver.append_formula(step.clauses)
        for gene in range(1, step.n_genes + 1):
            solver.append_formula([[gene, -gene - step.width], [-gene, gene + step.width]])
        while answer := _solve(solver, limits):
            if len(points) >= min(limits.attractors, limits.states):
                return limits.too_many if len(points) >= limits.attractors else limits.too_long
            points.append(_last_state(solver, step.n_genes)[None])
            solver.append_formula(_excluding(points[-1]))
    return limits.out_of_time if answer is None else ""


def _add_cycles(step: _Step, walker: Walker, limits: Limits, cycles: list[Bools]) -> str:
    known, n_states = {cycle[0].tobytes() for cycle in cycles}, len(cycles)
    step_size, length, goal = sum(map(len, step.clauses)), 0, 1
    with _solver() as solver:
        for cycle in cycles:
            solver.append_formula(_excluding(cycle))
        while True:
            if goal * step_size > MAX_LITERALS:
                return f"paths of more than {length:,} steps would not fit in memory"
            while length < goal and limits.seconds_left > 0:
                solver.append_formula(step.earlier(length))
                length += 1
            if not (answer := _solve(solver, limits)):
                return limits.out_of_time if answer is None else ""
            reached = walker.cycle(_last_state(solver, step.n_genes), limits)
            if isinstance(reached, str):
                return reached
            if reached[0].tobytes() in known:
                goal += max(goal // 2, 1)
                continue
            if len(cycles) >= limits.attractors or n_states + len(reached) > limits.states:
                return limits.too_many if len(cycles) >= limits.attractors else limits.too_long
            known.add(reached[0].tobytes())
            cycles.append(reached)
            n_states += len(reached)
            solver.append_formula(_excluding(reached))


@contextmanager
def _solver() -> Iterator[Any]:
    try:
        with Solver(name=_SOLVER) as solver:
            yield solver
    except pysolvers.error as error:  # The solver catches Ctrl-C itself.
        raise KeyboardInterrupt from error


def _solve(solver: Any, limits: Limits) -> bool | None:
    while limits.seconds_left > 0:
        solver.conf_budget(_CONFLICTS_PER_CALL)
        if (answer := solver.solve_limited()) is not None:
            return bool(answer)
    return None


def _last_state(solver: Any, n_genes: int) -> Bools:
    return np.array(solver.get_model()[:n_genes]) > 0


def _excluding(states: Bools) -> Iterator[list[int]]:
    numbers: Ints = np.arange(1, states.shape[1] + 1)
    return (np.where(state, -numbers, numbers).tolist() for state in states)
