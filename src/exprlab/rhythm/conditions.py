"""The linear model that compares rhythms: a mean and a wave for each condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import fdtrc

from exprlab._data.design import (
    covariate_columns,
    describe_covariates,
    is_label,
    require_identifiable,
    split_groups,
)
from exprlab._data.expression import Expression
from exprlab._prepare.courses import times_of
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import supports_trend, trend_column, waves
from exprlab._stats.projection import project_out, residuals
from exprlab._stats.timecourse import median_step

_MIN_DF_FOR_EXTRAS = 6
_PHASE_STEPS = 48


@dataclass(frozen=True, eq=False)
class Conditions:
    """The samples' conditions and whatever else may shift their levels.

    Attributes
    ----------
    labels
        Each sample's place in ``names``, whose first is the baseline.
    courses
        Numbers that samples share if they come from one subject in one condition.
    offsets
        Samples × terms for subjects and covariates, centred so that means keep their meaning.
    extras
        Samples × terms for trends and for a second harmonic that all conditions share.
    """

    names: list[str]
    labels: Ints
    times: Floats
    courses: Ints
    offsets: Floats
    extras: Floats
    steps: tuple[str, ...]
    warnings: tuple[str, ...]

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


def read_conditions(
    data: Expression,
    by: str,
    *,
    baseline: str | None,
    covariates: Sequence[str],
    subject: str | None,
) -> Conditions:
    """Find the conditions, subjects and covariates of samples that are in order of time."""
    names, labels = split_groups(data, by, baseline=baseline)
    members = np.eye(len(names))[labels]
    steps = [f"Differences are measured from {by} '{names[0]}'."]
    subject = subject or _implied_subject(data, labels, covariates)
    covariates = [name for name in covariates if name != subject]
    if any(data.sample_column(name).name == data.sample_column(by).name for name in covariates):
        raise InputError(f"'{by}' is the condition, so it cannot be a covariate too.")
    terms = covariate_columns(data, covariates)
    courses, own_levels = labels, []
    if subject is not None and np.bincount(found := _courses(data, subject, labels)).max() > 1:
        # A level for each subject in each condition suits nested and crossed designs alike.
        courses, levels = found, np.eye(found.max() + 1)[found]
        own_levels = [_less_means(levels, members)]
        steps.append(f"Each '{subject}' was given a level of its own.")
        for name in [name for name in terms if np.allclose(_less_means(terms[name], levels), 0)]:
            del terms[name]
            steps.append(f"'{name}' is constant within each '{subject}', whose level covers it.")
    elif subject is not None:
        steps.append(f"Each '{subject}' was sampled once, so the samples are independent.")
    steps += describe_covariates(data, list(terms))

    warnings = []
    for name, columns in terms.items():
        within = _less_means(columns, members)
        if (
            is_label(data.sample_column(name))
            and np.linalg.matrix_rank(within, tol=1e-8) < within.shape[1]
        ):
            terms[name] = within
            warnings.append(
                f"Some conditions share no '{name}', so differences in mean may be due to it. "
                "The test of rhythms allows for its levels all the same."
            )
    none = np.empty((len(labels), 0))
    offsets = np.hstack([none, *own_levels, *(c - c.mean(axis=0) for c in terms.values())])
    offsets = orth(offsets, 1e-8) if np.abs(offsets).sum() > 1e-8 else none
    return Conditions(
        names, labels, times_of(data), courses, offsets, none, tuple(steps), tuple(warnings)
    )


def require_comparable(conditions: Conditions, period: float) -> None:
    """Refuse a design in which some condition's wave cannot be estimated."""
    for label, name in enumerate(conditions.names):
        times = conditions.times[conditions.labels == label]
        wave = waves(times, period)
        spanned = len(np.unique(times)) > 2 and np.ptp(times) + median_step(times) >= 0.75 * period
        if not spanned or np.linalg.matrix_rank(wave - wave.mean(axis=0), tol=1e-6) < 2:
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


def phase_doubts(conditions: Conditions, period: float) -> list[str]:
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
    members, times = conditions.members, conditions.times
    trends = _less_means(members * trend_column(times), members)
    if trend:
        conditions = _with(conditions, trends, "Each condition was given a linear trend.")
        if project_out(conditions.design(period)).df < 2:
            raise InputError(
                f"These samples are too few to fit a trend as well. Omit {flag('trend')}."
            )
    long = all(supports_trend(times[column > 0], period) for column in members.T)
    if trend is None and long and _widely_needed(values, conditions.design(period), trends):
        step = "Many genes trend, so each condition was given a linear trend."
        conditions = _with(conditions, trends, step)
    second = waves(times, period / 2)
    if _widely_needed(values, conditions.design(period), second):
        step = "Many rhythms are not sine waves, so a second harmonic was fitted, shared by all."
        conditions = _with(conditions, orth(second, 1e-8), step)
    return conditions


def _with(conditions: Conditions, columns: Floats, step: str) -> Conditions:
    extras = np.hstack([conditions.extras, columns])
    return replace(conditions, extras=extras, steps=(*conditions.steps, step))


def _widely_needed(values: Floats, design: Floats, columns: Floats) -> bool:
    """Tell whether clearly more genes need these terms than chance would make it seem."""
    plain, wider = project_out(design), project_out(np.hstack([design, columns]))
    aliased = plain.df - wider.df < np.linalg.matrix_rank(columns, tol=1e-8)
    if wider.df < _MIN_DF_FOR_EXTRAS or aliased:
        return False
    before, after = (np.nansum(residuals(values, p) ** 2, axis=1) for p in (plain, wider))
    df, gained = np.maximum(wider.df - np.isnan(values).sum(axis=1), 1), plain.df - wider.df
    f = np.maximum(before - after, 0) / gained / np.maximum(after / df, 1e-12)
    p_values = fdtrc(gained, df, f)
    by_chance = 0.05 + max(0.02, 3 * np.sqrt(0.05 / len(values)) + 1 / len(values))
    return bool((p_values < 0.05).mean() > by_chance or (adjust(p_values) < 0.01).mean() > 0.01)


def _courses(data: Expression, subject: str, labels: Ints) -> Ints:
    fact = data.sample_column(subject)
    if fact.isna().any():
        raise InputError(f"These samples have no '{subject}': {preview(fact.index[fact.isna()])}.")
    codes = pd.factorize(fact.astype(str), sort=True)[0]
    return np.unique(codes * (labels.max() + 1) + labels, return_inverse=True)[1]


def _implied_subject(data: Expression, labels: Ints, covariates: Sequence[str]) -> str | None:
    """Take a covariate named subject, or else the series if a condition has several."""
    for name in covariates:
        if name.casefold() == "subject":
            return name
    if "series" in data.samples and data.samples["series"].groupby(labels).nunique().max() > 1:
        return "series"
    return None


def _less_means(columns: Floats, members: Floats) -> Floats:
    rest: Floats = columns - members @ np.linalg.lstsq(members, columns)[0]
    return rest
