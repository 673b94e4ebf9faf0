"""What the sample sheet gives: the outcome, forced covariates, the test set and the folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.design import MAX_GROUPS, is_label, split_groups
from exprlab._data.expression import Expression
from exprlab._data.samples import chosen
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.parallel import generator

MIN_SAMPLES = 4
MAX_FOLDS = 100
_MAX_COVARIATE_TERMS = 100


@dataclass(frozen=True)
class Covariate:
    """One forced term: a standardized number or, with a ``level``, a centred indicator."""

    column: str
    level: str | None
    centre: float
    spread: float


def labels_of(fact: pd.Series) -> pd.Series:
    """Return a fact as text, with 1.0 written as 1. Missing values stay missing."""
    texts = fact.astype(object).map(
        lambda value: f"{value:.10g}" if isinstance(value, float) else str(value)
    )
    return texts.astype(object).where(fact.notna().to_numpy())


def numbers_of(fact: pd.Series, role: str) -> pd.Series:
    """Return a fact as numbers, and refuse one that holds anything else."""
    numbers = pd.to_numeric(fact.astype(object), errors="coerce").astype(float)
    if (bad := fact.notna() & ~np.isfinite(numbers)).any():
        raise InputError(
            f"The {role} '{fact.name}' must hold numbers, but {fact.index[bad][0]} has "
            f"'{fact[bad].iloc[0]}'. Correct it, or write NA. For classes, use {flag('group')}."
        )
    return numbers


def held_out(data: Expression, test: Mapping[str, object] | None) -> Bools:
    """Find the samples that meet every condition of ``test``."""
    if not isinstance(test, Mapping | None):
        raise InputError(
            f"test must map a column to a value, as {{'split': 'test'}}, not {test!r}."
        )
    mask = np.full(data.values.shape[1], bool(test))
    for column, wanted in (test or {}).items():
        mask &= chosen(data.sample_column(column), wanted)
    if test and (mask.all() or not mask.any()):
        raise InputError(
            f"{flag('test')} matches {mask.sum()} of the {len(mask)} samples. It must hold some "
            "out, and leave others to learn from."
        )
    return mask


def training_classes(data: Expression, column: str, train: Bools) -> tuple[list[str], list[str]]:
    """Return the classes that can be learned, the baseline first, and those of one sample."""
    counts = labels_of(data.sample_column(column))[train].value_counts().sort_index()
    lone = list(counts.index[counts == 1])
    listed = preview((f"{name} ({count})" for name, count in counts.items()), 8) or "none"
    if len(counts) > MAX_GROUPS or len(lone) > max(train.sum() / 2, 2):
        raise InputError(
            f"'{column}' has {len(counts):,} values in {train.sum():,} training samples: {listed}. "
            f"Name a column of 2 to {MAX_GROUPS} classes or, for a measurement, use "
            f"{flag('response')}."
        )
    if len(counts) - len(lone) < 2:
        raise InputError(
            f"Markers need at least two classes of two or more training samples each, but "
            f"'{column}' has: {listed}. Add samples, or check {flag('group')}, {flag('where')} "
            f"and {flag('test')}."
        )
    learnable = train & ~labels_of(data.sample_column(column)).isin(lone).to_numpy()
    return split_groups(data.take_genes(np.arange(1)).take_samples(learnable), column)[0], lone


def learn_covariates(data: Expression, columns: Sequence[str]) -> tuple[Covariate, ...]:
    """Return the terms for these columns of the training samples. Each level gets one."""
    terms: list[Covariate] = []
    for fact in {fact.name: fact for fact in map(data.sample_column, columns)}.values():
        name = str(fact.name)
        if fact.isna().any():
            raise InputError(
                f"These samples have no '{name}': {preview(fact.index[fact.isna()])}. Fill it in, "
                f"or leave it out of {flag('covariates')}."
            )
        if not is_label(fact):
            numbers = numbers_of(fact, "covariate")
            terms.append(Covariate(name, None, float(numbers.mean()), float(numbers.std()) or 1.0))
        else:
            shares = labels_of(fact).value_counts(normalize=True).sort_index()
            terms += [Covariate(name, level, float(share), 1.0) for level, share in shares.items()]
    if len(terms) > min(_MAX_COVARIATE_TERMS, data.values.shape[1] - 2):
        raise InputError(
            f"{flag('covariates')} make {len(terms)} terms, too many for {data.values.shape[1]} "
            f"training samples (the limit is {_MAX_COVARIATE_TERMS}). Leave out columns with many "
            "levels."
        )
    return tuple(terms)


def covariate_rows(data: Expression, terms: Sequence[Covariate]) -> Floats:
    """Return terms × samples, with NaN where a value is missing or a level was never seen."""
    rows = np.empty((len(terms), data.values.shape[1]))
    for row, term in zip(rows, terms, strict=True):
        fact = data.sample_column(term.column)
        if term.level is None:
            values = numbers_of(fact, "covariate")
        else:
            labels = labels_of(fact)
            known = labels.isin([other.level for other in terms if other.column == term.column])
            values = (labels == term.level).astype(float).where(known)
        row[:] = (values.to_numpy() - term.centre) / term.spread
    return rows


def require_unconfounded(data: Expression, column: str, covariates: Sequence[str]) -> None:
    """Refuse covariates that give a class away: they would predict it, and hide its markers."""
    rows = covariate_rows(data, learn_covariates(data, covariates))
    design = np.vstack([np.ones(rows.shape[1]), rows]).T
    members = pd.get_dummies(labels_of(data.sample_column(column)), dtype=float)
    left = members - design @ np.linalg.lstsq(design, members.to_numpy(), rcond=1e-10)[0]
    if len(given_away := members.columns[left.abs().max() < 1e-8]):
        raise InputError(
            f"The design is confounded: {flag('covariates')} {','.join(covariates)} alone tell "
            f"which samples have '{column}' {given_away[0]}, so no gene can add to that. Leave "
            "the covariate out; markers may then reflect it as much as the class."
        )


def assign_folds(data: Expression, folds: str | int, outcome: Floats, seed: int) -> pd.Series:
    """Return each sample's fold: a column's value, or one of N folds balanced on the outcome."""
    n = len(outcome)
    if isinstance(folds, str):
        labels = labels_of(data.sample_column(folds))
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
    if not isinstance(folds, int | np.integer) or not 2 <= folds <= min(n, MAX_FOLDS):
        raise InputError(
            f"{flag('folds')} must name a column, or be from 2 to {min(n, MAX_FOLDS)}, not {folds}."
        )
    return pd.Series(_dealt(outcome, folds, seed), data.values.columns).astype(str)


def _dealt(outcome: Floats, folds: int, seed: int) -> Ints:
    order = np.lexsort((generator((seed, 0)).random(len(outcome)), outcome))
    return np.argsort(order) % folds + 1
