"""The steps that tables and scanner files share, and the sentences that record them."""

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.facts import Filled
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.normalize import between, impute
from exprlab.normalize.options import Between, Impute

MAX_PAIRWISE_COLUMNS = 200
MAX_IMPUTED_SAMPLES = 5000

BETWEEN_STEPS: dict[Between, str] = {
    "none": "Samples were not normalized to each other",
    "scale": "Samples were scaled to one median absolute log value (Yang et al. 2002)",
    "quantile": "Samples were quantile-normalized (Bolstad et al. 2003)",
    "a-quantile": "Mean intensities were quantile-normalized, leaving the log-ratios as they were",
    "cyclic-loess": "Samples were normalized to their mean by three rounds of cyclic loess",
    "pairwise-loess": "Samples were normalized pair by pair, by three rounds of cyclic loess",
    "anova": "Array effects were removed by analysis of variance (Kerr et al. 2000)",
    "vsn": "Samples were calibrated and transformed by vsn (Huber et al. 2002)",
    "tmm": "Library sizes were scaled by TMM (Robinson and Oshlack 2010)",
}


def match_columns(values: Floats, names: pd.Index, method: Between) -> Floats:
    """Apply a method that works on log2 columns. The others change nothing here."""
    if method == "pairwise-loess":
        if len(names) > MAX_PAIRWISE_COLUMNS:
            raise InputError(
                f"pairwise-loess takes up to {MAX_PAIRWISE_COLUMNS} columns, not {len(names):,}, "
                f"since it fits every pair. Use {flag('between', 'cyclic-loess')}."
            )
        order = names.argsort()
        return between.pairwise_loess(values[:, order])[:, np.argsort(order)]
    if method == "anova":
        return values - between.column_effects(values)
    methods = {
        "scale": between.scale_columns,
        "quantile": between.quantile,
        "cyclic-loess": between.cyclic_loess,
    }
    return methods[method](values) if method in methods else values


def fill_gaps(data: Expression, method: Impute) -> tuple[Expression, pd.DataFrame]:
    """Impute, and list the places that were filled."""
    rows = columns = np.empty(0, dtype=int)
    if method != "none" and (missing := np.isnan(data.matrix)).any():
        _require_imputable(data, missing[~missing.all(axis=1)].mean(axis=0))
        fill, how = (
            (impute.by_neighbours, "the mean of the ten nearest genes (Troyanskaya et al. 2001)")
            if method == "knn"
            else (impute.by_covariance, "their expected values, given the covariance of samples")
        )
        filled = fill(data.matrix)
        rows, columns = np.nonzero(missing & ~np.isnan(filled))
        data = data.with_values(
            filled, step=f"{len(rows):,} missing values were replaced by {how}."
        )
        data = data.recorded(Filled("knn" if method == "knn" else "covariance", len(rows)))
        if empty := int(missing.all(axis=1).sum()):
            data = data.noted(warnings=[f"{empty:,} rows have no value at all, and stay empty."])
    genes, samples = data.values.index[rows], data.values.columns[columns]
    return data, pd.DataFrame({"gene": genes, "row": rows + 1, "sample": samples})


def _require_imputable(data: Expression, share_missing: Floats) -> None:
    if (share_missing > 0.8).any():
        sparse = preview(data.values.columns[share_missing > 0.8])
        raise InputError(
            f"These samples lack over 80% of their values, too many to impute: {sparse}. "
            f"Leave them out, or use {flag('impute', 'none')}."
        )
    if len(share_missing) > MAX_IMPUTED_SAMPLES:
        raise InputError(
            f"Imputation takes up to {MAX_IMPUTED_SAMPLES:,} samples, not "
            f"{len(share_missing):,}. Use {flag('impute', 'none')}, or split the table with "
            f"{flag('where')}."
        )
