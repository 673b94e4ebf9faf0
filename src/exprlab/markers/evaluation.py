"""Keep samples apart from the training, and predict them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.progress import listening, track
from exprlab.markers.facts import held_out, labels_of, numbers_of, training_classes
from exprlab.markers.fitting import Fit, Settings, fit
from exprlab.markers.model import forecast
from exprlab.markers.recipe import KnownScale, blank_samples
from exprlab.markers.result import CROSS_VALIDATION, TEST, TRAINING, UNLABELLED
from exprlab.markers.scoring import truth_column

_FOLD_RUNS = 2
_FOLD_TOLERANCE = 0.05


@dataclass(frozen=True)
class Split:
    """What is known of each sample, and its part.

    ``truth`` has every sample's class or response. ``outcome`` has the training samples', as
    numbers. Samples that are neither ``train`` nor ``test`` are unlabelled or were left out.
    """

    column: str
    classes: tuple[str, ...]
    truth: pd.Series
    outcome: Floats
    train: Bools
    test: Bools
    notes: Provenance


def split_samples(
    data: Expression, *, group: str | None, response: str | None, test: Mapping[str, object] | None
) -> Split:
    """Decide which samples train the model."""
    fact = data.sample_column(group or response or "")
    column, names = str(fact.name), data.values.columns
    truth = numbers_of(fact, "response") if group is None else labels_of(fact)
    tested, blank = held_out(data, test), blank_samples(data.matrix, cast("KnownScale", data.scale))
    unlabelled = truth.isna().to_numpy() & ~tested
    train, warnings = ~(tested | unlabelled | blank), []
    if unlabelled.any():
        warnings.append(
            f"These samples have no '{column}', so they were predicted but not learned from: "
            f"{preview(names[unlabelled])}."
        )
    classes: list[str] = []
    if group is not None:
        classes, lone = training_classes(data, column, train)
        train &= ~truth.isin(lone).to_numpy()
        if lone:
            warnings.append(f"Classes of one training sample were left out: {preview(lone)}.")
    outcome = (truth[train].map(classes.index) if classes else truth[train]).to_numpy(dtype=float)
    notes = Provenance(warnings=tuple(warnings))
    return Split(column, tuple(classes), truth, outcome, train, tested, notes)


def evaluate(
    found: Fit,
    data: Expression,
    split: Split,
    fold_of: pd.Series | None,
    settings: Settings,
    seed: int,
) -> pd.DataFrame:
    """Predict every sample that the model has not seen, and the others by cross-validation.

    With neither folds nor a test set, the training samples get their fitted values.
    """
    roles = np.select(
        [split.test, split.train, split.truth.isna()], [TEST, TRAINING, UNLABELLED], "left out"
    )
    direct = ~split.train | (fold_of is None and not split.test.any())
    parts = [_predict(found, data, direct).assign(role=roles[direct])] if direct.any() else []
    if fold_of is not None:
        parts += _cross_validate(data, split, fold_of, settings, seed)
    table = pd.concat(parts)
    table.insert(0, truth_column(split.classes), split.truth[table.index])
    return table


def _predict(found: Fit, data: Expression, which: Bools) -> pd.DataFrame:
    values = data.matrix[np.ix_(found.used, np.flatnonzero(which))]
    values[:, blank_samples(values, found.model.recipe.scale)] = np.nan
    facts = data.take_genes(np.arange(1)).take_samples(which)
    return forecast(found.model, found.model.draws, values, facts)


def _cross_validate(
    data: Expression, split: Split, fold_of: pd.Series, settings: Settings, seed: int
) -> list[pd.DataFrame]:
    # Predictions average over genes, so they settle long before each gene's probability does.
    sampling = settings.sampling
    budget = sampling.budget and sampling.budget * _FOLD_RUNS // sampling.runs
    tolerance = max(sampling.tolerance, _FOLD_TOLERANCE)
    brief = replace(sampling, runs=_FOLD_RUNS, tolerance=tolerance, budget=budget)
    settings = replace(settings, sampling=brief, renormalized=False)
    folds = fold_of.reindex(data.values.columns)
    names, parts = sorted(fold_of.unique()), []
    for number, name in enumerate(track(names, label="Cross-validating", total=len(names))):
        inside = (folds == name).to_numpy()
        outcome = split.outcome[~inside[split.train]]
        if len(np.unique(outcome)) < 2:
            raise InputError(
                f"Without the fold '{name}', all training samples have the same '{split.column}'. "
                f"Choose {flag('folds')} that cut across it."
            )
        try:
            with listening(None):
                rest = data.take_samples(split.train & ~inside)
                found = fit(rest, outcome, settings, (seed, 2, number))
        except InputError as error:
            raise InputError(f"Without the fold '{name}': {error}") from error
        parts.append(_predict(found, data, inside).assign(role=CROSS_VALIDATION, fold=name))
    return parts
