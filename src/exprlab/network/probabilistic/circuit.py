"""Networks as straight-line programs that step 64 states in every machine word.

A gate ``(out, a, b, c)`` sets register ``out`` to b where a is 1, and to c elsewhere. Its
operands are literals: twice a register's number, plus 1 if negated. A negative a makes the gate a
coin instead, which is 1 with probability b / 2^62.

Register 0 is all zeros. Then come the genes, whether the goal holds, whether it ever held, the
genes' next values, and scratch space.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Ints
from exprlab.network.probabilistic.model import Predictor, ProbabilisticNetwork
from exprlab.network.probabilistic.stepping import run_steps

Words: TypeAlias = NDArray[np.uint64]

LANES = 64
_NO, _YES, _COIN = 0, 1, -1


@dataclass(frozen=True)
class Circuit:
    """The gates of one step, and the perturbation that follows them, apart from ``spared``."""

    gates: Ints
    n_genes: int
    perturbation: float = 0.0
    flips_replace_update: bool = True
    level_pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    spared: frozenset[int] = frozenset()

    @classmethod
    def of(cls, network: ProbabilisticNetwork, goal: Mapping[int, bool] | None = None) -> Self:
        """Compile a network, and the test of a goal given as values by position."""
        n_genes = len(network.genes)
        builder = _Builder(network.positions, [], 2 * n_genes + 3)
        holds = _YES
        for gene, on in (goal or {}).items():
            holds = builder.gate(holds, 2 * (gene + 1) + (not on), _NO)
        builder.gates += [(n_genes + 1, holds, _YES, _NO)]
        builder.gates += [(n_genes + 2, holds, _YES, 2 * (n_genes + 2))]
        shared = builder.coins(network.predictors[0]) if network.dependent else None
        scratch = builder.free
        for gene, choices in enumerate(network.predictors):
            builder.free = scratch
            value = builder.choice(choices, builder.coins(choices) if shared is None else shared)
            builder.gates.append((n_genes + 3 + gene, value, _YES, _NO))
        gates = np.array(builder.gates, dtype=np.int64)
        flip = network.perturbation_model == "flip"
        return cls(gates, n_genes, float(network.perturbation), flip, network.level_pairs)

    @classmethod
    def of_tables(cls, groups: Sequence[tuple[Ints, Ints, Bools]]) -> Self:
        """Compile groups of genes of one in-degree: their positions, inputs and truth tables."""
        n_genes = sum(len(genes) for genes, _, _ in groups)
        return cls(np.vstack([_table_gates(*group, n_genes) for group in groups]), n_genes)

    @property
    def cost(self) -> float:
        """The work of one step on one word, in gates."""
        coins = np.count_nonzero(self.gates[:, 1] == _COIN)
        flips = LANES * self.n_genes * self.perturbation
        return len(self.gates) + 3 * self.n_genes + 25 * float(coins + flips)

    def registers(self, states: Words) -> Words:
        """Return registers that hold packed states, given as genes × words."""
        registers = np.zeros((self.gates[:, 0].max() + 1, states.shape[1]), dtype=np.uint64)
        self.states(registers)[:] = states
        return registers

    def states(self, registers: Words) -> Words:
        """Return a view of the current states."""
        return registers[1 : self.n_genes + 1]

    def reached(self, registers: Words) -> Words:
        """Return the lanes in which the goal held before one of the steps so far."""
        return np.asarray(registers[self.n_genes + 2])

    def run(self, registers: Words, steps: int, rng: np.random.Generator | None = None) -> Ints:
        """Step in place. Return how often each gene, and last the goal, was on in each word."""
        counts = np.zeros((self.n_genes + 1, registers.shape[1]), dtype=np.int64)
        seed = np.uint64(0 if rng is None else rng.integers(1 << 63))
        spared = np.zeros(self.n_genes, bool)
        spared[list(self.spared)] = True
        flips = (self.perturbation, self.flips_replace_update, self.level_pairs, spared)
        run_steps(
            self.gates, registers, counts, steps, *flips, seed, np.zeros(counts.shape, np.uint64)
        )
        return counts


def random_words(rng: np.random.Generator, n_genes: int, n_words: int) -> Words:
    """Return uniformly random packed states."""
    return rng.integers(1 << 64, size=(n_genes, n_words), dtype=np.uint64)


def pack(columns: Bools) -> Words:
    """Pack genes × states, whose number is a multiple of 64."""
    return np.packbits(np.ascontiguousarray(columns), axis=-1).view(np.uint64)


def unpack(words: Words) -> Bools:
    """Undo `pack`."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1).view(bool)


@dataclass
class _Builder:
    positions: Mapping[str, int]
    gates: list[tuple[int, int, int, int]]
    free: int

    def gate(self, condition: int, then: int, otherwise: int) -> int:
        self.gates.append((self.free, condition, then, otherwise))
        self.free += 1
        return 2 * (self.free - 1)

    def coins(self, choices: Sequence[Predictor]) -> list[int]:
        """Return a coin for each rule but the first: whether it displaces those before it."""
        weights = np.array([weight for _, weight in choices])
        chances = (weights / weights.cumsum())[1:]
        return [self.gate(_COIN, min(int(chance * 2**62), 2**62 - 1), 0) for chance in chances]

    def choice(self, choices: Sequence[Predictor], coins: Sequence[int]) -> int:
        values = {
            rule: rule.fold(
                [2 * (self.positions[name] + 1) for name in rule.inputs],
                constant=int,
                negate=lambda a: a ^ 1,
                both=lambda a, b: self.gate(a, b, _NO),
                either=lambda a, b: self.gate(a, _YES, b),
            )
            for rule in dict.fromkeys(rule for rule, _ in choices)
        }
        value = values[choices[0].rule]
        for coin, (rule, _) in zip(coins, choices[1:], strict=True):
            value = value if values[rule] == value else self.gate(coin, values[rule], value)
        return value


def _table_gates(genes: Ints, inputs: Ints, tables: Bools, n_genes: int) -> Ints:
    """Turn each table into a tree of gates, which chooses by one input on each level."""
    literals, free, levels = tables.astype(np.int64), 2 * n_genes + 3, []
    for level, source in enumerate(2 * (inputs.T[::-1, :, None] + 1)):
        off, on = literals[:, 0::2], literals[:, 1::2]
        if level == 0:
            literals = np.where(off == on, off, source + off)
            continue
        out = np.broadcast_to(free + np.arange(off.shape[1]), off.shape)
        levels.append(np.stack(np.broadcast_arrays(out, source, on, off), axis=-1))
        literals, free = 2 * out, free + off.shape[1]
    copies = np.broadcast_arrays(n_genes + 3 + genes[:, None], literals, _YES, _NO)
    return np.concatenate([*levels, np.stack(copies, axis=-1)], axis=1).reshape(-1, 4)
