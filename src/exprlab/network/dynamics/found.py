"""What every attractor search is given, and gives back."""

import time
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import flag

MAX_LISTED_VALUES = 50_000_000
MAX_LISTED_STATES = 1_100_000


@dataclass(frozen=True)
class Limits:
    """The bounds of a search. ``deadline`` is a reading of `time.monotonic`."""

    seconds: float
    deadline: float
    attractors: int
    states: int

    @classmethod
    def from_now(cls, seconds: float, attractors: int, n_genes: int) -> Self:
        """Start the clock."""
        states = max(min(MAX_LISTED_STATES, MAX_LISTED_VALUES // n_genes), 1)
        return cls(seconds, time.monotonic() + seconds, attractors, states)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def out_of_time(self) -> str:
        return f"the time limit of {self.seconds:g} s was reached (see {flag('time_limit')})"

    @property
    def too_many(self) -> str:
        return f"there are more than {self.attractors:,} (see {flag('max_attractors')})"

    @property
    def too_long(self) -> str:
        return f"they have more than {self.states:,} states in all"


@dataclass(frozen=True)
class Found:
    """Attractors, in any order.

    Attributes
    ----------
    sizes, listed
        The number of states in each, and how many of them ``states`` holds.
    states
        States × genes, attractor by attractor, each starting at its smallest state.
    stopped
        Why there may be more attractors, or nothing if there are none.
    n_in_all
        How many there are, if that is known although some are not listed.
    activity
        For some attractors whose states are not all listed: each gene's share of on states.
    n_steady
        How many steady states there are, if a search that stopped has counted them.
    free
        For trap spaces: the genes that have either value, which are off in ``states``.
    """

    sizes: list[int]
    listed: Ints
    states: Bools
    basins: Ints | None = None
    stopped: str = ""
    n_in_all: int | None = None
    activity: dict[int, Floats] = field(default_factory=dict)
    n_steady: int | None = None
    free: Bools | None = None

    @classmethod
    def of_cycles(cls, cycles: list[Bools], n_genes: int, stopped: str) -> Self:
        """Gather attractors whose states are all at hand."""
        sizes = [len(cycle) for cycle in cycles]
        states = np.concatenate([np.zeros((0, n_genes), bool), *cycles])
        return cls(sizes, np.array(sizes, dtype=np.int64), states, stopped=stopped)


def state_order(states: Bools) -> Ints:
    """Return the order of states as binary numbers, the first gene most significant."""
    order: Ints = np.lexsort(np.packbits(states, axis=1).T[::-1])
    return order
