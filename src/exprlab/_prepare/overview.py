"""A few genes that stand for a whole table, for quick questions about its samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exprlab._data.expression import Expression
from exprlab._data.status import informative_rows
from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import row_means
from exprlab._stats.ranks import evenly
from exprlab.normalize.counts import library_totals, log_cpm
from exprlab.normalize.options import MIN_COUNT
from exprlab.normalize.scales import glog, glog_offset

_GENES = 1000
"""The mean of this many genes' shares of variance is known to a hundredth."""
_SEARCHED_CELLS = 1_500_000
"""Variable genes are sought among this many values, which bounds the time for a large table."""
MIN_GENES = 50
"""Fewer genes cannot show a sample's brightness, or what a usual distance between samples is."""


@dataclass(frozen=True, eq=False)
class Overview:
    """Samples × genes on a log scale, without gaps, brightness or the genes' means.

    The choice of genes looks at no label, so it favours no column of the sample sheet. It is made
    on first use.
    """

    data: Expression

    @cached_property
    def _chosen(self) -> tuple[Floats, Floats, Ints]:
        return _choose_genes(self.data)

    @property
    def typical(self) -> Floats:
        """Genes spread evenly over the range of expression."""
        return self._chosen[0]

    @property
    def variable(self) -> Floats:
        """At each level of expression, the gene that varies most."""
        return self._chosen[1]

    @property
    def rows(self) -> Ints:
        """The table's rows of the typical genes, faintest first."""
        return self._chosen[2]


def _choose_genes(data: Expression) -> tuple[Floats, Floats, Ints]:
    matrix, n_samples = data.matrix, len(data.samples)
    means = row_means(matrix)
    usable = informative_rows(matrix) & ~np.isnan(means)
    if data.scale == "counts" and (usable & (means >= MIN_COUNT)).any():
        usable &= means >= MIN_COUNT
    rows = np.flatnonzero(usable)
    order = np.argsort(means[rows].round(6), kind="stable")
    if (np.diff(means[rows][order]) < 1e-6).any():  # Names break the ties.
        order = np.lexsort((data.values.index[rows].to_numpy(str), means[rows].round(6)))
    rows = rows[order][evenly(len(rows), max(_SEARCHED_CELLS // n_samples, _GENES // 2))]
    logs = matrix[rows]
    if data.scale == "counts" and len(rows) >= MIN_GENES:
        logs = log_cpm(logs, library_totals(logs))
    elif data.scale == "counts":  # The total of a small panel follows its genes.
        logs = np.log2(logs + 0.5)
    elif data.scale == "linear":
        logs = glog(logs, glog_offset(logs))
    logs = np.clip(logs, -1e70, 1e70)
    logs -= row_means(logs)[:, None]
    seen = ~np.isnan(logs)
    logs[~seen] = 0
    chosen = evenly(len(rows), _GENES)
    if len(rows) >= MIN_GENES:
        brightness = np.median(logs[chosen], axis=0)
        logs -= seen * (brightness - brightness.mean())
    spread = np.einsum("ij,ij->i", logs, logs).round(9)
    band = np.arange(len(rows)) * _GENES // max(len(rows), 1)
    best = np.lexsort((spread, band))[np.flatnonzero(np.diff(band, append=_GENES + 1))]
    return logs[chosen].T, logs[best].T, rows[chosen]
