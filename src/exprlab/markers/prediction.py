"""Predict new samples from a saved model."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.result import Result
from exprlab._data.scale import ScaleKind
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._selection import Draws
from exprlab.markers.alignment import Alignment
from exprlab.markers.dense import MIN_SHARE
from exprlab.markers.model import (
    MarkerModel,
    cautions,
    describe_alignment,
    describe_score,
    forecast,
    known_outcome,
    score,
    truth_column,
    uses_dense,
)
from exprlab.markers.options import PredictOptions
from exprlab.markers.preprocessing import (
    MIN_GENES_TO_SCALE,
    KnownScale,
    Preprocessing,
    blank_samples,
    to_logs,
)

_LARGEST_LOG = 64
"""No measurement reaches 2 to this power, so larger values are not logs."""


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
    alignment
        Which samples seem to come from another platform, and whether they were aligned.
    """

    command = "predict"

    table: pd.DataFrame
    model: MarkerModel
    alignment: Alignment

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"predictions": self.table}

    def summary(self) -> dict[str, Any]:
        figures = score(self.table, self.model.classes)
        return {
            "n_samples": len(self.table),
            "classes": list(self.model.classes),
            "platform_shift": self.alignment.shift,
            "n_other_platform": int(self.alignment.shifted.sum()),
            "aligned": self.alignment.aligned,
            **figures,
        }

    def own_findings(self) -> list[str]:
        predicted, classes = self.table["predicted"].dropna(), self.model.classes
        counts = preview((f"{(predicted == name).sum():,} {name}" for name in classes), 10)
        lines = [
            f"Predicted '{self.model.column}' for {len(predicted):,} of {len(self.table):,} "
            f"samples{f': {counts}' if classes else ''}."
        ]
        if self.alignment.shifted.any():
            lines.append(describe_alignment(self.model, self.alignment))
        if figures := score(self.table, classes):
            lines.append(f"Against the known values: {describe_score(figures)}.")
        return lines


