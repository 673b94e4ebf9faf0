"""The linear model of a time course: a curve for each condition, beside the covariates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exprlab._data.design import Design, require_identifiable
from exprlab._prepare.conditions import followed_units, shares_times
from exprlab._prepare.replicates import repeats_in_time
from exprlab._prepare.structure import names_processing, nested
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.averages import combination_codes, level_means
from exprlab._stats.projection import less_fit, orthonormal
from exprlab._stats.splines import curve_terms, time_curve

MAX_TERMS = 600
"""Conditions × terms of their curves. Each gene's fit costs the square of this."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CourseModel:
    """The independent samples of a course, and the terms to fit to them.

    Attributes
    ----------
    merged
        For each sample of the design, its place here. Repeats of one subject and time share one.
    times, labels, cells
        Each sample's time, its condition, and a number for each time of each condition.
    curves, contrasts
        Cells × terms of the conditions' curves; and contrasts × those terms, which are all zero if
        every condition stays at one common level.
    shared, nuisance
        Samples × terms of a curve that all conditions have, and of the covariates.
    subjects, courses
        Numbers for the units of replication, and for the subjects or blocks that were followed
        over time. None if there are none.
    common_start
        Whether all curves begin at the baseline's samples of time 0.
    """

    merged: Ints
    times: Floats
    labels: Ints
    cells: Ints
    curves: Floats
    contrasts: Floats
    shared: Floats
    nuisance: Floats
    subjects: Ints | None
    courses: Ints | None
    common_start: bool
    alerts: tuple[str, ...]

    @classmethod
    def of(cls, design: Design, n_terms: int | None, *, common_start: bool) -> Self:
        """Build the model, or say why the samples allow none."""
        merged = repeats_in_time(design)
        first = np.unique(merged, return_index=True)[1]
        times, labels = design.samples["time"].to_numpy(dtype=float)[first], design.labels[first]
        cells = combination_codes(labels, times)
        common_start = bool(common_start and labels.any() and times.min() == 0)
        shared = time_curve(times, _n_terms(times, labels, design, n_terms, common_start))
        of_cells = np.unique(cells, return_index=True)[1]
        build = _curves_from_one_start if common_start else _curves
        curves, contrasts = build(shared[of_cells], labels[of_cells])
        nuisance, alerts = _nuisance(design, merged, curves[cells])
        if len(times) <= curves.shape[1] + nuisance.shape[1]:
            raise InputError(
                f"The {len(times)} independent samples leave none to estimate noise from. Add "
                f"replicates or times, or lower {flag('terms')}, or use fewer covariates."
            )
        subjects = _subjects(design, first)
        return cls(
            merged=merged,
            times=times,
            labels=labels,
            cells=cells,
            curves=curves,
            contrasts=contrasts,
            shared=shared,
            nuisance=nuisance,
            subjects=subjects,
            courses=_followed(design, first),
            common_start=common_start,
            alerts=(*alerts, *_doubts(design, first, cells, common_start)),
        )

    @property
    def matrix(self) -> Floats:
        """Samples × all terms, with those of the curves first."""
        return np.hstack([self.curves[self.cells], self.nuisance])

    def without_change(self) -> Floats:
        """Return the design in which each condition stays at the level of its start."""
        starts = np.zeros_like(self.labels) if self.common_start else self.labels
        return np.hstack([np.eye(starts.max() + 1)[starts], self.nuisance])

    def without_difference(self) -> Floats:
        """Return the design in which all conditions follow one curve."""
        return np.column_stack([np.ones(len(self.times)), self.shared, self.nuisance])

    def without_interaction(self) -> Floats:
        """Return the design in which the conditions' curves are parallel."""
        return np.hstack([self.without_change(), self.shared])

    def without_levels(self) -> Floats:
        """Return the design in which the curves may differ in shape, but not on average."""
        shapes = orthonormal(less_fit(self.matrix, self.without_interaction()))
        return np.hstack([self.without_difference(), shapes])


