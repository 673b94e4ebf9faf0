"""Find the attractors of a Boolean network."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab.network.dynamics import exhaustive
from exprlab.network.dynamics.found import Found, Limits, state_order
from exprlab.network.dynamics.paths import DEFAULT_STEPS, require_network, trajectory
from exprlab.network.dynamics.result import Attractors
from exprlab.network.model.boolean import BooleanNetwork, gene_values
from exprlab.network.options import AttractorOptions, SearchMethod, State, Update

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
