"""Each gene's fitted course in each condition, and the columns that describe it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.averages import row_means
from exprlab._stats.gene_tests import GeneFits, LinearModel
from exprlab._stats.projection import decompose
from exprlab._stats.ranks import content_order
from exprlab._stats.timecourse import average_replicates
from exprlab.timecourse.model import CourseModel
from exprlab.timecourse.shapes import Landmarks, cluster_shapes, landmarks

_MIN_PURE_DF = 4
"""A convention: fewer replicates say too little about a gene's noise to judge a misfit by."""
_CLEAR = 3.0
"""In standard errors. A smaller change in one condition has no onset or peak worth giving."""


@dataclass(frozen=True, eq=False)
class Curves:
    """Fitted log2 values, genes × cells, with each cell's time and condition.

    ``noise`` is the standard deviation of one of a gene's values, and ``sizes`` counts the samples
    of each cell.
    """

    values: Floats
    times: Floats
    labels: Ints
    sizes: Ints
    noise: Floats

    def conditions(self) -> list[Ints]:
        """List the cells of each condition, in order of time."""
        return [np.flatnonzero(self.labels == label) for label in range(self.labels.max() + 1)]

    def changes(self, rows: Ints | Bools) -> Floats:
        """Return some genes' curves, less each condition's start."""
        starts = np.array([cells[0] for cells in self.conditions()])[self.labels]
        changes: Floats = self.values[rows] - self.values[rows][:, starts]
        return changes

    def describe(self, changing: Bools, names: Sequence[str]) -> dict[str, Any]:
        """Return the columns of each gene's strongest response, and those of each condition."""
        found = [landmarks(self.values[:, cells], self.times[cells]) for cells in self.conditions()]
        figures, rows = np.array(found), np.arange(len(self.values))
        strongest = np.abs(np.nan_to_num(figures[:, 0])).round(9).argmax(axis=0)
        columns = _columns(Landmarks(*figures[strongest, :, rows].T), changing)
        if len(found) == 1:
            return columns
        known = ~np.isnan(columns["log2_fold_change"])
        columns["condition"] = pd.Series(np.array(names)[strongest], dtype=str).where(known)
        columns |= self._largest_differences(names)
        for label, (name, own, cells) in enumerate(
            zip(names, found, self.conditions(), strict=True)
        ):
            error = self.noise * np.sqrt(1 / self.sizes[cells[0]] + 1 / self.sizes[cells].mean())
            clear = changing & ((np.abs(own.change) > _CLEAR * error) | (strongest == label))
            columns |= {f"{name}:{key}": column for key, column in _columns(own, clear).items()}
        return columns

    def _largest_differences(self, names: Sequence[str]) -> dict[str, Any]:
        """Compare each other condition with the baseline's curve, wherever that has values."""
        baseline = self.conditions()[0]
        known, times = self.times[baseline], self.times
        others = np.flatnonzero((self.labels > 0) & (times >= known[0]) & (times <= known[-1]))
        if not len(others):
            return {}
        joining = np.array([np.interp(times[others], known, unit) for unit in np.eye(len(known))])
        differences = self.values[:, others] - self.values[:, baseline] @ joining
        at = np.abs(np.nan_to_num(differences)).round(9).argmax(axis=1)
        largest = differences[np.arange(len(at)), at]
        columns: dict[str, Any] = {
            "log2_difference": largest,
            "difference_time": np.where(np.isnan(largest), np.nan, times[others][at]),
        }
        if len(names) > 2:
            which = pd.Series(np.array(names)[self.labels[others][at]], dtype=str)
            columns["difference_condition"] = which.where(~np.isnan(largest))
        return columns

    def clusters(self, changing: Bools, count: int | None) -> "pd.Series[int]":
        """Number the changing genes' clusters from 1: those that rise, then fall, each by onset."""
        numbers = pd.Series(pd.NA, range(len(changing)), dtype="Int64")
        rows = np.flatnonzero(changing)
        if not len(rows):
            return numbers
        rows = rows[content_order(self.values[rows])]
        changes = np.nan_to_num(self.changes(rows))
        means = np.column_stack([changes[:, cells].mean(axis=1) for cells in self.conditions()])
        labels = cluster_shapes(changes - means[:, self.labels], count)
        if labels.max() < 0:
            return numbers
        centres = np.array([changes[labels == k].mean(axis=0) for k in range(labels.max() + 1)])
        of_centres = Curves(centres, self.times, self.labels, self.sizes, np.zeros(len(centres)))
        shape = of_centres.describe(np.ones(len(centres), bool), [""] * (self.labels.max() + 1))
        order = np.lexsort((shape["onset_time"], shape["log2_fold_change"] < 0))
        numbers.iloc[rows[labels >= 0]] = np.argsort(order)[labels[labels >= 0]] + 1
        return numbers