def _n_terms(
    times: Floats, labels: Ints, design: Design, asked: int | None, common_start: bool
) -> int:
    """Check that each condition has a course to compare, and choose the terms of its curve."""
    own = [np.unique(times[labels == label]) for label in range(labels.max() + 1)]
    most = max(len(np.union1d(sampled, [0] * common_start)) for sampled in own)
    if most < 3:
        raise InputError(
            f"A time course needs three or more times, but there are {most}"
            f"{' in each condition' * (len(own) > 1)}. Two times are two groups: compare them "
            f"with diff and {flag('group', 'time')}."
        )
    for name, sampled in zip(design.levels, own, strict=True):
        if min(sampled[-1], own[0][-1]) <= max(sampled[0], own[0][0]):
            raise InputError(
                f"The conditions of '{design.group}' must be followed over the same stretch of "
                f"time, but '{name}' has {preview(f'{time:g}' for time in sampled)}. If they "
                f"follow each other, leave {flag('group')} out."
            )
    if asked is not None and asked >= most:
        raise InputError(f"{most} times allow {flag('terms')} up to {most - 1}, not {asked}.")
    n_terms = asked or curve_terms(most, len(times) // len(own))
    if len(own) * (n_terms + 1) > MAX_TERMS:
        raise InputError(
            f"{len(own)} curves of {n_terms + 1} terms are past the limit of {MAX_TERMS} in all. "
            f"Lower {flag('terms')}."
        )
    return n_terms


def _curves(shared: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Return cells × terms and contrasts × terms, given the cells' spline and conditions."""
    bases, changes, levels = [], [], []
    for label in range(labels.max() + 1):
        spline = shared[labels == label]
        shapes = _independent(spline, np.ones((len(spline), 1)))
        shapes = np.linalg.qr(shapes - shapes.mean(axis=0))[0]
        whole = np.column_stack([np.ones(len(spline)), shapes])
        # A term for each time fits the same as a spline through all of them, and much faster.
        bases.append(np.eye(len(spline)) if whole.shape[1] == len(spline) else whole)
        changes.append(shapes.T @ bases[-1])
        levels.append(bases[-1].mean(axis=0))
    means = _block_diagonal([level[None] for level in levels])
    return _block_diagonal(bases), np.vstack([_block_diagonal(changes), means[1:] - means[0]])


def _block_diagonal(parts: list[Floats]) -> Floats:
    """Do as SciPy's ``block_diag``, which takes longer to import than most courses to test."""
    return np.block(
        [[a if a is b else np.zeros((len(a), b.shape[1])) for b in parts] for a in parts]
    )


def _curves_from_one_start(shared: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Do as `_curves`, with a single level: that of the first cell, where every curve begins."""
    level, changes = np.ones((len(labels), 1)), shared - shared[0]
    own = [changes * (labels == label)[:, None] for label in range(labels.max() + 1)]
    curves = np.hstack([level, *(np.linalg.qr(_independent(each, level))[0] for each in own)])
    return curves, np.eye(curves.shape[1])[1:]


def _independent(columns: Floats, others: Floats) -> Floats:
    """Keep each column that adds to ``others`` and to those kept before it."""
    basis, kept = orthonormal(others), []
    for place, column in enumerate(columns.T):
        rest = column - basis @ (basis.T @ column)
        if (length := np.linalg.norm(rest)) > 1e-6 * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / length])
            kept.append(place)
    return columns[:, kept]


def _nuisance(design: Design, merged: Ints, curves: Floats) -> tuple[Floats, list[str]]:
    """Fit the user's covariates or refuse them; fit other terms as far as the curves allow."""
    terms = {name: level_means(term, merged) for name, term in design.terms().items()}
    named = {name: terms.pop(name) for name in design.named("covariate")}
    tested = f"{design.group} over time" if design.group else "time"
    require_identifiable({tested: _independent(curves, np.ones((len(curves), 1))), **named})
    fitted, alerts = np.hstack([curves[:, :0], *named.values()]), []
    for name, term in terms.items():
        kept = _independent(term, np.hstack([curves, fitted]))
        constant = np.column_stack([np.ones(len(term)), fitted])
        if names_processing(name) and kept.shape[1] < _independent(term, constant).shape[1]:
            alerts.append(_confounded(name))
        fitted = np.hstack([fitted, kept])
    return fitted, alerts


def _subjects(design: Design, first: Ints) -> Ints | None:
    if design.subject is None:
        return None
    units = design.units(design.subject)[first]
    if design.group and units.max() < len(design.levels) and not design.separates(design.subject):
        return None  # One series for each condition, which the findings point out.
    return units if units.max() + 1 < len(units) else None


def _followed(design: Design, first: Ints) -> Ints | None:
    """Number the series of the subjects, or else of blocks, that have one sample at each time."""
    name = followed_units(design, first)
    return None if name is None else combination_codes(design.units(name), design.labels)[first]


def _doubts(design: Design, first: Ints, cells: Ints, common_start: bool) -> list[str]:
    """Say what these samples cannot tell apart."""
    times, labels = design.samples["time"].to_numpy(dtype=float), design.labels
    moments = np.unique(times, return_inverse=True)[1]
    alerts = [
        _confounded(name)
        for name in design.named("unused")
        if names_processing(name)
        and 0 < (codes := design.codes(name)).max() < len(codes) - 1
        and nested(moments, codes)
    ]
    if labels.any() and not shares_times(labels, times, np.zeros_like(labels)):
        alerts.append(
            "The conditions were sampled at different times, so only smooth curves link them: a "
            "brief response that one of them misses counts as a difference."
        )
    starts = np.array([times[labels == label].min() for label in range(labels.max() + 1)])
    if common_start:
        alerts.append(
            "The one set of samples at time 0 was taken as the start of all conditions. If "
            "they differed already then, as strains may, leave those samples out."
        )
    elif (late := starts > starts.min()).any():
        alerts.append(
            f"Sampling began later for {preview(np.array(design.levels)[late])}. Changes and "
            "onsets are measured from each condition's own first time."
        )
    if cells.max() + 1 == len(first):
        between = ", and nor can a difference from that between any two series" * bool(labels.any())
        alerts.append(
            "No time was sampled twice, so noise is what a smooth curve leaves. A slow drift "
            f"cannot be told from a response{between}."
        )
    return alerts


def _confounded(name: str) -> str:
    return (
        f"'{name}' changes with the time or the condition, so some of what is found may be an "
        "effect of processing. No analysis can tell the two apart."
    )
