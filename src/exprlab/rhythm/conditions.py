"""The linear model that compares rhythms: a mean and a wave for each condition."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import fdtrc

from exprlab._data.design import (
    require_identifiable,
)
from exprlab._data.facts import Modelled
from exprlab._prepare.courses import times_of
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import resolves_wave, supports_trend, trend_column, waves
from exprlab._stats.projection import less_fit, project_out, residual_squares
from exprlab._stats.ranks import sample_rows
from exprlab._stats.timecourse import median_step
from exprlab.rhythm.samples import Samples, column_rank

_MIN_DF_FOR_EXTRAS = 6
"""A convention: with fewer degrees of freedom left, further terms cost the tests too much power."""
_TREND = Modelled("trend")
_PHASE_STEPS = 48
"""A convention: phases are compared to the nearest half hour of a 24-hour cycle."""


@dataclass(frozen=True, eq=False)
class Conditions:
    """The samples' conditions and whatever else may shift their levels.

    Attributes
    ----------
    labels
        Each sample's place in ``names``, whose first is the baseline.
    courses
        Numbers that samples share if they come from one subject in one condition.
    subjects
        Numbers for the subjects across conditions, if they have levels of their own.
    offsets
        Samples × terms for subjects and covariates, centred so that means keep their meaning.
    extras
        Samples × terms for trends and for a second harmonic that all conditions share.
    """

    names: list[str]
    labels: Ints
    times: Floats
    courses: Ints
    subjects: Ints | None
    offsets: Floats
    extras: Floats
    steps: tuple[str, ...]
    warnings: tuple[str, ...]
    facts: tuple[Modelled, ...] = ()

    @property
    def members(self) -> Floats:
        """Samples × conditions: 1 where a sample belongs."""
        members: Floats = np.eye(len(self.names))[self.labels]
        return members

    def design(self, period: float) -> Floats:
        """Return samples × (the means, the sines, the cosines, the offsets, the extras)."""
        sine, cosine = np.hsplit(waves(self.times, period), 2)
        members = self.members
        return np.hstack([members, members * sine, members * cosine, self.offsets, self.extras])

    @classmethod
    def of(cls, samples: Samples) -> Self:
        """Centre the samples' other terms, and keep them clear of the conditions' means."""
        design, labels, warnings = samples.ready.design, samples.labels, []
        terms, members = samples.named | samples.found, np.eye(len(design.levels))[labels]
        for name in [name for name in design.covariates if name in terms]:
            within = less_fit(terms[name], members)
            movable = design.columns[name].is_label or name in samples.found
            if movable and column_rank(within) < within.shape[1]:
                terms[name] = within
                warnings.append(
                    f"Some conditions share no '{name}', so differences in mean may be due to it. "
                    "The test of rhythms allows for its levels all the same."
                )
        none = members[:, :0]
        offsets = np.hstack([none, *(term - term.mean(axis=0) for term in terms.values())])
        within = less_fit(offsets, members)
        if samples.found and column_rank(within) < column_rank(
            offsets
        ):  # Together they span a condition.
            offsets = within
        offsets = _span(offsets) if np.abs(offsets).sum() > 1e-8 else none
        courses = labels if samples.courses is None else samples.courses
        step = f"Differences are measured from {design.group} '{design.levels[0]}'."
        times, names = times_of(samples.data), list(design.levels)
        subjects = None if samples.courses is None else samples.subjects
        return cls(names, labels, times, courses, subjects, offsets, none, (step,), tuple(warnings))


def _span(columns: Floats) -> Floats:
    """Return an orthonormal basis of columns in any unit."""
    left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, sizes > 1e-8 * sizes[0]]


def require_comparable(conditions: Conditions, period: float) -> None:
    """Refuse a design in which some condition's wave cannot be estimated."""
    for label, name in enumerate(conditions.names):
        times = conditions.times[conditions.labels == label]
        spanned = len(np.unique(times)) > 2 and np.ptp(times) + median_step(times) >= 0.75 * period
        if not spanned or not resolves_wave(waves(times, period)):
            listed = preview(f"{time:g}" for time in np.unique(times))
            raise InputError(
                "Each condition needs samples at 3 or more phases, over three quarters of a "
                f"period of {period:g}. '{name}' has these times: {listed}."
            )
    n_conditions, design = len(conditions.names), conditions.design(period)
    if project_out(design).df < 2:
        raise InputError(
            f"{len(design)} samples are too few to fit {design.shape[1]} terms and measure the "
            "noise. Add times or replicates, or leave out a covariate."
        )
    require_identifiable(
        {
            "condition": design[:, 1:n_conditions],
            "time (the waves)": design[:, n_conditions : 3 * n_conditions],
            "the covariates or subjects": conditions.offsets,
        }
    )


