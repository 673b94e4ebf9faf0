"""What it means for a factor to be active, given the design: to differ, cycle, change or vary.

The test of variation has no replicates to go by: it says that the targets move together, not why.
It allows for a column that is named like a batch and matters. Any other may be what makes the
factors vary, and is fitted only if it is named as a covariate.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import fdtrc

from exprlab._data.design import require_identifiable
from exprlab._prepare.courses import stated_period, times_of
from exprlab._prepare.pipeline import Prepared
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._stats.averages import level_means, row_means
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import supports_trend, trend_column, waves
from exprlab._stats.moderation import moderate
from exprlab._stats.pattern import judge_pattern
from exprlab._stats.period import Period, estimate_period, pay_for_search
from exprlab._stats.projection import orthonormal
from exprlab._stats.splines import curve_terms, time_curve

Kind: TypeAlias = Literal["groups", "cycle", "change", "variation"]

_RHYTHMIC = 0.05
"""The conventional false discovery rate."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Samples × terms to test and to allow for, and the samples' units of replication.

    Where groups have time courses, ``over_time`` is the further test that any of them changes.
    """

    kind: Kind
    tested: Floats
    nuisance: Floats
    period: float | None = None
    subjects: Ints | None = None
    over_time: "Hypothesis | None" = None

    def split(self, profiles: Floats) -> tuple[Floats, Floats]:
        """Return the genes' orthonormal tested contrasts, and their residuals, which are noise.

        If whole subjects are compared, the noise is that between subjects. Otherwise each subject
        has a level of its own.
        """
        parts, df = [self.tested, self.nuisance, profiles.T], len(self.tested)
        if self.subjects is not None:
            means = [level_means(part, self.subjects)[self.subjects] for part in parts]
            n_subjects = len(np.unique(self.subjects))
            if orthonormal(self.tested - means[0]).size:
                parts = [part - mean for part, mean in zip(parts, means, strict=True)]
                df -= n_subjects
            else:
                parts, df = means, n_subjects
        tested, values = _beyond(parts[0], parts[1]), parts[2].T
        fitted = np.column_stack([orthonormal(parts[1]), tested])
        if not tested.size or df <= fitted.shape[1]:
            raise InputError(
                "These samples leave no replication to tell a factor's change from noise. Add "
                f"replicates, or leave out {flag('group')} or {flag('covariates')} to see the "
                "activities alone."
            )
        return values @ tested, values - values @ fitted @ fitted.T


def choose_hypothesis(ready: Prepared, period: float | None) -> Hypothesis:
    """Compare groups if there are any; else test a cycle or a change over time; else variation."""
    design, n_samples = ready.design, len(ready.data.samples)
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
    values = ready.data.matrix[ready.usable]
    covariates = np.column_stack([nuisance[:, 1:], groups])
    period = stated.low if stated else _clear_period(values, times, covariates)
    n_terms = curve_terms(len(np.unique(times)), n_samples // len(design.levels))
    curve = waves(times, period) if period else time_curve(times, n_terms)
    if period and supports_trend(times, period):
        nuisance = np.column_stack([nuisance, trend_column(times)])
    if not design.group:
        return Hypothesis("cycle" if period else "change", curve, nuisance, period, subjects)
    shapes = (groups[:, :, None] * curve[:, None, :]).reshape(n_samples, -1)
    over_time = Hypothesis(
        "change", np.hstack([curve, shapes]), np.hstack([nuisance, groups]), period, subjects
    )
    tested, nuisance = np.column_stack([groups, shapes]), np.column_stack([nuisance, curve])
    return replace(plain, tested=tested, nuisance=nuisance, period=period, over_time=over_time)


def _shared_times(times: Floats, subjects: Ints | None) -> bool:
    """Tell one experiment from a compendium, whose series have few of their times in common."""
    n_times = len(np.unique(times))
    n_series = 1 if subjects is None else len(np.unique(subjects))
    return n_times >= 3 and (3 * n_series > len(times) or 2 * len(times) >= n_times * n_series)


class _Course(NamedTuple):
    values: Floats
    times: Floats
    covariates: Floats
    period: Period


def _clear_period(values: Floats, times: Floats, covariates: Floats) -> float | None:
    """Return the genes' period, if those that follow its wave repeat by the rule of ``rhythm``."""
    values = np.nan_to_num(values - row_means(values)[:, None])
    try:
        found = estimate_period(values, times, covariates)
    except InputError:
        return None
    nuisance = np.column_stack([np.ones(len(times)), trend_column(times), covariates])
    wave = _beyond(waves(times, found.low), nuisance)
    fitted = orthonormal(np.column_stack([nuisance, wave]))
    df = len(times) - fitted.shape[1]
    if not wave.size or not df or found.scan is None:
        return None
    signal = np.square(values @ wave).mean(axis=1)
    variance = np.square(values - values @ fitted @ fitted.T).sum(axis=1) / df
    shrunk = moderate(variance, np.full(len(values), float(df)))
    p_values = fdtrc(wave.shape[1], shrunk.df, signal / np.maximum(shrunk.variance, 1e-300))
    called = adjust(pay_for_search(p_values, found.scan, times)) < _RHYTHMIC
    course = _Course(values, times, covariates, found)
    verdict = judge_pattern(course, called, np.full(len(values), found.low))
    return found.low if verdict.pattern == "rhythm" else None


def _beyond(columns: Floats, others: Floats) -> Floats:
    basis = orthonormal(others)
    return orthonormal(columns - basis @ (basis.T @ columns))
