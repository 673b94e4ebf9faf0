"""Precision weights for log counts (Law, Chen, Shi and Smyth 2014)."""

from dataclasses import dataclass, field

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._stats.averages import row_means
from exprlab._stats.linear import fit_genes, gene_blocks
from exprlab._stats.lowess import sorted_lowess

_SPAN = 0.5
"""The share of the genes that shapes each point of the trend: the default of ``voom``."""


@dataclass(frozen=True)
class Precision:
    """Weights, genes × samples, and the trend that they were read from.

    ``log_count`` (ascending), ``root_sd`` and ``trend`` have an entry per gene that shaped it.
    They are empty for weights of another origin, and the weights are None if all are equal.
    """

    weights: Floats | None
    log_count: Floats = field(default_factory=lambda: np.empty(0))
    root_sd: Floats = field(default_factory=lambda: np.empty(0))
    trend: Floats = field(default_factory=lambda: np.empty(0))


def precision_weights(
    logs: Floats, design: Floats, library_sizes: Floats, *, expressed: Bools | None = None
) -> Precision:
    """Weight each log-CPM value by the inverse of its predicted variance, as limma's ``voom``.

    Only ``expressed`` genes shape the trend, but all get weights. Without a trend to fit, as
    with a single gene or no replicates, every weight is 1.
    """
    fit = fit_genes(logs, design, contrasts=np.empty((0, design.shape[1])))
    offsets = np.log2((library_sizes + 1) / 1e6)
    usable = fit.variance > 0 if expressed is None else expressed & (fit.variance > 0)
    level = row_means(logs)[usable] + offsets.mean()
    order = np.argsort(level)
    level, root_sd = level[order], fit.variance[usable][order] ** 0.25
    if len(level) < 2:
        return Precision(np.ones(logs.shape), level, root_sd, root_sd)
    # A line through few genes can dip below zero, where its fourth power means nothing.
    trend = np.maximum(sorted_lowess(level, root_sd, span=_SPAN, alone=True), root_sd.min() / 2)
    # The trend is straight between its anchors, so only those need searching.
    bends = _bends(level, trend)
    weights = np.empty(logs.shape)
    for rows in gene_blocks(len(logs), design, 200_000):
        fitted = fit.coefficients[rows] @ design.T + offsets
        weights[rows] = 1 / np.square(np.square(np.interp(fitted, *bends)))
    return Precision(weights, level, root_sd, trend)


def _bends(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    x, first = np.unique(x, return_index=True)
    y = y[first]
    bent = np.ones(len(x), dtype=bool)
    bent[1:-1] = np.abs(np.diff(np.diff(y) / np.diff(x))) > 1e-9
    return x[bent], y[bent]
