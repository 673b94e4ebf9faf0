"""The independent samples of a rhythm study, and the terms to fit beside the wave.

A covariate that the user named is fitted or refused. Subjects, and the batches and blocks that
`prepare` found, are fitted where the samples allow it and otherwise left out, on the record.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from exprlab._data.convert import ExpressionLike
from exprlab._data.expression import Expression
from exprlab._data.facts import Averaged
from exprlab._prepare.conditions import followed_units
from exprlab._prepare.courses import times_of
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question
from exprlab._prepare.replicates import repeats_in_time
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._stats.averages import combination_codes, level_means
from exprlab._stats.projection import decompose, less_fit, project_out, residuals
from exprlab._stats.timecourse import average_replicates
from exprlab.rhythm.options import WaveOptions

MIN_VALUES, MAX_SAMPLES = 6, 3000
"""Conventions: a mean and a wave leave three degrees of freedom in six values, and cost sets the
upper limit."""
_MAX_INFLATION = 5.0
"""The customary limit of a variance inflation factor. Batches that each hold half of the cycle
exceed it: rhythmic genes alone would make them look like batches."""


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples, with those of one subject, condition and time averaged.

    Attributes
    ----------
    merged
        For each sample of ``ready``, its place in ``data``.
    labels, courses
        Each sample's condition, and a number for each subject within a condition. ``courses`` is
        None unless the subjects were followed over time.
    subjects
        A number for each of those subjects, across the conditions.
    named, found
        Samples × columns for the user's covariates, and for the other terms of the design.
    """

    ready: Prepared
    data: Expression
    merged: Ints
    labels: Ints
    courses: Ints | None
    named: dict[str, Floats]
    found: dict[str, Floats]
    subjects: Ints | None = None

    @classmethod
    def of(
        cls,
        table: ExpressionLike,
        options: WaveOptions,
        group: str | None = None,
        baseline: str | float | None = None,
    ) -> Self:
        """Prepare one time course, or one for each ``group``."""
        question = Question(
            group=group, baseline=baseline, covariates=options.covariates, subject=options.subject
        )
        needs = Needs(
            courses="one" if group is None else "several",
            min_values=MIN_VALUES,
            min_present=2 / 3,
            question=question,
            between=options.between,
        )
        ready = prepare(table, needs)
        data, design, merged = ready.data, ready.design, repeats_in_time(ready.design)
        if len(merged) > MAX_SAMPLES:
            raise InputError(
                f"The rhythm tests take up to {MAX_SAMPLES:,} samples, not {len(merged):,}."
            )
        first, terms = np.unique(merged, return_index=True)[1], design.terms()
        if len(first) < len(merged):
            step = f"Samples of one '{design.subject}' at one time were averaged."
            means = average_replicates(data.matrix, merged)
            data = data.take_samples(first).with_values(means, step=step)
            data = data.recorded(Averaged(design.subject))
            terms = {name: average_replicates(term.T, merged).T for name, term in terms.items()}
        asked = {data.sample_column(name).name for name in options.covariates}
        named = {name: terms.pop(name) for name in list(terms) if name in asked}
        samples = cls(ready, data, merged, design.labels[first], None, named, terms)
        # In a comparison, several series in one condition are its subjects.
        series = [name for name in design.named("series") if name not in asked and group]
        for name in [design.subject] if design.subject else series:
            if design.subject or samples._courses(name, first).max() >= len(design.levels):
                samples = samples._following(name, first)
        # A block with a course of its own is a subject too: its noise may persist over time.
        if samples.subjects is None and (block := followed_units(design, first)):
            samples = samples._following(block, first)
        return samples

    def _courses(self, subject: str, first: Ints) -> Ints:
        return combination_codes(self.ready.design.units(subject)[first], self.labels)

    def _following(self, subject: str, first: Ints) -> Self:
        """Give each subject a level in each condition, which suits nested and crossed designs."""
        courses, units = self._courses(subject, first), self.ready.design.units(subject)[first]
        # A level of its own would use up a subject that was sampled once.
        if (np.bincount(courses)[courses] > 1).mean() < 0.5:
            step = f"Most or all of '{subject}' were sampled at one time, and count as independent."
            return replace(self, data=self.data.noted(steps=[step]), subjects=units)
        levels = np.eye(courses.max() + 1)[courses]
        found = {subject: less_fit(levels, np.eye(self.labels.max() + 1)[self.labels])}
        others = {name: term for name, term in self.found.items() if name != subject}
        return replace(self, courses=courses, subjects=units, found=found | others)

    def crossed_terms(self) -> Floats:
        """Return the terms that cannot hide a rhythm of any period, to scan periods beside."""
        times = times_of(self.data)
        which = np.unique(times, return_inverse=True)[1]
        alike = [
            term
            for term in self.found.values()
            if column_rank(term - level_means(term, which)[which]) == column_rank(term)
        ]
        return np.hstack([np.empty((len(times), 0)), *self.named.values(), *alike])

    def fitting(self, base: Floats, wave: Floats) -> Self:
        """Keep the terms that can be fitted beside ``base`` and the columns of ``wave``."""
        found: dict[str, Floats] = {}
        named, courses, steps, warnings = dict(self.named), self.courses, [], []
        for place, (name, term) in enumerate(self.found.items()):
            is_subject = place == 0 and self.courses is not None
            before = np.hstack([base, *named.values(), *found.values()])
            after = project_out(np.hstack([before, term]))
            # The share of the wave that the term leaves, at the phase where that is least.
            basis = decompose(less_fit(wave, before))[0]
            left = np.linalg.eigvalsh(after.apply(basis.T) @ basis).min(initial=1)
            confounded = left < (1e-8 if is_subject else 1 / _MAX_INFLATION)
            if confounded or after.df < wave.shape[1] + 2:
                cause = "is confounded with the wave" if confounded else "leaves too few samples"
                warnings.append(f"'{name}' {cause}, so it was left out of the model.")
                courses = None if is_subject else courses
                continue
            if is_subject:
                steps.append(f"Each '{name}' was given a level of its own.")
                for other in [
                    n for n in named if not column_rank(less_fit(named[n], np.hstack([base, term])))
                ]:
                    del named[other]
                    steps.append(
                        f"'{other}' is constant within each '{name}', whose level covers it."
                    )
            found[name] = term
        data = self.data.noted(steps=steps, warnings=warnings)
        return replace(self, data=data, courses=courses, named=named, found=found)

    def without_found(self, values: Floats) -> Floats:
        """Shrink the effects of the ``found`` terms to the size of each gene's noise.

        Taking them out wholly would take some noise too, and a test that does not know the
        degrees of freedom that were lost would give p-values that are too small.
        """
        if not self.found:
            return values
        model = project_out(np.hstack([np.ones((values.shape[1], 1)), *self.found.values()]))
        means, noise = np.nanmean(values, axis=1, keepdims=True), residuals(values, model)
        effects, lost = values - means - noise, values.shape[1] - 1 - model.df
        df = np.maximum(model.df - np.isnan(values).sum(axis=1), 1)
        due, seen = np.nansum(noise**2, axis=1) * lost / df, np.nansum(effects**2, axis=1)
        factors = np.sqrt(due / np.where(seen > 1e-12 * due, seen, np.inf))
        # Rounding keeps tied values tied.
        levelled: Floats = np.round(means + noise + factors[:, None] * effects, 10)
        return levelled


def column_rank(columns: Floats) -> int:
    """Count the independent columns, of which there may be none."""
    return int((np.linalg.svdvals(columns) > 1e-8).sum())
