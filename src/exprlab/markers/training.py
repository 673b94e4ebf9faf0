"""Which samples train the model, which of them are independent, and how they fall into folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from exprlab._data.design import Design, level_codes
from exprlab._data.expression import Expression
from exprlab._data.provenance import Column
from exprlab._data.samples import chosen
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question, labelled_samples
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.parallel import generator
from exprlab._stats.projection import less_fit, orthonormal
from exprlab.markers.options import MarkerOptions
from exprlab.markers.preprocessing import blank_samples, labels_of, numbers_of

MAX_CLASSES, MAX_FOLDS = 50, 100


@dataclass(frozen=True)
class Training:
    """The samples to learn from, with the values as they were measured.

    ``outcome`` is each sample's place among the ``classes`` or, if there are none, its response.
    ``covariates`` are in every model. ``batches`` are the columns that the design found by itself,
    which new samples need not have. ``subject`` is the column that holds the unit of replication.
    """

    data: Expression
    column: str
    classes: tuple[str, ...]
    outcome: Floats
    covariates: tuple[Column, ...]
    batches: pd.DataFrame
    subject: pd.Series | None

    def take(self, which: Bools) -> Self:
        """Keep some of the samples."""
        return replace(self, data=self.data.take_samples(which), outcome=self.outcome[which])

    @property
    def batch_terms(self) -> Floats:
        """Uncorrelated terms × samples for the batches, with mean 0 and variance 1."""
        sheet, n = self.batches.loc[self.data.values.columns], len(self.outcome)
        codes = [level_codes(column) for _, column in sheet.items()]
        members = np.hstack([np.ones((n, 1)), *(np.eye(c.max() + 1)[c] for c in codes)])
        terms: Floats = np.sqrt(n) * orthonormal(members - members.mean(axis=0)).T
        return terms

    @property
    def subjects(self) -> Ints:
        """A number for each sample's subject. Without such a column, each sample is its own."""
        if self.subject is None:
            return np.arange(len(self.outcome))
        return pd.factorize(self.subject[self.data.values.columns])[0]

    @property
    def units(self) -> Ints:
        """A number for each set of samples that counts as one observation.

        That is a subject's samples of one class, or with one response. If the response differs
        more between subjects than within them, even its different values are not independent
        evidence, and the whole subject is one observation.
        """
        subjects, y = self.subjects, self.outcome
        if not self.classes and 1 < (k := subjects.max() + 1) < len(y):
            means = means_by(subjects, y)[subjects]
            if means.var() / (k - 1) > (y - means).var() / (len(y) - k):
                return subjects
        return pd.factorize(pd.MultiIndex.from_arrays([subjects, y]))[0]


def means_by(units: Ints, values: Floats) -> Floats:
    """Average the last axis within units, which are numbered as they come. Gaps are skipped."""
    if units[-1] == len(units) - 1:
        return values
    means = pd.DataFrame(values.T).groupby(units).mean().to_numpy(copy=True)
    return means.T.reshape(*values.shape[:-1], len(means))


def held_out(data: Expression, test: Mapping[str, object] | None) -> Bools:
    """Find the samples that meet every condition of ``test``."""
    mask = np.full(data.values.shape[1], bool(test))
    for column, wanted in (test or {}).items():
        mask &= chosen(data.sample_column(column), wanted)
    if test and (mask.all() or not mask.any()):
        raise InputError(
            f"{flag('test')} matches {mask.sum()} of the {len(mask)} samples. It must hold some "
            "out, and leave others to learn from."
        )
    return mask


def training_samples(table: Expression, tested: Bools, options: MarkerOptions) -> Training:
    """Prepare the samples that can be learned from. The held-out ones take no part, even here."""
    column = str(table.sample_column(options.group or options.response or "").name)
    question = Question(
        group=column, covariates=options.covariates, max_groups=MAX_CLASSES, signed=False
    )
    unused = tested | blank_samples(table.matrix, table.scale)
    data = labelled_samples(table.take_samples(~unused) if unused.any() else table, question)
    if options.group is None:
        numbers_of(data.samples[column], "response")
        data, question = (
            data.with_roles(ignore=[column]),
            replace(question, group=None, response=column),
        )
    else:
        data = _without_lone_classes(data, column)
    # Blocks cross the classes evenly, so unlike batches they cannot pass for them.
    needs = Needs(
        scale="any", normalized=False, fits_terms=False, removes_batches=True, question=question
    )
    data, design = _as_fitted(prepare(data, needs), column)
    classes = design.levels if options.group else ()
    outcome = design.labels if classes else numbers_of(data.samples[column], "response").to_numpy()
    if classes:
        _require_unconfounded(design)
    covariates = tuple(design.columns[name] for name in design.named("covariate"))
    batches = design.samples[design.named("batch")]
    subjects = labels_of(design.samples[design.subject]) if design.subject else None
    if subjects is not None:  # A sample of no known subject is one of its own.
        subjects = subjects.fillna(subjects.index.to_series())
    return Training(data, column, classes, outcome.astype(float), covariates, batches, subjects)


