"""The path from one state."""

from collections.abc import Mapping
from typing import get_args

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools
from exprlab._runtime.errors import InputError, preview, require_choice
from exprlab._runtime.options import Range
from exprlab._runtime.parallel import generator
from exprlab.network.dynamics.found import MAX_LISTED_VALUES
from exprlab.network.model.boolean import BooleanNetwork, gene_values
from exprlab.network.options import State, Update

DEFAULT_STEPS = 1000
MAX_STEPS = 1_000_000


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
