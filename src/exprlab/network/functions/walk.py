"""A Markov chain on A², for more inputs than can be enumerated."""

import numpy as np

from exprlab._runtime.arrays import Bools, Ints
from exprlab._runtime.jit import kernel

SWEEPS = 200
"""A convention, not a proven mixing time: more sweeps forget the start better, and take longer."""


def walk_intersecting(n_inputs: int, size: int, rng: np.random.Generator) -> Bools:
    """Run independent Gibbs samplers whose limit is uniform on A²."""
    # Most members lie near the majority function, so the chains start there.
    start = 2 * np.bitwise_count(np.arange(1 << n_inputs)) > n_inputs
    tables = np.zeros((size, len(start)), dtype=bool)
    for table in tables:
        coins = rng.integers(2, size=(SWEEPS, len(start)), dtype=bool)
        coins[0] &= start
        _sweep(table, coins, np.zeros(len(start), dtype=np.int64))
    return tables


@kernel
def _sweep(table: Bools, coins: Bools, disjoint: Ints) -> None:
    """Set each row by a coin, unless a true row is disjoint from it."""
    for sweep in range(len(coins)):
        for row in range(1, len(table)):
            if disjoint[row] == 0 and coins[sweep, row] != table[row]:
                table[row] = coins[sweep, row]
                change = 1 if table[row] else -1
                subset = outside = (len(table) - 1) ^ row
                while subset:
                    disjoint[subset] += change
                    subset = (subset - 1) & outside