def phase_warnings(conditions: Conditions, period: float) -> list[str]:
    """Warn if few phases, which differ by condition, let a sharp peak pass for a change."""
    steps = np.round(conditions.times / period * _PHASE_STEPS) % _PHASE_STEPS
    phases = {frozenset(steps[column > 0]) for column in conditions.members.T}
    if len(phases) == 1 or min(map(len, phases)) > 4:
        return []
    return [
        "The conditions were sampled at different phases, and some at under 5. A rhythm with a "
        "sharp peak may then seem to change, because one condition's samples miss the peak."
    ]


def add_extras(
    conditions: Conditions, values: Floats, period: float, trend: bool | None
) -> Conditions:
    """Add trends and a shared second harmonic, if the genes show them.

    Left out, a trend would pass for a wave and a sharp peak for noise. Put in without need, each
    would cost power.
    """
    members, times, values = conditions.members, conditions.times, sample_rows(values)
    trends = less_fit(members * trend_column(times), members)
    if trend:
        conditions = _with(conditions, trends, "Each condition was given a linear trend.", _TREND)
        if project_out(conditions.design(period)).df < 2:
            raise InputError(
                f"These samples are too few to fit a trend as well. Omit {flag('trend')}."
            )
    long = all(supports_trend(times[column > 0], period) for column in members.T)
    if trend is None and long and _widely_needed(values, conditions.design(period), trends):
        step = "Many genes trend, so each condition was given a linear trend."
        conditions = _with(conditions, trends, step, _TREND)
    second = waves(times, period / 2)
    if _widely_needed(values, conditions.design(period), second):
        step = "Many rhythms are not sine waves, so a second harmonic was fitted, shared by all."
        conditions = _with(conditions, _span(second), step, Modelled("second harmonic"))
    return conditions


def _with(conditions: Conditions, columns: Floats, step: str, fact: Modelled) -> Conditions:
    extras = np.hstack([conditions.extras, columns])
    steps, facts = (*conditions.steps, step), (*conditions.facts, fact)
    return replace(conditions, extras=extras, steps=steps, facts=facts)


def _widely_needed(values: Floats, design: Floats, columns: Floats) -> bool:
    """Tell whether clearly more genes need these terms than chance would make it seem."""
    plain, wider = project_out(design), project_out(np.hstack([design, columns]))
    aliased = plain.df - wider.df < column_rank(columns)
    if wider.df < _MIN_DF_FOR_EXTRAS or aliased:
        return False
    before, after = residual_squares(values, [plain, wider])[0]
    df, gained = np.maximum(wider.df - np.isnan(values).sum(axis=1), 1), plain.df - wider.df
    f = np.maximum(before - after, 0) / gained / np.maximum(after / df, 1e-12)
    p_values = fdtrc(gained, df, f)
    by_chance = 0.05 + max(0.02, 3 * np.sqrt(0.05 / len(values)) + 1 / len(values))
    return bool((p_values < 0.05).mean() > by_chance or (adjust(p_values) < 0.01).mean() > 0.01)
