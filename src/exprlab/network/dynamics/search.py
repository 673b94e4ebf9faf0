"""Find the attractors of a Boolean network."""

from collections.abc import Mapping
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from exprlab._runtime.errors import InputError, flag, require_choice
from exprlab.network.dynamics import exhaustive
from exprlab.network.dynamics.found import Found, Limits, state_order
from exprlab.network.dynamics.paths import DEFAULT_STEPS, State, Update, require_network, trajectory
from exprlab.network.dynamics.result import Attractors
from exprlab.network.model.boolean import BooleanNetwork, gene_values

Method: TypeAlias = Literal["auto", "exhaustive", "sat"]
AUTO_EXHAUSTIVE_GENES = 26
MAX_ATTRACTORS = 10_000_000
MAX_SECONDS = 1_000_000


def attractors(
    network: BooleanNetwork,
    *,
    update: Update = "sync",
    fix: Mapping[str, bool | int] | None = None,
    method: Method = "auto",
    start: State | None = None,
    steps: int | None = None,
    max_attractors: int = 1_000_000,
    time_limit: float = 60.0,
    seed: int = 0,
) -> Attractors:
    """Find the steady states and cycles in which a network ends.

    A search that meets a limit returns what it has found, with ``complete`` false.
    R equivalent: BoolNet's ``getAttractors`` and ``fixGenes``.

    Parameters
    ----------
    network
        The model. A gene with a constant rule still starts at either value.
    update
        ``sync`` updates all genes at once, and ``async`` one at a time in any order.
    fix
        Genes to knock out (0) or over-express (1). They have that value from the start, so each
        halves the number of states.
    method
        For ``sync``: ``exhaustive`` follows every state and gives basins, and ``sat`` suits large
        models. ``auto`` is exhaustive for up to 26 free genes.
    start, steps, seed
        Also follow one state; see `trajectory`.
    max_attractors, time_limit
        Stop at this many attractors, or after this many seconds.

    Examples
    --------
    >>> toggle = BooleanNetwork.from_rules({"A": "!B", "B": "!A"})
    >>> attractors(toggle).table[["size", "basin"]].to_numpy().tolist()
    [[2, 2], [1, 1], [1, 1]]
    """
    require_network(network)
    _check_options(update, method, max_attractors, time_limit)
    pinned, model = gene_values(network.genes, fix or {}), network.fix(fix or {})
    path = None
    if start is None and steps is not None:
        raise InputError(
            f"{flag('steps')} limits the path from one state. Give that state with {flag('start')}."
        )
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
    parameters = {
        "update": update,
        "fix": fixed,
        "method": chosen,
        "start": start,
        "steps": steps,
        "max_attractors": max_attractors,
        "time_limit": time_limit,
    }
    table, states, activity = _tables(found, network.genes, n_free)
    return Attractors(
        provenance=model.provenance.add(warnings=warnings, parameters=parameters, seed=seed),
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


def _check_options(update: Update, method: Method, max_attractors: int, time_limit: float) -> None:
    require_choice("update", update, get_args(Update))
    require_choice("method", method, get_args(Method))
    if update == "async" and method != "auto":
        raise InputError(f"{flag('method')} applies to synchronous updates only. Leave it out.")
    if not (isinstance(max_attractors, int | np.integer) and 0 < max_attractors <= MAX_ATTRACTORS):
        raise InputError(
            f"{flag('max_attractors')} must be from 1 to {MAX_ATTRACTORS:,}, not {max_attractors}."
        )
    if not 0 < time_limit <= MAX_SECONDS:
        raise InputError(
            f"{flag('time_limit')} must be above 0 and at most {MAX_SECONDS:,} seconds, not "
            f"{time_limit}."
        )


def _choose(network: BooleanNetwork, n_free: int, method: Method, time_limit: float) -> str:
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
