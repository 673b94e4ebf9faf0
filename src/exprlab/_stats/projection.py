"""The decomposition of a design that all least squares here starts from, and its removal.

A missing value is the same as one more design column, which is 1 at that sample alone. So the
shared design is removed once, and a row with k gaps costs only a k × k solve.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks
from exprlab._stats.covariance import Covariance
from exprlab._stats.disjoint import MANY_COLUMNS, Disjoint

_BLOCK_CELLS = 250_000
SINGULAR_DESIGN = 1e-10
"""A singular value below this share of the largest is rounding error."""
SINGULAR_GRAM = 1e-10
"""The same for X'WX. It squares the condition number, so this leaves six digits of a solution."""
ESTIMABLE = 1e-7
"""How far rounding may take a contrast out of the design's span: the tolerance of R's ``qr``."""
_RIDGE = 1e-12
"""Above rounding error, so that a Cholesky factor exists, and far below `_SINGULAR`."""
_SINGULAR = 1e-7
"""A gap's pivot is 1 less its leverage. Below this, the design already fitted it exactly."""


def decompose(design: Floats, *, size: float = 0.0) -> tuple[Floats, Floats]:
    """Return an orthonormal basis of a design of any rank, and its pseudo-inverse.

    Rounding error is judged by the design's largest singular value, or by ``size`` if greater.
    """
    if (apart := Disjoint.of(design)) is None:
        left, sizes, right = np.linalg.svd(design, full_matrices=False)
        kept = sizes > SINGULAR_DESIGN * sizes.max(initial=size)
        return left[:, kept], right[kept].T / sizes[kept] @ left[:, kept].T
    others = design[:, apart.others]
    squares, slopes, rest = apart.regress(others)
    basis, of_rest = decompose(rest, size=float(np.linalg.norm(others, axis=0).max(initial=size)))
    # A step in another term is made up for by steps in the disjoint ones.
    steps = np.empty((design.shape[1], len(apart.others)))
    steps[apart.columns], steps[apart.others] = -slopes, np.eye(len(apart.others))
    inverse, owned = steps @ of_rest, np.flatnonzero(apart.entries)
    inverse[apart.columns[apart.owners[owned]], owned] += apart.fitted(1 / squares[:, None])[
        owned, 0
    ]
    if (idle := orthonormal(steps - steps @ (of_rest @ rest))).size:
        inverse -= idle @ (idle.T @ inverse)
    return apart.beside(squares, basis), inverse


@dataclass(frozen=True)
class Projection:
    """The removal of a design from rows whose noise has a given covariance, or is white.

    Its matrix, which is never formed, is the noise's precision less ``basis @ basis.T``.
    ``log_determinant`` is the part of -2 log(restricted likelihood) that all rows share.
    """

    basis: Floats
    covariance: Covariance | None = None
    log_determinant: float = 0.0

    @property
    def df(self) -> int:
        return len(self.basis) - len(self.basis.T)

    def apply(self, rows: Floats) -> Floats:
        """Multiply by the matrix."""
        fitted: Floats = rows @ self.basis @ self.basis.T
        if self.covariance is not None:
            rows = self.covariance.whiten.backward(self.covariance.whiten.forward(rows))
        return np.subtract(rows, fitted, out=fitted)

    def squares(self, rows: Floats) -> Floats:
        """Return the generalized residual sums of squares of complete rows."""
        white = rows if self.covariance is None else self.covariance.whiten.forward(rows)
        fitted = rows @ self.basis
        return np.asarray(
            np.einsum("gn,gn->g", white, white) - np.einsum("gk,gk->g", fitted, fitted)
        )

    def at(self, all_gaps: list["Gaps"]) -> Iterator[tuple["Gaps", Floats]]:
        """Yield each group with the matrix at its rows' gaps, as rows × gaps × gaps."""
        precision = self.covariance.precision() if self.covariance and all_gaps else None
        for gaps in all_gaps:
            places = gaps.positions
            basis, diagonal = self.basis[places], np.arange(places.shape[1])
            part: Floats = -basis @ basis.mT
            # The ridge matters only where a row lacks, say, a whole batch.
            if precision is None:
                part[:, diagonal, diagonal] += 1 + _RIDGE
            else:
                part += precision.take(places[:, :, None] * len(precision) + places[:, None])
                part[:, diagonal, diagonal] += _RIDGE * precision.diagonal().max()
            yield gaps, part

    def factors(self, all_gaps: list["Gaps"]) -> Iterator[tuple["Gaps", Floats]]:
        """Do as `at`, with the Cholesky factors."""
        for gaps, part in self.at(all_gaps):
            yield gaps, np.asarray(np.linalg.cholesky(part), dtype=float)


def project_out(design: Floats, covariance: Covariance | None = None) -> Projection:
    """Prepare to remove a design of samples × terms, which need not have full rank."""
    return under(Projection(decompose(design)[0]), covariance)


def under(white: Projection, covariance: Covariance | None) -> Projection:
    """Return the removal of the same design from noise of another covariance."""
    if covariance is None:
        return white
    basis, triangle = np.linalg.qr(covariance.whiten.forward(white.basis.T).T)
    log_determinant = covariance.log_determinant + float(np.log(triangle.diagonal() ** 2).sum())
    return Projection(covariance.whiten.backward(basis.T).T, covariance, log_determinant)


@dataclass(frozen=True)
class Gaps:
    """Rows with equally many gaps: their numbers, their gaps' positions, and their ``place``.

    That is among the rows that `with_gaps` returns.
    """

    rows: Ints
    positions: Ints
    place: slice

    def take(self, values: Floats) -> Floats:
        """Return rows × gaps × 1 of the entries at the gaps, from all rows `with_gaps`."""
        taken: Floats = values[self.place][np.arange(len(self.rows))[:, None], self.positions, None]
        return taken


