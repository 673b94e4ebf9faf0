"""Follow one state, step by step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.jit import kernel
from exprlab.network.dynamics.found import Limits, state_order
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.rule import AND, NOT, OR, TRUE

_OPERATIONS_PER_CALL = 50_000_000


@dataclass(frozen=True)
class Walker:
    """All rules as one program, which leaves the next state at the bottom of its stack."""

    program: Ints
    stack: Bools

    @classmethod
    def of(cls, network: BooleanNetwork) -> Self:
        pairs = zip(network.rules, network.parents, strict=True)
        codes = [parents[c] if c >= 0 else c for rule, parents in pairs for c in rule.program]
        return cls(np.array(codes, dtype=np.int64), np.zeros(len(codes), bool))

    def path(self, start: Bools, n_states: int) -> Bools:
        """Return ``start`` and the states that follow it, up to its return or ``n_states``."""
        states = np.empty((n_states, len(start)), bool)
        states[0] = start
        trace = _trace.for_work(4e-7 * len(self.program) * (n_states - 1))
        return states[: trace(self.program, self.stack, states)]

    def cycle(self, start: Bools, limits: Limits) -> Bools | str:
        """Return the cycle that a state reaches, from its smallest state, or why it cannot."""
        n_states, stride = 16, max(_OPERATIONS_PER_CALL // len(self.program), 2)
        while limits.seconds_left > 0:
            pieces, last, count = list[Bools](), start, 0
            while count < n_states and limits.seconds_left > 0:
                piece = self.path(last, min(n_states - count, stride) + 1)
                if len(piece) <= min(n_states - count, stride):
                    return _from_smallest(piece)
                back = np.flatnonzero((piece[1:] == start).all(axis=1))
                if len(back):
                    return _from_smallest(np.concatenate([*pieces, piece[: back[0] + 1]]))
                pieces.append(piece[:-1])
                last, count = piece[-1], count + len(piece) - 1
            if n_states >= limits.states:
                return f"a path ran for {limits.states:,} states without closing"
            start, n_states = last, min(4 * n_states, limits.states)
        return limits.out_of_time


def _from_smallest(cycle: Bools) -> Bools:
    return np.roll(cycle, -state_order(cycle)[0], axis=0) if len(cycle) > 1 else cycle.copy()


@kernel
def _trace(program: Ints, stack: Bools, states: Bools) -> int:
    """Fill ``states`` from its first row, and return how many come before that row recurs."""
    for step in range(1, len(states)):
        top = -1
        for code in program:
            if code == NOT:
                stack[top] = not stack[top]
            elif code == AND:
                top -= 1
                stack[top] &= stack[top + 1]
            elif code == OR:
                top -= 1
                stack[top] |= stack[top + 1]
            else:
                top += 1
                stack[top] = states[step - 1, code] if code >= 0 else code == TRUE
        same = True
        for gene in range(states.shape[1]):
            states[step, gene] = stack[gene]
            same &= stack[gene] == states[0, gene]
        if same:
            return step
    return len(states)
