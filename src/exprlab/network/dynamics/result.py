"""The result of an attractor search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.errors import preview
from exprlab.network.model.boolean import BooleanNetwork


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Attractors(Result):
    """The attractors of a network, numbered in the order of their smallest states.

    Attributes
    ----------
    network
        The model, with any ``fixed`` genes constant.
    table
        ``attractor``, its ``size`` in states, its ``basin`` (the states that lead to it, its own
        included) and ``basin_share`` where they are known, and its ``listed_states``.
        Under asynchronous updates the share is the probability of ending there from a random
        start, with the 95% interval ``share_lower`` to ``share_upper``.
    states
        ``attractor``, then a column per gene. A synchronous cycle is listed in its order. A trap
        space is one row of text, with ``*`` for a free gene.
    activity
        For asynchronous attractors too large to list: each gene's share of on states.
    trajectory
        The path from the start state, if one was given.
    complete
        Whether ``table`` holds every attractor.
    n_in_all, n_steady
        How many attractors, and how many steady states, there are, if that is known.
    """

    command = "network attractors"

    network: BooleanNetwork
    update: str
    method: str
    only: str | None
    fixed: Mapping[str, int]
    table: pd.DataFrame
    states: pd.DataFrame
    activity: pd.DataFrame
    trajectory: pd.DataFrame | None
    complete: bool
    n_in_all: int | None
    n_steady: int | None

    def states_of(self, attractor: int) -> pd.DataFrame:
        """Return one attractor's listed states, with a column per gene."""
        first, last = np.searchsorted(self.states.iloc[:, 0], [attractor, attractor + 1])
        return self.states.iloc[first:last, 1:].reset_index(drop=True)

    @property
    def has_shares(self) -> bool:
        """Whether every attractor's share of the starts is known."""
        return bool(self.table["basin_share"].notna().all())

    def leading(self, count: int) -> pd.DataFrame:
        """Return the rows of `table` with the largest basins or, without basins, sizes."""
        key = "basin_share" if self.has_shares else "size"
        return self.table.sort_values(key, ascending=False, kind="stable").head(count)

    @property
    def reached(self) -> int | None:
        """The attractor in which the trajectory ends, if it is among those listed."""
        if self.trajectory is None:
            return None
        last = self.trajectory.to_numpy()[-1, 1:].astype(np.int8)
        rows = np.flatnonzero((self.states.iloc[:, 1:].to_numpy() == last).all(axis=1))
        return int(self.states.iloc[rows[0], 0]) if len(rows) else None

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"attractors": self.table, "states": self.states}
        if len(self.activity):
            tables["activity"] = self.activity.sort_index().reset_index(allow_duplicates=True)
        return tables if self.trajectory is None else tables | {"trajectory": self.trajectory}

    def summary(self) -> dict[str, Any]:
        return {
            "complete": self.complete,
            "update": self.update,
            "method": self.method,
            "n_genes": len(self.network.components),
            "n_attractors": (self.only and self.n_in_all) or len(self.table),
            "n_listed": len(self.table),
            "n_fixed_points": self.n_steady or int((self.table["size"] == 1).sum()),
            "n_attractors_in_all": self.n_in_all,
            "all_states_listed": bool((self.table["listed_states"] == self.table["size"]).all()),
            "reached": self.reached,
        }

    def own_findings(self) -> list[str]:
        if self.only:
            return [self._only()]
        found = [self._count()]
        if not self.complete and self.n_steady is not None:
            found.append(f"It has {_counted(self.n_steady, 'steady state')} in all.")
        if len(self.table) > 1 and self.has_shares and self.update == "async":
            best = self.leading(1).to_dict("records")[0]
            found.append(
                f"Attractor {best['attractor']} ({describe_size(best['size'], self.update)}) is "
                f"the likeliest end of a random start: {best['basin_share']:.1%}."
            )
        if len(self.table) > 1 and self.table["basin"].notna().all():
            best = self.leading(1).to_dict("records")[0]
            n_tied = int((self.table["basin"] == best["basin"]).sum()) - 1
            tied = f", as large as {_counted(n_tied, 'other')}" * (n_tied > 0)
            found.append(
                f"Attractor {best['attractor']} ({describe_size(best['size'], self.update)}) has "
                f"the largest basin{'' if self.complete else ' of these'}: {best['basin']:,} "
                f"states, {best['basin_share']:.1%} of all{tied}."
            )
        if self.trajectory is not None:
            found.append(self._arrival(self.trajectory))
        return found

    def _arrival(self, path: pd.DataFrame) -> str:
        if self.reached is None:
            return f"After {len(path) - 1:,} steps, the start state is in no listed attractor."
        inside = set(map(bytes, self.states_of(self.reached).to_numpy(np.int8)))
        visited = map(bytes, path.iloc[:, 1:].to_numpy(np.int8))
        step = next(step for step, state in enumerate(visited) if state in inside)
        return f"The start state is in attractor {self.reached} by step {step:,}."

    def _only(self) -> str:
        noun = "steady state" if self.only == "steady" else "minimal trap space"
        held = preview(f"{gene} = {value}" for gene, value in self.fixed.items())
        subject = f"network of {len(self.network.components):,} genes"
        subject += f", with {held}," if held else ""
        if self.n_in_all is None:
            found = _counted(len(self.table), noun)
            return f"This answer is partial. In the {subject} the search found {found} so far."
        listed = "" if self.complete else f" The list is partial: it has {len(self.table):,}."
        return f"The {subject} has {_counted(self.n_in_all, noun)}.{listed}"

    def _count(self) -> str:
        setting = "synchronous updates" if self.update == "sync" else "asynchronous updates"
        if self.fixed:
            setting += f" and {preview(f'{gene} = {value}' for gene, value in self.fixed.items())}"
        n, steady = len(self.table), int((self.table["size"] == 1).sum())
        larger = self.table["size"][self.table["size"] > 1]
        kinds = [_counted(steady, "steady state")] if steady else []
        if len(larger):
            sizes = " to ".join(dict.fromkeys([f"{larger.min():,}", f"{larger.max():,}"]))
            noun = "cycle" if self.update == "sync" else "oscillating set"
            kinds.append(f"{_counted(len(larger), noun)} of {sizes} states")
        listing = _counted(n, "attractor") + (f": {' and '.join(kinds)}" if kinds else "")
        if self.complete:
            n_genes = len(self.network.components)
            return f"With {setting}, the network of {n_genes:,} genes has {listing}."
        rest = f"There are {self.n_in_all:,} in all." if self.n_in_all else "There may be more."
        return f"This answer is partial. With {setting}, it lists {listing}. {rest}"


def describe_size(size: int, update: str) -> str:
    """Name an attractor's kind."""
    if size == 1:
        return "a steady state"
    kind = {"sync": "a cycle", "async": "an oscillating set", "traps": "a trap space"}[update]
    return f"{kind} of {size:,} states"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
