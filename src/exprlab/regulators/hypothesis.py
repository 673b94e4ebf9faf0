"""What it means for a factor to be active, given the design: to differ, cycle, change or vary."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from exprlab._data.design import require_identifiable
from exprlab._prepare.conditions import smooth_curves
from exprlab._prepare.courses import stated_period, times_of
from exprlab._prepare.pipeline import Prepared
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._stats.harmonic import supports_trend, trend_column, waves
from exprlab._stats.period import beats_chance, estimate_period, n_leading
from exprlab._stats.projection import orthonormal

Kind: TypeAlias = Literal["groups", "cycle", "change", "variation"]

_MAX_TERMS = 6
"""Enough for three rises and falls. More would dilute the test of a simple response."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Samples × terms to test and to allow for, and the samples' units of replication."""

    kind: Kind
    tested: Floats
    nuisance: Floats
    period: float | None = None
    subjects: Ints | None = None

    def contrasts(self) -> tuple[Floats, Floats]:
        """Return orthonormal samples × contrasts: the tested ones, and those that hold only noise.

        If whole subjects are compared, the noise is that between subjects. Otherwise each subject
        has a level of its own.
        """
        space, nuisance = np.eye(len(self.tested)), self.nuisance
        if self.subjects is not None:
            members = orthonormal(np.eye(self.subjects.max() + 1)[self.subjects])
            if _beyond(self.tested, members).size:
                nuisance = np.column_stack([nuisance, members])
            else:
                space, nuisance = members, members @ (members.T @ nuisance)
        tested = _beyond(self.tested, nuisance)
        noise = _beyond(space, np.column_stack([nuisance, tested]))
        if not tested.size or not noise.size:
            raise InputError(
                "These samples leave no replication to tell a factor's change from noise. Add "
                f"replicates, or leave out {flag('group')} or {flag('covariates')} to see the "
                "activities alone."
            )
        return tested, noise


def choose_hypothesis(ready: Prepared, values: Floats, period: float | None) -> Hypothesis:
    """Compare groups if there are any; else test a cycle or a change over time; else variation."""
    design, n_samples = ready.design, values.shape[1]
    groups = np.eye(len(design.levels))[design.labels][:, 1:]
    if design.group:
        require_identifiable({design.group: groups, **design.terms()})
    nuisance = np.column_stack([np.ones(n_samples), *design.terms().values()])
    unit = design.subject or next(iter(design.named("series")), None)
    subjects = design.units(unit) if unit else None
    plain = Hypothesis("groups" if design.group else "variation", groups, nuisance, None, subjects)
    if not design.named("time") or not _shared_times(times_of(ready.data), subjects):
        if period is not None:
            raise InputError(f"{flag('period')} needs samples at three or more shared times.")
        return plain
    times = times_of(ready.data)
    stated = stated_period(ready.data, period)
    period = stated.low if stated else _clear_period(values, times)
    curve = waves(times, period) if period else _smooth_curve(times, len(design.levels))
    if period and supports_trend(times, period):
        nuisance = np.column_stack([nuisance, trend_column(times)])
    if not design.group:
        return Hypothesis("cycle" if period else "change", curve, nuisance, period, subjects)
    shapes = (groups[:, :, None] * curve[:, None, :]).reshape(n_samples, -1)
    tested, nuisance = np.column_stack([groups, shapes]), np.column_stack([nuisance, curve])
    return replace(plain, tested=tested, nuisance=nuisance, period=period)


def _shared_times(times: Floats, subjects: Ints | None) -> bool:
    """Tell one experiment from a compendium, whose series have few of their times in common."""
    n_times = len(np.unique(times))
    n_series = 1 if subjects is None else len(np.unique(subjects))
    return n_times >= 3 and (3 * n_series > len(times) or 2 * len(times) >= n_times * n_series)


def _smooth_curve(times: Floats, n_groups: int) -> Floats:
    """Return a term for each of a few replicated times, or else the smoothest curves.

    At least half of the contrasts are left to measure noise.
    """
    distinct, places = np.unique(times, return_inverse=True)
    n_terms = max(min(_MAX_TERMS, (len(times) // n_groups - 1) // 2), 1)
    if len(distinct) - 1 <= n_terms:
        return np.eye(len(distinct))[places][:, 1:]
    return smooth_curves(times, n_terms + 1)[:, 1:]


def _clear_period(values: Floats, times: Floats) -> float | None:
    """Return the genes' period, if a wave and a trend clearly beat a cubic's three terms."""
    try:
        period = estimate_period(values, times).low
    except InputError:
        return None
    line = trend_column(times)
    squares, leading = np.square(values).sum(axis=1), n_leading(len(values), 5)

    def explained(terms: Floats) -> float:
        fitted = np.square(values @ _beyond(terms, np.ones_like(line))).sum(axis=1)
        return float(np.sort(fitted / np.maximum(squares, 1e-300))[-leading:].mean())

    cycle = explained(np.column_stack([waves(times, period), line]))
    return period if beats_chance(cycle, explained(line ** np.arange(1, 4))) else None


def _beyond(columns: Floats, others: Floats) -> Floats:
    basis = orthonormal(others)
    return orthonormal(columns - basis @ (basis.T @ columns))
