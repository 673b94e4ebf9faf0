"""Find the attractors of a Boolean network, and the path from one state."""

from collections.abc import Mapping
from typing import get_args

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools
from exprlab._runtime.errors import InputError, flag, preview, require_choice
from exprlab._runtime.options import Range, documented_by
from exprlab._runtime.parallel import generator
from exprlab.network.dynamics import exhaustive
from exprlab.network.dynamics.found import MAX_LISTED_VALUES, Found, Limits, state_order
from exprlab.network.dynamics.result import Attractors
from exprlab.network.model.boolean import BooleanNetwork, gene_values
from exprlab.network.options import AttractorOptions, SearchMethod, State, Update

DEFAULT_STEPS = 1000
MAX_STEPS = 1_000_000

AUTO_EXHAUSTIVE_GENES = 26
"""Each further gene doubles the time and the memory of following every state."""


@documented_by(AttractorOptions)
def attractors(
    network: BooleanNetwork,
    *,
    update: Update = "sync",
    fix: Mapping[str, bool | int] | None = None,
    method: SearchMethod = "auto",
    start: State | None = None,
    steps: int | None = None,
    max_attractors: int = 1_000_000,
    time_limit: float = 60.0,
    seed: int = 0,
) -> Attractors:
    """Find the steady states and cycles in which a network ends.

    An attractor is a set of states that is never left, and within which each leads to every other.
    Synchronous ones are found by following every state or by a SAT solver, and asynchronous ones
    symbolically, by biodivine-aeon. Steady states are the same under both updates.

    A search that meets a limit returns what it has found, with ``complete`` false.
    R equivalent: BoolNet's ``getAttractors`` and ``fixGenes``.

    Parameters
    ----------
    network
        The model. A gene with a constant rule still starts at either value.

    Examples
    --------
    >>> toggle = BooleanNetwork.from_rules({"A": "!B", "B": "!A"})
    >>> attractors(toggle).table[["size", "basin"]].to_numpy().tolist()
    [[2, 2], [1, 1], [1, 1]]
    """
    options = AttractorOptions.of(locals())
    require_network(network)
    pinned, model = gene_values(network.genes, fix or {}), network.fix(fix or {})
    path = None
    if start is not None:
        steps = DEFAULT_STEPS if steps is None else steps
        path = trajectory(network, start, update=update, fix=fix, steps=steps, seed=seed)
    n_free = len(network.genes) - len(pinned)
    chosen = "symbolic" if update == "async" else _choose(model, n_free, method, time_limit)
    limits = Limits.from_now(time_limit, max_attractors, len(network.genes))
    found = _search(model, pinned, chosen, limits)

    warnings = [f"The list of attractors is partial: {found.stopped}."] if found.stopped else []
    if unlisted := int((found.listed < found.sizes).sum()):
        warnings.append(f"Attractors with too many states to list them all: {unlisted:,}.")
    fixed = {network.genes[gene]: int(value) for gene, value in pinned.items()}
    record = model.provenance.with_options(
        options, fix=fixed, method=chosen, start=start, steps=steps
    )
    table, states, activity = _tables(found, network.genes, n_free)
    return Attractors(
        provenance=record.add(warnings=warnings),
        network=model,
        update=update,
        method=chosen,
        fixed=fixed,
        table=table,
        states=states,
        activity=activity,
        trajectory=path,
        complete=not found.stopped,
        n_in_all=found.n_in_all if found.stopped else len(table),
    )


def _choose(network: BooleanNetwork, n_free: int, method: SearchMethod, time_limit: float) -> str:
    if method == "exhaustive" and n_free > exhaustive.MAX_GENES:
        raise InputError(
            f"An exhaustive search handles {exhaustive.MAX_GENES} free genes, not {n_free:,}. "
            f"Use {flag('method', 'sat')}, which gives no basins, or {flag('fix')} some genes."
        )
    if method != "auto":
        return method
    small = n_free <= AUTO_EXHAUSTIVE_GENES
    quick = small and exhaustive.estimated_seconds(network, n_free) < time_limit
    return "exhaustive" if quick else "sat"


