"""Predict new samples from a saved model."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex, Match
from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._selection import Draws
from exprlab.markers.facts import labels_of, numbers_of
from exprlab.markers.model import MarkerModel, forecast
from exprlab.markers.recipe import (
    MIN_GENES_TO_SCALE,
    KnownScale,
    Recipe,
    blank_samples,
    to_logs,
)
from exprlab.markers.scoring import cautions, describe_score, score, truth_column

_LARGEST_LOG = 64


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions(Result):
    """What `predict` returns.

    Attributes
    ----------
    table
        ``sample``, ``class`` if known, ``predicted``, ``p_<class>`` for each class, and
        ``status``. For a continuous response: ``observed``, ``predicted`` and ``sd``.
    model
        The model that was applied.
    """

    command = view = "predict"

    table: pd.DataFrame
    model: MarkerModel

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"predictions": self.table}

    def summary(self) -> dict[str, Any]:
        figures = score(self.table, self.model.classes)
        return {"n_samples": len(self.table), "classes": list(self.model.classes), **figures}

    def own_findings(self) -> list[str]:
        predicted, classes = self.table["predicted"].dropna(), self.model.classes
        counts = preview((f"{(predicted == name).sum():,} {name}" for name in classes), 10)
        lines = [
            f"Predicted '{self.model.column}' for {len(predicted):,} of {len(self.table):,} "
            f"samples{f': {counts}' if classes else ''}."
        ]
        if figures := score(self.table, classes):
            lines.append(f"Against the known values: {describe_score(figures)}.")
        return lines


def predict(model: MarkerModel, data: ExpressionLike, *, best_set: bool = False) -> Predictions:
    """Predict samples by averaging over the model's gene sets.

    Each sample is prepared and predicted alone, so its answer does not depend on the other samples
    in the table. For the same reason, values whose scale is not declared are taken to be on the
    scale of the training table. Samples should come from the same platform as those.

    Parameters
    ----------
    model
        ``select(...).model``, or what `exprlab.io.read_marker_model` returns.
    data
        Genes × samples. If its sample facts hold the model's outcome, the predictions are scored.
    best_set
        Use only the most probable gene set.

    Examples
    --------
    >>> import exprlab
    >>> data = exprlab.simulate.markers_data(n_genes=50, n_samples=60).data
    >>> model = exprlab.markers.select(data, group="class", budget=200_000).model
    >>> list(predict(model, data).table.columns)
    ['sample', 'class', 'predicted', 'p_A', 'p_B', 'status']
    """
    if not isinstance(model, MarkerModel):
        raise InputError(f"Expected a MarkerModel first, not {type(model).__name__}.")
    given = as_expression(data)
    recipe, draws = model.recipe, model.best_set if best_set else model.draws
    declared = given.scale_declared and given.scale in ("counts", "linear", "log2")
    _check_log_base(recipe, given.origin.log_base, declared=declared)
    table = collapse(given if declared else replace(given, scale=recipe.scale))
    match = _match_genes(recipe, draws, table)
    values = np.full((len(recipe.genes), table.values.shape[1]), np.nan)
    values[match.left] = table.matrix[match.right]
    values[:, blank_samples(values, cast("KnownScale", table.scale))] = np.nan
    if not declared:
        _check_scale(recipe, values)
        table = table.noted(steps=[f"Values were taken as {recipe.scale}, like the training ones."])
    elif table.scale != recipe.scale:
        values = _on_training_scale(recipe, values, cast("KnownScale", table.scale))
        warning = (
            f"The model was trained on {recipe.scale} values, and these are {table.scale}. They "
            "were converted, but predictions are sound only if both were processed alike."
        )
        table = table.noted(warnings=[warning])
    predictions = forecast(model, draws, values, table)
    predictions.insert(0, truth_column(model.classes), _known(model, table))
    predictions = predictions.reset_index()
    provenance = table.provenance.merge(model.provenance).add(
        steps=[match.step, recipe.describe()],
        warnings=[*_absence_warning(recipe, draws, match), *cautions(predictions, model.classes)],
        parameters={"best_set": best_set},
    )
    return Predictions(provenance=provenance, data=given, table=predictions, model=model)


def _known(model: MarkerModel, table: Expression) -> pd.Series:
    if model.column.casefold() not in [str(name).casefold() for name in table.samples]:
        return pd.Series(np.nan, table.values.columns, dtype=object if model.classes else float)
    fact = table.sample_column(model.column)
    return labels_of(fact) if model.classes else numbers_of(fact, "response")


def _absent_weights(recipe: Recipe, draws: Draws, match: Match) -> tuple[pd.Series, float]:
    """Return the absent genes' probabilities, largest first, and their share of all genes'."""
    counts = np.bincount(draws.members, minlength=len(recipe.genes))
    absent = pd.Series(counts / len(draws), list(recipe.genes))[match.missing]
    share = absent.sum() * len(draws) / max(len(draws.members), 1)
    return absent.sort_values(ascending=False, kind="stable"), float(share)


def _match_genes(recipe: Recipe, draws: Draws, table: Expression) -> Match:
    sources = ("the model", "the table")
    match = GeneIndex(table.values.index).find(recipe.genes, sources=sources)
    absent, share = _absent_weights(recipe, draws, match)
    if share > 0.5 or (absent > 0.5).any():
        raise InputError(
            f"The table lacks genes that the model rests on: {preview(absent.index[absent > 0])}. "
            f"{match.step} Give a table that has them, or select markers again with "
            f"{flag('genes')} limited to the genes of this table."
        )
    needed = MIN_GENES_TO_SCALE // 2 if recipe.scale_samples else 1
    if recipe.scale == "counts" and not recipe.scale_samples:
        needed = len(recipe.genes)  # They all count towards the library size.
    if len(match.left) < needed:
        raise InputError(
            f"{match.step} The model needs {needed:,} to put each sample on its scale. Give the "
            "whole table or, for a small panel, select markers from a table of that panel alone."
        )
    return match


def _absence_warning(recipe: Recipe, draws: Draws, match: Match) -> list[str]:
    if not match.missing:
        return []
    absent, share = _absent_weights(recipe, draws, match)
    return [
        f"The table lacks {len(absent):,} of the model's genes, which hold {share:.1%} of its "
        f"probability: {preview(absent.index)}. Gene sets that do without them were used."
    ]


def _check_log_base(recipe: Recipe, base: str | None, *, declared: bool) -> None:
    """Refuse logs that were converted on one side only. Scaling a sample cancels their base."""
    if recipe.scale != "log2" or recipe.scale_samples:
        return
    if not declared and recipe.log_base in ("ln", "log10"):
        raise InputError(
            f"The model was trained on {recipe.log_base} values, and the base of the logs "
            f"changes its answer. Give {flag('scale')} {recipe.log_base}, or this table's own "
            "scale."
        )
    if recipe.log_base is None and base in ("ln", "log10"):
        raise InputError(
            f"The model was trained on logs of no stated base, so {base} values cannot be "
            f"converted for it. If the training values were {base} too, leave out {flag('scale')}. "
            f"Otherwise select markers again with their {flag('scale')}."
        )


def _check_scale(recipe: Recipe, values: Floats) -> None:
    highest = np.fmax.reduce(np.abs(values), axis=0)
    if recipe.scale == "log2":
        wrong, like = highest > max(_LARGEST_LOG, 4 * recipe.highest), "too large for logs"
    else:
        wrong, like = highest < min(_LARGEST_LOG, recipe.highest / 50), "as small as logs"
    if 2 * wrong.sum() > np.isfinite(highest).sum():
        raise InputError(
            f"The model was trained on {recipe.scale} values, but these are {like}. Give their "
            f"{flag('scale')} (counts, linear, log2, ln or log10), or process them like the "
            "training table."
        )


def _on_training_scale(recipe: Recipe, values: Floats, scale: KnownScale) -> Floats:
    if scale == "log2":
        return np.exp2(values)
    if recipe.scale == "log2":
        return to_logs(values + 0.5 * (scale == "counts"), scale, 0.0)
    return values
