"""Function classes straight from their definitions, to check the spectral tests."""

import numpy as np
import pandas as pd

from exprlab.network import sample_functions


def by_definition(tables: np.ndarray) -> pd.DataFrame:
    """Classify truth tables, given as rows, without any transform."""
    rows = np.arange(tables.shape[1])
    k = len(rows).bit_length() - 1
    forcing = np.any([_constant(half) for half, _ in _halves(tables)], axis=0)
    flips = sum((tables != tables[:, rows ^ 1 << i]).mean(axis=1) for i in range(k))
    return pd.DataFrame(
        {
            "forcing": forcing.astype(int),
            "nested": _nested(tables).astype(int),
            "post_A": _post_level(tables),
            "post_a": _post_level(~tables[:, ::-1]),
            "sensitivity": flips,
        }
    )


def varied_tables(k: int, each: int, *, seed: int) -> np.ndarray:
    """Return members of several classes, near misses, and functions with a few heavy true rows."""
    rng = np.random.default_rng(seed)
    names = ("all", "forcing", "nested", "A2", "a3")
    members = np.vstack([sample_functions(name, k, size=each, seed=seed) for name in names])
    near = members ^ (np.arange(2**k) == rng.integers(2**k, size=(len(members), 1)))
    zeros = k - np.bitwise_count(np.arange(2**k)).astype(int)
    heavy = rng.random((3 * each, 2**k)) < rng.uniform(0.05, 0.95, (3 * each, 1)) ** zeros**2
    return np.vstack([members, near, heavy, ~heavy[:, ::-1]])


def _halves(tables):
    rows = np.arange(tables.shape[1])
    for i in range(len(rows).bit_length() - 1):
        for value in (0, 1):
            yield tables[:, rows >> i & 1 == value], tables[:, rows >> i & 1 != value]


def _constant(tables):
    return (tables == tables[:, :1]).all(axis=1)


def _nested(tables):
    if tables.shape[1] == 2:
        return ~_constant(tables)
    nested, open_ = np.zeros(len(tables), dtype=bool), np.ones(len(tables), dtype=bool)
    for half, rest in _halves(tables):
        chosen = open_ & _constant(half)
        if chosen.any():
            nested[chosen] = _nested(rest[chosen])
        open_ &= ~chosen
    return nested


def _post_level(tables):
    """Grow the set of ANDs of μ true rows until it holds the all-0 row."""
    rows = np.arange(tables.shape[1])
    levels, reached = np.full(len(tables), np.inf), tables
    for level in range(len(rows).bit_length()):
        levels[reached[:, 0] & np.isinf(levels)] = level
        grown = np.zeros_like(tables)
        for row in np.flatnonzero(reached[np.isinf(levels)].any(axis=0)):
            which, true_rows = np.nonzero(tables & (reached[:, row] & np.isinf(levels))[:, None])
            grown[which, true_rows & row] = True
        reached = grown
    return levels
