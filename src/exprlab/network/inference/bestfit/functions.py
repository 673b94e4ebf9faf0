"""From regulator sets to functions: their tables, their size, and all within an error budget."""

from collections.abc import Sequence
from math import lgamma, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks
from exprlab.network.functions.membership import members_among
from exprlab.network.functions.names import FunctionClass, parse_class
from exprlab.network.functions.sampling import MAX_LISTED_INPUTS, listed
from exprlab.network.inference.bestfit.search import Tier, tolerance_of
from exprlab.network.inference.transitions import Transitions


def allowed_tables(function_class: str, max_inputs: int) -> tuple[Floats, ...]:
    """Return a class's truth tables as ±1 for each size, or no rows where any table will do."""
    chosen = parse_class(function_class)
    if chosen.kind != "all" and max_inputs > MAX_LISTED_INPUTS:
        raise InputError(
            f"{flag('function_class')} works with up to {MAX_LISTED_INPUTS} inputs. Lower "
            f"{flag('max_inputs')}."
        )
    return tuple(
        np.empty((0, 1 << size))
        if chosen.kind == "all" or (size == 0 and chosen.kind != "post")
        else 2.0 * listed(chosen, size) - 1
        for size in range(max_inputs + 1)
    )


def best_tables(
    examples: Transitions, target: int, sets: NDArray[Any], function_class: str
) -> list[str]:
    """Return each set's best table. Without a class, ``*`` marks rows where both values tie."""
    n0, n1 = _row_counts(examples, target, sets)
    if function_class != "all":
        return table_texts(best_members(n0, n1, function_class)[0])
    return table_texts(n1 > n0, np.abs(n1 - n0) <= tolerance_of(examples.weights[target]))


def table_texts(tables: Bools, free: Bools | bool = False) -> list[str]:
    """Write each row of a matrix as zeros, ones and stars."""
    codes = np.where(free, ord("*"), ord("0") + tables).astype(np.uint32)
    texts: list[str] = codes.view(f"U{tables.shape[1]}")[:, 0].tolist()
    return texts


def _row_counts(examples: Transitions, target: int, sets: NDArray[Any]) -> Floats:
    parts = blocks(len(sets), 1_000_000 // examples.before.shape[1])
    return np.concatenate([examples.row_counts(target, sets[part]) for part in parts], axis=1)


def description_length(size: int, error: float, weights: Floats, n_candidates: int) -> float:
    """Return the nats that name the regulators, the table and the examples that it gets wrong."""
    m = int(np.count_nonzero(weights))
    wrong = min(error * m / weights.sum(), m / 2) if m else 0.0
    return (
        _log_binomial(max(n_candidates, size), size)
        + (1 << size) * log(2)
        + _log_binomial(m, wrong)
    )


def shortest_tier(tiers: Sequence[Tier], weights: Floats, n_candidates: int) -> tuple[Tier, float]:
    """Return the tier with the shortest description, and that length."""
    lengths = [description_length(t.size, t.error, weights, n_candidates) for t in tiers]
    return tiers[lengths.index(min(lengths))], min(lengths)


def _log_binomial(n: float, k: float) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def functions_within(
    examples: Transitions,
    target: int,
    sets: NDArray[Any],
    *,
    max_error: float,
    required: Bools,
    function_class: str,
    limit: int,
) -> tuple[Ints, Bools, Floats, bool]:
    """List the functions of some sets that stay within an error, and use all their inputs.

    Returns each function's set, table and error, and whether the list is complete.
    """
    n0, n1 = _row_counts(examples, target, sets)
    budget = max_error + tolerance_of(examples.weights[target])
    errors, costs = np.minimum(n0, n1).sum(axis=1), np.abs(n1 - n0)
    owners = np.flatnonzero(errors <= budget)
    tables, errors, complete = (n1 > n0)[owners], errors[owners], True
    room = max(limit, 20_000_000 // n0.shape[1] // len(examples.genes))
    for row in range(n0.shape[1]):
        flips = np.flatnonzero(errors + costs[owners, row] <= budget)
        if len(owners) + len(flips) > room:
            flips, complete = flips[: max(room - len(owners), 0)], False
        tables = np.vstack([tables, tables[flips] ^ (np.arange(n0.shape[1]) == row)])
        errors = np.r_[errors, errors[flips] + costs[owners[flips], row]]
        owners = np.r_[owners, owners[flips]]
    keep = np.ones(len(owners), bool)
    if function_class != "all" and sets.shape[1]:
        keep = members_among(tables, parse_class(function_class))
    elif function_class != "all":
        outputs = allowed_tables(function_class, 0)[0][:, 0].tolist() or [-1, 1]
        keep = np.isin(2 * tables[:, 0] - 1, outputs)
    for place in range(sets.shape[1]):
        halves = tables.reshape(len(tables), 1 << place, 2, n0.shape[1] >> (place + 1))
        matters = (halves[:, :, 0] != halves[:, :, 1]).any(axis=(1, 2))
        keep &= matters | required[sets[owners, place]]
    kept = np.flatnonzero(keep)
    kept = kept[np.lexsort((owners[kept], errors[kept]))][:limit]
    return owners[kept], tables[kept], errors[kept], complete and len(kept) == keep.sum()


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