@documented_by(PredictOptions)
def predict(
    model: MarkerModel, data: ExpressionLike, *, best_set: bool = False, align: bool = True
) -> Predictions:
    """Predict samples by averaging over the model's gene sets.

    Samples like the training ones are each predicted alone, so their answers do not depend on the
    rest of the table. Samples from another platform are first aligned to the training ones, with
    their own class balance kept; if they are too few for that, their ``status`` says unreliable.
    Values whose scale is not declared are taken to be on the scale of the training table.

    Parameters
    ----------
    model
        ``select(...).model``, or what `exprlab.io.read_marker_model` returns.
    data
        Genes × samples. If its sample sheet holds the model's outcome, the predictions are scored.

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
    options, given = PredictOptions.of(locals()), as_table(data).recorded()
    preprocessing, draws = model.preprocessing, model.best_set if best_set else model.draws
    scale, declared = (
        preprocessing.scale,
        given.scale_declared and given.scale in get_args(KnownScale),
    )
    _check_log_base(preprocessing, given.origin.log_base, declared=declared)
    table = _model_genes(model, draws, given if declared else replace(given, scale=scale))
    values = table.values.reindex(preprocessing.genes).to_numpy(copy=True)
    values[:, blank_samples(values, table.scale)] = np.nan
    if not declared:
        _check_scale(preprocessing, values)
        table = table.noted(steps=[f"Values were taken as {scale}, like the training ones."])
    elif table.scale != scale:
        values = _on_training_scale(preprocessing, values, table.scale)
        warning = (
            f"The model was trained on {scale} values, and these are {table.scale}. They "
            "were converted, but predictions are sound only if both were processed alike."
        )
        table = table.noted(warnings=[warning])
    predictions, alignment = forecast(model, draws, values, table, align=align)
    assert alignment is not None
    if alignment.shifted.any() and not alignment.balance_known:
        doubtful = preview(table.values.columns[alignment.shifted])
        warning = f"These samples seem to come from another platform, and are marked: {doubtful}."
        table = table.noted(warnings=[warning])
    predictions.insert(
        0, truth_column(model.classes), known_outcome(table, model.column, model.classes)
    )
    predictions = predictions.reset_index()
    record = table.provenance.merge(model.provenance).add(
        steps=[preprocessing.describe()], warnings=cautions(predictions, model.classes)
    )
    return Predictions(
        provenance=record.with_options(options),
        data=given,
        table=predictions,
        model=model,
        alignment=alignment,
    )


def _model_genes(model: MarkerModel, draws: Draws, table: Expression) -> Expression:
    """Return a row for each of the model's genes that the table has, under the model's name."""
    preprocessing, genes = model.preprocessing, pd.Index(model.preprocessing.genes)
    names = GeneIndex(genes, pd.DataFrame({"symbol": model.symbols}) if model.symbols else None)
    match = table.gene_index.find(names, sources=("the model", "the table"))
    counts = pd.Series(np.bincount(draws.members, minlength=len(genes)), genes)[match.missing]
    absent = counts.sort_values(ascending=False, kind="stable") / len(draws)
    share, made_good = counts.sum() / max(len(draws.members), 1), ""
    if uses_dense(model, draws):
        carried = pd.DataFrame(model.dense.shares, genes).loc[match.missing]
        if (lost := carried.sum().max()) > 1 - MIN_SHARE:
            share, absent = 1.0, carried.max(axis="columns").sort_values(ascending=False)
        elif lost > 0:
            made_good = f" They also carry {lost:.1%} of the dense score, which was scaled up."
    if share > 0.5 or (absent > 0.5).any():
        raise InputError(
            f"The table lacks genes that the model rests on: {preview(absent.index[absent > 0])}. "
            f"{match.step} Give a table that has them, or select markers again with "
            f"{flag('genes')} limited to the genes of this table."
        )
    needed = MIN_GENES_TO_SCALE // 2 if preprocessing.scale_samples else 1
    if preprocessing.scale == "counts" and not preprocessing.scale_samples:
        needed = len(preprocessing.genes)  # They all count towards the library size.
    if len(match.left) < needed:
        raise InputError(
            f"{match.step} The model needs {needed:,} to put each sample on its scale. Give the "
            "whole table or, for a small panel, select markers from a table of that panel alone."
        )
    warning = (
        f"The table lacks {len(absent):,} of the model's genes, which hold {share:.1%} of its "
        f"probability: {preview(absent.index)}. Gene sets that do without them were used."
        + made_good
    )
    rows = table.values.iloc[match.every_right].set_axis(genes[match.every_left])
    table = collapse(replace(table, values=rows, genes=pd.DataFrame()))
    return table.noted(steps=[match.step], warnings=[warning] if match.missing else [])


def _check_log_base(preprocessing: Preprocessing, base: str | None, *, declared: bool) -> None:
    """Refuse logs that were converted on one side only. Scaling a sample cancels their base."""
    if preprocessing.scale != "log2" or preprocessing.scale_samples:
        return
    trained = preprocessing.log_base
    if not declared and trained in ("ln", "log10"):
        raise InputError(
            f"The model was trained on {trained} values, and the base of the logs changes its "
            f"answer. Give {flag('scale', trained)}, or this table's own scale."
        )
    if trained is None and base in ("ln", "log10"):
        raise InputError(
            f"The model was trained on logs of no stated base, so {base} values cannot be "
            f"converted for it. If the training values were {base} too, leave out {flag('scale')}. "
            f"Otherwise select markers again with their {flag('scale')}."
        )


def _check_scale(preprocessing: Preprocessing, values: Floats) -> None:
    highest = np.fmax.reduce(np.abs(values), axis=0)
    if preprocessing.scale == "log2":
        wrong, like = highest > max(_LARGEST_LOG, 4 * preprocessing.highest), "too large for logs"
    else:
        wrong, like = highest < min(_LARGEST_LOG, preprocessing.highest / 50), "as small as logs"
    if 2 * wrong.sum() > np.isfinite(highest).sum():
        raise InputError(
            f"The model was trained on {preprocessing.scale} values, but these are {like}. Give "
            f"their {flag('scale')} (counts, linear, log2, ln or log10), or process them like the "
            "training table."
        )


def _on_training_scale(preprocessing: Preprocessing, values: Floats, scale: ScaleKind) -> Floats:
    if scale == "log2":
        return np.exp2(values)
    if preprocessing.scale == "log2":
        return to_logs(values + 0.5 * (scale == "counts"), scale, 0.0)
    return values