def _without_lone_classes(data: Expression, column: str) -> Expression:
    labels = labels_of(data.samples[column])
    counts = labels.value_counts().sort_index()
    lone = list(counts.index[counts == 1])
    listed = preview((f"{name} ({count})" for name, count in counts.items()), 8)
    if len(counts) > MAX_CLASSES or len(lone) > max(len(labels) / 2, 2):
        raise InputError(
            f"'{column}' has {len(counts):,} values in {len(labels):,} training samples: {listed}. "
            f"Name a column of 2 to {MAX_CLASSES} classes or, for a measurement, use "
            f"{flag('response')}."
        )
    if len(counts) - len(lone) < 2:
        raise InputError(
            f"Markers need at least two classes of two or more training samples each, but "
            f"'{column}' has: {listed}. Add samples, or check {flag('group')}, {flag('where')} "
            f"and {flag('test')}."
        )
    if not lone:
        return data
    warning = f"Classes of one training sample were left out: {preview(lone)}."
    return data.take_samples(~labels.isin(lone).to_numpy()).noted(warnings=[warning])


def _as_fitted(ready: Prepared, outcome: str) -> tuple[Expression, Design]:
    """Show a response as the tested column, though it has no groups."""
    columns, record = dict(ready.design.columns), ready.data.provenance
    if ready.design.group is None:
        columns[outcome] = Column(outcome, "tested", is_label=False)
    record = replace(record, design=tuple(columns.values()))
    return replace(ready.data, provenance=record), replace(ready.design, columns=columns)


def _require_unconfounded(design: Design) -> None:
    """Refuse covariates that give a class away: they would predict it, and hide its markers."""
    named = design.named("covariate")
    model = np.column_stack([np.ones(len(design.labels)), *design.terms(named).values()])
    members = np.eye(len(design.levels))[design.labels]
    if (given_away := np.abs(less_fit(members, model)).max(axis=0) < 1e-8).any():
        raise InputError(
            f"The design is confounded: the covariates {preview(named)} alone tell "
            f"which samples have '{design.group}' {design.levels[given_away.argmax()]}, so no gene "
            "can add to that. Leave them out; markers may then reflect them as much as the class."
        )


def assign_folds(training: Training, folds: str | int, seed: int) -> pd.Series:
    """Return each sample's fold: a column's value, or one of N folds of whole subjects."""
    if isinstance(folds, str):
        labels = labels_of(training.data.sample_column(folds))
        if labels.isna().any():
            absent = preview(labels.index[labels.isna()])
            raise InputError(
                f"These samples have no '{folds}' for {flag('folds')}: {absent}. Fill it in."
            )
        levels = np.array(sorted(labels.unique()))
        if len(levels) < 2:
            raise InputError(f"{flag('folds')} needs two or more values, but '{folds}' has one.")
        if len(levels) <= MAX_FOLDS:
            return labels
        packed = dict(zip(levels, _dealt(np.zeros(len(levels)), 10, seed), strict=True))
        return labels.map(packed).astype(str)
    subjects = training.subjects
    most = min(subjects.max() + 1, MAX_FOLDS)
    if not isinstance(folds, int | np.integer) or not 2 <= folds <= most:
        raise InputError(f"{flag('folds')} must name a column, or be 2 to {most}, not {folds}.")
    dealt = _dealt(means_by(subjects, training.outcome), folds, seed)
    return pd.Series(dealt[subjects], training.data.values.columns).astype(str)


def _dealt(outcome: Floats, folds: int, seed: int) -> Ints:
    """Deal out in order of the outcome, so that every fold gets its share of each."""
    order = np.lexsort((generator((seed, 0)).random(len(outcome)), outcome))
    return np.argsort(order) % folds + 1
