"""Least-squares effects of motifs: on one value per gene, and on every sample of a table."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats
from exprlab.motif.cohort import adjusted


def fit_effects(scores: Floats, covariates: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return each score's effect and standard error, from the genes that have a value."""
    seen = np.isfinite(values)
    freedom = seen.sum() - scores.shape[1] - covariates.shape[1]
    if freedom < 10:
        return np.full(scores.shape[1], np.nan), np.full(scores.shape[1], np.nan)
    left = adjusted(np.column_stack([scores, values])[seen], covariates[seen])
    design, response = left[:, :-1], left[:, -1]
    inverse = np.linalg.pinv(design.T @ design, rtol=1e-10)
    effects = inverse @ (response @ design)
    variance = ((response - design @ effects) ** 2).sum() / freedom
    absent = ~scores[seen].any(axis=0)
    errors = np.sqrt(variance * np.maximum(inverse.diagonal(), 0))
    return np.where(absent, np.nan, effects), np.where(absent, np.nan, errors)


def in_order(data: Expression) -> Expression:
    """Sort the samples by series, time and name, so that their order in the file is no matter."""
    facts = data.samples[[name for name in ("series", "time") if name in data.samples]]
    order = facts.reset_index().sort_values([*facts.columns, "sample"]).index
    return data.take_samples(order.to_numpy())


def activity_table(
    data: Expression, scores: pd.DataFrame, covariates: Floats
) -> pd.DataFrame | None:
    """Regress each sample's log2 values, centred by gene and series, on all motifs' scores."""
    if data.values.shape[1] < 2 or scores.shape[1] == 0:
        return None
    data = in_order(data)
    values = data.values.reindex(scores.index)
    courses = data.samples["series"].astype(str) if "series" in data.samples else None
    if courses is None or courses.value_counts().min() < 2 or courses.isna().any():
        courses = pd.Series("", values.columns)
    centred = (values.T - values.T.groupby(courses).transform("mean")).T.to_numpy()
    fits = np.array([fit_effects(scores.to_numpy(), covariates, column) for column in centred.T])
    facts = data.samples[[name for name in ("series", "time") if name in data.samples]]
    table = pd.DataFrame({"motif": scores.columns}).merge(facts.reset_index(), how="cross")
    return table.assign(activity=fits[:, 0].T.ravel(), standard_error=fits[:, 1].T.ravel())
