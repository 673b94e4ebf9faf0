"""Each series' variance by level, with intervals (Percival 1995)."""

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri

from exprlab._data.status import GAPS_AT_LEVEL, OK
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab.wavelet import modwt
from exprlab.wavelet.modwt import Filter
from exprlab.wavelet.options import Interval
from exprlab.wavelet.series import Series

BLOCK_VALUES = 50_000
"""Values per task: few enough that a level of the transform stays in the processor's cache."""


def variance_table(
    series: Series, bank: Filter, levels: int, *, interval: Interval, confidence: float
) -> pd.DataFrame:
    """Return a row for each gene and level."""
    n_genes, n_times = series.values.shape
    parts = run_tasks(
        _estimate,
        blocks(n_genes, BLOCK_VALUES // n_times),
        shared=(series.values, bank, levels, interval, confidence),
        label="Wavelet variance",
    )
    variance, lower, upper, n_used = np.concatenate(parts).reshape(-1, 4).T
    rows = np.repeat(np.arange(n_genes), levels)
    level = np.tile(np.arange(1, levels + 1), n_genes)
    shortest, longest = np.array([series.periods(j) for j in range(1, levels + 1)])[level - 1].T
    status = series.status[rows]
    status[(n_used == 0) & series.usable[rows]] = GAPS_AT_LEVEL
    columns = {
        "gene": series.data.values.index.take(rows),
        "level": level,
        "variance": variance,
        "lower": lower,
        "upper": upper,
        "shortest_period": shortest,
        "longest_period": longest,
        "n_coefficients": n_used.astype(np.int64),
        "status": status,
    }
    return series.data.gene_index.with_symbols(pd.DataFrame(columns))


def rank_genes(series: Series, variance: pd.DataFrame, level: int) -> pd.DataFrame:
    """Order the genes by their variance at one level. The index keeps each gene's position."""
    kept = ["gene", "variance", "lower", "upper", "status", "symbol"]
    ranking = variance[variance["level"] == level].filter(kept).reset_index(drop=True)
    total = np.nansum(variance["variance"].to_numpy().reshape(len(ranking), -1), axis=1)
    ranking.insert(4, "share", ranking["variance"] / np.where(total > 0, total, np.nan))
    n_filled = np.isnan(series.values).sum(axis=1) * (series.status == OK)
    ranking.insert(5, "n_filled", n_filled)
    return ranking.sort_values("variance", ascending=False, kind="stable")


def _estimate(
    values: Floats, bank: Filter, levels: int, interval: Interval, confidence: float, rows: slice
) -> Floats:
    """Return genes × levels × (variance, lower, upper, number of coefficients)."""
    coefficients = modwt.forward(values[rows], bank, levels)
    estimates = np.empty((coefficients.shape[1], levels, 4))
    tail = (1 - confidence) / 2
    for level in range(1, levels + 1):
        # A coefficient that touches a missing value is NaN already.
        clear = coefficients[level - 1, :, bank.wrapped(level) :]
        missing = np.isnan(clear)
        clear[missing] = 0
        n_used = clear.shape[1] - missing.sum(axis=1)
        divisor = np.where(n_used > 0, n_used, np.nan)
        variance = np.einsum("gt,gt->g", clear, clear) / divisor
        if interval == "chi-square":
            bounds = variance * _chi_square_factors(n_used, level, tail)
        else:
            bounds = variance + np.outer([1, -1], ndtri(tail) * _standard_error(clear, divisor))
        estimates[:, level - 1] = np.column_stack([variance, *bounds, n_used])
    return estimates


def _chi_square_factors(n_used: Ints, level: int, tail: float) -> Floats:
    counts, which = np.unique(n_used, return_inverse=True)
    df = np.maximum(counts / 2**level, 1)
    factors: Floats = (df / chdtri(df, np.array([[tail], [1 - tail]])))[:, which]
    return factors


def _standard_error(coefficients: Floats, n_used: Floats) -> Floats:
    size = 2 * coefficients.shape[1]
    lagged = np.fft.irfft(np.abs(np.fft.rfft(coefficients, size)) ** 2) / n_used[:, None]
    error: Floats = np.sqrt((lagged**2).sum(axis=1) / n_used)
    return error
