"""Each gene's own weighted normal equations, solved for many genes at once.

Methods reach it through `linear`. Gaussian elimination takes a multiple of each earlier row's outer
product off the equations. So does each subject, and each of many disjoint terms such as pairs,
whose rows need no elimination themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import level_sums
from exprlab._stats.disjoint import Disjoint
from exprlab._stats.projection import ESTIMABLE, SINGULAR_GRAM

_NARROW = 40
"""Up to this width, genes lie side by side in memory: a BLAS call for each would take longer."""


@dataclass(frozen=True)
class NormalEquations:
    """What all genes' equations share.

    ``terms`` are the design's ``columns`` that are not set ``apart``, and ``products`` has the
    products of their ``couples``. The weighted values of one of the ``subjects`` have the given
    ``correlation``.
    """

    columns: Ints
    terms: Floats
    couples: tuple[Ints, ...]
    products: Floats
    contrasts: Floats
    apart: Disjoint | None
    subjects: Ints | None
    correlation: float

    @classmethod
    def of(
        cls, design: Floats, contrasts: Floats, subjects: Ints | None, correlation: float
    ) -> Self:
        """Arrange samples × terms, and contrasts × terms."""
        apart = Disjoint.of(design) if subjects is None else None
        columns = np.arange(design.shape[1]) if apart is None else apart.others
        columns = columns[np.argsort(np.count_nonzero(design[:, columns], axis=0), kind="stable")]
        terms = design[:, columns]
        couples = np.nonzero(np.triu(np.abs(terms).T @ np.abs(terms)))
        products = terms[:, couples[0]] * terms[:, couples[1]]
        return cls(columns, terms, couples, products, contrasts, apart, subjects, correlation)

    @property
    def cells(self) -> int:
        """About how many numbers one gene's equations hold."""
        (n_contrasts, n_terms), width = self.contrasts.shape, len(self.columns) + 1
        n_subjects = 0 if self.subjects is None else int(self.subjects.max()) + 1
        return int(len(self.terms) + (n_terms + n_subjects + n_contrasts) * (width + n_contrasts))

    def fit(self, values: Floats, weights: Floats) -> tuple[Floats, ...]:
        """Return the fields of a `LinearFit` for finite values and weights of 0 or more."""
        p, own = len(self.columns), 1 - self.correlation
        rows, inverses = self._rows(values, weights)
        first = rows.shape[1] - p
        _eliminate(rows, inverses, first)
        solved = np.zeros_like(rows[:, 0, :p])
        for j in reversed(range(p)):
            row = rows[:, first + j]
            rest = row[:, p] - np.einsum("gk,gk->g", row[:, j + 1 : p], solved[:, j + 1 :])
            solved[:, j] = rest * inverses[:, first + j]
        coefficients = np.empty((len(values), self.contrasts.shape[1]))
        coefficients[:, self.columns] = solved
        residuals = values - solved @ self.terms.T
        if self.apart is not None:
            rest = rows[:, :first, p] - np.einsum("gjk,gk->gj", rows[:, :first, :p], solved)
            coefficients[:, self.apart.columns] = rest = rest * inverses[:, :first]
            residuals -= self.apart.fitted(rest.T).T
        rss = np.einsum("ij,ij,ij->i", residuals, residuals, weights)
        if self.subjects is not None:
            sums = level_sums((residuals * np.sqrt(weights)).T, self.subjects).T
            rss = np.maximum(rss - (np.square(sums) * inverses[:, :first]).sum(axis=1), 0)
        of_terms = slice(first if self.apart is None else 0, None)
        rows, inverses = rows[:, of_terms, p:], inverses[:, of_terms]
        estimates, unscaled, joint_ss, joint_df = _contrasts(rows, inverses)
        df = np.count_nonzero(weights, axis=1) - np.count_nonzero(inverses, axis=1) * 1.0
        variance = rss / own / np.where(df, df, np.nan)
        return coefficients, estimates, unscaled * own, joint_ss / own, joint_df, variance, df

    def _rows(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return genes × rows × (X'WX, X'Wy, contrasts), and the multiples that are known.

        The rows of the subjects or of the disjoint terms come first.
        """
        codes, shared = np.empty(0, np.int64), weights
        if self.subjects is not None:
            codes, shared = self.subjects, np.sqrt(weights)
        elif self.apart is not None:
            codes, shared = self.apart.owners, weights * self.apart.entries
        p = len(self.columns)
        first = int(codes.max(initial=-1)) + 1 if self.apart is None else len(self.apart.columns)
        shape = len(values), first + p, p + 1 + len(self.contrasts)
        rows = np.zeros(shape, order="F" if shape[2] <= _NARROW else "C")
        rows[:, first + self.couples[0], self.couples[1]] = weights @ self.products
        rows[:, first:, p] = (weights * values) @ self.terms
        rows[:, first:, p + 1 :] = self.contrasts[:, self.columns].T
        for levels, members in _by_size(codes, first):
            theirs = shared[:, members]
            rows[:, levels, :p] = (theirs.swapaxes(0, 1) @ self.terms[members]).swapaxes(0, 1)
            rows[:, levels, p] = np.einsum("gls,gls->gl", theirs, values[:, members])
        inverses = np.zeros_like(rows[:, :, 0])
        if self.subjects is not None:
            others = np.maximum(level_sums(np.sign(weights).T, codes).T - 1, 0)
            inverses[:, :first] = self.correlation / (1 + others * self.correlation)
        elif self.apart is not None:
            rows[:, :first, p + 1 :] = self.contrasts[:, self.apart.columns].T
            pivots = self.apart.sums(shared.T).T
            np.divide(1, pivots, out=inverses[:, :first], where=pivots > 0)
        return rows, inverses


def _products(left: Floats, right: Floats) -> Floats:
    """Multiply each gene's transposed ``left`` by its ``right``, along the way that memory runs."""
    if right.strides[0] > right.strides[2]:
        return left.mT @ right
    products: Floats = np.einsum("gki,gkj->gij", left, right, order="F")
    return products


def _by_size(codes: Ints, n_levels: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the levels of each size, and levels × members."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)[:n_levels]
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        levels = np.flatnonzero(sizes == size)
        yield levels, order[starts[levels, None] + np.arange(size)]


def _eliminate(rows: Floats, inverses: Floats, first: int) -> None:
    """Reduce symmetric systems, held in the upper triangles from the ``first`` row on.

    Each row's inverse pivot is noted, and stays zero if the row depends on earlier ones.
    """
    for j in range(rows.shape[1] - first):
        row, earlier = rows[:, first + j, j:], rows[:, : first + j, j:]
        least = SINGULAR_GRAM * row[:, 0]
        if first + j:
            row -= _products(earlier[:, :, :1] * inverses[:, : first + j, None], earlier)[:, 0]
        np.divide(1, row[:, 0], out=inverses[:, first + j], where=row[:, 0] > least)


def _contrasts(rows: Floats, inverses: Floats) -> tuple[Floats, ...]:
    """Return the estimates, their variances, and their joint sum of squares and rank.

    ``rows`` are the reduced X'Wy and contrasts. One that leans on a zero pivot is not estimable.
    """
    leans = rows[:, :, 1:]
    products = _products(leans * inverses[:, :, None], rows)
    estimates, covariance = products[:, :, 0], products[:, :, 1:]
    variances = np.einsum("gcc->gc", covariance).copy("K")
    genes, idle = np.nonzero(inverses == 0)
    places, unknown = np.nonzero(np.abs(leans[genes, idle]) > ESTIMABLE)
    variances[genes[places], unknown] = 0
    joint = _joint(estimates, covariance, variances)
    return *(np.where(variances > 0, x, np.nan) for x in (estimates, variances)), *joint


def _joint(estimates: Floats, covariance: Floats, variances: Floats) -> Floats:
    """Return the sum of squares and the rank, by Cholesky's method.

    A contrast that follows from earlier ones costs nothing, as most pairs of many groups do.
    """
    joint, rank = np.zeros((2, len(estimates))), 0
    left, rest, factor = variances.copy("K"), estimates.copy("K"), np.empty_like(covariance)
    for j in range(estimates.shape[1]):
        if not (new := left[:, j] > SINGULAR_GRAM * variances[:, j]).any():
            continue
        scale, earlier = 1 / np.sqrt(np.where(new, left[:, j], np.inf)), factor[:, :rank, j:]
        row = (covariance[:, j, j:] - _products(earlier[:, :, :1], earlier)[:, 0]) * scale[:, None]
        factor[:, rank, j:], score = row, rest[:, j] * scale
        rest[:, j:] -= score[:, None] * row
        left[:, j:] -= np.square(row)
        joint += np.square(score), new
        rank += 1
    return joint