def _search(network: BooleanNetwork, pinned: dict[int, bool], method: str, limits: Limits) -> Found:
    if method == "exhaustive":
        return exhaustive.search_all_states(network, pinned, limits)
    from exprlab.network.dynamics.asynchronous import search_asynchronous
    from exprlab.network.dynamics.sat import search_by_sat

    return (search_by_sat if method == "sat" else search_asynchronous)(network, limits)


def _tables(
    found: Found, genes: tuple[str, ...], n_free: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Number the attractors by their smallest states; those without listed states come last."""
    starts, shown = np.cumsum(found.listed) - found.listed, np.flatnonzero(found.listed)
    order = np.r_[
        shown[state_order(found.states[starts[shown]])], np.flatnonzero(found.listed == 0)
    ]
    numbers = np.argsort(order) + 1
    basins = pd.array([None] * len(order) if found.basins is None else found.basins, dtype="Int64")
    table = pd.DataFrame(
        {
            "attractor": numbers[order],
            "size": np.array(found.sizes, object if sum(found.sizes) >> 63 else np.int64)[order],
            "basin": basins[order],
            "basin_share": np.ldexp(basins.to_numpy(float, na_value=np.nan), -n_free)[order],
            "listed_states": found.listed[order],
        }
    )
    owners = np.repeat(numbers, found.listed)
    rows = np.argsort(owners, kind="stable")
    states = pd.DataFrame(found.states[rows].view(np.int8), columns=genes)
    states.insert(0, "attractor", owners[rows], allow_duplicates=True)
    index = pd.Index(numbers[list(found.activity)], name="attractor")
    return table, states, pd.DataFrame(list(found.activity.values()), index, genes)


def trajectory(
    network: BooleanNetwork,
    start: State,
    *,
    update: Update = "sync",
    fix: Mapping[str, bool | int] | None = None,
    steps: int = DEFAULT_STEPS,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the states that follow ``start``: a ``step`` column, then one per gene.

    A synchronous path ends with the first state that repeats. An asynchronous one changes one
    gene at a time, drawn from those that their rule would change, and ends at a fixed point.
    Either ends after ``steps`` at the latest. R equivalent: BoolNet's ``getPathToAttractor``.

    >>> toggle = BooleanNetwork.from_rules({"A": "!B", "B": "!A"})
    >>> trajectory(toggle, "11").to_numpy().tolist()
    [[0, 1, 1], [1, 0, 0], [2, 1, 1]]
    """
    from exprlab.network.dynamics.walking import Walker

    require_network(network)
    require_choice("update", update, get_args(Update))
    most = min(MAX_STEPS, MAX_LISTED_VALUES // len(network.genes))
    Range(1, most).require("steps", steps, whole=True)
    state, rng = _state(network, start), generator(seed)
    pinned = gene_values(network.genes, fix or {})
    state[list(pinned)] = list(pinned.values())
    walker, path, seen = Walker.of(network.fix(fix or {})), [state], set[bytes]()
    while len(path) <= steps and not (update == "sync" and state.tobytes() in seen):
        seen.add(state.tobytes())
        following = walker.path(state, 2)[-1]
        if update == "async":
            changing = np.flatnonzero(following != state)
            if not len(changing):
                break
            following = state ^ (np.arange(len(state)) == rng.choice(changing))
        path.append(state := following)
    table = pd.DataFrame(np.array(path, dtype=np.int8), columns=network.genes)
    table.insert(0, "step", np.arange(len(path)), allow_duplicates=True)
    return table


def require_network(network: object) -> None:
    """Refuse what is not a Boolean network, such as the path of its file."""
    if not isinstance(network, BooleanNetwork):
        raise InputError(
            f"Expected a BooleanNetwork, not {type(network).__name__}. Read a file with "
            "exprlab.io.read_network, or pass the .network of an inferred result."
        )


def _state(network: BooleanNetwork, start: State) -> Bools:
    state = np.zeros(len(network.genes), bool)
    if not isinstance(start, str):
        values = gene_values(network.genes, start)
        state[list(values)] = list(values.values())
    elif len(start) == len(state) and set(start) <= {"0", "1"}:
        state[:] = [digit == "1" for digit in start]
    else:
        raise InputError(
            f"A state is GENE=1,… or a 0 or 1 for each of the {len(state)} genes "
            f"({preview(network.genes)}), not '{preview([start])}'."
        )
    return state
