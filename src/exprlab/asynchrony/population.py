"""How a population of cells spreads over its cycle."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import comb, ndtr

from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.asynchrony.options import Model

CONFIDENCE_QUANTILES = (0.025, 0.975)
"""The ends of the conventional 95% interval."""

PARAMETERS = ("period", "recovery", "initial_spread", "drift", "daughter_delay")
WAITING_STATES = ("recovering", "daughters")
"""Cells outside the cycle: those still recovering from arrest, and newborn daughters."""

MAX_CYCLES = 60


@dataclass(frozen=True)
class Population:
    """Cells that leave an arrest at time 0, and then lose their synchrony.

    A founder's position at time t is normal, with mean ``t - recovery`` and variance
    ``initial_spread² + (drift · t)²``. Its phase is position / period, modulo 1.

    Attributes
    ----------
    period
        The length of the cycle; with branching, a mother's.
    recovery
        How long the average cell takes to reach phase 0.
    initial_spread
        The standard deviation of positions at time 0, in units of time.
    drift
        The standard deviation of the cells' speeds, as a share of their mean.
    daughter_delay
        If given, cells divide at the end of each cycle, and each daughter waits this long before
        it enters its first (the branching model). None means that cells only drift.

    Examples
    --------
    >>> Population(period=60, initial_spread=10).shares([30], bins=2).round(2).values.tolist()
    [[0.5, 0.5, 0.0, 0.0]]
    """

    period: float
    recovery: float = field(default=0.0, kw_only=True)
    initial_spread: float = field(default=0.0, kw_only=True)
    drift: float = field(default=0.0, kw_only=True)
    daughter_delay: float | None = field(default=None, kw_only=True)
    provenance: Provenance = field(
        default_factory=Provenance, kw_only=True, compare=False, repr=False
    )

    def __post_init__(self) -> None:
        check_parameters(self.parameters)

    @classmethod
    def of(cls, values: Mapping[str, float]) -> Self:
        """Take the parameters from a mapping, which may hold other values too."""
        recovery, spread, drift = (values.get(name, 0.0) for name in PARAMETERS[1:4])
        return cls(
            values["period"],
            recovery=recovery,
            initial_spread=spread,
            drift=drift,
            daughter_delay=values.get("daughter_delay"),
        )

    @property
    def model(self) -> Model:
        """``branching`` if daughters are delayed, and otherwise ``drift``."""
        return "drift" if self.daughter_delay is None else "branching"

    @property
    def parameters(self) -> dict[str, float]:
        """The values that this model uses, by name."""
        return {name: value for name in PARAMETERS if (value := getattr(self, name)) is not None}

    def shares(self, times: Floats, *, bins: int = 24) -> pd.DataFrame:
        """Return the share of cells in each phase bin and waiting state, a row per time."""
        times = np.asarray(times, dtype=float)
        shares = self.shares_between(times, np.linspace(0, 1, bins + 1))
        states = [*bin_phases(bins), *WAITING_STATES]
        return pd.DataFrame(shares, pd.Index(times, name="time"), states)

    def shares_between(self, times: Floats, edges: Floats) -> Floats:
        """Return times × (the intervals between phases from 0 to 1, then the waiting states)."""
        # A floor keeps perfect synchrony from dividing by zero.
        spread = np.hypot(self.initial_spread, self.drift * times) + 1e-9 * self.period
        reach = float(np.max(times + 6 * spread)) - self.recovery
        if reach > 4 * MAX_CYCLES * self.period or np.ptp(times) > MAX_CYCLES * self.period:
            raise InputError(
                f"With a period of {self.period:g}, times up to {times.max():g} reach over "
                f"{MAX_CYCLES} cycles. Check that the two share a unit, and that time 0 is the "
                "release from arrest."
            )

        def short_of(ages: Floats) -> Floats:
            """The share of founders that have come less far, as ages × times."""
            share: Floats = ndtr((ages[..., None] + (self.recovery - times)) / spread)
            return share

        delay, n_cycles = self.daughter_delay or 0.0, int(max(reach, 0) / self.period) + 1
        lineages = _lineages(n_cycles, branching=self.daughter_delay is not None)
        reached = lineages[0] * self.period + (lineages[1] - 1) * delay <= max(reach, 0)
        cycle, waits, n_cycling, n_born = lineages[:, reached]
        starts = cycle * self.period + waits * delay
        passed = short_of(starts + self.period * edges[:, None])
        cycling = n_cycling @ (passed[1:] - passed[:-1])
        born = waits > 0
        daughters = n_born[born] @ (passed[0, born] - short_of(starts[born] - delay))
        masses = np.maximum(np.vstack([cycling, passed[0, 0], daughters]).T, 0)
        shares: Floats = masses / masses.sum(axis=1, keepdims=True)
        return shares


@cache
def _lineages(n_cycles: int, *, branching: bool) -> Floats:
    """List the cycles done and the waits of a founder's descendants, and count them, and the new.

    After q cycles, C(q, g) of them have waited as a daughter g times.
    """
    cycle, waits = np.nonzero(np.tri(n_cycles, n_cycles if branching else 1))
    return np.array([cycle, waits, comb(cycle, waits), comb(cycle - 1, waits - 1)])


@dataclass(frozen=True, eq=False)
class PopulationTable:
    """A population that is known only as shares of cells, such as another model's output.

    Attributes
    ----------
    table
        Indexed by time. A column for each of some equal phase bins, in order from phase 0, and
        perhaps ``recovering`` and ``daughters``. Each row is scaled to add up to 1.
    """

    table: pd.DataFrame
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        values = self.table.to_numpy(dtype=float)
        invalid = ~((values >= 0) & (values < np.inf)).all(axis=1) | (values.sum(axis=1) == 0)
        if invalid.any():
            raise InputError(
                "A population's shares must be numbers, none negative and not all zero. "
                f"See these times: {preview(self.table.index[invalid])}."
            )
        if self.table.index.has_duplicates:
            repeated = preview(self.table.index[self.table.index.duplicated()])
            raise InputError(f"A population needs one row per time, but these repeat: {repeated}.")

    @property
    def bins(self) -> int:
        """The number of phase bins."""
        return int((~self.table.columns.isin(WAITING_STATES)).sum())

    def shares(self, times: Floats, *, bins: int | None = None) -> pd.DataFrame:
        """Return the rows for these times, laid out as by `Population.shares`."""
        if bins not in (None, self.bins):
            raise InputError(
                f"The population has {self.bins} phase bins, not {bins}: omit {flag('bins')}."
            )
        times = np.asarray(times, dtype=float)
        same = np.isclose(times[:, None], self.table.index.to_numpy(dtype=float), rtol=1e-8)
        if not same.any(axis=1).all():
            absent = preview(f"{time:g}" for time in np.unique(times[~same.any(axis=1)]))
            raise InputError(f"The population needs a row for every time. It lacks: {absent}.")
        phases = [name for name in self.table if name not in WAITING_STATES]
        rows = self.table.iloc[same.argmax(axis=1)]
        shares = rows.reindex(columns=[*phases, *WAITING_STATES], fill_value=0).to_numpy(float)
        shares = shares / shares.sum(axis=1, keepdims=True)
        states = [*bin_phases(self.bins), *WAITING_STATES]
        return pd.DataFrame(shares, pd.Index(times, name="time"), states)


def check_parameters(values: Mapping[str, float]) -> None:
    """Refuse unknown names and impossible values."""
    for name, value in values.items():
        if name not in PARAMETERS:
            raise InputError(f"A population has no '{name}'. Choose from: {', '.join(PARAMETERS)}.")
        if not math.isfinite(value):
            raise InputError(f"The {name} must be a finite number, not {value}.")
        if (value < 0 and name != "recovery") or (value == 0 and name == "period"):
            raise InputError(f"The {name} must be positive, not {value:g}.")
    if values.get("drift", 0) > 0.5:
        raise InputError(
            f"The drift is a share of the cells' speed, such as 0.1, and at most 0.5, "
            f"not {values['drift']:g}."
        )


def bin_phases(bins: int) -> Floats:
    """Return the centres of equal phase bins."""
    return (np.arange(bins) + 0.5) / bins


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PopulationFit:
    """An estimated population.

    Attributes
    ----------
    source
        What it was estimated from.
    estimates
        The parameters that were estimated, with those of the assays, such as ``bud_phase``.
    draws
        Bootstrap estimates, a row each.
    curves
        For assays: the ``measured`` and ``fitted`` fraction by ``assay``, ``stage`` and ``time``.
    """

    population: Population
    source: str
    estimates: Mapping[str, float] = field(default_factory=dict)
    draws: pd.DataFrame = field(default_factory=pd.DataFrame)
    curves: pd.DataFrame | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def rms(self) -> float | None:
        """The root mean square of the fitted less the measured fractions, if there were assays."""
        if self.curves is None:
            return None
        return float(np.sqrt(np.mean((self.curves["fitted"] - self.curves["measured"]) ** 2)))

    @property
    def table(self) -> pd.DataFrame:
        """Each ``parameter``, with its ``value`` and a 95% bootstrap interval."""
        values = self.population.parameters | dict(self.estimates)
        draws = self.draws.reindex(columns=list(values)).astype(float)
        lower, upper = draws.quantile(CONFIDENCE_QUANTILES).to_numpy()
        columns = {
            "parameter": list(values),
            "value": np.array(list(values.values()), dtype=float),
            "lower": lower,
            "upper": upper,
            "source": [self.source if name in self.estimates else "fixed" for name in values],
        }
        return pd.DataFrame(columns)

    def drawn_populations(self) -> Sequence[Population]:
        """Return the population of each bootstrap draw."""
        known = self.population.parameters
        return [
            Population.of(known | dict(zip(self.draws.columns, row, strict=True)))
            for row in self.draws.to_numpy().tolist()
        ]

    def __repr__(self) -> str:
        return f"<PopulationFit from {self.source}: {self.population}>"
