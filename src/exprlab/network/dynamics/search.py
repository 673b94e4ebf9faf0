"""Find the attractors of a Boolean network, and the path from one state."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from exprlab._runtime.errors import InputError, analysis_name, flag, require_choice
from exprlab._runtime.options import Range, documented_by
from exprlab._runtime.parallel import generator
from exprlab.network.dynamics import asynchronous
from exprlab.network.dynamics.aeon_support import ABSENT, has_aeon
from exprlab.network.dynamics.found import MAX_LISTED_VALUES, Found, Limits, state_order
from exprlab.network.dynamics.result import Attractors
from exprlab.network.model.boolean import BooleanNetwork, require_network
from exprlab.network.options import AttractorOptions, Only, SearchMethod, State, Update

DEFAULT_STEPS = 1000
"""A convention: ends a path that has not settled while its table is still small enough to read."""
MAX_STEPS = 1_000_000

AUTO_EXHAUSTIVE_GENES = 26
"""Each further gene doubles the time and the memory of following every state."""

MAX_COUNTED_AND_LISTED = 2000
"""Counting is quick, and writing a million states is not."""
_MAX_SHARED = 100_000
"""With more attractors than this, a simulation would reach too few to give their shares."""
_STEADY_SECONDS = 10.0
"""The extra time for the steady states, after a full search has stopped."""


@documented_by(AttractorOptions)
def attractors(
    network: BooleanNetwork,
    *,
    update: Update = "sync",
    fix: Mapping[str, bool | int] | None = None,
    only: Only | None = None,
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
    symbolically, by biodivine-aeon. Steady states are the same under both updates, and so are
    trap spaces: sets of states with some genes frozen, which are never left. Every minimal one
    holds an attractor.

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
    if (only == "traps" or (update == "async" and not only)) and not has_aeon():
        asked = flag("only", only) if only else flag("update", update)
        raise InputError(
            f"{asked} needs {ABSENT}. Synchronous attractors, {flag('only', 'steady')} and "
            f"{analysis_name('network fates', 'network.fates')} work without it."
        )
    pinned, model = network.values_of(fix), network.fix(fix or {})
    path = None
    if start is not None:
        steps = DEFAULT_STEPS if steps is None else steps
        path = trajectory(network, start, update=update, fix=fix, steps=steps, seed=seed)
    n_free = len(network.genes) - len(pinned)
    symbolic = only or update == "async"
    chosen = "symbolic" if symbolic else _choose(model, n_free, method, time_limit)
    most = (
        max_attractors if not only or options.changed("max_attractors") else MAX_COUNTED_AND_LISTED
    )
    limits = Limits.from_now(time_limit, most, len(network.genes))
    found = _search(model, pinned, only or chosen, limits)
    if found.stopped and not only and found.n_steady is None and found.n_in_all is None:
        found = _with_steady_states(model, found, most)

    warnings = [f"The list of attractors is partial: {found.stopped}."] if found.stopped else []
    if not only and (unlisted := int((found.listed < found.sizes).sum())):
        warnings.append(f"Attractors with too many states to list them all: {unlisted:,}.")
    fixed = network.described(pinned)
    record = model.provenance.with_options(
        options, fix=fixed, method=chosen, start=start, steps=steps, max_attractors=most
    )
    table, states, activity = _tables(found, network, network.count_states(pinned))
    if chosen == "symbolic" and not only and not found.stopped:
        table = _with_shares(table, found, model, pinned, limits, seed)
    return Attractors(
        provenance=record.add(warnings=warnings),
        network=model,
        update=update,
        method=chosen,
        only=only,
        fixed=fixed,
        table=table,
        states=states,
        activity=activity,
        trajectory=path,
        complete=not found.stopped,
        n_in_all=found.n_in_all if found.stopped else len(table),
        n_steady=found.n_steady if found.stopped else found.sizes.count(1),
    )


def _choose(network: BooleanNetwork, n_free: int, method: SearchMethod, time_limit: float) -> str:
    from exprlab.network.dynamics import exhaustive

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
    if method == "steady":
        return asynchronous.count_steady(network, limits)
    if method == "traps":
        return asynchronous.count_symbolically(network, "traps", limits)
    if method == "symbolic":
        return asynchronous.search_asynchronous(network, limits)
    from exprlab.network.dynamics.exhaustive import search_all_states

    if method == "exhaustive":
        return search_all_states(network, pinned, limits)
    from exprlab.network.dynamics.sat import search_by_sat

    return search_by_sat(network, limits)


def _with_steady_states(network: BooleanNetwork, found: Found, most: int) -> Found:
    """Count the steady states after a search has stopped, and add those that it missed."""
    n_genes = len(network.genes)
    limits = Limits.from_now(_STEADY_SECONDS, min(most, MAX_COUNTED_AND_LISTED), n_genes)
    steady, known = asynchronous.count_steady(network, limits), set(map(bytes, found.states))
    room = max(min(most - len(found.sizes), limits.states - len(found.states)), 0)
    new = steady.states[[bytes(state) not in known for state in steady.states]][:room]
    return replace(
        found,
        sizes=found.sizes + [1] * len(new),
        listed=np.r_[found.listed, np.ones(len(new), np.int64)],
        states=np.concatenate([found.states, new]),
        n_steady=steady.n_steady,
    )


def _with_shares(
    table: pd.DataFrame,
    found: Found,
    network: BooleanNetwork,
    pinned: dict[int, bool],
    limits: Limits,
    seed: int,
) -> pd.DataFrame:
    """Add the probability that a random start ends in each asynchronous attractor."""
    shares = np.full((3, len(table)), 1.0 if len(table) == 1 else np.nan)
    if 1 < len(table) <= _MAX_SHARED and found.listed.all():
        from exprlab.network.dynamics.fates import attractor_shares

        members = found.states[np.cumsum(found.listed) - found.listed]
        members = members[state_order(members)]
        shares = attractor_shares(network, pinned, members, limits.seconds_left, seed)
    return table.assign(basin_share=shares[0], share_lower=shares[1], share_upper=shares[2])


def _tables(
    found: Found, network: BooleanNetwork, n_states: int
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
            "basin_share": np.nan if found.basins is None else found.basins[order] / n_states,
            "listed_states": found.listed[order],
        }
    )
    owners = np.repeat(numbers, found.listed)
    rows = np.argsort(owners, kind="stable")
    states = network.level_table(found.states[rows])
    if found.free is not None:
        states = _with_ranges(states, network.level_table(found.free[rows]), network.levels)
    states.insert(0, "attractor", owners[rows], allow_duplicates=True)
    index = pd.Index(numbers[list(found.activity)], name="attractor")
    activity = np.array(list(found.activity.values())).reshape(-1, len(network.genes))
    return table, states, network.level_table(activity).set_axis(index)


def _with_ranges(low: pd.DataFrame, free: pd.DataFrame, tops: Mapping[str, int]) -> pd.DataFrame:
    """Write * for a gene that may have any level, and 1..2 for one that keeps to some."""
    ranges = (low.astype(str) + ".." + (low + free).astype(str)).where(free > 0, low.astype(str))
    return ranges.mask(free == [tops.get(gene, 1) for gene in free.columns], "*")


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
    given = network.values_of(network.digits(start) if isinstance(start, str) else start)
    given |= network.values_of(fix)
    state, rng = np.zeros(len(network.genes), bool), generator(seed)
    state[list(given)] = list(given.values())
    for lower, upper in network.level_pairs:
        state[upper] &= state[lower]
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
    table = network.level_table(np.array(path))
    table.insert(0, "step", np.arange(len(path)), allow_duplicates=True)
    return table
