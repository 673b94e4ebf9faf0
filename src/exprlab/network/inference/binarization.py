"""Turn each gene's values into on and off."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.status import CONSTANT, informative_rows
from exprlab._prepare.courses import timed_samples
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview, require_choice
from exprlab._stats.averages import row_means
from exprlab.network.inference.options import Binarization, BinarizeOptions
from exprlab.normalize.options import Between


def binarize(
    data: ExpressionLike, *, method: Binarization = "two-means", between: Between | None = None
) -> Expression:
    """Return 1 where a value lies above its gene's threshold, and otherwise 0.

    Missing values stay missing, and data that is already 0/1 is kept. The thresholds are in
    ``genes["threshold"]``, in log2 if the table was normalized first, as it is for `infer`.
    A gene whose values cannot be split is 0, with a warning.
    R equivalent: BoolNet's ``binarizeTimeSeries``.

    Parameters
    ----------
    data
        Genes × samples, on any scale.
    method
        ``two-means`` is the exact optimum of k-means with two groups. ``largest-gap`` cuts the
        widest gap between sorted values, and ``first-gap`` the first that is wider than average.
    between
        How to normalize between samples, as for `infer`.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([[0.1, 0.3, 2.0, 2.4]], index=["A"])
    >>> bits = binarize(table)
    >>> bits.matrix.tolist(), float(bits.genes["threshold"].iloc[0].round(6))
    ([[0.0, 0.0, 1.0, 1.0]], 1.2)
    """
    require_choice("method", method, get_args(Binarization))
    table = prepare_with_gaps(data, BinarizeOptions(between=between).between).data
    cuts = thresholds(table.matrix, method)
    bits = np.where(np.isnan(table.matrix), np.nan, table.matrix > cuts[:, None])
    step = f"Values were binarized by the {method} rule."
    result = table.with_values(bits, scale="boolean", step=step)
    result = replace(result, genes=result.genes.assign(threshold=cuts))
    if unsplit := preview(table.gene_index.symbols[np.isnan(cuts)]):
        return result.noted(warnings=[f"These genes have no threshold, and are 0: {unsplit}."])
    return result


def prepare_levels(data: Expression, needs: Needs) -> Prepared:
    """Prepare a table, and keep its constant genes flat, or normalization would switch them."""
    ready = prepare(data, needs)
    constant = (ready.status == CONSTANT) | (~ready.usable & ~informative_rows(data.matrix))
    if ready.normalization is None or not constant.any():
        return ready
    values = ready.data.values.copy()
    rows = ready.data.matrix[constant]
    values.iloc[constant] = np.where(np.isnan(rows), np.nan, row_means(rows)[:, None])
    return replace(ready, data=replace(ready.data, values=values))


def prepare_with_gaps(
    data: ExpressionLike, between: Between | None, *, courses: Literal["several"] | None = None
) -> Prepared:
    """Prepare a table whose gaps matter: a sample without values stays, and no gene need vary."""
    table = as_expression(data)
    empty = np.asarray(np.isnan(table.matrix).all(axis=0))
    needs = Needs(scale="any", courses=courses, min_values=0, fits_terms=False, between=between)
    if empty.all() or not empty.any():
        return prepare_levels(table, needs)
    ready = prepare_levels(table.take_samples(~empty), needs)
    kept = table.samples[empty | table.samples.index.isin(ready.data.samples.index)]
    whole = replace(ready.data, values=ready.data.values.reindex(columns=kept.index), samples=kept)
    return replace(ready, data=timed_samples(whole) if courses else whole)


def is_boolean(values: Floats) -> bool:
    """Tell whether every observed value is 0 or 1."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def thresholds(values: Floats, method: Binarization) -> Floats:
    """Return a threshold for each row, or NaN where there is no split."""
    if is_boolean(values):
        return np.full(len(values), 0.5)
    if values.shape[1] < 2:
        return np.full(len(values), np.nan)
    ordered = np.sort(values, axis=1)
    gaps = np.nan_to_num(np.diff(ordered, axis=1))
    count = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    span = gaps.sum(axis=1, keepdims=True)
    below, above = ordered[:, :-1], ordered[:, 1:]
    if method == "two-means":
        n_low = np.arange(1, values.shape[1])
        sums = np.nancumsum(ordered - ordered[:, :1], axis=1)
        below = ordered[:, :1] + sums[:, :-1] / n_low
        above = ordered[:, :1] + (sums[:, -1:] - sums[:, :-1]) / np.maximum(count - n_low, 1)
        merit = np.where(gaps > 0, np.sqrt(n_low * np.abs(count - n_low)) * (above - below), 0)
    elif method == "largest-gap":
        merit = gaps
    else:
        merit = 1.0 * (gaps > span / np.maximum(count - 1, 1) * (1 + 1e-12))
    # Rounding must not decide between splits that are equally good.
    best = merit.max(axis=1, keepdims=True)
    split = (merit >= best * (1 - 1e-12)).argmax(axis=1)
    middles = (below + above)[np.arange(len(values)), split] / 2
    return np.where(best[:, 0] > 0, middles, np.nan)
