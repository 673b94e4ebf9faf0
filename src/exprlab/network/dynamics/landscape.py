"""Which attractor an asynchronous walk ends in, without listing the states of large attractors.

Take a set of genes that cuts every feedback loop, and forbid each to leave one chosen value. Every
walk then comes to rest, so every attractor holds one of the resting states, the candidates. A
candidate from which a walk leads to another is dropped. One that is left alone in a trap space is
in the only attractor of that space. So simulation finds all attractors, and proves that it has.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab.network.dynamics import jumps
from exprlab.network.dynamics.found import state_order
from exprlab.network.dynamics.graph import USUAL_STATES, Ends, StateGraph, state_keys
from exprlab.network.dynamics.jumps import Values
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.levels import FREE

# These bound the work. Past them an answer is marked as partial; they never make it wrong.
_MAX_CANDIDATE_VALUES = 2**21
_MAX_BACKTRACKING = 5_000_000
_LONG_WALK = 200
"""In changes per gene."""
_MAX_ROUNDS = 30
"""A convention: walks double up to `_LONG_WALK`, and after so many rounds have not arrived."""

_BATCHES, _T_QUANTILE = 20, 2.093
"""Batches of a time average, and the 97.5% point of t with one degree of freedom fewer."""
_UNTIMED = np.zeros((0, 0), np.int64)


@dataclass(frozen=True)
class Simulator:
    """A network, compiled once for all its mutants.

    ``kept`` has the value that each gene of the feedback vertex set keeps, and FREE for the others.
    """

    network: BooleanNetwork
    wiring: jumps.Wiring
    plan: Ints
    checks: Ints
    kept: Values

    @classmethod
    def of(cls, network: BooleanNetwork) -> Self:
        order = _regulators_first(network)
        depths, kept = np.argsort(order), np.full(len(order), FREE, np.int8)
        decided = np.array([depths[[gene, *own]].max() for gene, own in enumerate(network.parents)])
        for gene, (rule, own) in enumerate(zip(network.rules, network.parents, strict=True)):
            # A gene that only supports itself comes to rest after one change, and needs no cut.
            restless = gene in own and rule.signs()[own.index(gene)] not in "+0"
            if restless or decided[gene] > depths[gene]:
                # Keeping the rule's usual value leaves the fewest candidates.
                kept[gene] = len(own) <= 16 and rule.table.mean() > 0.5
        ends = np.bincount(decided, minlength=len(order)).cumsum()
        plan = np.column_stack([order, np.r_[0, ends[:-1]], ends])
        return cls(network, jumps.wiring_of(network), plan, np.argsort(decided), kept)

    def walk(self, kept: Values, states: Values, steps: int, rng: np.random.Generator) -> Bools:
        """Move states in place, and return which have come to rest."""
        resting = np.empty(len(states), bool)
        jumps.walk(self.wiring, kept, states, resting, steps, 1.0, _UNTIMED, rng)
        return resting

    def course(
        self, held: Values, states: Values, spacing: float, n_times: int, rng: np.random.Generator
    ) -> Floats:
        """Move states in place, and return times × genes of the share that is on."""
        changes = np.zeros((n_times, len(held)), np.int64)
        changes[0] = states.sum(axis=0)
        resting = np.empty(len(states), bool)
        jumps.walk(self.wiring, held, states, resting, 2**62, spacing, changes, rng)
        return np.asarray(changes.cumsum(axis=0) / len(states))


class _Attractor(NamedTuple):
    """One of its states, and a subspace from which no other attractor can be reached."""

    state: Values
    space: Values
    steady: bool
    proven: bool = True


class Landscape:
    """The attractors that are known of a network in which some genes are held."""

    def __init__(self, simulator: Simulator, held: Mapping[int, bool], rng: np.random.Generator):
        self.simulator, self.rng = simulator, rng
        self.held = np.full(len(simulator.kept), FREE, np.int8)
        self.held[list(held)] = list(held.values())
        self.complete = False
        self.attractors: list[_Attractor] = []
        self._by_space: dict[bytes, int] = {}
        self._by_key: dict[int, int] = {}
        self._searched: set[bytes] = set()

    def find_all(self) -> None:
        """Find every attractor and set `complete`, unless that takes too much work."""
        space = self.held.copy()
        jumps.percolate(self.simulator.wiring, space)
        self.complete = self._search(space)

    def locate(self, states: Values, deadline: float) -> Ints:
        """Return the attractor that a walk from each state ends in, or -1 if it did not arrive."""
        found, pending, states = np.full(len(states), -1), np.arange(len(states)), states.copy()
        found[:] = 0 if self.complete and len(self.attractors) == 1 else -1
        for attempt in range(_MAX_ROUNDS):
            waiting = found[pending] < 0
            pending, states = pending[waiting], states[waiting]
            if not len(pending) or (attempt and time.time() > deadline):
                break
            steps = len(self.held) * min(2 << attempt, _LONG_WALK)
            resting = self.simulator.walk(self.held, states, steps, self.rng)
            self._add_steady(states[resting & (not self.complete)])
            owners = self._owners(states)
            while not self.complete and (lost := np.flatnonzero(owners < 0)).size:
                known = len(self.attractors)
                self._explore(states[lost[0]])
                if len(self.attractors) == known or time.time() > deadline:
                    break
                owners[lost] = self._owners(states[lost], first=known)
            found[pending] = owners
        return found

    def ends(self, found: Ints, duration: float) -> Ends:
        """Count where runs ended, and follow each oscillation for ``duration`` in all."""
        known, n_genes = self.attractors, len(self.held)
        activity = np.array([x.state for x in known], float).reshape(-1, n_genes)
        spread = np.zeros_like(activity)
        # A look at every second mean wait: fewer would waste the walk, and more repeat each other.
        looks = min(duration / 2, _MAX_CANDIDATE_VALUES / n_genes)
        n_times = max(int(looks / (_BATCHES + 1)), 25) * (_BATCHES + 1)
        for row, attractor in enumerate(known):
            if not attractor.steady:
                # The first batch lets the walk forget its start.
                walker = attractor.state[None].copy()
                on = self.simulator.course(self.held, walker, duration / n_times, n_times, self.rng)
                batches = on.reshape(_BATCHES + 1, -1, n_genes)[1:].mean(axis=1)
                activity[row] = batches.mean(axis=0)
                spread[row] = _T_QUANTILE * batches.std(axis=0, ddof=1) / _BATCHES**0.5
        return Ends(
            names=[x.space.tobytes() for x in known],
            steady=np.array([x.steady for x in known], bool),
            activity=activity,
            spread=spread,
            probability=np.bincount(found[found >= 0], minlength=len(known)) / len(found),
            runs=len(found),
            proven=np.array([x.proven for x in known], bool),
        )

    def _add(self, attractor: _Attractor) -> int:
        number = self._by_space.setdefault(attractor.space.tobytes(), len(self.attractors))
        if number == len(self.attractors):
            self.attractors.append(attractor)
        return number

    def _add_steady(self, states: Values) -> None:
        keys, rows = np.unique(state_keys(states), return_index=True)
        for key, row in zip(keys.tolist(), rows, strict=True):
            if key not in self._by_key:
                state = states[row].copy()
                self._by_key[key] = self._add(_Attractor(state, state, steady=True))

    def _owners(self, states: Values, first: int = 0) -> Ints:
        codes, keys = pd.factorize(state_keys(states))
        owners: Ints = np.array([self._by_key.get(key, -1) for key in keys.tolist()])[codes]
        for number, attractor in enumerate(self.attractors[first:], start=first):
            if not attractor.steady and (lost := np.flatnonzero(owners < 0)).size:
                owners[lost[_inside(states[lost], attractor.space)]] = number
        return owners

    def _enclosing(self, state: Values) -> Values:
        space = state.copy()
        jumps.enclose(self.simulator.wiring, self.held, space)
        return space

    def _explore(self, state: Values) -> None:
        """Follow one state for long, and find the attractors of the trap space that it is in."""
        walker = state[None].copy()
        if self.simulator.walk(self.held, walker, _LONG_WALK * len(state), self.rng)[0]:
            self._add_steady(walker)
        elif (space := self._enclosing(walker[0])).tobytes() not in self._searched:
            self._searched.add(space.tobytes())
            if not self._search(space):
                self._add(_Attractor(walker[0], space, steady=False, proven=False))

    def _search(self, space: Values) -> bool:
        """Add the attractors of a trap space, and tell whether these are all."""
        simulator, n_genes = self.simulator, len(space)
        kept = np.where(space == FREE, simulator.kept, space)
        states = np.empty((_MAX_CANDIDATE_VALUES // n_genes, n_genes), np.int8)
        arguments = (simulator.wiring, simulator.plan, simulator.checks, space, kept, states)
        if (count := jumps.list_resting(*arguments, _MAX_BACKTRACKING)) < 0:
            return False
        states = states[:count]
        steady = simulator.walk(space, states, 0, self.rng)
        self._add_steady(states[steady])
        numbers = {key: number for number, key in enumerate(state_keys(states).tolist())}
        # A dropped candidate points to one that it leads to; those that are left, to themselves.
        leads_to, open_ = list(range(count)), np.flatnonzero(~steady)

        def drops(candidate: int, key: int) -> bool:
            other = numbers.get(key, candidate)
            while leads_to[other] != other:
                leads_to[other] = leads_to[leads_to[other]]
                other = leads_to[other]
            leads_to[candidate] = other
            return other != candidate

        def left() -> Values:
            return states[np.flatnonzero(np.array(leads_to) == np.arange(count))]

        walkers, steps = states[open_], n_genes // 2 + 1
        while len(open_) and steps <= _LONG_WALK * n_genes:
            simulator.walk(space, walkers, steps, self.rng)
            simulator.walk(kept, walkers, _LONG_WALK * n_genes, self.rng)
            stays = ~np.array(list(map(drops, open_.tolist(), state_keys(walkers).tolist())))
            if stays.mean() > 0.5 or stays.sum() == 1:  # Or another round is the quicker way.
                others, steps = left(), 2 * steps
                for row in np.flatnonzero(stays):
                    trap = self._enclosing(state := states[open_[row]].copy())
                    if _inside(others, trap).sum() == 1:
                        self._add(_Attractor(state, trap, steady=False))
                        stays[row] = False
            open_, walkers = open_[stays], walkers[stays]
        # What is left shares its trap space with another attractor, or is slow to leave.
        closed = []
        for candidate in open_.tolist():
            start, fixed = states[candidate : candidate + 1] > 0, np.flatnonzero(space != FREE)
            graph = StateGraph.from_states(
                simulator.network, fixed.tolist(), start, 4 * USUAL_STATES
            )
            if graph is None:
                return False
            keys = state_keys(graph.states).tolist()
            if not any(drops(candidate, key) for key in keys):
                closed.append((graph.states[state_order(graph.states)[0]].astype(np.int8), keys))
        for least, keys in closed:
            alone = _inside(left(), trap := self._enclosing(least)).sum() == 1
            number = self._add(_Attractor(least, trap if alone else least, steady=False))
            self._by_key |= dict.fromkeys(keys, number)
        return True


def _inside(states: Values, space: Values) -> Bools:
    return np.asarray(((states == space) | (space == FREE)).all(axis=1))


def _regulators_first(network: BooleanNetwork) -> list[int]:
    """Order the genes so that few come before a regulator of theirs: those cut the loops."""
    waiting = [set(own) - {gene} for gene, own in enumerate(network.parents)]
    targets: list[list[int]] = [[] for _ in waiting]
    for gene, own in enumerate(waiting):
        for parent in own:
            targets[parent].append(gene)
    missing, fan_out = np.array([len(x) for x in waiting]), np.array([len(x) for x in targets])
    order, ready = list[int](), np.flatnonzero(missing == 0).tolist()
    while len(order) < len(waiting):
        # With none ready, cut where the most paths cross.
        gene = ready.pop() if ready else int(np.where(missing > 0, missing * fan_out, -1).argmax())
        order.append(gene)
        missing[gene] = 0
        fan_out[list(waiting[gene])] -= 1
        missing[targets[gene]] -= 1
        ready += [target for target in targets[gene] if missing[target] == 0]
    return order
