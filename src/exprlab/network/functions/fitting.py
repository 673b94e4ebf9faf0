"""The member of a class that fits counted examples best."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.parallel import blocks
from exprlab.network.functions.names import FunctionClass, parse_class
from exprlab.network.functions.sampling import listed


def best_members(n0: NDArray[Any], n1: NDArray[Any], function_class: str) -> tuple[Bools, Floats]:
    """Return the best-fitting truth tables of a class, and their errors.

    ``n0`` and ``n1`` hold the weights of the examples labelled 0 and 1, with the rows of the
    table on their last axis. Other axes are kept. Without inputs, both constants count as nested.

    >>> tables, errors = best_members(np.array([5, 0, 0, 2]), np.array([0, 4, 3, 0]), "forcing")
    >>> tables.astype(int).tolist(), float(errors)
    ([0, 1, 1, 1], 2.0)
    """
    chosen, n_rows = parse_class(function_class), n0.shape[-1]
    n_inputs = n_rows.bit_length() - 1
    # What each row adds to the error when it is 1 rather than 0.
    costs = (n0.astype(float) - n1).reshape(-1, n_rows)
    if chosen.kind == "all" or (n_inputs == 0 and chosen.kind != "post"):
        tables = costs < 0
    elif n_inputs > 2 and _forces(chosen):
        tables = _best_forcing(costs, chosen)
    else:
        tables = _best_listed(costs, listed(chosen, n_inputs))
    tables = tables.reshape(n0.shape)
    return tables, np.where(tables, n0, n1).sum(axis=-1, dtype=float)


def _forces(chosen: FunctionClass) -> bool:
    return chosen.kind == "forcing" or (chosen.kind == "post" and chosen.level == np.inf)


def _best_listed(costs: Floats, members: Bools) -> Bools:
    weights = members.T.astype(float)
    best = np.zeros(len(costs), dtype=np.int64)
    for part in blocks(len(costs), (1 << 18) // len(members)):
        best[part] = (costs[part] @ weights).argmin(axis=1)
    return members[best]


def _best_forcing(costs: Floats, chosen: FunctionClass) -> Bools:
    """Force each half of the table in turn, and leave the other rows at their optimum."""
    rows = np.arange(costs.shape[1])
    pairs = [(int(side == "a"),) * 2 for side in chosen.sides] or [(0, 0), (0, 1), (1, 0), (1, 1)]
    ways = [
        (rows >> place & 1 == value, output)
        for place in range(len(rows).bit_length() - 1)
        for value, output in pairs
    ]
    halves, outputs = np.array([half for half, _ in ways]), np.array([out == 1 for _, out in ways])
    excess = np.maximum(costs, 0) @ (halves.T & outputs) - np.minimum(costs, 0) @ (
        halves.T & ~outputs
    )
    best = excess.argmin(axis=1)
    return np.where(halves[best], outputs[best, None], costs < 0)