def solve_lower(factor: Floats, right: Floats) -> Floats:
    """Solve many lower triangular systems by halves. NumPy's own solver ignores their shape."""
    half = factor.shape[1] // 2
    if not half:
        return right / factor
    if 2 < half < 12:  # Halving further would cost more in calls than it saves.
        return np.asarray(np.linalg.inv(factor) @ right)
    top = solve_lower(factor[:, :half, :half], right[:, :half])
    rest = solve_lower(factor[:, half:, half:], right[:, half:] - factor[:, half:, :half] @ top)
    return np.concatenate([top, rest], axis=1)


def lost_df(factor: Floats) -> Ints:
    """Count the degrees of freedom that each row's gaps cost, from `Projection.factors`."""
    lost: Ints = (np.einsum("gkk->gk", factor) ** 2 > _SINGULAR).sum(axis=1)
    return lost


def find_gaps(values: Floats, *, width: int = 1) -> list[Gaps]:
    """Group the rows that have gaps, in blocks small enough to hold ``width`` numbers per gap."""
    missing, start = np.isnan(values), 0
    found: list[Gaps] = []
    if not missing.any():
        return found
    counts = missing.sum(axis=1)
    for count in np.flatnonzero(np.bincount(counts))[int(counts.min() == 0) :].tolist():
        alike = np.flatnonzero(counts == count)
        for block in blocks(len(alike), _BLOCK_CELLS // (count * (count + width))):
            rows = alike[block]
            positions = np.nonzero(missing[rows])[1].reshape(len(rows), count)
            found.append(Gaps(rows, positions, slice(start, start := start + len(rows))))
    return found


def with_gaps(values: Floats, all_gaps: list[Gaps]) -> Floats:
    """Return the rows that have gaps, group after group."""
    return np.concatenate([values[:0], *(values[gaps.rows] for gaps in all_gaps)])


def centred(values: Floats) -> Floats:
    """Return rows less their mean, with 0 at the gaps. Sums of squares then cancel less."""
    missing = np.isnan(values)
    if not missing.any():
        complete: Floats = values - np.einsum("gn->g", values)[:, None] / values.shape[1]
        return complete
    filled = np.where(missing, 0.0, values)
    filled -= (
        np.einsum("gn->g", filled) / np.maximum(np.einsum("gn->g", ~missing, dtype=float), 1)
    )[:, None]
    filled[missing] = 0
    return filled


def residuals(values: Floats, projection: Projection) -> Floats:
    """Return ordinary least-squares residuals, NaN at the gaps. The design spans an intercept."""
    result = projection.apply(centred(values))
    all_gaps = find_gaps(values, width=projection.basis.shape[1])
    gapped = with_gaps(result, all_gaps)
    for gaps, part in projection.at(all_gaps):
        fill = np.zeros((len(gaps.rows), values.shape[1]))
        shift = np.linalg.solve(part, gaps.take(gapped))
        fill[np.arange(len(fill))[:, None], gaps.positions] = shift[:, :, 0]
        result[gaps.rows] -= projection.apply(fill)
        result[gaps.rows[:, None], gaps.positions] = np.nan
    return result


def residual_squares(values: Floats, projections: list[Projection]) -> Floats:
    """Return 3 × projections × rows: the sums of squares, their df, and the log determinants."""
    filled, all_gaps = centred(values), find_gaps(values, width=projections[0].basis.shape[1])
    found, gapped = np.empty((3, len(projections), len(values))), with_gaps(filled, all_gaps)
    floor = 1e-10 * np.einsum("gn,gn->g", filled, filled) + 1e-200
    for projection, rss, df, log_determinant in zip(projections, *found, strict=True):
        rss[:], projected = projection.squares(filled), projection.apply(gapped)
        df[:], log_determinant[:] = projection.df, projection.log_determinant
        for gaps, factor in projection.factors(all_gaps):
            rss[gaps.rows] -= (solve_lower(factor, gaps.take(projected)) ** 2).sum(axis=(1, 2))
            df[gaps.rows] -= lost_df(factor)
            pivots = np.einsum("gkk->gk", factor) ** 2
            log_determinant[gaps.rows] += np.log(np.where(pivots > _SINGULAR, pivots, 1)).sum(1)
        np.maximum(rss, floor, out=rss)
    return found


def restricted_log_likelihood(values: Floats, projections: list[Projection]) -> Floats:
    """Return rows × projections: Gaussian log likelihoods of the residuals, at any scale."""
    rss, df, log_determinant = residual_squares(values, projections)
    return np.asarray(-(log_determinant + df * np.log(rss)).T / 2)


def orthonormal(columns: Floats) -> Floats:
    """Return an orthonormal basis of some columns, whose entries are of the order of 1."""
    if columns.shape[1] >= MANY_COLUMNS:
        present = np.einsum("ij,ij->j", columns, columns) > 1e-20
        columns = columns if present.all() else columns[:, present]
    if (apart := Disjoint.of(columns)) is None:
        left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        return left[:, sizes > 1e-7]
    squares, _, rest = apart.regress(columns[:, apart.others])
    return apart.beside(squares, orthonormal(rest))


def outside(design: Floats) -> Floats:
    """Return an orthonormal basis of the directions that a design leaves to the residuals."""
    basis = orthonormal(design)
    return np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :]


def less_fit(columns: Floats, design: Floats) -> Floats:
    """Return what a design leaves of samples × columns."""
    basis = decompose(design)[0]
    rest: Floats = columns - basis @ (basis.T @ columns)
    return np.where(np.abs(rest) > 1e-10, rest, 0)


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays."""
    unit: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return unit