def _columns(found: Landmarks, timed: Bools) -> dict[str, Any]:
    return {
        "log2_fold_change": found.change,
        "onset_time": np.where(timed, found.onset_time, np.nan),
        "peak_time": np.where(timed, found.peak_time, np.nan),
    }


def fitted_curves(
    values: Floats, model: CourseModel, linear: LinearModel, fits: GeneFits
) -> Curves:
    """Return the curves at the mean of the covariates. ``values`` are less any common shift.

    A spline rounds off a sharp response. So where it misses the means of the times by more than
    noise would, it is drawn towards them, as far as James and Stein's rule allows. The noise is
    that of the gene's replicates or, with few, of genes like it.
    """
    coefficients = fits.fit.coefficients - fits.shifts @ decompose(linear.contrasts)[1].T
    n_terms, first = model.curves.shape[1], np.unique(model.cells, return_index=True)[1]
    curves = coefficients[:, :n_terms] @ model.curves.T
    curves += coefficients[:, n_terms:] @ model.nuisance.mean(axis=0)[:, None]
    sizes, times, labels = np.bincount(model.cells), model.times[first], model.labels[first]
    precision = 1 if linear.weights is None else np.maximum(row_means(linear.weights), 1e-300)
    misfit_df, pure_df = len(first) - n_terms, len(model.cells) - len(first)
    if misfit_df:
        residuals = values - coefficients @ linear.design.T
        misfit = np.nan_to_num(average_replicates(residuals, model.cells))
        if pure_df >= _MIN_PURE_DF:
            pure = np.nansum(np.square(residuals - misfit[:, model.cells]), axis=1) / pure_df
        else:
            pure = fits.moderated.prior_variance / precision
        chance = misfit_df * pure / np.maximum(np.square(misfit) @ sizes, 1e-300)
        curves += np.fmax(1 - chance, 0)[:, None] * misfit
    variance = fits.moderated.variance
    curves[np.isnan(variance)] = np.nan
    seen = ~np.isnan(values) if linear.weights is None else ~np.isnan(values) & (linear.weights > 0)
    gapped = np.flatnonzero(~seen.all(axis=1) & ~np.isnan(variance))
    present = average_replicates(seen[gapped].astype(float), model.cells) > 0
    if model.common_start:
        places = np.flatnonzero(np.diff(labels)) + 1
        cells = np.insert(np.arange(len(labels)), places, 0)
        curves, present, times, sizes = (
            curves[:, cells],
            present[:, cells],
            times[cells],
            sizes[cells],
        )
        labels = np.insert(labels, places, labels[places])
    for label in range(labels.max() + 1):
        cells = np.flatnonzero(labels == label)
        curves[np.ix_(gapped, cells)] = _bridged(curves[np.ix_(gapped, cells)], present[:, cells])
    return Curves(curves, times, labels, sizes, np.sqrt(variance / precision))


def _bridged(curves: Floats, present: Bools) -> Floats:
    """Join the times at which a gene has values by straight lines, and stay level beyond them."""
    order = np.arange(curves.shape[1])
    for row in np.flatnonzero(~present.all(axis=1)):
        known = present[row]
        curves[row] = np.interp(order, order[known], curves[row, known]) if known.any() else np.nan
    return curves
